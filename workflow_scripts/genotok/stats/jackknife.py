"""How far a difference between two models moves when examples, seeds or checkpoints are left out.

The jackknife resamples without chance, so a verdict never depends on the luck of its replicates.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from genotok.tasks.types.base import TaskType

# Models that never disagree show no spread, yet the next example might part them.
LEAST_ERROR_IN_EXAMPLES = 2


class Run(NamedTuple):
    """One seed's predictions. Classes count from 0."""

    example: np.ndarray
    label: np.ndarray
    predicted: np.ndarray


class Variance(NamedTuple):
    value: float
    freedom: float


@dataclass(frozen=True)
class Gap:
    """Two models on one task."""

    a: np.ndarray  # each seed's score
    b: np.ndarray
    over_examples: Variance  # of the difference between their means


def _variance(left_out: np.ndarray) -> Variance:
    freedom = len(left_out) - 1
    return Variance(float(freedom * left_out.var()) if freedom else math.nan, freedom)


def over_groups(values: np.ndarray, groups: np.ndarray) -> Variance:
    """That of the mean of `values`, with each of two or more groups left out in turn."""
    return _variance(np.array([values[groups != group].mean() for group in np.unique(groups)]))


def gap(a: Sequence[Run], b: Sequence[Run], task_type: type[TaskType]) -> Gap:
    """From two models' runs on one task, seed by seed. An example has one block in all of them."""
    present = np.unique(np.concatenate([run.example for run in (*a, *b)]))
    block = np.zeros(present[-1] + 1, int)
    block[present] = task_type.blocks(len(present))
    without, blocks = task_type.without_each_block, int(block.max()) + 1
    first, second = (
        np.mean([without(r.label, r.predicted, block[r.example], blocks) for r in runs], axis=0)
        for runs in (a, b)
    )
    value, freedom = _variance(first - second)
    least = (LEAST_ERROR_IN_EXAMPLES / len(a[0].example)) ** 2
    scores = (np.array([task_type.score(r.label, r.predicted) for r in runs]) for runs in (a, b))
    return Gap(next(scores), next(scores), Variance(float(np.maximum(value, least)), freedom))
