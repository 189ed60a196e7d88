from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from support import dna, plan_of, run_jobs, tiny_config, write_fasta

from genotok.errors import InputError
from genotok.genomes.genome import load_genome
from genotok.sequences.alphabet import to_strings
from genotok.settings.layers import merged
from genotok.tasks.task import load_task

RNG = np.random.default_rng(0)
RECORDS = {
    "one": dna(30_000, RNG),
    "held": "".join(dna(900, RNG) + dna(500, RNG).lower() + "N" * 7 for _ in range(12)),
}


def config_of(folder, task=None, **changes):
    own = {
        "study": {"tasks": ["next"]},
        "genomes": {
            "tiny": {"fasta": str(write_fasta(folder / "two.fa", RECORDS)), "exclude": ["held"]}
        },
        "tasks": {"next": {"next_kmer": 3, "genome": "tiny", "record": "held", "examples": 250}},
    }
    return tiny_config(folder, **merged(merged(own, {"tasks": {"next": task or {}}}), changes))


def made(folder, task=None, **changes):
    layout = run_jobs(plan_of(config_of(folder, task, **changes)), "genome", "task")
    tables = {path.stem: pd.read_parquet(path) for path in layout.task("next").glob("*.parquet")}
    return layout, tables


@pytest.mark.parametrize("protocol", ["controlled", "published"])
@pytest.mark.parametrize("k", [2, 6])
def test_the_input_ends_where_the_label_starts(tmp_path, protocol, k):
    layout, tables = made(tmp_path, {"next_kmer": k}, study={"protocol": protocol})
    assert len(tables["test"]) == 50 and sum(map(len, tables.values())) == 250
    for name, examples in load_task(layout.task("next")).items():
        assert len(examples.type.classes) == 4**k
        rows = zip(
            tables[name].itertuples(), to_strings(examples.bases), examples.labels, strict=True
        )
        for row, given, label in rows:
            text = RECORDS[row.record][row.start :]
            assert given == text[:50].upper() and "N" not in text[:56]
            assert examples.type.classes[label] == text[50 : 50 + k].upper()
            assert row.in_repeat == text[50].islower()


def test_controlled_examples_are_apart_and_in_order(tmp_path):
    tables = made(tmp_path)[1]
    starts = pd.concat([tables[name] for name in ("train", "dev", "test")])["start"]
    assert all(after - before >= 56 for before, after in pairwise(starts))


def test_published_examples_overlap_across_the_split(tmp_path):
    tables = made(tmp_path, study={"protocol": "published"})[1]
    gaps = tables["test"]["start"].to_numpy()[:, None] - tables["train"]["start"].to_numpy()
    assert set(tables) == {"train", "test"} and 0 < abs(gaps).min() < 50


def test_every_k_has_the_same_inputs(tmp_path):
    inputs = [made(tmp_path, {"next_kmer": k})[1]["test"]["sequence"].tolist() for k in (3, 5)]
    assert inputs[0] == inputs[1]


def test_without_a_record_it_draws_from_test_regions(tmp_path):
    layout, tables = made(tmp_path, {"record": None}, genomes={"tiny": {"held_out_share": 0.2}})
    regions = load_genome(layout.genome("tiny")).regions["test"]
    starts = pd.concat(tables.values())["start"].to_numpy()[:, None]
    assert ((regions[:, 0] <= starts) & (starts + 56 <= regions[:, 1])).any(1).all()


def test_a_rehearsal_keeps_each_example_with_its_place(tmp_path):
    test = made(tmp_path, max_examples=20)[1]["test"]
    assert test["sequence"].tolist() == [RECORDS["held"][s : s + 50].upper() for s in test["start"]]
    assert len(test) == 20


@pytest.mark.parametrize(
    ("task", "message"),
    [
        ({"record": "one"}, r"exclude: \[one\]"),
        ({"record": "hold"}, "if 'hold' is spelt right"),
        ({"record": None}, r"only \d+ windows of 56 bases fit"),
    ],
)
def test_refuses(tmp_path, task, message):
    with pytest.raises(InputError, match=message):
        made(tmp_path, task)


def test_refuses_a_record_that_a_file_of_splits_trains_on(tmp_path):
    bed = tmp_path / "splits.bed"
    bed.write_text("held 0 900 train\none 0 900 validation\none 900 1800 test\n")
    with pytest.raises(InputError, match="pretraining use 900 bases of held"):
        made(tmp_path, genomes={"tiny": {"splits": str(bed), "exclude": []}})


@pytest.mark.parametrize(
    "user", [{"models": {"b": {"genome": "all"}}}, {"tokenizers": {"bpe_32": {"genome": "all"}}}]
)
def test_refuses_another_genome_that_holds_the_record(tmp_path, user):
    def check(protocol="controlled", **genome):
        genomes = {"all": {"fasta": str(tmp_path / "two.fa"), **genome}}
        config = config_of(tmp_path, genomes=genomes, study={"protocol": protocol}, **user)
        plan_of(config)

    with pytest.raises(InputError, match="'all' holds the sequence that next tests"):
        check()
    check(exclude=["held"])
    check(records="one")
    check("published")
