"""Labelled tasks in the one form that training reads, whatever their source."""

import hashlib
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from genotok import files
from genotok.errors import InputError
from genotok.sequences.alphabet import N, first_non_base, not_a_base, to_bases, to_strings
from genotok.sequences.clusters import Place, find_clusters, fingerprints
from genotok.sequences.holdout import draw
from genotok.sequences.ragged import Ragged
from genotok.settings.schema import Leakage

MAX_BASES = 1_000_000
MAX_CLASSES = 65_536
GROUP_BASES = 1 << 24
PLACE = ("chrom", "start", "end")
SPLIT_NAMES = {"train": ["train"], "dev": ["dev", "val", "valid", "validation"], "test": ["test"]}


@dataclass(frozen=True, eq=False)
class Examples:
    bases: Ragged
    labels: np.ndarray  # places in `classes`; or, if there are none, the numbers to predict
    classes: list[str]
    groups: np.ndarray | None = None  # rows of one group stay on one side of a split
    clusters: np.ndarray | None = None  # and so do those of one cluster of copies

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> "Examples":
        kept = (None if each is None else each[rows] for each in (self.groups, self.clusters))
        return Examples(self.bases.take(rows), self.labels[rows], self.classes, *kept)

    @cached_property
    def checksum(self) -> str:
        arrays = self.bases.values, self.bases.offsets, self.labels
        return files.digest([hashlib.sha256(a.data).hexdigest() for a in arrays], self.classes)


def too_long(bases: int) -> str:
    return f"a sequence of {bases:,} bases is past the limit of {MAX_BASES:,}"


def sequence_fault(sequence: str) -> str | None:
    if not sequence:
        return "the sequence is empty"
    if len(sequence) < 4 and sequence.lower() in ("na", "nan"):
        return f"the sequence is {sequence!r}, which stands for a missing value; remove that row"
    if len(sequence) > MAX_BASES:
        return too_long(len(sequence))
    letter = first_non_base(sequence)
    return letter and not_a_base(letter)


@dataclass
class RawSplit:
    """A split as read from its source, checked row by row so that errors can name the line."""

    source: Path | str
    sequences: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    first_line: dict[str, int | None] = field(default_factory=dict)  # of each label
    extras: dict[str, np.ndarray] = field(default_factory=dict)  # further columns, for analysis

    def add(self, sequence: str, label: str, line: int | None = None, within: str = "") -> None:
        """`within` says where the row is, in a source that has no lines."""
        if fault := sequence_fault(sequence):
            raise InputError(f"{within}: {fault}" if within else fault, self.source, line)
        self.sequences.append(sequence)
        self.labels.append(label)
        self.first_line.setdefault(label, line)

    def fault_at(self, row: int, cause: str) -> InputError:
        at = int(self.extras["line"][row])
        if self.first_line[self.labels[row]] is None:  # Parquet has no lines
            return InputError(f"row {at}: {cause}", self.source)
        return InputError(cause, self.source, at)

    def strata(self, regression: bool) -> np.ndarray:
        return np.unique(self.labels, return_inverse=True)[1] * (not regression)

    def add_clusters(self, regression: bool, rule: Leakage) -> None:
        """Find which rows must stay together, unless that is known."""
        if "cluster" not in self.extras:
            columns = (self.extras[key].tolist() for key in PLACE if "end" in self.extras)
            places: list[Place] = [*zip(*columns, strict=True)]
            bases, strata = to_bases(self.sequences), self.strata(regression)
            self.extras["cluster"] = find_clusters(bases, strata, places, rule)

    def drawn(self, regression: bool, share: float, seed: int) -> list[np.ndarray]:
        """The rows to train on, and those to hold out."""
        labels, groups = np.array(self.labels), self.extras.get("group")
        strata = self.strata(regression)
        groups = None if groups is None else groups.astype(str)
        sides = draw(labels, strata, self.extras["cluster"], groups, share, seed)
        return [*map(np.flatnonzero, sides)]

    def take(self, rows: np.ndarray) -> "RawSplit":
        return replace(
            self,
            sequences=[self.sequences[row] for row in rows.tolist()],
            labels=[self.labels[row] for row in rows.tolist()],
            extras={key: column[rows] for key, column in self.extras.items()},
        )


@dataclass
class RawTask:
    splits: dict[str, RawSplit]  # train, test and perhaps dev
    classes: list[str] | None = None  # by default, those of train
    facts: dict[str, object] = field(default_factory=dict)  # where it came from, for analysis
    regression: bool = False

    def checked_classes(self) -> list[str]:
        return self.classes or check_labels(self.splits, self.regression)


