"""Splits that genotok draws: whatever is alike stays on one side."""

import numpy as np
import pandas as pd
import pytest
from Bio.Seq import reverse_complement as other_strand
from hypothesis import given
from hypothesis import strategies as st
from support import SHARED, dna, hold_out, needs_shared, write_fasta

from genotok.errors import InputError
from genotok.genomes.genome import load_genome, write_genome
from genotok.leakage.clusters import find_clusters
from genotok.leakage.copies import find_copies
from genotok.sequences.alphabet import to_bases, to_strings
from genotok.settings.schema import USUAL_RULE
from genotok.tasks.sources import file, folder, next_kmer
from genotok.tasks.task import load_task, with_validation, write_task
from genotok.tasks.types.regression import Regression


def mutated(sequence, rate, rng):
    return "".join(rng.choice([*{*"ACGT"} - {b}]) if rng.random() < rate else b for b in sequence)


def windows(rng):
    loci = (dna(240, rng) for _ in range(80))
    return [[locus[at : at + 200] for at in range(0, 50, 10)] for locus in loci]


def mutants(rng, families=80, size=5):
    parents = (dna(150, rng) for _ in range(families))
    return [[mutated(parent, 0.03, rng) for _ in range(size)] for parent in parents]


def inserts(rng, adapter, insert, count=200):
    left, right = dna(adapter, rng), dna(adapter, rng)
    each = (dna(insert, rng) for _ in range(count))
    return [[left + s + right, left + other_strand(s) + right] for s in each]


def with_a_repeat(rng, share):
    repeat, families = dna(200, rng), []
    for number in range(150):
        has_it = rng.random() < share if share else number % 2
        middle = mutated(repeat, 0.03, rng) if has_it else dna(200, rng)
        locus = dna(at := rng.integers(120), rng) + middle + dna(120 - at, rng)
        families.append([locus, other_strand(mutated(locus, 0.01, rng))])
    return families


def few_families_in_adapters(rng):
    adapter = dna(200, rng)
    return [[adapter + s for s in family] for family in mutants(rng, 10, 40)]


KINDS = {
    "windows": windows,
    "mutants": mutants,
    "few large families": lambda rng: mutants(rng, 10, 40),
    "short adapters": lambda rng: inserts(rng, 15, 200),
    "adapters longer than the insert": lambda rng: inserts(rng, 35, 50),
    "adapters that are copies by themselves": lambda rng: inserts(rng, 100, 50),
    "three libraries": lambda rng: [f for _ in range(3) for f in inserts(rng, 15, 24, 70)],
    "four libraries": lambda rng: [f for _ in range(4) for f in inserts(rng, 40, 50, 50)],
    "a repeat in most rows": lambda rng: with_a_repeat(rng, 0.9),
    "a repeat in some rows": lambda rng: with_a_repeat(rng, 0.35),
    "a repeat that is the class": lambda rng: with_a_repeat(rng, None),
    "few families in adapters": few_families_in_adapters,
}


def table_of(families):
    rows = [(s, at % 2, at) for at, family in enumerate(families) for s in family]
    return pd.DataFrame(rows, columns=["sequence", "label", "family"])


def sides_of(home, table, **options):
    """The sequences of train, validation and test."""
    table.to_csv(home / "t.csv", index=False)
    task = file.read(str(home / "t.csv"), **options)
    write_task(with_validation(task, USUAL_RULE, 0.1, False), home / "out")
    splits = load_task(home / "out")
    return [to_strings(side.bases) for side in (*hold_out(splits["train"], 0.1, 1), splits["test"])]


def assert_apart(sides, table, column="family"):
    of = dict(zip(table["sequence"], table[column], strict=True))
    names = [{of[sequence] for sequence in side} for side in sides]
    assert sum(map(len, names)) == len(set().union(*names))


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("kind", KINDS)
def test_families_stay_whole_and_what_all_share_fuses_nothing(tmp_path, kind, seed):
    table = table_of(KINDS[kind](np.random.default_rng(seed)))
    assert_apart(sides := sides_of(tmp_path, table), table)
    assert sum(map(len, sides)) == len(table) and 0.15 < len(sides[2]) / len(table) < 0.25


def test_validation_is_drawn_fairly_where_the_test_set_is_given(tmp_path):
    table = table_of(windows(np.random.default_rng(0)))
    table.to_csv(tmp_path / "train.csv")
    table[:10].to_csv(tmp_path / "test.csv")  # it leaks, and stays as given
    for hide_test in (False, True):
        task = with_validation(folder.read(str(tmp_path)), USUAL_RULE, 0.1, hide_test)
        write_task(task, tmp_path / "out")
        train, test = load_task(tmp_path / "out").values()
        sides = [*hold_out(train, 0.1, 1), *[test] * hide_test]
        assert_apart([to_strings(side.bases) for side in sides], table)
        assert hide_test or to_strings(test.bases) == [*table["sequence"][:10]]


