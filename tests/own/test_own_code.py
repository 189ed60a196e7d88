"""Tokenizers and architectures in a user's own Python file."""

import os
from pathlib import Path

import numpy as np
import pytest
from own_examples import blocks, example
from support import ROOT, genotok, run_jobs
from tokenizers import Tokenizer, models

from genotok import build_model, load_model, load_tokenizer
from genotok.errors import InputError
from genotok.jobs.steps.train import _reading
from genotok.progress import log
from genotok.settings.own_code import VARIABLE

STEPS = ("genome", "task", "tokenizer", "pretrain", "finetune")


@pytest.fixture(autouse=True)
def new_user(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(VARIABLE, "")


def edited(name, old, new):
    """The plan of the example, after an edit to one of its files."""
    example("from_python")
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))
    return example("from_python")


def test_the_example_of_a_tokenizer_file_runs():
    ids = {token: at for at, token in enumerate([*"ACGT", "GT"])}
    Tokenizer(models.BPE(ids, [("G", "T")])).save("tokenizer.json")
    layout = run_jobs(example("from_file"), *STEPS[:3], *(f"{s}/by_mine" for s in STEPS[3:]))
    model = load_model(layout.root / "finetuned" / "by_mine" / "chr20_donors")
    assert model.tokenizer.encode(["AGTC"])[0].tolist() == [0, 4, 1]


def test_the_python_example_runs_and_its_model_needs_the_files_named(monkeypatch):
    plan = example("from_python")
    folder = run_jobs(plan, *STEPS).root / "finetuned" / "gru_runs" / "chr20_donors"
    assert plan.experiments[0].compare == [("gru_char", "gru_runs")]
    expected = load_model(folder).predict_proba(["AAACGGTN"], any_length=True)
    os.environ[VARIABLE] = ""
    for name in ("gru.py", "runs.py"):  # not even when they lie in the model's own folder
        (folder / name).write_text("raise SystemExit")
    with pytest.raises(InputError, match=r"set GENOTOK_CODE=path/to/gru\.py"):
        load_model(folder)
    with pytest.raises(InputError, match=r"set GENOTOK_CODE=path/to/runs\.py"):
        load_tokenizer(folder)
    exec(blocks("python")[0], names := {})
    np.testing.assert_array_equal(
        names["model"].predict_proba(["AAACGGTN"], any_length=True), expected
    )
    tokenizer = names["model"].tokenizer
    pieces = [tokenizer.vocabulary[at] for at in tokenizer.encode(["AAAAAAACGGN"])[0]]
    assert pieces == ["AAAAAA", "A", "C", "GG", "[UNK]"]
    os.environ[VARIABLE] = blocks("sh")[0].split()[0].removeprefix(f"{VARIABLE}=")
    monkeypatch.setattr(log, "warning", (warnings := []).append)
    load_model(folder)
    edited("gru.py", "(ids))[0]", "(ids))[0] * 2")
    load_model(folder)
    assert [warning.partition(" since")[0] for warning in warnings] == ["gru.py has been edited"]
    edited("runs.py", "['longest'] - 1", "['longest'] - 2")
    with pytest.raises(InputError, match=r"runs\.py no longer cuts DNA as it did"):
        load_model(folder)


def test_a_job_finds_the_file_from_its_spec_alone():
    plan = example("from_python")
    Path("job.json").write_text(plan.jobs["tokenizer/runs"].model_dump_json())
    out = ["--out-tokenizer", plan.layout.tokenizer("runs")]
    genotok("tokenizer", "job.json", *out, env={VARIABLE: ""})
    assert load_tokenizer(plan.layout.tokenizer("runs")).vocab_size == 5 + 4 * 6


def test_an_edit_reruns_only_what_depends_on_it():
    def changed(*edit):
        before, after = example("from_python").jobs, edited(*edit).jobs
        return {name for name in after if after[name].versions != before[name].versions}

    runs, char = ({f"pretrain/gru_{t}", f"finetune/gru_{t}/chr20_donors"} for t in ("runs", "char"))
    assert changed("gru.py", "# Padding", "# The padding") == set()
    assert changed("gru.py", "nn.GRU", "nn.RNN") == runs | char
    assert changed("runs.py", '"ACGT"', '"TGCA"') == runs | {"tokenizer/runs"}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("import re", "import re,", r"runs\.py, line 3: not valid Python"),
        ("DECLARATION", "SETTINGS", "assigns nothing to DECLARATION"),
        ('"default": 8', '"default": EIGHT', "plain values"),
        ('"min"', '"mini"', "nearest valid one is 'min'"),
        ("{longest})", "{size})", "only the names of options"),
        ("restore =", "load =", "defines no `restore`"),
        ('"max": 100', '"max": 5', "longest: should be less than or equal to 5"),
    ],
)
def test_a_bad_file_is_refused_when_the_study_is_planned(old, new, cause):
    with pytest.raises(InputError, match=rf"study\.yaml: tokenizers\.runs.*{cause}"):
        edited("runs.py", old, new)


