"""Where genotok may write: into a folder that is empty or its own, and never over an input."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from genotok.errors import InputError


def _same(first: Path, second: Path) -> bool:
    return first.exists() and second.exists() and first.samefile(second)


def refuse_overlap(out: Path, inputs: Iterable[Path]) -> None:
    """An output may not be an input, nor a file in a folder that is one."""
    if out.is_dir():
        raise InputError("is a folder; give the name of a file", out)
    for given in inputs:
        if _same(out, given):
            raise InputError("the output would overwrite the input", out)
        if out.is_file() and out.resolve().is_relative_to(given.resolve()):
            raise InputError(f"is part of the input {given}; write somewhere else", out)


def in_the_way(file: Path) -> InputError:
    return InputError(f"already holds {file.name}; give a new or an empty folder", file.parent)


def claim_folder(folder: Path, inputs: Sequence[Path], ours: str) -> list[Path]:
    """The files of an earlier run, whose names match `ours`. Only inputs may lie beside them."""
    if folder.exists() and not folder.is_dir():
        raise InputError("is a file; give a new or an empty folder", folder)
    earlier = []
    for file in sorted(folder.glob("[!.]*")):
        if re.fullmatch(ours, file.name) and file.is_file():
            refuse_overlap(file, inputs)
            earlier.append(file)
        elif not any(_same(file, given) for given in inputs):
            raise in_the_way(file)
    return earlier
