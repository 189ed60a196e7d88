"""A folder with a file of labelled sequences for each split: train, test and perhaps dev."""

import re
from pathlib import Path
from typing import Any

from genotok.errors import InputError
from genotok.tasks.reader import ENDINGS, Reader
from genotok.tasks.rows import SPLIT_NAMES
from genotok.tasks.task import RawTask
from genotok.tasks.types.base import TaskType
from genotok.tasks.types.classification import Classification

DECLARATION = {
    "options": {
        "folder": {"type": "path"},
        "genome": {"type": "str", "default": None},
        "sequence_column": {"type": "str", "default": None},
        "label_column": {"type": "str", "default": None},
        "group_column": {"type": "str", "default": None},
        "counts": {"type": "dict", "default": None},
    }
}


def read(folder: str, task_type: type[TaskType] = Classification, **options: Any) -> RawTask:
    if Path(folder).is_file():
        raise InputError("is a file; write `file:` in place of `folder:`", folder)
    reader, splits = Reader(task_type, **options), {}
    for name, stems in SPLIT_NAMES.items():
        pattern = re.compile(rf"({'|'.join(stems)})\.({ENDINGS})", re.IGNORECASE)
        found = sorted(file for file in Path(folder).glob("*") if pattern.fullmatch(file.name))
        if len(found) > 1:
            raise InputError(f"both {found[0].name} and {found[1].name} could be {name}", folder)
        if found:
            splits[name] = reader.read(found[0], *["group"] * (name == "train"))
        elif name != "dev":
            raise InputError(f"expected a folder that holds {name}.csv", folder)
    return RawTask(splits, task_type.of(splits))
