from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import matthews_corrcoef
from support import corpus_of, dna, tiny_config, train_study

import genotok
from genotok import files
from genotok.errors import InputError
from genotok.sequences.alphabet import to_bases
from genotok.settings.kinds import kind
from genotok.settings.schema import Shortcuts
from genotok.tokenization.base import CLS, PAD, SEP
from genotok.tokenization.kinds.char import CharTokenizer
from genotok.training import loop
from genotok.training.objectives.batches import PASS_COST, by_length
from genotok.training.objectives.framing import Framed, Framing
from genotok.training.objectives.supervised import Classifier

CHAR, CPU = CharTokenizer(), torch.device("cpu")
A, C, G, T = range(5, 9)
SEQUENCES = st.lists(st.text("ACGT", min_size=1, max_size=150), min_size=1, max_size=6)


@pytest.fixture(scope="module", params=["char", "kmer", "blocked_kmer", "bpe", "hybrid"])
def tokenizer(request, tmp_path_factory):
    found = kind("tokenizer kind", request.param)
    small = {"k": 3, "vocab_size": 60, "merges": 40}
    declared = found.declaration.options
    options = found.options({name: small[name] for name in small if name in declared})
    if not found.declaration.learns:
        return found.load().train(**options)
    corpus = corpus_of([dna(5000, np.random.default_rng(0))], tmp_path_factory.mktemp("corpus"))
    return found.load().train(corpus, **options)


def framing_for(train=("ACGT",), context=None, fixed_length=None, **shortcuts):
    backbone = SimpleNamespace(
        opening=not fixed_length,
        closing=not fixed_length,
        context=context,
        fixed_length=fixed_length,
    )
    return Framing.fitting(backbone, CHAR, to_bases(list(train)), Shortcuts(**shortcuts))


def one_batch(framing, sequences, tokenizer=CHAR):
    (batch,) = framing.batches(tokenizer, to_bases(sequences), 10**9, CPU)
    return batch


def rows_of(batch):
    return [row[:length].tolist() for row, length in zip(batch.ids, batch.lengths, strict=True)]


def test_special_tokens_and_padding_are_not_pooled():
    batch = one_batch(framing_for(), ["ACG", "T"])
    assert batch.ids.tolist() == [[CLS, A, C, G, SEP], [CLS, T, SEP, PAD, PAD]]
    assert batch.chosen.int().tolist() == [[0, 1, 1, 1, 0], [0, 1, 0, 0, 0]]
    assert batch.owners is None


