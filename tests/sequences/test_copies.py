import time

import numpy as np
import pandas as pd
import pytest
from Bio.Seq import reverse_complement as flipped
from hypothesis import given, settings
from hypothesis import strategies as st
from support import SHARED, dna, needs_shared, write_fasta

from genotok.genomes.genome import load_genome, write_genome
from genotok.leakage.columns import KINDS
from genotok.leakage.copies import find_copies, in_training_regions
from genotok.sequences import intervals
from genotok.sequences.alphabet import to_bases
from genotok.settings.schema import Leakage


def mutated(sequence, edits, rng, kinds="sid"):
    """With so many substitutions, insertions and deletions, each at its own place."""
    letters = list(sequence)
    for at in rng.choice(len(letters), edits, replace=False):
        other = rng.choice([base for base in "ACGT" if base != letters[at]])
        letters[at] = {"s": other, "i": letters[at] + other, "d": ""}[rng.choice(list(kinds))]
    return "".join(letters)


def copies(queries, others, **rule):
    kinds, rows = find_copies(to_bases(queries), to_bases(others), Leakage(**rule))
    return [(KINDS[k], int(r)) if k >= 0 else None for k, r in zip(kinds, rows, strict=True)]


def fewest_edits(query, window, text):
    """Of any window of the query from any stretch of the text: a full table for each window."""
    windows = [[*query[at : at + window]] for at in range(len(query) - window + 1)]
    steps, letters = np.arange(len(text) + 1), np.array([*text])
    costs = np.zeros((len(windows), len(text) + 1), int)
    for column in np.array(windows).T[:, :, None]:
        unlike = (column != letters) | (column == "N")
        costs = np.c_[costs[:, 0] + 1, np.minimum(costs[:, :-1] + unlike, costs[:, 1:] + 1)]
        costs = np.minimum.accumulate(costs - steps, axis=1) + steps
    return costs.min()


def true_kind(query, other, window, edits):
    if other in (query, flipped(query)):
        return "exact" if other == query else "reverse_complement"
    fewest = min(fewest_edits(strand, window, other) for strand in (query, flipped(query)))
    return "shifted" if fewest == 0 else "near" if fewest <= edits else None


@pytest.mark.parametrize("length", [70, 101, 400, 4700])
def test_planted_copies_of_each_kind_are_found_and_unrelated_sequences_are_not(length):
    rng = np.random.default_rng(length)
    train, shift, edits = [dna(length, rng) for _ in range(50)], length // 3, length // 20
    planted = [
        ("exact", train[0]),
        ("reverse_complement", flipped(train[1])),
        ("shifted", train[2][shift:] + dna(shift, rng)),
        ("shifted", flipped(dna(shift, rng) + train[3][:-shift])),
        ("near", "".join(flipped(b) if at % 20 == 9 else b for at, b in enumerate(train[4]))),
        ("near", flipped("".join(b for at, b in enumerate(train[5]) if at % 20 != 9))),
        ("near", "".join(b + "A" * (at % 20 == 9) for at, b in enumerate(train[6]))),
    ]
    unrelated = [dna(length, rng) for _ in range(50)]
    unrelated += [train[7][-shift:] + train[8][:shift] + dna(shift, rng)]  # neighbours in memory
    unrelated += [mutated(train[9], 8 * edits, rng, "s")]
    found = copies([sequence for _, sequence in planted] + unrelated, train)
    assert found == [(kind, row) for row, (kind, _) in enumerate(planted)] + [None] * 52


