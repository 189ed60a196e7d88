"""The intervals that verdicts rest on. docs/methods/verdict.md has reasons and error rates."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from genotok.settings.design import checkpoint_of
from genotok.stats.jackknife import Gap, Variance, over_groups
from genotok.stats.paired import ALPHA
from genotok.tasks.types.base import TaskType

A_WINS, B_WINS, NO_DIFFERENCE, TOO_LITTLE = "a wins", "b wins", "no difference", "too little data"
Pair = tuple[str, str]


@dataclass(frozen=True)
class Design:
    seeds: Sequence[int]
    checkpoints: Mapping[str, int]  # by model
    tasks: Mapping[str, tuple[str, str]]  # category, metric
    types: Mapping[str, type[TaskType]]  # by task
    tasks_as_units: bool

    def checkpoints_used(self, model: str) -> int:
        return len({checkpoint_of(seed, self.checkpoints[model]) for seed in self.seeds})

    def groupings(self, pair: Pair) -> list[np.ndarray]:
        """The seeds that are left out together: those of a checkpoint, or else each by itself."""
        counts = {self.checkpoints[model] for model in pair if self.checkpoints_used(model) > 1}
        nested = [np.array([checkpoint_of(s, count) for s in self.seeds]) for count in counts]
        return nested or [np.array(self.seeds)] * (len(self.seeds) > 1)

    def scopes(self) -> Iterator[tuple[str, str, tuple[str, ...]]]:
        """The level, name and tasks of everything that gets a row. Metrics are never mixed."""
        yield from (("task", task, (task,)) for task in self.tasks)
        for level, side in {"category": 0, "overall": 1}.items():
            for name in dict.fromkeys(kind[side] for kind in self.tasks.values()):
                members = tuple(task for task, kind in self.tasks.items() if kind[side] == name)
                yield level, name if level == "category" else "overall", members

    def family(self, pairs: int) -> int:
        """How many intervals are corrected together. One that merely repeats another is free."""
        return pairs * len({tasks for _, _, tasks in self.scopes()})


@dataclass(frozen=True)
class Interval:
    model_a: str
    model_b: str
    level: str
    name: str
    metric: str
    tasks: int
    mean_a: float
    mean_b: float
    mean_diff: float
    ci_low: float
    ci_high: float
    outcome: str
    family: int
    se_examples: float
    se_runs: float
    se_tasks: float


def critical_t(freedom: float, alpha: float) -> float:
    """Student's, for a two-sided interval."""
    return float(stdtrit(float(freedom), 1 - alpha / 2))


def added(parts: Sequence[Variance]) -> Variance:
    """With the degrees of freedom of Welch and Satterthwaite."""
    total = sum(part.value for part in parts)
    if math.isnan(total):
        return Variance(math.nan, math.nan)
    return Variance(total, total**2 / sum(part.value**2 / part.freedom for part in parts))


def margin(examples: Variance, runs: Sequence[Variance], family: int) -> float:
    """Half an interval's width, by Bonferroni's correction.

    A few runs may agree by luck, and Satterthwaite's t then forgets how few they were. Banerjee's
    margin does not. It is the floor, at a level that suits a luck which all tasks share.
    """
    total = added([examples, *runs])
    squares = [critical_t(examples.freedom, ALPHA / family) ** 2 * examples.value]
    squares += [critical_t(part.freedom, ALPHA / min(family, 2)) ** 2 * part.value for part in runs]
    return math.sqrt(
        max(critical_t(total.freedom, ALPHA / family) ** 2 * total.value, sum(squares))
    )


def outcome(low: float, high: float, negligible: float) -> str:
    if low > 0 or high < 0:
        return A_WINS if low > 0 else B_WINS
    return NO_DIFFERENCE if -negligible <= low <= high <= negligible else TOO_LITTLE


def _over_examples(gaps: Sequence[Gap], in_genome_order: bool) -> Variance:
    """That of the mean over tasks. Those cut from one genome may share their examples."""
    parts = [each.over_examples for each in gaps]
    if in_genome_order:
        error = np.mean([math.sqrt(part.value) for part in parts])
        return Variance(float(error**2), min(part.freedom for part in parts))
    value, freedom = added(parts)
    return Variance(value / len(parts) ** 2, freedom)


def _of_pair(
    design: Design, pair: Pair, gaps: Mapping[str, Gap], family: int
) -> Iterator[Interval]:
    groupings = design.groupings(pair)
    spreads: dict[str, list[list[float]]] = {}
    for task, (_, metric) in design.tasks.items():
        own = [over_groups(gaps[task].a - gaps[task].b, groups).value for groups in groupings]
        spreads.setdefault(metric, []).append(own)
    for level, name, tasks in design.scopes():
        members, metric = [gaps[task] for task in tasks], design.tasks[tasks[0]][1]
        a, b = np.array([each.a for each in members]), np.array([each.b for each in members])
        task_type = design.types[tasks[0]]
        examples, runs = _over_examples(members, task_type.in_genome_order), []
        # Among many tasks, some have runs that agree by luck: none is trusted beyond the average.
        for groups, usual in zip(groupings, np.mean(spreads[metric], axis=0), strict=True):
            value, freedom = over_groups((a - b).mean(0), groups)
            runs.append(Variance(max(value, usual / len(tasks)), freedom))
        half, se_tasks = margin(examples, runs, family), math.nan
        if as_units := design.tasks_as_units and level != "task":
            if len(tasks) > 1:
                se_tasks = math.sqrt(over_groups((a - b).mean(1), np.arange(len(tasks))).value)
            half = math.hypot(half, critical_t(len(tasks) - 1, ALPHA / family) * se_tasks)
        mean = float((a - b).mean())
        low, high = mean - half, mean + half
        # With one seed, only the spread between tasks can show what another seed might do.
        found = outcome(low, high, task_type.negligible) if runs or as_units else TOO_LITTLE
        yield Interval(
            *pair, level, name, metric, len(tasks), float(a.mean()), float(b.mean()), mean, low,
            high, found, family, math.sqrt(examples.value),
            math.sqrt(sum(part.value for part in runs)) if runs else math.nan, se_tasks,
        )  # fmt: skip


def intervals(design: Design, gaps: Mapping[Pair, Mapping[str, Gap]]) -> list[Interval]:
    """One family: each pair on each task, in each category and overall."""
    family = design.family(len(gaps))
    return [row for pair, own in gaps.items() for row in _of_pair(design, pair, own, family)]
