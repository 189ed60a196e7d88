"""Which rows of a task must stay on one side of a split: copies, and overlapping intervals.

What many rows merely share, such as an adapter or a common repeat, tells nothing of any one label.
So rows are also compared by the sequence that is their own, and by that alone where what they share
would fuse much of the task into one cluster.
"""

import hashlib
from collections.abc import Sequence

import numpy as np

from genotok.leakage.copies import linked_by_copies
from genotok.leakage.seed_search import both_strands
from genotok.sequences import intervals
from genotok.sequences.alphabet import reverse_complement
from genotok.sequences.groups import first_alike, joined, merged_groups
from genotok.sequences.ragged import Ragged, offsets_of
from genotok.sequences.words import overlapping
from genotok.settings.schema import Leakage

WORD = 12
COMMON = (0.4, 0.1, 0.025)  # shares of the rows that hold a word, for it to be shared; in turn
FEWEST_SHARING = 10  # rows
OWN_BASES, OWN_SHARE = 16, 0.15  # the least stretch that makes a row more than what it shares
FUSED_TASK, FUSED_CLASS = 0.5, 0.75  # of its rows, in one cluster
_SAMPLED_ROWS, _BASES_AT_ONCE = 1000, 1 << 22

Place = tuple[str, int, int]  # chromosome, start, end


def fingerprints(bases: Ragged) -> np.ndarray:
    """The same number for identical sequences, on either strand."""
    strands = [row.tobytes() for row in both_strands(bases).rows()]
    pairs = zip(strands[: len(bases)], strands[len(bases) :], strict=True)
    hashes = (hashlib.blake2b(min(pair), digest_size=8).digest() for pair in pairs)
    return np.frombuffer(b"".join(hashes), "<i8")


def _words(rows: Ragged) -> Ragged:
    return overlapping(rows, WORD, first_id=0, unknown_id=4**WORD)


def _shared_words(rows: Ragged, share: float) -> np.ndarray:
    """Whether each word is in that share of the rows, on either strand."""
    count = min(_SAMPLED_ROWS, max(100, 8 * _BASES_AT_ONCE // int(rows.lengths.max())))
    sample = rows.take(np.arange(min(count, len(rows))))  # they are in the order of their hashes
    holders = np.zeros(4**WORD + 1, np.int16)
    for both in zip(_words(sample).rows(), _words(reverse_complement(sample)).rows(), strict=True):
        holders[np.concatenate(both)] += 1  # once, however often it is listed
    holders[-1] = 0
    return holders >= max(share * len(sample), FEWEST_SHARING)


def _own_stretches(rows: Ragged, shared: np.ndarray) -> np.ndarray:
    """The intervals of `rows.values` that no shared word covers, less those too short to count."""
    found, step = [], max(1, _BASES_AT_ONCE // int(rows.lengths.max()))
    for first in range(0, len(rows), step):
        words, starts = _words(rows.part(first, first + step)), rows.offsets[first:][: step + 1]
        places = (starts[words.row_of_each()] + words.place_of_each())[shared[words.values]]
        whole = np.column_stack([starts[:-1], starts[1:]])
        found.append(intervals.subtract(whole, np.column_stack([places, places + WORD])))
    own = np.concatenate(found)
    return own[intervals.sizes(own) >= OWN_BASES]


def _row_of(rows: Ragged, stretches: np.ndarray) -> np.ndarray:
    return np.searchsorted(rows.offsets, stretches[:, 0], side="right") - 1


def _linked_by_own(rows: Ragged, share: float, rule: Leakage) -> np.ndarray | None:
    """Clusters by the rows' own sequence; None if they share nothing."""
    if not (shared := _shared_words(rows, share)).any():
        return None
    own = _own_stretches(rows, shared)
    lengths = np.bincount(_row_of(rows, own), intervals.sizes(own), len(rows)).astype(np.int64)
    bases = rows.cut(own[:, 0], intervals.sizes(own)).values
    return linked_by_copies(Ragged(bases, offsets_of(lengths)), rule)


def _parted(rows: Ragged, rule: Leakage) -> np.ndarray:
    """One large cluster as smaller ones; or as it is, if its rows are variants of one sequence."""
    own, longest = _own_stretches(rows, _shared_words(rows, COMMON[-1])), np.zeros(len(rows), int)
    np.maximum.at(longest, _row_of(rows, own), intervals.sizes(own))
    variants = longest < np.maximum(OWN_BASES, OWN_SHARE * rows.lengths)
    variants |= variants.mean() > 0.5  # the others then look new only by their mutations
    for share in COMMON:
        if (clusters := _linked_by_own(rows, share, rule)) is not None:
            alone = np.bincount(clusters)[clusters] < max(COMMON[-1] * len(rows), 2)
            clusters[alone & variants] = len(rows)
            if np.bincount(clusters).max() <= len(rows) / 2:
                return clusters
    return np.zeros(len(rows), int)


def _fused(clusters: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """The clusters that leave too little to split."""
    order = np.argsort(strata)
    by_stratum = np.split(clusters[order], np.flatnonzero(np.diff(strata[order])) + 1)
    parts = [(clusters, FUSED_TASK), *((each, FUSED_CLASS) for each in by_stratum)]
    fused = []
    for part, share in parts:
        names, sizes = np.unique(part, return_counts=True)
        fused += names[sizes > max(share * len(part), FEWEST_SHARING)].tolist()
    return np.unique(fused).astype(int)


def _of_distinct(rows: Ragged, strata: np.ndarray, rule: Leakage) -> np.ndarray:
    clusters = linked_by_copies(rows, rule)
    for fused in _fused(clusters, strata):
        members = np.flatnonzero(clusters == fused)
        clusters[members] = members[first_alike(_parted(rows.take(members), rule))]
    # An insert that lies both ways between adapters may be less than the audit's window.
    for share in COMMON:
        if (by_insert := _linked_by_own(rows, share, rule)) is not None:
            apart, alone = np.isin(by_insert, _fused(by_insert, strata)), -1 - np.arange(len(rows))
            clusters = merged_groups(clusters, np.where(apart, alone, by_insert))
    return clusters


def _loci(places: Sequence[Place]) -> np.ndarray:
    links, reach, previous = [], ("", 0), 0
    for row in sorted(range(len(places)), key=places.__getitem__):
        chromosome, start, end = places[row]
        if (chromosome, start) < reach:
            links.append((previous, row))
        reach, previous = max(reach, (chromosome, end)), row
    return joined(len(places), np.array(links, int).reshape(-1, 2))


def find_clusters(
    bases: Ragged, strata: np.ndarray, places: Sequence[Place], rule: Leakage
) -> np.ndarray:
    """A number for each row's cluster, whatever the order of the rows. `places` may be empty."""
    _, first, distinct = np.unique(fingerprints(bases), return_index=True, return_inverse=True)
    clusters = _of_distinct(bases.take(first), strata[first], rule)[distinct]
    groups = merged_groups(clusters, _loci(places)) if places else clusters
    least = np.full(len(bases), len(bases))
    np.minimum.at(least, groups, distinct)
    return least[groups]
