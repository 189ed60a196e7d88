"""Holding out part of a task's rows, with rows that belong together on one side."""

from collections.abc import Iterator

import numpy as np

from genotok.errors import InputError
from genotok.sequences.groups import merged_groups


def _nearest(sizes: list[int], wanted: float) -> list[int]:
    """Of two or more groups, some but not all: each in turn, if it brings the total nearer."""
    missing, taken = wanted, []
    for at, size in enumerate(sizes):
        if size < 2 * missing:
            taken.append(at)
            missing -= size
    return (taken or [sizes.index(min(sizes))])[: len(sizes) - 1]


def held_rows(groups: np.ndarray, strata: np.ndarray, share: float, seed: int) -> np.ndarray:
    """A mask of whole groups that holds about `share` of each stratum, whatever the rows' order.

    Groups that span strata, as chromosomes span classes, are drawn by their size alone.
    """
    _, first, group, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    strata = np.unique(strata, return_inverse=True)[1]
    stratum = strata[first]
    stratum[group[strata != stratum[group]]] = -1
    order = np.random.default_rng(seed).permutation(len(sizes))
    # Large groups come last, so that no one family makes up most of what is held out.
    is_large = sizes > share / 2 * np.bincount(stratum + 1, sizes)[stratum + 1]
    order = order[np.lexsort((is_large[order], stratum[order]))]
    held, short = np.zeros(len(sizes), bool), np.zeros(strata.max() + 1)
    for members in np.split(order, np.flatnonzero(np.diff(stratum[order])) + 1):
        total, own = sizes[members].sum(), stratum[members[0]]
        wanted = share * total
        if own < 0:  # these come first, and the others make up for what they fall short by
            held[members[_nearest(sizes[members].tolist(), wanted)]] = True
            short = np.bincount(strata, (share - held[group]) * (stratum[group] < 0))
        else:
            wanted = np.clip(wanted + short[own], wanted, max(wanted, total / 2))
            held[members[_nearest(sizes[members].tolist(), wanted)]] = True
    return held[group]


def _draws(
    clusters: np.ndarray, groups: np.ndarray | None, strata: np.ndarray, share: float, seed: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Ways to get the rows to train on and those to hold out, the best first."""
    units = clusters
    if groups is not None:
        names = np.unique(groups, return_inverse=True)[1]
        least = np.full(len(names), len(names))
        np.minimum.at(least, both := merged_groups(clusters, names), names)
        units = least[both]
    if groups is None or np.bincount(units).max() <= max(len(units) / 2, np.bincount(names).max()):
        # With many classes of one example each, there may be nothing to draw from any class.
        for each in (strata, np.zeros(len(strata))):
            held = held_rows(units, each, share, seed)
            if groups is not None or share / 4 <= held.mean() <= max(0.5, 1.5 * share):
                yield ~held, held
    if groups is not None:  # copies tie most groups together, as repeats do chromosomes
        held = held_rows(groups, strata, share, seed)
        if 2 * (new := held & ~np.isin(clusters, clusters[~held])).sum() >= held.sum():
            yield ~held, new


def draw(
    labels: np.ndarray,
    strata: np.ndarray,
    clusters: np.ndarray,
    groups: np.ndarray | None,
    share: float,
    seed: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the rows to train on and of about `share` to hold out, with no cluster in both.

    A row is in neither if its group is held out and it has a copy in a group that is not.
    """
    for sides in _draws(clusters, groups, strata, share, seed):
        if all(len(np.unique(labels[side])) > 1 for side in sides):
            return sides
    sizes = np.unique(clusters, return_counts=True)[1]
    units = "distinct sequences" if groups is None else "groups"
    cause = f"there are too few {units} with each label"
    if sizes.max() > 1:
        cause += (
            f": copies and overlaps must stay together, and they join the {len(clusters):,} rows "
            f"into {len(sizes):,} clusters, the largest of {sizes.max():,}"
        )
    raise InputError(f"no fair split exists, since {cause}")
