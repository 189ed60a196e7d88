"""Which sequences are copies of others, or lie in a genome. See docs/methods/verdict.md."""

import math
from dataclasses import replace

import numpy as np

from genotok.genomes.genome import Genome
from genotok.leakage.columns import KINDS
from genotok.leakage.seed_search import Seeds, Text, both_strands, search
from genotok.sequences import intervals
from genotok.sequences.groups import joined
from genotok.sequences.ragged import Ragged
from genotok.settings.schema import Leakage

EXACT, REVERSE_COMPLEMENT, SHIFTED, NEAR = range(len(KINDS))
# Long seeds are rare even in repeats, and with no edits a failure costs little.
_VERBATIM = Seeds(length=32, per_window=4, tries=1000)
_SHORTEST_SEED, _LONGEST_SEED = 10, 16
_ROUNDING = 1e-9  # or 1 - 0.9 of 50 bases would be 4 edits


def windows_of(lengths: np.ndarray, rule: Leakage) -> np.ndarray:
    """How many bases in a row of each sequence must match."""
    covered = np.ceil(rule.coverage * lengths - _ROUNDING).astype(np.int64)
    return np.maximum(covered, np.minimum(lengths, rule.min_bases))


def _short_seeds(text: Text) -> Seeds:
    """The shortest of which at most one in four occurs in the text by chance."""
    length = math.ceil(math.log(intervals.sizes(text.runs).sum(), 4)) + 1
    return Seeds(min(max(length, _SHORTEST_SEED), _LONGEST_SEED), per_window=24, tries=16)


def _edits(windows: np.ndarray, rule: Leakage) -> np.ndarray:
    return ((1 - rule.identity) * windows + _ROUNDING).astype(np.int64)


def _by_query(matches: np.ndarray, queries: int) -> np.ndarray:
    found = np.full(queries, -1)
    found[matches[:, 0]] = matches[:, 1]
    return found


def verbatim(
    strands: Ragged, asked: np.ndarray, windows: np.ndarray, text: Text, *clusters: np.ndarray
) -> np.ndarray:
    """The matches of a window with no edit."""
    no_edits, short = np.zeros_like(windows), windows < _VERBATIM.length
    return np.r_[
        search(strands, asked & ~short, windows, no_edits, text, _VERBATIM, *clusters),
        search(strands, asked & short, windows, no_edits, text, _short_seeds(text), *clusters),
    ]


def find_copies(queries: Ragged, others: Ragged, rule: Leakage) -> tuple[np.ndarray, np.ndarray]:
    """Each query's closest kind of copy as a place in `KINDS`, and a row that is one; or -1."""
    kinds, rows = np.full((2, len(queries)), -1)

    def note(kind: int, found: np.ndarray) -> None:
        new = (rows < 0) & (found >= 0)
        kinds[new], rows[new] = kind, found[new]

    strands, text = both_strands(queries), Text.of(others)
    row_of = {row.tobytes(): at for at, row in reversed([*enumerate(others.rows())])}
    whole = np.array([row_of.get(row.tobytes(), -1) for row in strands.rows()])
    note(EXACT, whole[: len(queries)])
    note(REVERSE_COMPLEMENT, whole[len(queries) :])
    windows = windows_of(queries.lengths, rule)
    note(SHIFTED, _by_query(verbatim(strands, rows < 0, windows, text), len(rows)))
    edits = _edits(windows, rule)
    near = search(strands, (rows < 0) & (edits > 0), windows, edits, text, _short_seeds(text))
    note(NEAR, _by_query(near, len(rows)))
    return kinds, rows


def in_training_regions(queries: Ragged, genome: Genome, rule: Leakage) -> np.ndarray:
    """Whether a window of each query lies there base for base, on either strand."""
    runs = intervals.intersect(genome.runs, intervals.union(genome.regions["train"]))
    windows, every = windows_of(queries.lengths, rule), np.ones(len(queries), bool)
    matches = verbatim(both_strands(queries), every, windows, Text(genome.packed, runs))
    return _by_query(matches, len(queries)) >= 0


def linked_by_copies(rows: Ragged, rule: Leakage) -> np.ndarray:
    """A number for each row, shared by rows that a chain of copies joins."""
    clusters = np.arange(len(rows))
    if not len(rows.values):
        return clusters
    strands, text, windows = both_strands(rows), Text.of(rows), windows_of(rows.lengths, rule)
    clusters = joined(len(rows), verbatim(strands, windows > 0, windows, text, clusters))
    # Where the audit tries a seed in train alone, here it also meets the other splits.
    edits, seeds = _edits(windows, rule), replace(_short_seeds(text), tries=256)
    near = search(strands, edits > 0, windows, edits, text, seeds, clusters)
    return joined(len(rows), clusters[near])[clusters]
