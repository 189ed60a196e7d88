"""The leakage audit of an experiment's tasks, and its scores without the copies."""

import math
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from genotok.errors import InputError
from genotok.leakage.columns import KINDS, genome_column
from genotok.settings.schema import Leakage
from genotok.stats.comparisons import coded_runs
from genotok.stats.results import MOST_NAMED, Results, listed


def percent(share: float) -> str:
    """Never 0 or 100 by rounding."""
    return "<0.1%" if 0 < share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


class Audit:
    def __init__(self, results: Results):
        self.results, self.path = results, results.file("leakage")
        table = pq.read_table(self.path)
        self.settings = Leakage.model_validate_json(table.schema.metadata[b"leakage"])
        self._rows = table.to_pandas().groupby("task")
        learned = (facts.genome for facts in results.experiment.models.values())
        self.genomes = list(dict.fromkeys(filter(None, learned)))

    @property
    def rule(self) -> str:
        """What a copy is, in words."""
        identity, coverage = self.settings.identity, self.settings.coverage
        return f"at least {100 * identity:g}% identical over {100 * coverage:g}% of their length"

    @property
    def window(self) -> str:
        """The stretch that must match, in words."""
        settings = self.settings
        return f"{100 * settings.coverage:g}% of it and at least {settings.min_bases} bases"

    def is_copy(self, task: str) -> np.ndarray:
        """By example: of any kind, of a training or a validation sequence."""
        rows = self._rows.get_group(task)
        return (rows["train_kind"].notna() | rows["dev_kind"].notna()).to_numpy()

    def _counts(self, task: str) -> dict[str, object]:
        rows, copies = self._rows.get_group(task), int(self.is_copy(task).sum())
        return {
            "task": task,
            "examples": len(rows),
            **{kind: int((rows["train_kind"] == kind).sum()) for kind in KINDS},
            "validation_only": copies - int(rows["train_kind"].count()),
            "copies": copies,
            "share": copies / len(rows),
            **{
                f"share_{column}": rows[column].astype(float).mean()
                for column in map(genome_column, self.genomes)
            },
        }

    @cached_property
    def counts(self) -> pd.DataFrame:
        """A row for each task."""
        return pd.DataFrame(map(self._counts, self.results.tasks)).set_index("task")

    def shares_in(self, genome: str) -> pd.Series:
        return self.counts[f"share_{genome_column(genome)}"]

    def scores(self, model: str, task: str) -> dict[str, float]:
        """The task's own metric on all its test examples, on the others, and on the copies.

        A score is NaN unless two of its examples' labels differ.
        """
        results, copy = self.results, self.is_copy(task)
        runs, score = coded_runs(results, task, None, model), results.task_type(task).score
        if len(runs[0].example) != len(copy):
            cause = f"its examples are not those that {self.path} audits"
            raise InputError(cause, results.file("predictions", model, task))
        parts = {"score": np.ones_like(copy), "without_copies": ~copy, "on_copies": copy}
        return {
            name: float(np.mean([score(run.label[kept], run.predicted[kept]) for run in runs]))
            if len(np.unique(runs[0].label[kept])) > 1
            else math.nan
            for name, kept in parts.items()
        }


def _worst(results: Results, shares: pd.Series) -> str:
    notable = shares[shares > 0].sort_values(ascending=False, kind="stable")
    cases = [f"{results.task_label(str(t))} ({percent(share)})" for t, share in notable.items()]
    return listed(cases, MOST_NAMED)


def sentences(results: Results) -> list[str]:
    """Cautions for the report, with the tasks that leak most first."""
    audit, split, found = Audit(results), results.split, []
    if tasks := _worst(results, audit.counts["share"]):
        others = "training or validation" if split == "test" else "training"
        found.append(
            f"Some {split} sequences are copies of {others} ones, {audit.rule}, in {tasks}. "
            "A model can score on those by memorising."
        )
    for genome in audit.genomes:
        if tasks := _worst(results, audit.shares_in(genome)):
            found.append(
                f"Some {split} sequences lie, without their labels, in the part of {genome} that "
                f"models learned from, in {tasks}."
            )
    return found
