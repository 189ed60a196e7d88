"""Finding near-identical genomes from a sample of their k-mers, on either strand.

Two sequences of identity p share about p ** K of their k-mers. Each genome gives some probes,
and one pass over all bases finds who else holds them, so no pair of genomes is ever compared.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from genotok.compiled import kernel
from genotok.sequences import intervals
from genotok.sequences.groups import joined
from genotok.sequences.ragged import offsets_of

K = 21
PROBES = 256  # from each genome, on average
DENSEST = 1 / 8  # the most k-mers that are probes, however short the genome
STRETCH = 500  # bases that are dropped together if they resemble held-out sequence
_VOTERS = 8  # of a probe's holders; a bound keeps the time linear among thousands of strains
_CANDIDATES = 4
_POINTS = 2000  # from which a share of the bases is estimated
_BASES_AT_ONCE = 1 << 21
_HASHES = 1 << 62


@kernel()
def _hashes(
    packed: np.ndarray, pieces: np.ndarray, limits: np.ndarray, sieve: np.ndarray, out: np.ndarray
) -> int:
    """Fill `out` with each hash under its piece's limit that passes the sieve, and that piece."""
    found = 0
    for piece in range(len(pieces)):
        forward = backward = np.int64(0)
        for at in range(pieces[piece, 0], pieces[piece, 1]):
            base = np.int64(packed[at >> 1] >> ((at & 1) << 2)) & 3
            forward = (forward << 2 | base) & (4**K - 1)
            backward = backward >> 2 | (3 - base) << (2 * K - 2)
            mixed = np.uint64(min(forward, backward) + 1) * np.uint64(0x9E3779B97F4A7C15)
            mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
            value = np.int64((mixed ^ mixed >> np.uint64(32)) >> np.uint64(2))
            is_whole = at - pieces[piece, 0] >= K - 1
            if value < limits[piece] and is_whole and sieve[value & (len(sieve) - 1)]:
                out[found, 0], out[found, 1], found = value, piece, found + 1
    return found


