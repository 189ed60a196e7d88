"""An experiment's results, as figures, tables and the report read them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from genotok import files
from genotok.settings.design import Experiment
from genotok.stats import paired
from genotok.stats.scores import read_runs, read_scores, split_by_metric
from genotok.tasks.types.base import TaskType, task_type

GROUPS = {None: "Baseline", "subword": "Subword", "nucleotide": "Nucleotide", "mixed": "Mixed"}
CONTROL = "Control"
MOST_NAMED = 6  # in one sentence; the tables hold the rest
_NAMES = {
    "gue": "GUE",
    "nt_revised": "Nucleotide Transformer tasks",
    "genomic_benchmarks": "Genomic Benchmarks",
    "next_kmer": "next k-mer",
    "mcc": "MCC",
    "spearman": "Spearman",
}


def spelled(name: str) -> str:
    """A category, benchmark or metric in running text."""
    return _NAMES.get(name, name.replace("_", " "))


def heading(text: str) -> str:
    return text[:1].upper() + text[1:]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: list[str], most: int | None = None) -> str:
    if most and len(items) > most + 1:
        items = [*items[:most], f"{len(items) - most} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


@dataclass
class Results:
    experiment: Experiment
    # By kind of result, and then by subject. Only what was declared is here, and so was waited for.
    files: Mapping[str, Mapping[tuple[str, ...], Path]]
    _records: dict[Path, dict[str, Any]] = field(default_factory=dict, init=False)

    def file(self, result: str, *subject: str) -> Path:
        return self.files[result][subject]

    def task_type(self, task: str) -> type[TaskType]:
        return task_type(self.experiment.tasks[task].type)

    def runs(self, model: str, task: str) -> list[pd.DataFrame]:
        """Each seed's predictions."""
        return read_runs(self.file("predictions", model, task), self.experiment.seeds)

    @cached_property
    def scores(self) -> pd.DataFrame:
        paths = (self.file("scores", self.experiment.name, m) for m in self.experiment.models)
        return pd.concat(map(read_scores, paths), ignore_index=True)

    @cached_property
    def differences(self) -> pd.DataFrame:
        scores = self.scores.assign(category=self.scores["task"].map(self.category))
        return paired.differences(scores, self.experiment.compare)

    def mean_scores(self, column: str = "score") -> pd.DataFrame:
        """Tasks by models, in the orders of `tasks` and `models`."""
        means = self.scores.pivot_table(index="task", columns="model", values=column)
        return means.loc[self.tasks, self.models]

    @cached_property
    def category(self) -> dict[str, str]:
        """Each task's. One that mixes metrics becomes a category for each."""
        tasks = self.experiment.tasks
        kinds = [(task.category, spelled(task.metric)) for task in tasks.values()]
        return dict(zip(tasks, split_by_metric(kinds), strict=True))

    @cached_property
    def categories(self) -> list[str]:
        return list(dict.fromkeys(self.category.values()))

    @cached_property
    def tasks(self) -> list[str]:
        """Grouped by category."""
        tasks = self.experiment.tasks
        return sorted(tasks, key=lambda task: self.categories.index(self.category[task]))

    def tasks_with(self, score: str) -> list[str]:
        return [task for task in self.tasks if self.experiment.tasks[task].has_score(score)]

    @cached_property
    def models(self) -> list[str]:
        """Grouped by how finely their tokenizers cut, with the controls last."""
        order = [*GROUPS.values(), CONTROL]
        return sorted(self.experiment.models, key=lambda model: order.index(self.group(model)))

    @cached_property
    def controls(self) -> list[str]:
        """They are shown apart, and never count as the best of a row."""
        return [model for model, facts in self.experiment.models.items() if facts.control]

    @cached_property
    def control_pairs(self) -> list[tuple[str, str]]:
        """Each model with each control that it should beat."""
        return [(model, c) for model, own in self.experiment.controls.items() for c in own]

    def group(self, model: str) -> str:
        facts = self.experiment.models[model]
        if facts.control:
            return CONTROL
        if facts.tokenizer is None or facts.baseline:
            return GROUPS[None]
        return GROUPS[self.experiment.tokenizers[facts.tokenizer].resolution or "mixed"]

    @cached_property
    def tasks_by_metric(self) -> dict[str, list[str]]:
        """Scores of different metrics must not be averaged."""
        groups: dict[str, list[str]] = {}
        for task in self.tasks:
            groups.setdefault(self.experiment.tasks[task].metric, []).append(task)
        return groups

    @cached_property
    def metric(self) -> str:
        """What `score` is, in words."""
        return " or ".join(map(spelled, self.tasks_by_metric))

    @property
    def split(self) -> str:
        """The one that the predictions are of."""
        return self.experiment.evaluate

    @property
    def scored(self) -> str:
        """How a caption begins: `Test MCC`."""
        return f"{heading(self.split)} {self.metric}"

    @property
    def seeds(self) -> str:
        """How many there are, in words."""
        return counted(len(self.experiment.seeds), "seed")

    @property
    def controls_apart(self) -> str:
        """What follows `the best` in a caption."""
        return ", controls apart," * bool(self.controls)

    def model_label(self, model: str) -> str:
        return self.experiment.models[model].label

    def column_label(self, model: str) -> str:
        """Its label where it stands among other models."""
        return self.model_label(model) + " (control)" * (model in self.controls)

    def task_label(self, task: str) -> str:
        return self.experiment.tasks[task].label

    def task_metric(self, task: str) -> str:
        return spelled(self.experiment.tasks[task].metric)

    def pair_label(self, a: str, b: str) -> str:
        return f"{self.model_label(a)} minus {self.model_label(b)}"

    def search(self, model: str, task: str) -> dict[str, Any]:
        return self._record(self.file("searches", model, task))

    def pretraining(self, model: str) -> dict[str, Any]:
        return self._record(self.file("pretraining", model))

    def parameters(self, model: str) -> list[int]:
        """A model's size on each task, classifier head included."""
        return [self.search(model, task)["runs"][0]["parameters"] for task in self.tasks]

    def _record(self, path: Path) -> dict[str, Any]:
        if path not in self._records:
            self._records[path] = files.read_record(path)
        return self._records[path]
