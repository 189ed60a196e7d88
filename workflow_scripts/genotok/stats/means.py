"""Mean scores over groups of tasks, and the choice among vocabulary sizes."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile
from statistics import fmean
from typing import Any

import pandas as pd

from genotok import files
from genotok.stats.results import Results, counted, heading, spelled


@dataclass(frozen=True)
class TaskGroup:
    title: str
    tasks: list[str]
    metric: str  # in words


def overall(results: Results) -> list[TaskGroup]:
    """All tasks, or all those of each metric."""
    return [
        TaskGroup(f"Mean over {counted(len(tasks), 'task')}", tasks, spelled(metric))
        for metric, tasks in results.tasks_by_metric.items()
    ]


def overall_and_categories(results: Results) -> list[TaskGroup]:
    groups = overall(results)
    for category in results.categories:
        tasks = [task for task in results.tasks if results.category[task] == category]
        if all(tasks != group.tasks for group in groups):
            title = f"{heading(spelled(category))} ({len(tasks)})"
            groups.append(TaskGroup(title, tasks, results.task_metric(tasks[0])))
    return groups


def over_seeds(results: Results, group: TaskGroup) -> pd.DataFrame:
    """By model, the `mean` and `std` over seeds of the mean score on some tasks."""
    scores = results.scores[results.scores["task"].isin(group.tasks)]
    by_seed = scores.groupby(["model", "seed"])["score"].mean()
    return by_seed.groupby("model").agg(["mean", "std"]).fillna({"std": 0})


def contenders(results: Results) -> list[str]:
    """The networks that are not controls, in the study's order."""
    models = results.experiment.models
    return [name for name, facts in models.items() if facts.tokenizer and not facts.control]


def baselines(results: Results) -> list[str]:
    return [name for name, facts in results.experiment.models.items() if not facts.tokenizer]


def twin_of(results: Results, model: str) -> str | None:
    """The same model with no pretraining, if that is among its controls."""
    experiment = results.experiment
    controls = experiment.controls.get(model, [])
    return next((each for each in controls if experiment.models[each].tokenizer), None)


def alike(results: Results, models: Iterable[str]) -> list[list[str]]:
    """In groups that differ only in tokenizers of one kind."""
    experiment = results.experiment
    groups: dict[str, list[str]] = {}
    for model in models:
        facts = experiment.models[model]
        kind = experiment.tokenizers[str(facts.tokenizer)].kind
        groups.setdefault(files.digest(kind, facts.training), []).append(model)
    return list(groups.values())


def saved_tokenizer(results: Results, model: str) -> Any:
    """The part of its `tokenizer.json` that holds `vocab` and any `merges`."""
    folder = results.file("tokenizers", str(results.experiment.models[model].tokenizer))
    return files.read_json(folder / "tokenizer.json")["model"]


def size_series(results: Results) -> list[dict[str, int]]:
    """Models that differ only in tokenizers of one kind, with their vocabularies' sizes, rising."""
    sizes = {model: len(saved_tokenizer(results, model)["vocab"]) for model in contenders(results)}
    return [
        {model: sizes[model] for model in sorted(group, key=sizes.__getitem__)}
        for group in alike(results, sizes)
    ]


def validation_score(results: Results, model: str) -> float:
    """The mean over tasks and seeds, at the chosen settings."""
    return fmean(
        run["validation"]
        for task in results.tasks
        for run in results.search(model, task)["runs"]
        if run["seed"] in results.experiment.seeds
    )


def series_label(results: Results, series: dict[str, int]) -> str:
    """The words that its models' labels begin with."""
    words = zip(*(results.model_label(model).split() for model in series), strict=False)
    shared = [each[0] for each in takewhile(lambda each: len({*each}) == 1, words)]
    return " ".join(shared).rstrip(",") or " to ".join(
        results.model_label(model) for model in (next(iter(series)), next(reversed(series)))
    )
