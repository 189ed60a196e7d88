import multiprocessing
import re
import shutil
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from published_attention import LAYOUTS, write_tokenizer_files
from support import (
    MOTIF,
    ROOT,
    dna,
    genotok,
    tiny_config,
    train_study,
    write_fasta,
    write_motif_task,
)

import genotok as api
from genotok import files
from genotok.commands.inference import explain as explain_command
from genotok.commands.tokenizers import inspect as inspect_command
from genotok.errors import InputError
from genotok.inference import streams
from genotok.inference.output import write_stream
from genotok.models.checkpoints import Blueprint, write_checkpoint
from genotok.report.figures.explanation import draw_explanation
from genotok.sequences.alphabet import to_bases, to_strings
from genotok.sequences.formats.written_tables import as_spreadsheet_text
from genotok.settings.kinds import kind
from genotok.tokenization.kinds import published
from genotok.training.predictors import save_model

SEQUENCES = [dna(length, np.random.default_rng(length)) for length in (30, 200, 7, 55)]
BERT = {"architecture": "bert", "genome": "tiny", "width": 16, "layers": 1, "heads": 2}


@pytest.fixture(scope="module")
def layout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    brief = {"finetune": {"steps": 3}}
    config = tiny_config(
        folder,
        study={"models": ["a", "b", "bert", "hybrid", "kmer_baseline"], "seeds": 1},
        tokenizers={"both": {"kind": "hybrid", "k": 3, "merges": 20, "genome": "tiny"}},
        models={
            "a": {"finetune": {"epochs": 6}},
            "b": brief,
            "bert": BERT | brief | {"tokenizer": "kmer_6", "positions": 80},
            "hybrid": BERT | brief | {"tokenizer": "both", "lstm": 8},
            "kmer_baseline": {"k": 6, "penalty": 0.1},
        },
    )
    write_motif_task(folder / "motif", {"train": 600, "dev": 40})
    return train_study(config)


@given(st.lists(st.text("ACGTNacgt", min_size=4, max_size=40), min_size=1, max_size=12))
def test_every_source_streams_the_same_sequences_in_order(tmp_path, monkeypatch, sequences):
    monkeypatch.setattr(streams, "BATCH_BASES", 50)
    table = pd.DataFrame({"ID": range(1, len(sequences) + 1), "Seq": sequences})
    table.to_csv(tmp_path / "s.csv.gz", sep=";", index=False)
    table.to_parquet(tmp_path / "s.parquet")
    fasta = write_fasta(tmp_path / "s.txt", dict(enumerate(sequences, start=1)))
    for source in (iter(sequences), fasta, tmp_path / "s.csv.gz", str(tmp_path / "s.parquet")):
        batches = list(streams.read_batches(source))
        assert [s for b in batches for s in to_strings(b.bases)] == [s.upper() for s in sequences]
        assert [name for b in batches for name in b.names] == table["ID"].astype(str).tolist()


def test_predict_repeats_the_saved_predictions(layout, tmp_path):
    test = layout.root.parents[1] / "motif/test.csv"
    model = layout.finetuned("kmer_baseline", "motif")
    genotok("predict", "--model", model, "--input", test, "--out", tmp_path / "p.tsv")
    columns = ["predicted", "p(0)", "p(1)"]
    saved = pd.read_parquet(layout.predictions("kmer_baseline", "motif"))[columns]
    np.testing.assert_allclose(pd.read_csv(tmp_path / "p.tsv", sep="\t")[columns], saved, atol=1e-6)


def test_a_late_fault_leaves_no_output(layout, tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "BATCH_SEQUENCES", 1)
    fasta = write_fasta(tmp_path / "s.fa", {"a": "ACGT" * 8, "b": "ACGT" * 8, "c": "ACGE"})
    with pytest.raises(InputError, match=r"s\.fa, line 6: 'E'"):
        write_stream(api.predict(layout.finetuned("a", "motif"), fasta), tmp_path / "p.tsv", fasta)
    assert [path.name for path in tmp_path.iterdir()] == ["s.fa"]