@given(SEQUENCES, st.integers(8, 60))
def test_windows_fit_and_overlap_by_half(tokenizer, sequences, limit):
    framing = Framing(True, True, limit)
    batch = one_batch(framing, sequences, tokenizer)
    assert batch.ids.shape[1] <= limit
    owners = range(len(sequences)) if batch.owners is None else batch.owners.tolist()
    windows = []
    for at, sequence in enumerate(sequences):
        size, count = len(sequence), owners.count(at)
        cuts = [i * size // (count + 1) for i in range(count + 2)]
        windows += [sequence[cuts[i] : cuts[i + 2]] for i in range(count)]
        assert (count > 1) == (framing.token_counts(tokenizer, to_bases([sequence]))[0] > limit)
    assert rows_of(batch) == rows_of(one_batch(Framing(True, True), windows, tokenizer))


@given(SEQUENCES, st.integers(8, 60), st.booleans())
def test_cutting_keeps_the_first_tokens(tokenizer, sequences, limit, special):
    cut = rows_of(one_batch(Framing(special, special, limit, cuts=True), sequences, tokenizer))
    whole = rows_of(one_batch(Framing(special, special), sequences, tokenizer))
    for row, uncut in zip(cut, whole, strict=True):
        if len(uncut) <= limit:
            assert row == uncut
        elif tokenizer.kind == "hybrid":  # both halves stay
            assert limit - 4 <= len(row) <= limit
            assert row.count(SEP) == uncut.count(SEP)
        else:
            assert row == uncut[: limit - special] + [SEP] * special


@pytest.mark.parametrize("cuts", [False, True])
def test_a_limit_with_no_room_for_a_base_is_an_error(cuts):
    with pytest.raises(InputError, match="leaves no room"):
        one_batch(Framing(True, True, 2, cuts), ["ACGT"])


@pytest.mark.parametrize("budget", [1, 60, 10**6])
def test_a_long_sequence_gets_the_mean_logits_of_its_windows(budget):
    backbone = genotok.build_model("mamba", vocab_size=9, width=16, layers=1)
    model = Classifier(backbone, CHAR, Framing(True, False, 11), 3).eval()
    long = dna(20, np.random.default_rng(0))
    windows = [long[:10], long[5:15], long[10:]]
    each = model.outputs(to_bases(windows), budget)
    mixed = model.outputs(to_bases([windows[0], long, windows[2]]), budget)
    expected = torch.stack([each[0], each.mean(0), each[2]])
    np.testing.assert_allclose(mixed, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("longest", "max_tokens", "positions", "lengths"),
    [
        (20, None, 57, [5, 50, 50, 50]),
        (80, None, 80, [5, 66, 67]),
        (100, None, 100, [5, 100]),
        (80, 300, 300, [5, 100]),
        (80, 40, 57, [5, 40]),
    ],
)
def test_a_fixed_length(longest, max_tokens, positions, lengths):
    framing = framing_for(["A" * longest, "C"], fixed_length=57, max_tokens=max_tokens)
    batch = one_batch(framing, ["ACGTA", "G" * 100])
    assert (batch.ids.shape[1], batch.lengths.tolist()) == (positions, lengths)


@given(SEQUENCES, st.integers(8, 60), st.data())
def test_rows_picked_from_stored_tokens_equal_those_tokenized_afresh(
    tokenizer, sequences, limit, data
):
    picked = data.draw(st.lists(st.integers(0, len(sequences) - 1), min_size=1, max_size=5))
    framing = Framing(True, True, limit)
    framed = Framed(framing, tokenizer, [to_bases([each]) for each in sequences], CPU)
    (batch,) = framed.batches(np.array(picked), 10**9)
    afresh = one_batch(framing, [sequences[at] for at in picked], tokenizer)
    torch.testing.assert_close(vars(batch), vars(afresh))


@pytest.mark.parametrize("largest", [63, 64, 16_383, 16_384, 70_000])
def test_stored_ids_do_not_overflow(largest, monkeypatch):
    monkeypatch.setattr(CHAR, "cls", largest, raising=False)
    monkeypatch.setattr(CHAR, "pad", largest - 1, raising=False)
    batch = one_batch(Framing(True, False, positions=3, pool_padding="right"), ["A"])
    assert batch.ids.tolist() == [[largest, A, largest - 1]]


@given(st.lists(st.integers(1, 500), min_size=1, max_size=40), st.integers(1, 10_000))
def test_grouping_by_length_keeps_every_row_and_pays_for_its_passes(lengths, budget):
    tokens = np.array(lengths)
    groups = by_length(tokens, budget)
    assert sorted(np.concatenate(groups)) == list(range(len(tokens)))
    padded = sum(len(group) * tokens[group].max() for group in groups)
    assert padded + (len(groups) - 1) * PASS_COST * budget <= len(tokens) * tokens.max()


def test_one_long_sequence_gets_a_pass_of_its_own():
    assert [g.tolist() for g in by_length(np.array([9, 900, 10, 8]), 2000)] == [[3, 0, 2], [1]]


def test_max_tokens_never_exceeds_the_context():
    assert framing_for(context=6, max_tokens=300) == Framing(True, True, 6, cuts=True)


@pytest.mark.parametrize(
    ("side", "short"), [("left", [PAD, PAD, A, C]), ("right", [A, C, PAD, PAD])]
)
def test_pooled_padding_is_read_as_data_with_no_special_tokens(side, short):
    batch = one_batch(framing_for(max_tokens=4, pool_padding=side), ["AC", "TGCAAA"])
    assert rows_of(batch) == [short, [T, G, C, A]]
    assert batch.chosen.all()


@pytest.fixture
def published(tmp_path, monkeypatch):
    """Runs a study with some shortcuts. Gives its search, its predictions and its objectives."""

    def run(shortcuts, **finetune):
        objectives = []
        monkeypatch.setattr(
            loop, "train_together", lambda runs: objectives.append(runs[0].objective) or train(runs)
        )
        under = {"published": {"finetune": {"shortcuts": shortcuts} | finetune}}
        config = tiny_config(
            tmp_path,
            study={"protocol": "published", "models": ["a_scratch"]},
            models={"a": {"under": under}},
            tasks={"motif": {"published_tokens": 30}},
        )
        layout = train_study(config)
        return SimpleNamespace(
            search=files.read_record(layout.search("a_scratch", "motif")),
            saved=pd.read_parquet(layout.predictions("a_scratch", "motif")),
            model=genotok.load_model(layout.finetuned("a_scratch", "motif")),
            test=pd.read_csv(tmp_path / "motif/test.csv")["sequence"],
            objectives=objectives,
        )

    train = loop.train_together
    return run


def test_cutting_to_the_length_of_the_task_is_counted_and_saved(published):
    done = published({"max_tokens": "task", "pool_padding": "left"})
    assert done.search["runs"][0]["cut"] == (done.test.str.len() > 30).sum() > 0
    whole, cut = (
        done.model.predict_proba(list(s), any_length=True) for s in (done.test, done.test.str[:30])
    )
    np.testing.assert_allclose(whole, cut, atol=1e-6)


@pytest.mark.parametrize("flips", [False, True])
def test_flip_every_split(published, flips):
    done = published({"flip_every_split": flips})
    saved = done.saved[done.saved["seed"] == done.search["kept_seed"]]["p(1)"]
    other = done.test.str[::-1].str.translate(str.maketrans("ACGT", "TGCA"))
    as_given, flipped = (
        np.isclose(
            done.model.predict_proba(list(s), any_length=True)[:, 1], saved, atol=1e-6, rtol=0
        )
        for s in (done.test, other)
    )
    assert (as_given | flipped).all()
    assert 0.2 < flipped.mean() < 0.8 if flips else as_given.all()
    first, second = done.objectives
    assert (first.selection.checksum != second.selection.checksum) == flips
    known = {tuple(row + A) for row in first.train.bases.rows()}
    seen = [tuple(row[1:]) in known for part in first.batches(0)[0] for row in rows_of(part)]
    assert all(seen) != flips


def test_with_a_training_seed_the_seed_only_picks_the_validation_split(published):
    (shared,) = published({"training_seed": 2222}).objectives  # one dev file, so one run
    assert (shared.seed, len(shared.train), len(shared.selection)) == (2222, 96, 32)
    first, second = published({"training_seed": 2222, "ignore_dev": True}).objectives
    assert first.seed == second.seed == 2222
    assert len(first.train) + len(first.selection) == 96
    assert first.selection.checksum != second.selection.checksum


@pytest.mark.parametrize(("drops", "sizes"), [(False, [40, 40, 16] * 2), (True, [40, 40] * 2)])
def test_drop_last_batch(published, drops, sizes):
    objective = published({"drop_last_batch": drops}, batch_size=40).objectives[0]
    assert [objective.batches(step)[1] for step in range(objective.steps)] == sizes


def test_select_on_test_reports_the_best_test_score_of_the_grid(published):
    done = published({"select_on_test": True}, learning_rate=[1e-4, 3e-2], search_seeds=2)
    scores = [matthews_corrcoef(g["label"], g["predicted"]) for _, g in done.saved.groupby("seed")]
    assert done.search["selected_on"] == "test"
    assert np.mean(scores) == pytest.approx(max(row["mean"] for row in done.search["tried"]))
