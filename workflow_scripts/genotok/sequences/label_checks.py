"""Refusing labels that could be read as classes, but were not meant as such."""

import re

from genotok.errors import InputError
from genotok.sequences.tasks import PLACE, SPLIT_NAMES, RawSplit

MAX_FRACTIONAL_CLASSES = 10  # more are taken for measurements
MOST_IN_CONFLICT = 0.05  # of the distinct sequences; published benchmarks have a few
SHORTEST_DISTINCT = 20  # bases; shorter sequences recur by chance
_ONE_TASK_EACH = "genotok takes one label for each sequence, so make a task of each"


def _refuse_measurements(split: RawSplit) -> None:
    labels = split.first_line
    fractions = sum(
        bool(re.fullmatch(r"[+-]?(\d*[.,]\d*[1-9]\d*|[\d.]+e[+-]?\d+)", label, re.IGNORECASE))
        for label in labels
    )
    if fractions > MAX_FRACTIONAL_CLASSES:
        raise InputError(
            f"its {len(labels):,} distinct labels look like measurements, not classes; "
            "to predict a number, give the task `regression: true`",
            split.source,
        )


def _refuse_joined_labels(split: RawSplit) -> None:
    """Flags such as 0;1;0 or [0, 1, 0] or 010, or names such as a;b where `a` is a class too."""
    labels = split.first_line
    is_flags = r"[\[(]?\s*[01](\.0*)?([;,|\s]+[01](\.0*)?)+\s*[\])]?"
    joined = [label for label in labels if re.fullmatch(is_flags, label)]
    if len(labels) > 2 and all(re.fullmatch("[01]{3,}", label) for label in labels):
        joined = [label for label in labels if label.startswith("0")]
    for label in labels:
        parts = re.split(r"\s*[;,|]\s*", label.strip("[]"))
        known = [part for part in parts if part in labels]
        if len(parts) > 1 and (known == parts or not all(map(str.isdecimal, known))):
            joined.append(label)
    if joined:
        cause = f"{joined[0]!r} looks like several labels in one cell; {_ONE_TASK_EACH}"
        raise InputError(cause, split.source, labels[joined[0]])


def _refuse_splits_as_labels(split: RawSplit) -> None:
    words = {word for words in SPLIT_NAMES.values() for word in words}
    if {label.lower() for label in split.first_line} <= words:
        cause = "its labels are the names of splits; set `label_column` and `split_column`"
        raise InputError(cause, split.source)


def _refuse_conflicts(split: RawSplit, of_intervals: bool) -> None:
    """A row for each of a sequence's labels would put it in both classes."""
    places = [split.extras[key].tolist() for key in PLACE if of_intervals]
    first: dict[tuple[object, ...], int] = {}
    conflicts = [
        (row, other)
        for row, key in enumerate(zip(split.sequences, *places, strict=True))
        if split.labels[other := first.setdefault(key, row)] != split.labels[row]
        and (of_intervals or len(key[0]) >= SHORTEST_DISTINCT)
    ]
    if len(conflicts) > (0 if of_intervals else MOST_IN_CONFLICT * len(first)):
        row, other = conflicts[0]
        raise split.fault_at(
            row,
            f"this {'interval' if of_intervals else 'sequence'} has two labels, "
            f"{split.labels[other]!r} and {split.labels[row]!r} ({len(conflicts):,} rows are "
            f"such); {_ONE_TASK_EACH}",
        )


def refuse_misread_labels(split: RawSplit, of_intervals: bool) -> None:
    _refuse_measurements(split)
    _refuse_joined_labels(split)
    _refuse_splits_as_labels(split)
    _refuse_conflicts(split, of_intervals)