def test_memory_does_not_grow_with_the_input(layout, tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "BATCH_SEQUENCES", 200)
    model, peaks = api.load_model(layout.finetuned("kmer_baseline", "motif")), []
    for count in (600, 600, 6000):
        tracemalloc.start()
        tables = api.predict(model, (SEQUENCES[1] for _ in range(count)), any_length=True)
        write_stream(tables, tmp_path / "p.parquet", tmp_path / "none")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]


def test_embeddings_are_the_mean_state_of_real_tokens(layout, tmp_path, monkeypatch):
    monkeypatch.setattr(streams, "BATCH_SEQUENCES", 3)
    folder = layout.finetuned("b", "motif")
    write_stream(api.embed(folder, SEQUENCES), tmp_path / "e.npy", tmp_path / "none")
    model = api.load_model(folder)
    for vector, ids in zip(
        np.load(tmp_path / "e.npy"), model.tokenizer.encode(SEQUENCES), strict=True
    ):
        hidden = model.model.backbone(torch.tensor([[model.tokenizer.cls, *ids]]))
        np.testing.assert_allclose(vector, hidden[0, 1:].mean(0).detach(), atol=1e-5)
    assert pd.concat(api.embed(layout.pretrained("bert"), SEQUENCES)).shape == (4, 1 + 16)
    with pytest.raises(InputError, match="baseline"):
        next(api.embed(layout.finetuned("kmer_baseline", "motif"), SEQUENCES))


@pytest.mark.parametrize("model", ["a", "kmer_baseline"])
def test_explain_peaks_on_a_planted_motif(layout, model):
    rng = np.random.default_rng(5)
    sequences = [dna(at, rng) + MOTIF + dna(24 - at, rng) for at in (2, 11, 20)]
    tables = api.explain(layout.finetuned(model, "motif"), sequences, label="1")
    for sequence, table in zip(sequences, tables, strict=True):
        assert 0 <= table["effect"].idxmax() - sequence.index(MOTIF) < len(MOTIF)


def test_explain_marks_tokens_and_measures_real_changes(layout):
    model, sequence = api.load_model(layout.finetuned("b", "motif")), SEQUENCES[0]
    (table,) = api.explain(model, [sequence], label="1")
    p = model.predict_proba([sequence, sequence[:4] + "G" + sequence[5:]], any_length=True)
    assert table["to_G"][4] == pytest.approx(np.diff(np.log(p[:, 1] / p[:, 0])).item(), abs=1e-5)
    sizes = [len(model.tokenizer.vocabulary[at]) for at in model.tokenizer.encode([sequence])[0]]
    assert np.flatnonzero(table["starts_token"]).tolist() == np.cumsum([0, *sizes[:-1]]).tolist()
    assert len(draw_explanation(table).axes[0].collections[0].get_segments()) == len(sizes)


def run_card(folder, monkeypatch):
    """The variables that the code in an exported model's card leaves."""
    monkeypatch.chdir(folder)
    code = re.search(r"```python\n(.*)```", (folder / "README.md").read_text(), re.S)[1]
    assert "genotok" not in code
    exec(code, scope := {})
    return scope


@pytest.mark.parametrize("name", ["dnabert_4", "nt_v2", "runs.py"])
def test_the_model_cards_code_cuts_as_a_published_or_own_tokenizer_does(
    tmp_path, monkeypatch, name
):
    if name == "runs.py":
        monkeypatch.setenv("GENOTOK_CODE", str(ROOT / "docs/examples/runs.py"))
        tokenizer = kind("tokenizer kind", name).load().train(longest=3)
    else:
        write_tokenizer_files(name, tmp_path)
        tokenizer = published.train(LAYOUTS[name][1], tmp_path, LAYOUTS[name][2], False)
    blueprint = Blueprint("bert", {"width": 8, "layers": 1, "heads": 1}, tokenizer.vocab_size)
    (saved := tmp_path / "saved").mkdir()
    write_checkpoint(saved, blueprint.build(tokenizer), blueprint, tokenizer)
    api.export(saved, tmp_path / "out")
    scope = run_card(tmp_path / "out", monkeypatch)
    ours = tokenizer.add_special_tokens(
        tokenizer.tokenize(to_bases([scope["sequence"]])), True, True
    )
    assert scope["ids"][0].tolist() == ours.ids.values.tolist()


