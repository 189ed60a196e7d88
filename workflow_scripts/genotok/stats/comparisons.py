"""A study's intervals, from its saved predictions, and what a reader must be told about them."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from genotok.errors import InputError
from genotok.settings.kinds import kinds
from genotok.stats.intervals import A_WINS, B_WINS, NO_DIFFERENCE, Design, Interval, Pair, intervals
from genotok.stats.jackknife import Gap, Run, gap
from genotok.stats.paired import ALPHA
from genotok.stats.results import Results, counted, heading, listed, spelled
from genotok.tasks.types.base import TaskType, task_type


def design(results: Results) -> Design:
    experiment = results.experiment
    return Design(
        experiment.seeds,
        {model: facts.checkpoints for model, facts in experiment.models.items()},
        {task: (results.category[task], experiment.tasks[task].metric) for task in results.tasks},
        {task: results.task_type(task) for task in results.tasks},
        experiment.category_units == "tasks",
    )


def coded_runs(results: Results, task: str, kept: np.ndarray | None, model: str) -> list[Run]:
    """A model's runs, on the examples that are `kept`."""
    runs = [r if kept is None else r[kept[r["example"]]] for r in results.runs(model, task)]
    saved = pd.concat(runs)
    coded = results.task_type(task).coded(saved["label"].to_numpy(), saved["predicted"].to_numpy())
    columns = (np.split(each, len(runs)) for each in (saved["example"].to_numpy(), *coded))
    return [Run(*each) for each in zip(*columns, strict=True)]


def _alike(first: Run, second: Run) -> bool:
    """Each model's classes are numbered for itself, so labels are held to the same order."""
    ours, theirs = (np.unique(run.label, return_inverse=True)[1] for run in (first, second))
    return np.array_equal(first.example, second.example) and np.array_equal(ours, theirs)


def compared(
    results: Results, pairs: Sequence[Pair], only: Mapping[str, np.ndarray] | None = None
) -> pd.DataFrame:
    """An `Interval` a row, corrected as one family. `only` says which examples of a task count."""
    gaps: dict[Pair, dict[str, Gap]] = {pair: {} for pair in pairs}
    for task in results.tasks:
        runs = cache(partial(coded_runs, results, task, (only or {}).get(task)))
        for a, b in pairs:
            if not all(map(_alike, runs(a), runs(b))):
                cause = f"its examples or labels are not those of {a}, so the two cannot be paired"
                raise InputError(cause, results.file("predictions", b, task))
            gaps[a, b][task] = gap(runs(a), runs(b), results.task_type(task))
    rows = map(vars, intervals(design(results), gaps))
    return pd.DataFrame(rows, columns=[field.name for field in fields(Interval)])


def of_pair(table: pd.DataFrame, pair: Pair) -> pd.DataFrame:
    return table[(table["model_a"] == pair[0]) & (table["model_b"] == pair[1])]


def scope_label(results: Results, row: Any) -> str:
    """What a row is about."""
    if row.level == "task":
        return results.task_label(row.name)
    if row.level == "category":
        return heading(spelled(row.name))
    return "Overall" + f" ({spelled(row.metric)})" * (len(results.tasks_by_metric) > 1)


def scored_by(metric: str) -> type[TaskType]:
    """A type whose main score that is, for the size of a difference that matters."""
    found = next(each for each in kinds("task type").values() if each.declaration.metric == metric)
    return task_type(found.name)


def negligible(metric: str) -> float:
    return scored_by(metric).negligible


def rounded(value: float, metric: str, sign: str = "") -> str:
    return f"{value:{sign}.{scored_by(metric).digits}f}"


def signed(value: float, metric: str) -> str:
    return rounded(value, metric, "+")


def ends(row: Any) -> str:
    return f"{signed(row.ci_low, row.metric)} to {signed(row.ci_high, row.metric)}"


def no_difference(metric: str) -> str:
    return f"no difference above {negligible(metric):g} {spelled(metric)}"


def outcome_in_words(row: Any, a: str, b: str) -> str:
    words = {A_WINS: f"{a} won", B_WINS: f"{b} won", NO_DIFFERENCE: no_difference(row.metric)}
    return words.get(row.outcome, "too little data to say")


def method(results: Results, pairs: Sequence[Pair]) -> str:
    """What the intervals of these pairs allow for, and what they are corrected over."""
    plan = design(results)
    sources = [f"{results.split} examples (the same for both models)"]
    sources += [counted(len(plan.seeds), "fine-tuning seed")] * (len(plan.seeds) > 1)
    repeated = [plan.checkpoints_used(model) > 1 for pair in pairs for model in pair]
    sources += ["pretraining runs" + " (where repeated)" * (not all(repeated))] * any(repeated)
    sentences = [f"Intervals resample {listed(sources)}."]
    if (family := plan.family(len(pairs))) > 1:
        sentences.append(
            f"They are corrected so that all {family:,} ({counted(len(pairs), 'pair')}, by task, "
            f"by category and overall) hold together with {1 - ALPHA:.0%} confidence."
        )
    else:
        sentences.append(f"The one interval has {1 - ALPHA:.0%} confidence.")
    if len(plan.tasks) > 1:
        sentences.append(
            "A category's or overall interval takes tasks as units, so it speaks of other tasks "
            "like these; a task's speaks of other examples of that task."
            if plan.tasks_as_units
            else "Every interval speaks of these very tasks, and not of others like them."
        )
    if len(plan.seeds) == 1:
        sentences.append(
            "With one seed, a task's interval is of these trained models only, and names no winner."
        )
    return " ".join(sentences)
