"""Holding a task to the numbers of rows and classes that its benchmark states."""

from collections import Counter
from typing import Any

from genotok.errors import InputError
from genotok.settings.tables import Counts
from genotok.settings.validation import ConfigError, validated
from genotok.tasks.task import RawTask


def check_counts(task: RawTask, name: str, counts: dict[str, Any]) -> None:
    setting = f"tasks.{name}.counts"
    try:
        expected = validated(Counts, counts, ())
    except ConfigError as error:
        raise InputError(f"{setting}.{error.keys[0]}: {error.cause}") from None

    def refuse(split: str, found: str, wanted: object) -> InputError:
        cause = f"holds {found}, but {name} should have {wanted}. If that is right, set {setting}"
        return InputError(cause, task.splits[split].source)

    classes = list(task.type.classes)
    if expected.classes not in (None, len(classes)):
        raise refuse("train", f"{len(classes)} classes", expected.classes)
    for split in ("train", "dev", "test"):
        if (wanted := getattr(expected, split)) is None:
            continue
        if split not in task.splits:
            raise refuse("train", f"no {split} split beside it", "one")
        tally = Counter(task.splits[split].labels)
        if tally.total() != sum(wanted):
            raise refuse(split, f"{tally.total():,} rows", f"{sum(wanted):,}")
        if len(wanted) > 1 and (found := [tally[label] for label in classes]) != wanted:
            raise refuse(split, f"{found} rows of the classes {classes}", wanted)
