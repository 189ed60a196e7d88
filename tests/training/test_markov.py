from collections import Counter
from math import prod

import numpy as np
import pandas as pd
import pytest
from support import dna, plan_of, run_jobs, tiny_config, train_study, write_fasta

from genotok import files, load_model
from genotok.errors import InputError
from genotok.genomes.genome import load_genome
from genotok.sequences.alphabet import to_strings
from genotok.training.baselines import markov

MODELS = {
    "chain": {"architecture": "markov", "genome": "tiny", "order": [0, 2, 6]},
    "own": {"architecture": "markov", "order": 3},
    "flat": {"architecture": "commonest"},
}


def second_order_dna(length):
    """Each base mostly repeats the one two before it, on either strand."""
    rng = np.random.default_rng(0)
    letters = list(dna(length, rng))
    for at in np.flatnonzero(rng.random(length - 2) < 0.7):
        letters[at + 2] = letters[at]
    return "".join(letters)


@pytest.fixture(scope="module")
def layout(tmp_path_factory):
    folder, text = tmp_path_factory.mktemp("markov"), second_order_dna(50_000)
    fasta = write_fasta(
        folder / "g.fa", {"one": text[:3000] + "NN" + text[3000:9000], "held": text[9000:]}
    )
    config = tiny_config(
        folder,
        study={"models": list(MODELS), "tasks": ["next"]},
        genomes={"tiny": {"fasta": str(fasta), "exclude": ["held"]}},
        models=MODELS,
        tasks={"next": {"next_kmer": 3, "genome": "tiny", "record": "held", "examples": 700}},
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(markov, "_BASES_AT_ONCE", 500)
        return train_study(config)


def oracle(texts, order, sequence, kmer):
    texts = [*texts, *(text[::-1].translate(str.maketrans("ACGT", "TGCA")) for text in texts)]
    words = Counter(t[at : at + order + 1] for t in texts for at in range(len(t) - order))

    def chance(before, base):
        context = before.rpartition("N")[2][-order:]
        counts = {
            b: 1 + sum(n for w, n in words.items() if w.endswith(context + b)) for b in "ACGT"
        }
        return counts[base] / sum(counts.values())

    return prod(chance(sequence + kmer[:at], base) for at, base in enumerate(kmer))


@pytest.mark.parametrize(("model", "order"), [("chain", 2), ("own", 3)])
def test_equals_the_chain_rule_on_counted_strings(layout, model, order):
    genome, train = (
        load_genome(layout.genome("tiny")),
        pd.read_parquet(layout.task("next") / "train.parquet"),
    )
    texts = to_strings(genome.bases(genome.regions["train"]))
    texts = texts if model == "chain" else list(train["sequence"] + train["label"])
    predictor, sequences = (
        load_model(layout.finetuned(model, "next")),
        ["C", "GATTACA", "ACGNT", "ACN"],
    )
    chances = predictor.predict_proba(sequences, any_length=True)
    assert chances.sum(1) == pytest.approx(1)
    for row, sequence in zip(chances, sequences, strict=True):
        for kmer in ("AAA", "CAC", "TGC"):
            expected = oracle(texts, order, sequence, kmer)
            assert row[predictor.classes.index(kmer)] == pytest.approx(expected, rel=1e-9)


def test_validation_finds_the_true_order(layout):
    search = files.read_record(layout.search("chain", "next"))
    assert (search["chosen"], search["selected_on"]) == ({"order": 2}, "validation")


def test_the_commonest_class_is_that_of_training(layout):
    counts = pd.read_parquet(layout.task("next") / "train.parquet")["label"].value_counts()
    (predicted,) = pd.read_parquet(layout.predictions("flat", "next"))["predicted"].unique()
    assert counts[predicted] == counts.max()


def test_a_chain_refuses_other_tasks(tmp_path):
    config = tiny_config(tmp_path, study={"models": ["own"]}, models=MODELS)
    with pytest.raises(InputError, match="cannot take a classification task such as motif"):
        run_jobs(plan_of(config), "task", "finetune")
