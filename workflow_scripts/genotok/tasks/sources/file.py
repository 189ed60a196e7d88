"""One file of labelled sequences, split as its own column says or else by a seeded draw."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from genotok.errors import InputError, blaming, unknown
from genotok.settings.schema import USUAL_RULE, Leakage
from genotok.tasks.reader import Reader
from genotok.tasks.rows import SPLIT_NAMES, RawSplit
from genotok.tasks.task import Examples, RawTask
from genotok.tasks.types.base import TaskType
from genotok.tasks.types.classification import Classification

DECLARATION = {
    "draws_splits": True,
    "options": {
        "file": {"type": "path"},
        "genome": {"type": "str", "default": None},
        "sequence_column": {"type": "str", "default": None},
        "label_column": {"type": "str", "default": None},
        "group_column": {"type": "str", "default": None},
        "split_column": {"type": "str", "default": None},
        "test_share": {"default": 0.2, "min": 0.01, "max": 0.5},
        "split_seed": {"default": 0, "min": 0},
    },
}


def _part(whole: RawSplit, name: str, rows: np.ndarray) -> RawSplit:
    part = whole.take(rows)
    lines: dict[str, int | None] = {}
    for label, line in zip(part.labels, part.extras["line"].tolist(), strict=True):
        lines.setdefault(label, whole.first_line[label] and line)  # Parquet has no lines
    return replace(part, source=f"{whole.source} ({name})", first_line=lines)


def _as_given(whole: RawSplit, task_type: type[TaskType]) -> RawTask:
    meaning = {word: name for name, words in SPLIT_NAMES.items() for word in words}
    names = []
    for row, word in enumerate(whole.extras.pop("split")):
        if word.lower() not in meaning:
            raise whole.fault_at(row, unknown("split", word, SPLIT_NAMES))
        names.append(meaning[word.lower()])
    for name in ("train", "test"):
        if name not in names:
            raise InputError(f"no row's split is {name!r}", whole.source)
    sides = np.array(names)
    splits = {
        name: _part(whole, name, np.flatnonzero(sides == name))
        for name in SPLIT_NAMES
        if name in names
    }
    return RawTask(splits, task_type.of(splits), {"split": "as its column says"})


def _drawn(whole: RawSplit, task_type: TaskType, share: float, seed: int, rule: Leakage) -> RawTask:
    by = "group" if "group" in whole.extras else "cluster"
    remedy = "Try another `split_seed`, or say how to split it in a `split` column"
    with blaming(whole.source, form=f"{{}}. {remedy}"):
        kept, held = Examples.of(whole, task_type, rule).drawn(share, seed)
        splits = {"train": _part(whole, "train", kept), "test": _part(whole, "test", held)}
        task_type = task_type.of(splits)
    tested, groups = (len({*part.extras[by]}) for part in (splits["test"], whole))
    how = f"by {by} with seed {seed}; {tested:,} of {groups:,} are in the test set"
    if left_out := len(whole.labels) - len(kept) - len(held):
        how += f", less {left_out:,} rows that have copies in other groups"
    return RawTask(splits, task_type, {"split": how})


def read(
    file: str,
    task_type: type[TaskType] = Classification,
    test_share: float = 0.2,
    split_seed: int = 0,
    rule: Leakage = USUAL_RULE,
    **options: Any,
) -> RawTask:
    if Path(file).is_dir():
        raise InputError("is a folder; write `folder:` in place of `file:`", file)
    reader = Reader(task_type, **options)
    whole = reader.read(Path(file), "split", "group")
    of_all = task_type.of({"train": whole})
    if "split" not in whole.extras:
        return _drawn(whole, of_all, test_share, split_seed, rule)
    if (test_share, split_seed) != (0.2, 0):
        raise InputError("has a split column, so `test_share` and `split_seed` do nothing", file)
    return _as_given(whole, task_type)