def test_the_kinds_are_those_that_full_alignment_gives():
    """Near the limits of both identity and coverage, where an error of one would show."""
    rng, pairs = np.random.default_rng(0), []
    for _ in range(300):
        other, shift = dna(100, rng), rng.integers(25, 55)
        query = mutated(other[shift:], rng.integers(9), rng) + dna(100, rng)
        pairs.append((flipped(query[:100]) if rng.random() < 0.5 else query[:100], other))
    truth = [true_kind(*pair, window=50, edits=5) for pair in pairs]
    found = [each and each[0] for each in copies(*zip(*pairs, strict=True))]
    wrong = [pair for pair in zip(truth, found, strict=True) if pair[0] != pair[1]]
    assert min(map(truth.count, ["shifted", "near", None])) > 20
    assert wrong in ([], [("near", None)])  # five edits can spoil every seed, but rarely do


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(10, 60), st.sampled_from(["ACGT", "AT", "ACGTACGTN"]))
def test_whatever_is_reported_is_true_and_no_verbatim_copy_is_missed(seed, length, letters):
    rng = np.random.default_rng(seed)
    other = dna(rng.integers(length, 80), rng, letters)
    query = (mutated(other[rng.integers(5) :], rng.integers(4), rng) + dna(60, rng))[:length]
    truth = true_kind(query, other, min(length, 40), min(length, 40) // 10)
    (found,) = copies([query], [other])
    assert found == (truth and (truth, 0)) or (found is None and truth == "near")


@pytest.mark.parametrize(
    ("changed", "kept", "rule", "kind"),
    [
        (0, 100, {}, "shifted"),
        (0, 99, {}, "near"),
        (0, 99, {"identity": 1}, None),
        (0, 160, {"coverage": 0.8, "identity": 1}, "shifted"),
        (0, 159, {"coverage": 0.8, "identity": 1}, None),
        (0, 60, {"coverage": 0.1, "identity": 1, "min_bases": 60}, "shifted"),
        (0, 60, {"coverage": 0.1, "identity": 1, "min_bases": 61}, None),
        (10, 200, {"coverage": 1, "identity": 0.95}, "near"),
        (11, 200, {"coverage": 1, "identity": 0.95}, None),
    ],
)
def test_identity_and_coverage_hold_to_the_base(changed, kept, rule, kind):
    other = dna(200, np.random.default_rng(0))
    query = [*other[:kept].ljust(200, "N")]
    query[5 : 5 + 15 * changed : 15] = "N" * changed
    assert copies(["".join(query)], [other], **rule) == [kind and (kind, 0)]


def test_the_closest_kind_wins_and_unknown_bases_match_only_in_whole_copies():
    rng = np.random.default_rng(0)
    query, blank = dna(100, rng), "N" * 90
    others = [mutated(query, 8, rng, "s"), query[30:], flipped(query), query, query]
    for count, row in [(1, 0), (2, 1), (3, 2), (5, 3)]:
        assert copies([query], others[:count]) == [(KINDS[3 - row], row)]
    found = copies([blank, blank + "ACGT", "ACG"], [blank, "CGT"])
    assert found == [("exact", 0), None, ("reverse_complement", 1)]


def test_repeats_take_linear_time_and_do_not_hide_a_copy():
    """All share a repeat and a run, too short to make them copies: minutes of pairs to align."""
    rng = np.random.default_rng(0)
    repeat = dna(30, rng) + "A" * 25
    queries, others = ([repeat + dna(145, rng) for _ in range(n)] for n in (1000, 10_000))
    queries[0] = "".join(b for at, b in enumerate(others[-1]) if at % 30 != 9)
    copies(queries[:1], others[:1])  # compiles
    started = time.process_time()
    assert copies(queries, others) == [("near", 9999)] + [None] * 999
    assert time.process_time() - started < 20


def test_only_the_training_regions_of_a_genome_count(tmp_path):
    rng = np.random.default_rng(0)
    one, two = dna(2001, rng), dna(1000, rng)
    fasta = write_fasta(tmp_path / "g.fa", {"one": one.lower(), "two": two})
    spans = {"train": [(0, 500), (500, 1000), (1901, 2001), (2001, 2500)], "test": [(1000, 1901)]}
    regions = {name: intervals.as_intervals(spans.get(name, [])) for name in [*spans, "validation"]}
    write_genome(fasta, tmp_path / "g", lambda _: regions)
    expected = {
        one[100:200]: True,
        flipped(two[7:307]): True,
        one[300:320]: True,
        one[470:530] + dna(50, rng): True,  # across two regions that touch
        one[950:1050]: True,
        one[951:1051]: False,
        one[1200:1300]: False,
        one[-30:] + two[:30]: False,
        dna(100, rng): False,
    }
    found = in_training_regions(to_bases([*expected]), load_genome(tmp_path / "g"), Leakage())
    assert found.tolist() == [*expected.values()]


@needs_shared
@pytest.mark.parametrize(
    ("task", "exact"), [("prom_core_tata", 16), ("prom_core_all", 43), ("prom_300_tata", 6)]
)
def test_the_known_copies_in_gue_promoters(task, exact):
    folder = SHARED / "data" / "GUE" / "prom" / task
    test, train = ([*pd.read_csv(folder / f"{s}.csv.gz")["sequence"]] for s in ("test", "train"))
    found = [(row, *each) for row, each in enumerate(copies(test, train)) if each]
    assert sum(kind == "exact" for _, kind, _ in found) == exact
    window = max(len(test[0]) // 2, 40)
    for row, kind, other in found[:40]:
        assert true_kind(test[row], train[other], window, window // 10) == kind
