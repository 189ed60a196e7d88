"""Joining things into groups, each known by its first member."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


def joined(count: int, links: np.ndarray) -> np.ndarray:
    """For each of `count` things, the first that a chain of `links` [pairs, 2] leads to."""
    graph = coo_array((np.ones(len(links), bool), (links[:, 0], links[:, 1])), (count, count))
    return first_alike(connected_components(graph, directed=False)[1])


def first_alike(names: np.ndarray) -> np.ndarray:
    """For each, the place of the first that has the same name."""
    _, first, group = np.unique(names, return_index=True, return_inverse=True)
    return first[group].astype(np.int64)


def merged_groups(*groupings: np.ndarray) -> np.ndarray:
    """The smallest groups that keep those of every grouping whole."""
    places = np.arange(len(groupings[0]))
    links = [np.column_stack([places, first_alike(names)]) for names in groupings]
    return joined(len(places), np.concatenate(links))
