"""The automatic split: blocks of one genome, or whole groups of near-identical genomes."""

import numpy as np

from genotok.genomes.genome import SPLITS, Assembly
from genotok.genomes.sketches import find_groups, repeated_share, resembling
from genotok.progress import log
from genotok.sequences import intervals
from genotok.settings.schema import GenomeEntry

Claims = dict[str, np.ndarray]  # intervals by split; held-out claims prevail over train's
LARGEST_BLOCK = 1_000_000
MANY_GROUPS = 10  # enough of one size to spare some
# The shares of a file's bases, in records that repeat another, past which it is ...
COLLECTION = 0.2  # ... taken for many genomes
DOUBTFUL = 0.02  # ... still taken for one, with a warning


def _deal_blocks(runs: np.ndarray, share: float) -> Claims:
    """Hold out long blocks, so that little held-out sequence lies next to training sequence."""
    total = int(intervals.sizes(runs).sum())
    blocks = intervals.tile(runs, max(1, min(LARGEST_BLOCK, int(total * share / 4))))
    blocks = blocks[np.random.default_rng(0).permutation(len(blocks))]
    before = (np.cumsum(intervals.sizes(blocks)) - intervals.sizes(blocks)) / total
    return {
        "test": intervals.union(blocks[before < share]),
        "validation": intervals.union(blocks[(before >= share) & (before < 2 * share)]),
        "train": runs,
    }


def _strata(totals: np.ndarray, longest: np.ndarray) -> list[np.ndarray]:
    """Groups by their genomes' power of ten, so that phages are not held out for bacteria."""
    _, powers, counts = np.unique(
        np.log10(longest).astype(int), return_inverse=True, return_counts=True
    )
    strata = [np.flatnonzero(powers == power) for power in np.flatnonzero(counts >= MANY_GROUPS)]
    rest = np.flatnonzero(counts[powers] < MANY_GROUPS)
    if len(rest) >= MANY_GROUPS or 2 * totals[rest].sum() > totals.sum():
        strata.append(rest)
    return strata


def _deal_groups(totals: np.ndarray, longest: np.ndarray, share: float) -> np.ndarray:
    """Each group's place in `SPLITS`. One that would take much from training stays there."""
    sides, rng = np.zeros(len(totals), int), np.random.default_rng(0)
    for members in _strata(totals, longest):
        members = members[np.argsort(totals[members], kind="stable")]
        count = min(max(1, round(share * len(members))), (len(members) - 1) // 2)
        most = max(share * totals[members].sum(), 2 * np.median(totals[members]))
        spare = max(2 * count, np.count_nonzero(totals[members[:-1]] <= most))
        chosen = rng.permutation(members[:spare])
        sides[chosen[:count]], sides[chosen[count : 2 * count]] = 1, 2
    return sides


def _deal_blocks_of_some(
    assembly: Assembly, runs: np.ndarray, chosen: np.ndarray, share: float
) -> Claims:
    """Blocks of the chosen genomes. What resembles those blocks in the others is not used."""
    claims = _deal_blocks(intervals.intersect(runs, chosen), share)
    held_out = intervals.union(np.concatenate([claims["validation"], claims["test"]]))
    dropped = resembling(assembly.packed, intervals.subtract(runs, chosen), held_out)
    log.info(
        "Too few distinct groups to hold any out, so blocks of each group's longest genome are; "
        f"{intervals.sizes(dropped).sum():,} bases of the others resemble them and are not used"
    )
    return claims | {"train": intervals.subtract(runs, dropped)}


def _deal_genomes(
    assembly: Assembly, runs: np.ndarray, genomes: np.ndarray, entry: GenomeEntry
) -> Claims:
    groups = find_groups(assembly.packed, runs, genomes, entry.identity)
    sizes, share = intervals.bases_within(genomes, runs), entry.held_out_share
    # A genome too short to be compared is never held out.
    by_size = np.argsort(-sizes, kind="stable")
    by_size = by_size[groups[by_size] >= 0]
    if not len(by_size):
        return _deal_blocks(runs, share)
    _, firsts, group_of = np.unique(groups[by_size], return_index=True, return_inverse=True)
    longest = by_size[firsts]
    log.info(f"{len(by_size):,} genomes fall into {len(longest):,} groups of near-identical ones")
    sides = np.zeros(len(genomes), int)
    totals = np.bincount(group_of, sizes[by_size])
    sides[by_size] = _deal_groups(totals, sizes[longest], share)[group_of]
    if np.bincount(sides, sizes, len(SPLITS)).min() < share / 10 * sizes.sum():
        return _deal_blocks_of_some(assembly, runs, genomes[np.sort(longest)], share)
    return {name: genomes[sides == side] for side, name in enumerate(SPLITS)}


def deal(assembly: Assembly, runs: np.ndarray, entry: GenomeEntry) -> Claims:
    genomes = intervals.as_intervals([*assembly.genomes(entry.unit).values()])
    if entry.unit == "whole" or len(genomes) == 1:
        return _deal_blocks(runs, entry.held_out_share)
    if entry.unit is None and len(assembly.file_spans) == 1:
        repeated = repeated_share(assembly.packed, runs, genomes, entry.identity)
        said = f"{repeated:.0%} of the bases are in records near-identical to another"
        if repeated < COLLECTION:
            if repeated >= DOUBTFUL:
                log.warning(f"{said}, and may lie on both sides; 'unit: record' prevents that")
            return _deal_blocks(runs, entry.held_out_share)
        log.info(f"{said}, so each record is taken for a genome")
    return _deal_genomes(assembly, runs, genomes, entry)


def warn_of_relatives(assembly: Assembly, regions: Claims, entry: GenomeEntry) -> None:
    """A split that the user chose stands, even if it holds out a relative of a training genome."""
    if entry.unit == "whole" or (entry.unit != "record" and len(assembly.file_spans) == 1):
        return
    named = assembly.genomes(entry.unit)
    genomes = intervals.as_intervals([*named.values()])
    used = np.concatenate([*regions.values()])
    groups = find_groups(assembly.packed, used[np.argsort(used[:, 0])], genomes, entry.identity)
    has = {name: intervals.bases_within(genomes, regions[name]) > 0 for name in SPLITS}
    trains, held_out = has["train"], has["validation"] | has["test"]
    training = np.bincount(groups[trains] + 1, minlength=len(genomes) + 1)[groups + 1]
    if len(leaking := np.flatnonzero(held_out & (groups >= 0) & (training > trains))):
        log.warning(
            f"Held-out genomes near-identical to one that trains: {len(leaking):,}, such as "
            f"{[*named][leaking[0]]!r}. Their loss will be too low; the automatic split avoids this"
        )
