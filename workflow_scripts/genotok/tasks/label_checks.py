"""Finding a task's classes, and refusing labels that were not meant as classes."""

import re
import unicodedata

from genotok.errors import InputError
from genotok.tasks.rows import PLACE, SPLIT_NAMES, RawSplit

MAX_CLASSES = 65_536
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
    lists = {label: re.split(r"\s*[;,|]\s*", re.sub(r"[][{}'\"]", "", label)) for label in labels}
    firsts = {parts[0] for parts in lists.values()}  # the ranks of a lineage keep their places
    alone = {parts[0] for parts in lists.values() if len(parts) == 1}
    for label, parts in lists.items():
        known = [part for at, part in enumerate(parts) if part in (firsts if at else alone)]
        if len(parts) > 1 and (alone >= {*parts} or not all(map(str.isdecimal, known))):
            joined.append(label)
    if joined:
        cause = f"{joined[0]!r} looks like several labels in one cell; {_ONE_TASK_EACH}"
        cause += ". If it is one class, join its words with '_'"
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


def _refuse_lookalikes(split: RawSplit) -> None:
    """A slip such as Promoter for promoter, or 1.0 for 1, would silently add a class."""
    seen: dict[str, str] = {}
    for label, line in split.first_line.items():
        plain = "".join(filter(str.isprintable, unicodedata.normalize("NFKC", label))).casefold()
        if (other := seen.setdefault(re.sub(r"\.0*$", "", plain), label)) != label:
            cause = f"classes {other!a} and {label!a} look like one; spell them alike or apart"
            raise InputError(cause, split.source, line)


def classes_of(splits: dict[str, RawSplit]) -> list[str]:
    """In their order."""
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
