"""Labelled tasks in the one form that training reads, whatever their source."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from genotok import files
from genotok.errors import blaming
from genotok.leakage.clusters import find_clusters, fingerprints
from genotok.sequences.alphabet import N, to_bases, to_strings
from genotok.sequences.ragged import Ragged
from genotok.settings.schema import Leakage
from genotok.tasks.rows import PLACE, RawSplit
from genotok.tasks.splits import draw
from genotok.tasks.types.base import TaskType, saved_type

GROUP_BASES = 1 << 24


@dataclass(frozen=True, eq=False)
class Examples:
    bases: Ragged
    labels: np.ndarray  # as `type` encodes them
    type: TaskType
    groups: np.ndarray | None = None  # rows of one group stay on one side of a split
    clusters: np.ndarray | None = None  # and so do those of one cluster of copies

    @classmethod
    def of(cls, split: RawSplit, task_type: TaskType, rule: Leakage) -> "Examples":
        """Ready to be split: their clusters are found, and kept among the split's extras."""
        bases, labels = to_bases(split.sequences), task_type.encode(split.labels)
        extras = split.extras
        if "cluster" not in extras:
            columns = [extras[key].tolist() for key in PLACE] if "chrom" in extras else []
            places = [*zip(*columns, strict=True)]
            extras["cluster"] = find_clusters(bases, task_type.strata(labels), places, rule)
        return cls(bases, labels, task_type, extras.get("group"), extras["cluster"])

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> "Examples":
        kept = (None if each is None else each[rows] for each in (self.groups, self.clusters))
        return Examples(self.bases.take(rows), self.labels[rows], self.type, *kept)

    def drawn(self, share: float, seed: int) -> list[np.ndarray]:
        """The rows to train on, and about `share` to hold out."""
        # No clusters are found where a dev split is given; only `published` then sets that aside.
        clusters = fingerprints(self.bases) if self.clusters is None else self.clusters
        sides = draw(self.labels, self.type.strata(self.labels), clusters, self.groups, share, seed)
        return [*map(np.flatnonzero, sides)]

    @cached_property
    def checksum(self) -> str:
        arrays = self.bases.values, self.bases.offsets, self.labels
        return files.digest(
            [hashlib.sha256(a.data).hexdigest() for a in arrays], self.type.record()
        )


@dataclass
class RawTask:
    splits: dict[str, RawSplit]  # train, test and perhaps dev
    type: TaskType
    facts: dict[str, object] = field(default_factory=dict)  # where it came from, for analysis


def _stratified(labels: np.ndarray, count: int) -> np.ndarray:
    """`count` rows, each class in its proportion but with two rows where there is room."""
    rng = np.random.default_rng(0)
    _, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    rows = np.lexsort((rng.random(len(classes)), classes))
    rank = np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    turn = (rank + np.repeat(rng.random(len(sizes)), sizes)) / np.repeat(sizes, sizes)
    turn[rank < min(2, count // len(sizes))] = -1
    return np.sort(rows[np.argsort(turn, kind="stable")[:count]])


def subsample(task: RawTask, count: int) -> RawTask:
    """At most `count` rows of each split: the same ones every time, in their order."""
    strata = {n: task.type.strata(task.type.encode(s.labels)) for n, s in task.splits.items()}
    return replace(
        task, splits={n: s.take(_stratified(strata[n], count)) for n, s in task.splits.items()}
    )


def validation_rows(
    train: Examples, share: float, seed: int, source: Path | str
) -> list[np.ndarray]:
    with blaming(source, form="for validation, {}. Give the task a dev split of your own"):
        return train.drawn(share, seed)


def with_validation(task: RawTask, rule: Leakage, share: float, hide_test: bool) -> RawTask:
    """Make sure that validation data can be had: the dev split, or else `share` of train.

    With `hide_test`, that takes the test set's place.
    """
    if "dev" in task.splits:
        splits = task.splits | {"test": task.splits["dev"]}
    else:
        train = task.splits["train"]
        kept, held = validation_rows(Examples.of(train, task.type, rule), share, 0, train.source)
        splits = {"train": train.take(kept), "test": train.take(held)}
    return replace(task, splits=splits) if hide_test else task


def _write_split(split: RawSplit, path: Path, task_type: TaskType) -> dict[str, Any]:
    """Write in groups of rows, so that no second copy of a large split is ever held."""
    lengths, unknown_bases = list(map(len, split.sequences)), 0
    extras = pa.table(split.extras)
    labels = pa.array(task_type.stored(split.labels))
    schema = pa.schema([("sequence", pa.string()), ("label", labels.type), *extras.schema])
    step = max(1, GROUP_BASES // max(lengths))
    with pq.ParquetWriter(path, schema, compression="zstd") as writer:
        for start in range(0, len(lengths), step):
            bases = to_bases(split.sequences[start : start + step], start + 1)
            unknown_bases += int(np.count_nonzero(bases.values == N))
            columns = [to_strings(bases), labels.slice(start, step)]
            writer.write(pa.table(columns + extras.slice(start, step).columns, schema=schema))
    return {
        "examples": len(lengths),
        "bases": sum(lengths),
        "longest": max(lengths),
        "unknown_bases": unknown_bases,
        "class_counts": dict(Counter(split.labels if task_type.classes else [])),
    }


def write_task(task: RawTask, folder: Path) -> dict[str, dict[str, Any]]:
    """Returns the counts of each split."""
    with files.whole_folder(folder) as draft:
        summary = {
            name: _write_split(split, draft / f"{name}.parquet", task.type)
            for name, split in task.splits.items()
        }
        record = task.type.record() | {"splits": summary, "facts": task.facts}
        files.write_record(draft / "task.json", record)
    return summary


def load_task(folder: Path) -> dict[str, Examples]:
    record, splits = files.read_record(folder / "task.json"), {}
    task_type = saved_type(record)
    for name in record["splits"]:
        rows = pq.ParquetFile(folder / f"{name}.parquet").read().to_pydict()
        kept = (np.array(rows[key]) if key in rows else None for key in ("group", "cluster"))
        bases, labels = to_bases(rows["sequence"]), task_type.encode(rows["label"])
        splits[name] = Examples(bases, labels, task_type, *kept)
    return splits