def _scan(
    packed: np.ndarray, runs: np.ndarray, shares: np.ndarray, sieve: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """In batches: the hashes of a share of each run's k-mers, and beside each its run."""
    pieces = intervals.tile(runs, _BASES_AT_ONCE)
    run_of = intervals.holding(runs, pieces)
    limits = (shares * _HASHES).astype(np.int64)[run_of]
    batch_of = offsets_of(intervals.sizes(pieces))[:-1] // _BASES_AT_ONCE
    out = np.empty((2 * _BASES_AT_ONCE, 2), np.int64)
    for start, stop in pairwise([0, *np.flatnonzero(np.diff(batch_of)) + 1, len(pieces)]):
        found = _hashes(packed, pieces[start:stop], limits[start:stop], sieve, out)
        yield out[:found, 0].copy(), run_of[start + out[:found, 1]]


def _distinct(values: np.ndarray) -> np.ndarray:
    """Sorted. `np.unique` hashes, which is many times slower on integers as spread as these."""
    values = np.sort(values)
    return values[np.diff(values, prepend=-1) != 0]


def _places(table: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """Where each would be in a sorted table. Asked in order, or a large table misses the cache."""
    order, places = np.argsort(hashes), np.empty_like(hashes)
    places[order] = np.searchsorted(table, hashes[order])
    return np.minimum(places, len(table) - 1)


def _probes(
    packed: np.ndarray, runs: np.ndarray, shares: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    hashes, run_of = zip(*_scan(packed, runs, shares, np.ones(1, bool)), strict=True)
    return np.concatenate(hashes), np.concatenate(run_of)


def _matches(
    packed: np.ndarray, runs: np.ndarray, table: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """In batches: the places in a sorted table of the hashes that runs hold, and those runs."""
    if not len(table):
        return
    sieve = np.zeros(1 << (8 * len(table)).bit_length(), bool)
    sieve[table & (len(sieve) - 1)] = True
    share = min(DENSEST, 1.001 * table[-1] / _HASHES)
    for hashes, run_of in _scan(packed, runs, np.full(len(runs), share), sieve):
        places = _places(table, hashes)
        known = table[places] == hashes
        yield places[known], run_of[known]


@kernel()
def _partners(
    probes: np.ndarray,
    probe_offsets: np.ndarray,
    holders: np.ndarray,
    holder_offsets: np.ndarray,
    groups: np.ndarray,
    least_share: float,
) -> np.ndarray:
    """For each genome, another group that holds enough of its probes, or -1.

    Probes vote for their holders, rare ones most loudly, and the winners are counted exactly.
    """
    partners, votes = np.full(len(groups), -1), np.zeros(len(groups))
    voted = np.empty(len(groups), np.int64)
    for genome in range(len(groups)):
        own, count = probes[probe_offsets[genome] : probe_offsets[genome + 1]], 0
        for probe in own:
            first, last = holder_offsets[probe], holder_offsets[probe + 1]
            for group in holders[first : min(last, first + _VOTERS)]:
                if group != groups[genome]:
                    if not votes[group]:
                        voted[count], count = group, count + 1
                    votes[group] += 1 / (last - first)
        for _ in range(min(count, _CANDIDATES)):
            best, held = voted[0], 0
            for group in voted[:count]:
                if votes[group] > votes[best]:
                    best = group
            votes[best] = 0
            for probe in own:
                holding = holders[holder_offsets[probe] : holder_offsets[probe + 1]]
                held += holding[min(np.searchsorted(holding, best), len(holding) - 1)] == best
            if held >= least_share * len(own):
                partners[genome] = best
                break
        for group in voted[:count]:
            votes[group] = 0
    return partners


class _Sketch:
    """The probes of the genomes that are `asked` about, and all the genomes that hold each."""

    def __init__(
        self, packed: np.ndarray, runs: np.ndarray, genomes: np.ndarray, asked: np.ndarray
    ):
        self.count, genome_of = len(genomes), intervals.holding(genomes, runs)
        shares = np.minimum(DENSEST, PROBES / intervals.bases_within(genomes, runs)[genome_of])
        probed = np.flatnonzero(asked[genome_of])
        hashes, run_of = _probes(packed, runs[probed], shares[probed])
        table = _distinct(hashes)
        width = max(len(table), 1)
        pairs = _distinct(genome_of[probed[run_of]] * width + _places(table, hashes))
        self.probes = pairs % width
        self.probe_counts = np.bincount(pairs // width, minlength=self.count)
        held = [at * self.count + genome_of[run] for at, run in _matches(packed, runs, table)]
        self.held = np.concatenate([np.empty(0, np.int64), *held])

    def partners(self, groups: np.ndarray, identity: float) -> np.ndarray:
        places, holders = np.divmod(self.held, self.count)
        places, holders = np.divmod(_distinct(places * self.count + groups[holders]), self.count)
        partners: np.ndarray = _partners(
            self.probes, offsets_of(self.probe_counts), holders, offsets_of(np.bincount(places)),
            groups, identity**K,
        )  # fmt: skip
        return partners


def repeated_share(
    packed: np.ndarray, runs: np.ndarray, genomes: np.ndarray, identity: float
) -> float:
    """The share of the bases that lie in a genome near-identical to another, or to part of one."""
    ends = np.cumsum(intervals.bases_within(genomes, runs))
    asked = np.searchsorted(ends, np.linspace(0, ends[-1], _POINTS, endpoint=False), side="right")
    alone = np.arange(len(genomes))
    partners = _Sketch(packed, runs, genomes, np.isin(alone, asked)).partners(alone, identity)
    return float(np.mean(partners[asked] >= 0))


def find_groups(
    packed: np.ndarray, runs: np.ndarray, genomes: np.ndarray, identity: float
) -> np.ndarray:
    """Join each genome to any group that holds as many of its k-mers as `identity` implies.

    Gives for each the number of its group's first genome, or -1 if it is too short for a probe.
    """
    sketch = _Sketch(packed, runs, genomes, np.ones(len(genomes), bool))
    groups = np.arange(len(genomes))
    while ((partners := sketch.partners(groups, identity)) >= 0).any():
        groups = joined(len(groups), np.c_[groups, partners][partners >= 0])[groups]
    return np.where(sketch.probe_counts > 0, groups, -1)


def resembling(packed: np.ndarray, runs: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The stretches of `runs` that share a sampled k-mer with `others`, and those beside them."""
    table = _distinct(_probes(packed, others, np.full(len(others), DENSEST))[0])
    stretches = intervals.tile(runs, STRETCH)
    alike = np.zeros(len(stretches), bool)
    for _, stretch in _matches(packed, stretches, table):
        alike[stretch] = True
    return intervals.intersect(runs, intervals.union(stretches[alike] + [-STRETCH, STRETCH]))