def test_two_files_may_not_share_a_name():
    example("from_python")
    Path("other").mkdir()
    Path("other/runs.py").write_text(Path("runs.py").read_text())
    with pytest.raises(InputError, match="has the same name"):
        example("from_python", tokenizers={"more": {"kind": "other/runs.py"}})


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("run, sequence)", "run, sequence[1:])", "must cover every base"),
        ('"ACGT"', '"ACG"', r"unknown tokens for 2\d% of the bases"),
        ("self.options['longest'] - 1", "__import__('random').randrange(4)", "asked again"),
        ("Runs.restore", "lambda saved, longest: Runs.restore(saved, longest=2)", "after saving"),
        ("Runs(tokens, longest=longest)", "tokens", "returned a list"),
        ("    def cut", "    vocab_size = 9\n\n    def cut", "outside its vocabulary of 9"),
    ],
)
def test_a_bad_tokenizer_is_refused_before_training(old, new, cause):
    with pytest.raises(InputError, match=rf"runs\.py: tokenizer 'runs': .*{cause}"):
        run_jobs(edited("runs.py", old, new), "tokenizer/runs")


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        ("self.embeddings(ids.flip(1))", "padding changes the states"),
        ("self.embeddings(ids)[..., :3]", r"gives \(2, 16, 3\)"),
        (
            "self.embeddings(ids) * (ids.shape[1] if lengths is None else lengths[:, None, None])",
            "sees later tokens",
        ),
    ],
)
def test_a_network_that_would_give_wrong_scores_is_refused(new, cause):
    edited("gru.py", "self.layers(self.embeddings(ids))[0]", new)
    with pytest.raises(InputError, match=cause):
        build_model("gru.py", 9, width=4)


WITH_A_FILE = """
from pathlib import Path
from genotok.tokenization.pieces import PieceTokenizer
from sizes import SIZE
DECLARATION = {"label": "Mine", "options": {"words": {"type": "path"}}}
class Words(PieceTokenizer):
    def cut(self, sequence):
        return [sequence[at : at + SIZE] for at in range(0, len(sequence), SIZE)]
def train(words):
    return Words(Path(words).read_text().split())
restore = Words.restore
"""


@pytest.mark.parametrize(
    ("name", "old", "new", "retrains"),
    [
        ("words.txt", "A C", "C A", True),
        ("sizes.py", "1", "2", True),
        ("sizes.py", "1", "1  # one base", False),
        ("words.py", '"Mine"', '"My words"', False),
    ],
)
def test_what_a_plugin_reads_or_imports_decides_its_runs(name, old, new, retrains):
    texts = {"words.py": WITH_A_FILE, "sizes.py": "SIZE = 1", "words.txt": "A C G T"}
    tokenizers, seen = {"runs": {"kind": "words.py", "words": "words.txt"}}, []
    for edited in (texts, texts | {name: texts[name].replace(old, new)}):
        for file, text in edited.items():
            Path(file).write_text(text)
        jobs = example("from_python", tokenizers=tokenizers).jobs
        seen.append([jobs[f"pretrain/{model}"].run_key() for model in ("gru_char", "gru_runs")])
    assert seen[0][0] == seen[1][0] and (seen[0][1] != seen[1][1]) == retrains


def test_a_misspelt_key_of_a_declaration_is_refused():
    Path("gru.py").write_text('\nDECLARATION = {"objectve": "next_token"}\nbuild = None')
    with pytest.raises(InputError, match=r"gru.py, line 2: .*nearest valid one is 'objective'"):
        example("from_python")


def test_two_plugins_cannot_mistake_each_others_modules():
    for folder, name in {"one": "runs.py", "two": "gru.py"}.items():
        Path(folder).mkdir()
        Path(folder, name).write_text(
            (ROOT / "docs/examples" / name).read_text() + "import helper\n"
        )
        Path(folder, "helper.py").touch()
    changes = {"tokenizers": {"runs": {"kind": "one/runs.py"}}}
    changes["models"] = {"gru_char": {"architecture": "two/gru.py", "tokenizer": "char"}}
    changes["models"]["gru_char"]["genome"] = "chr20_excerpt"
    with pytest.raises(InputError, match=r"helper\.py has the same name"):
        example("from_python", **changes)


def test_a_run_is_keyed_by_the_file_that_its_rule_gives_even_through_a_link():
    Path("real").mkdir(), Path("given").mkdir()
    Path("given/linked").symlink_to("../real"), Path("real/loop").symlink_to("../given")
    job, keys = example("from_python").jobs["pretrain/gru_char"], set()
    for text in "ab":
        Path("real/table.txt").write_text(text)
        keys.add(_reading(job, {"table": [Path("given")]}).run_key())
    assert len(keys) == 2