def _refuse_lookalikes(split: RawSplit) -> None:
    """A slip such as Promoter for promoter, or 1.0 for 1, would silently add a class."""
    seen: dict[str, str] = {}
    for label, line in split.first_line.items():
        plain = "".join(filter(str.isprintable, unicodedata.normalize("NFKC", label))).casefold()
        if (other := seen.setdefault(re.sub(r"\.0*$", "", plain), label)) != label:
            cause = f"classes {other!a} and {label!a} look like one; spell them alike or apart"
            raise InputError(cause, split.source, line)


def check_labels(splits: dict[str, RawSplit], regression: bool) -> list[str]:
    """The classes in their order; a regression has none."""
    if regression:
        for split in splits.values():
            if len({*map(float, split.first_line)}) < 2:
                raise InputError(f"holds one value only, {split.labels[0]}", split.source)
        return []
    train = splits["train"]
    if len(train.first_line) > MAX_CLASSES:
        cause = f"{len(train.first_line):,} classes are past the limit of {MAX_CLASSES:,}"
        raise InputError(cause, train.source)
    _refuse_lookalikes(train)
    for split in splits.values():
        if not split.labels:
            raise InputError("holds no examples", split.source)
        if len(split.first_line) < 2:
            raise InputError(f"holds one class only, {split.labels[0]!r}", split.source)
        for label, line in split.first_line.items():
            if label not in train.first_line:
                raise InputError(f"class {label!r} is not in {train.source}", split.source, line)
    return sorted(train.first_line, key=lambda name: (len(name) if name.isdecimal() else 0, name))


def _stratified(labels: list[str], count: int) -> np.ndarray:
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
    classes, splits = task.checked_classes(), {}
    for name, split in task.splits.items():
        strata = [""] * len(split.labels) if task.regression else split.labels
        splits[name] = split.take(_stratified(strata, count))
    return replace(task, splits=splits, classes=classes)


def with_validation(task: RawTask, rule: Leakage, share: float, hide_test: bool) -> RawTask:
    """Make sure that validation data can be had: the dev split, or else `share` of train.

    With `hide_test`, that takes the test set's place.
    """
    classes, train = task.checked_classes(), task.splits["train"]
    if "dev" in task.splits:
        splits = task.splits | {"test": task.splits["dev"]}
    else:
        train.add_clusters(task.regression, rule)
        try:
            kept, held = train.drawn(task.regression, share, seed=0)
        except InputError as error:
            cause = f"for validation, {error}. Give the task a dev split of your own"
            raise InputError(cause, train.source) from None
        splits = {"train": train.take(kept), "test": train.take(held)}
    return replace(task, splits=splits if hide_test else task.splits, classes=classes)


def _write_split(split: RawSplit, path: Path, regression: bool) -> dict[str, Any]:
    """Write in groups of rows, so that no second copy of a large split is ever held."""
    lengths, unknown_bases = list(map(len, split.sequences)), 0
    extras = pa.table(split.extras)
    labels = pa.array([*map(float, split.labels)] if regression else split.labels)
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
        "class_counts": {} if regression else dict(Counter(split.labels)),
    }


def write_task(task: RawTask, folder: Path) -> dict[str, dict[str, Any]]:
    """Returns the counts of each split."""
    classes = task.checked_classes()
    with files.whole_folder(folder) as draft:
        summary = {
            name: _write_split(split, draft / f"{name}.parquet", task.regression)
            for name, split in task.splits.items()
        }
        record = {"classes": classes, "splits": summary, "facts": task.facts}
        files.write_record(draft / "task.json", record)
    return summary


def load_task(folder: Path) -> dict[str, Examples]:
    record, splits = files.read_record(folder / "task.json"), {}
    place = {name: at for at, name in enumerate(record["classes"])}
    for name in record["splits"]:
        rows = pq.ParquetFile(folder / f"{name}.parquet").read().to_pydict()
        labels = np.array([*map(place.get, rows["label"])] if place else rows["label"])
        kept = (np.array(rows[key]) if key in rows else None for key in ("group", "cluster"))
        splits[name] = Examples(to_bases(rows["sequence"]), labels, record["classes"], *kept)
    return splits


def hold_out(examples: Examples, share: float, seed: int) -> tuple[Examples, Examples]:
    """Those to train on, and those to validate on."""
    labels, clusters = examples.labels, examples.clusters
    if clusters is None:  # the published protocol sets a given dev split aside
        clusters = fingerprints(examples.bases)
    strata = labels if examples.classes else np.zeros(len(labels))
    try:
        kept, held = draw(labels, strata, clusters, examples.groups, share, seed)
    except InputError as error:
        raise InputError(
            f"for validation, {error}. Give the task a dev split of your own"
        ) from None
    return examples.take(np.flatnonzero(kept)), examples.take(np.flatnonzero(held))
