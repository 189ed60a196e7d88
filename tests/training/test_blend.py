"""`best_small`: the motif network, the gapped k-mer kernel, and their blend."""

import numpy as np
import pandas as pd
import pytest
import torch
from Bio.Seq import reverse_complement as other_strand
from sklearn.kernel_ridge import KernelRidge
from sklearn.preprocessing import KernelCenterer
from support import MOTIF, dna, plan_of, score_of, tiny_config, train_study, write_rows

import genotok
from genotok import files
from genotok.errors import InputError
from genotok.sequences.alphabet import to_bases
from genotok.training.baselines import gapped_kmers
from genotok.training.baselines.gapped_kmers import MISMATCH, WORD


def words(sequence):
    found = [sequence[at : at + WORD] for at in range(len(sequence) - WORD + 1)]
    return np.array([list(word) for word in found if "N" not in word]).reshape(-1, WORD), len(found)


def likeness(a, b):
    """Word against word, as the definition has it."""
    (first, count), (given, other_count) = words(a), words(b)
    second = np.concatenate([given, words(other_strand(b))[0]])
    total = (MISMATCH ** (first[:, None] != second).sum(2)).sum()
    return total / np.sqrt(max(count, 1) * max(other_count, 1))


@pytest.mark.parametrize("outputs", [1, 2, 3])
def test_the_kernel_model_equals_scikit_learns_on_every_pair_of_sequences(monkeypatch, outputs):
    monkeypatch.setattr(gapped_kmers, "TOLERANCE", 1e-6)
    rng = np.random.default_rng(outputs)
    sequences = [dna(rng.integers(5, 30), rng, "AACCGT" * 6 + "N") for _ in range(30)]
    train, new = sequences[:24], sequences[24:]
    targets = (
        np.eye(outputs)[rng.integers(outputs, size=24)] if outputs > 1 else rng.random((24, 1))
    )
    kernel = np.array([[likeness(a, b) for b in train] for a in sequences])
    centre = KernelCenterer().fit(kernel[:24])
    oracle = KernelRidge(0.5, kernel="precomputed")
    oracle.fit(centre.transform(kernel[:24]), targets - targets.mean(0))
    *_, ours = gapped_kmers.fit(to_bases(train), targets, (2, 0.5))
    expected = oracle.predict(centre.transform(kernel[24:])) + targets.mean(0)
    np.testing.assert_allclose(ours(to_bases(new)), expected, atol=1e-4)


def test_each_filter_reads_the_other_strand_too():
    network = genotok.build_model("motif_blend", vocab_size=9, width=8, taps=5)
    ids = torch.randint(5, 9, (2, 20))
    given, other = network(ids).chunk(2, 2)
    torch.testing.assert_close(network(13 - ids.flip(1)).chunk(2, 2)[0], other.flip(1))
    assert not torch.allclose(given, other)


def planted(rng, what, at):
    sequence = dna(rng.integers(40, 50), rng)
    return sequence[:at] + what + sequence[at + len(what) :]


KINDS = {
    "strand": lambda rng, n: (planted(rng, [MOTIF, other_strand(MOTIF)][n % 2], n % 29), n % 2),
    "place": lambda rng, n: (planted(rng, MOTIF, 14 * (n % 3)), f"at{n % 3}"),
    "level": lambda rng, n: (s := planted(rng, MOTIF * (n % 2), n % 29), 900 + 50 * (MOTIF in s)),
}


@pytest.mark.parametrize("kind", KINDS)
def test_it_learns_strands_places_and_levels_and_reloads_to_the_same_answers(tmp_path, kind):
    rng, regression = np.random.default_rng(0), kind == "level"
    for split, count in {"train": 641, "dev": 90, "test": 90}.items():  # a last batch of one row
        write_rows(tmp_path / kind / f"{split}.csv", [KINDS[kind](rng, n) for n in range(count)])
    config = tiny_config(
        tmp_path,
        study={"models": ["best_small"], "tasks": [kind], "seeds": 1},
        tasks={kind: {"folder": str(tmp_path / kind), "regression": regression}},
        models={"best_small": {"width": 16, "finetune": {"steps": 120, "evaluate_every": 60}}},
    )
    layout = train_study(config)
    saved = pd.read_parquet(layout.predictions("best_small", kind))
    metric = "pearson" if regression else "mcc"
    assert score_of(saved, metric, "regression" if regression else "classification") > 0.85
    (run,) = files.read_record(layout.search("best_small", kind))["runs"]
    assert run["network_share"] > 0.2  # k-mers on both strands know neither strand nor place
    model = genotok.load_model(layout.finetuned("best_small", kind))
    sequences = pd.read_csv(tmp_path / kind / "test.csv")["sequence"][:5]
    alone = [model.predict([sequence])[0] for sequence in sequences]
    wanted = saved["predicted"][:5]
    assert alone == (pytest.approx([*wanted], rel=1e-5) if regression else [*wanted.astype(str)])
    assert len(model.predict(["A", "N" * 500 + "A"], any_length=True)) == 2


def test_it_is_refused_with_any_tokenizer_but_characters():
    config = {"study": {"name": "x", "models": ["best_small"], "tasks": ["chr20"]}}
    with pytest.raises(InputError, match="a token for each base"):
        plan_of(config | {"models": {"best_small": {"tokenizer": "kmer_6"}}})
