"""BED: a record, a start and an end, then any further cells."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from genotok.errors import InputError
from genotok.sequences.formats.opening import open_input


class BedRow(NamedTuple):
    line: int
    record: str
    start: int
    end: int
    cells: list[str]  # all of them


def read_bed(path: Path) -> Iterator[BedRow]:
    """A spreadsheet's header, quotes and separators are taken too."""
    with open_input(path) as handle:
        for line, text in enumerate(handle, start=1):
            found = re.match(r"[^\t;,]*([\t;,])[^\t;,]*\1", text)
            cells = [cell.strip().strip('"') for cell in text.strip().split(found and found[1])]
            if not any(cells) or re.match(r"\s*\"?(#|(track|browser)\s)", text):
                continue
            if [cell.lower().removeprefix("chrom") for cell in cells[1:3]] == ["start", "end"]:
                continue
            if len(cells) < 3 or not (cells[1].isdecimal() and cells[2].isdecimal()):
                cause = (
                    "not BED: expected a chromosome, then a start and an end in plain digits "
                    f"from 0 up, but found {text.strip()[:60]!r}"
                )
                raise InputError(cause, path, line)
            yield BedRow(line, cells[0], int(cells[1]), int(cells[2]), cells)