@pytest.mark.parametrize("name", ["b", "bert", "hybrid"])
def test_the_model_cards_code_gives_our_outputs(layout, tmp_path, monkeypatch, name):
    api.export(layout.pretrained(name), tmp_path / "pretrained")
    api.export(layout.finetuned(name, "motif"), tmp_path / "tuned")
    run_card(tmp_path / "pretrained", monkeypatch)
    scope = run_card(tmp_path / "tuned", monkeypatch)
    ours = api.load_model(layout.finetuned(name, "motif")).predict_proba(
        [scope["sequence"]], any_length=True
    )
    np.testing.assert_allclose(scope["probabilities"].detach(), ours, atol=1e-5)
    with pytest.raises(InputError, match="already exists"):
        api.export(layout.pretrained(name), tmp_path / "tuned")


def test_a_checkpoint_with_the_wrong_tokenizer_is_refused(layout, tmp_path):
    for source, pattern in [
        (layout.finetuned("a", "motif"), "model*"),
        (layout.tokenizer("bpe_32"), "*"),
    ]:
        for file in source.glob(pattern):
            (tmp_path / file.name).write_bytes(file.read_bytes())
    with pytest.raises(InputError, match="not the tokenizer that this model was trained with"):
        api.load_model(tmp_path)


def test_inspect_gives_what_can_be_worked_out_by_hand(tmp_path):
    fasta = write_fasta(tmp_path / "g.fa", {"g": dna(60_000, np.random.default_rng(0))})
    kinds = ["char", "kmer:3", "blocked_kmer:4", "bpe:64"]
    genotok("inspect", "--fasta", fasta, *kinds, "--window", 402, "--out", tmp_path / "i.tsv")
    table = pd.read_csv(tmp_path / "i.tsv", sep="\t", index_col="tokenizer")
    assert table["tokens_used"].tolist()[:3] == [4, 64, 260]
    assert table["tokens_changed_by_substitution"].tolist()[:3] == pytest.approx([1, 3, 1], abs=0.1)
    assert table["share_changed_by_shift"].tolist()[:3] == pytest.approx([0, 0, 1], abs=0.02)
    assert table["share_changed_by_reverse_complement"].tolist()[:3] == pytest.approx(
        [0, 0, 3 / 4], abs=0.2
    )
    assert 1.5 < table.loc["bpe:64", "bases_per_token"] < 3


def test_only_text_that_a_spreadsheet_would_run_is_guarded():
    plain, run = ["+", "-", "-/-", "=", "-1", "+2.5e-3", "a=b"], ["=A1", "-1+2", "@f(x)", "+cmd|x"]
    run += ['=""&""', "=\n1+1"]
    written = as_spreadsheet_text(pd.DataFrame({"label": plain + run}))["label"].tolist()
    assert written == plain + [f"'{text}" for text in run]