@pytest.mark.parametrize("named", [False, True])
def test_overlapping_coordinates_stay_together_however_little_they_share(tmp_path, named):
    rng = np.random.default_rng(0)
    table = table_of([[dna(100, rng), dna(100, rng)] for _ in range(100)])
    start = table["family"] * 1000 + table.index % 2 * 90
    places = {"chr": "1", "Start": start, "End": start + 100}
    if named:
        places = {"name": [f"chr1:{at}-{at + 100}(+)" for at in start]}
    assert_apart(sides_of(tmp_path, table.assign(**places)), table)


@pytest.mark.parametrize("copies", [1, 30])
def test_chromosomes_stay_whole_and_share_no_copy(tmp_path, copies):
    rng = np.random.default_rng(0)
    table = table_of([[dna(80, rng)] for _ in range(600)])
    table["chrom"] = table.index // 50
    for first, second in rng.permutation(600)[: 2 * copies].reshape(-1, 2):
        copy = mutated(table["sequence"][first], 0.03, rng) + "A"
        table.loc[second, ["sequence", "family"]] = copy, first
    assert_apart(sides := sides_of(tmp_path, table), table)
    assert_apart(sides, table, "chrom")
    assert (sum(map(len, sides)) == 600) == (copies == 1)


@pytest.mark.parametrize("rate", [0.01, 0.05])
def test_variants_of_one_sequence_have_no_fair_split(tmp_path, rate):
    parent = dna(300, rng := np.random.default_rng(0))
    table = table_of([[mutated(parent, rate, rng) + dna(2, rng)] for _ in range(300)])
    with pytest.raises(InputError, match=r"t\.csv: no fair split exists.*`split` column"):
        sides_of(tmp_path, table, task_type=Regression)


def test_one_tiled_region_has_no_fair_split(tmp_path):
    region = dna(4000, np.random.default_rng(0))
    with pytest.raises(InputError, match="no fair split exists"):
        sides_of(tmp_path, table_of([[region[at : at + 200]] for at in range(0, 3800, 10)]))


@given(st.lists(st.tuples(st.sampled_from("xy"), st.integers(0, 40), st.integers(1, 6),
                          st.integers(1, 9)), min_size=1, max_size=10))  # fmt: skip
def test_clusters_are_the_chains_of_overlaps_and_copies_in_any_order(rows):
    def clusters(rows):
        places = [(name, start, start + size) for name, start, size, _ in rows]
        return find_clusters(
            to_bases(["A" * row[3] for row in rows]), np.zeros(len(rows)), places, USUAL_RULE
        )

    linked = np.array([
        [a[3] == b[3] or (a[0] == b[0] and -a[2] < a[1] - b[1] < b[2]) for b in rows] for a in rows
    ])  # fmt: skip
    names = clusters(rows)
    np.testing.assert_array_equal(names[:, None] == names, np.linalg.matrix_power(linked, 12))
    np.testing.assert_array_equal(clusters(rows[::-1]), names[::-1])


def test_next_kmer_windows_that_copy_held_out_ones_are_not_trained_on(tmp_path):
    twice = dna(56 * 100, rng := np.random.default_rng(0))
    fasta = write_fasta(tmp_path / "g.fa", {"a": twice + dna(56 * 400, rng) + twice, "b": "AC"})
    regions = {"train": [[0, 1]], "validation": [[1, 2]], "test": [[0, 56 * 600]]}
    regions = {name: np.array(each) + 56 * 600 * (name != "test") for name, each in regions.items()}
    write_genome(fasta, tmp_path / "g", lambda _: regions)
    task = next_kmer.read(3, load_genome(tmp_path / "g"), None, 10**4, 50, 0, "position")
    train, _, test = (to_bases(split.sequences) for split in task.splits.values())
    assert len(test) == 120 and len(train) < 340
    assert (find_copies(test, train, USUAL_RULE)[1] < 0).all()


@needs_shared
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("GUE/prom/prom_300_tata/train.csv.gz", {}),
        ("regression/yeast_promoters/native_defined.tsv.gz", {"task_type": Regression}),
        ("GUE/mouse/2/train.csv.gz", {}),
        (
            "regression/lentimpra_wtc11/WTC11_test.tsv.gz",
            {"task_type": Regression, "label_column": "mean_value"},
        ),
    ],
)
def test_the_audit_finds_no_copy_in_a_drawn_split_of_real_data(name, options):
    train, test = file.read(str(SHARED / "data" / name), **options).splits.values()
    assert 0.17 < len(test.labels) / (len(train.labels) + len(test.labels)) < 0.23
    _, rows = find_copies(to_bases(test.sequences), to_bases(train.sequences), USUAL_RULE)
    assert (rows >= 0).sum() == 0