@pytest.mark.parametrize("model", ["a", "kmer_baseline"])
@pytest.mark.parametrize(
    ("sequence", "cause"),
    [
        ("ACGT" * 500, "has 2,000 bases, and this model was trained on 24 to 39.*--any-length"),
        ("ACGT", "has 4 known bases"),
        ("ACGT" + "N" * 26, "has 4 known bases"),
        ("N" * 30, "holds no A, C, G or T"),
    ],
    ids=["long", "short", "mostly N", "all N"],
)
def test_input_unlike_the_training_data_is_refused(layout, tmp_path, model, sequence, cause):
    predictor = api.load_model(layout.finetuned(model, "motif"))
    fasta = write_fasta(tmp_path / "s.fa", {"good": SEQUENCES[0], "odd": sequence})
    for use in (api.predict, api.explain):
        with pytest.raises(InputError, match=f"s.fa, line 3: sequence odd {cause}"):
            list(use(predictor, fasta))
    with pytest.raises(InputError, match=f"sequence 1 {cause}"):
        predictor.predict([sequence])
    if "A" in sequence:
        assert len(pd.concat(api.predict(predictor, fasta, any_length=True))) == 2


def test_no_command_writes_over_an_input_or_among_other_files(layout, tmp_path):
    model = shutil.copytree(layout.finetuned("b", "motif"), tmp_path / "model")
    api.export(model, tmp_path / "exported")
    fasta = write_fasta(tmp_path / "s.txt", {"a": SEQUENCES[0]})
    (scores := tmp_path / "scores" / "by_task.tsv").parent.mkdir()
    scores.write_text("model,task,category,seed,score\na,t,c,1,0\nb,t,c,1,1\n")
    before = files.checksum(tmp_path)
    for command, out in [
        (["train-tokenizer", "--kind", "char"], "exported"),
        (["train-tokenizer", "--kind", "char"], "model"),
        (["compare", "--metrics", scores, "--models", "a", "b"], "scores"),
        (["compare", "--metrics", scores, "--models", "a", "b"], "."),
        (["inspect", "--fasta", fasta], fasta),
        (["inspect", "--fasta", fasta, "model"], "model/tokenizer.json"),
        (["predict", "--model", model, "--input", fasta], fasta),
        (["explain", "--model", model, "--input", fasta], "model"),
    ]:
        done = genotok(*command, "--out", out, cwd=tmp_path, check=False)
        assert done.returncode == 1 and done.stdout.startswith("error: "), (command, done.stdout)
    assert files.checksum(tmp_path) == before


def test_explain_replaces_its_own_figures_and_no_others(layout, tmp_path):
    fasta, out = write_fasta(tmp_path / "s.fa", {"a": SEQUENCES[0]}), tmp_path / "figures"
    model = layout.finetuned("kmer_baseline", "motif")
    for figures in (1, 0):
        explain_command(model, fasta, out, figures=figures)
        assert len(list(out.glob("*.png"))) == figures
    (mine := out / "2024_gel.png").write_bytes(b"a gel")
    with pytest.raises(InputError, match="already holds 2024_gel"):
        explain_command(model, fasta, out)
    assert mine.exists()


def test_a_stray_row_does_not_widen_the_lengths_that_a_model_knows(layout, tmp_path):
    rows = to_bases(["ACGT" * 10, "ACGT" * 15] * 20 + ["N" * 40, "A" * 1500])
    save_model(api.load_model(layout.finetuned("kmer_baseline", "motif")), tmp_path, rows)
    assert api.load_model(tmp_path).lengths == [40, 60]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_answers_or_says_why_not(layout):
    model = api.load_model(layout.finetuned("a", "motif"))
    expected = model.predict(SEQUENCES[:1])
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            assert pool.apply_async(model, [SEQUENCES[:1]]).get(60) == expected
        except RuntimeError as error:
            assert "spawn" in str(error)


@pytest.mark.parametrize(("out", "cause"), [("other.fa", "is no table"), ("d.tsv", "is a folder")])
def test_inspect_replaces_only_a_table(tmp_path, out, cause):
    fasta, other = (write_fasta(tmp_path / n, {"a": SEQUENCES[0]}) for n in ("s.fa", "other.fa"))
    (tmp_path / "d.tsv").mkdir()
    with pytest.raises(InputError, match=cause):
        inspect_command(fasta, ["char"], out=tmp_path / out)
    assert other.read_text() == fasta.read_text()
