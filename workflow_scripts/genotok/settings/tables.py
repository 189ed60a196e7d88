"""The tables that the config names: the downloads, and the benchmarks' tasks."""

import csv
import re
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from genotok.errors import InputError, unknown
from genotok.settings.kinds import kinds
from genotok.settings.schema import Name, Strict
from genotok.settings.validation import ConfigError, validated

Row = TypeVar("Row", bound=Strict)
_PART = r"\w[\w.+-]*"  # never "..", nor a hidden name: those are the downloader's own


def _lines(path: Path) -> list[tuple[int, list[str]]]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as handle:
            reader = csv.reader(handle, delimiter="\t")
            rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except OSError as error:
        raise InputError(str(error.strerror).lower(), path) from None
    except (UnicodeDecodeError, csv.Error):
        raise InputError("not a table of UTF-8 text", path) from None
    return [(line, cells) for line, cells in rows if any(cells) and not cells[0].startswith("#")]


def read_table(path: Path, row_type: type[Row]) -> dict[str, tuple[int, Row]]:
    """Each row with its line, by the first field of `row_type`. An empty cell is its default."""
    (first, header), *body = _lines(path) or [(1, [])]
    header, fields = [name.lower() for name in header], row_type.model_fields
    for name, field in fields.items():
        if field.is_required() and name not in header:
            raise InputError(f"expected a tab-separated header with {name!r}", path, first)
    for name in filter(None, header):
        if name not in fields:
            raise InputError(unknown("column", name, fields), path, first)
        if header.count(name) > 1:
            raise InputError(f"two columns are called {name!r}", path, first)
    rows: dict[str, tuple[int, Row]] = {}
    for line, cells in body:
        if any(cells[len(header) :]):
            raise InputError(f"{len(cells)} cells, but the header has {len(header)}", path, line)
        try:
            row = validated(row_type, {k: v for k, v in zip(header, cells, strict=False) if v}, ())
        except ConfigError as error:
            cause = ": ".join([*map(str, error.keys[:1]), error.cause])
            raise InputError(cause, path, line) from None
        if (key := getattr(row, next(iter(fields)))) in rows:
            raise InputError(f"{key!r} is already on line {rows[key][0]}", path, line)
        rows[key] = line, row
    return rows


class Download(Strict):
    """A row of `downloads.table`."""

    path: str
    url: str
    checksum: str | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not re.fullmatch(r"https?://[^\s/]+/\S*", self.url):
            raise ValueError(f"{self.url!r} is not an http or https address")
        if not re.fullmatch(f"{_PART}(/{_PART})*", self.path):
            raise ValueError(
                f"{self.url} cannot be saved as {self.path!r}: a path must stay inside the "
                "download folder, and hold only letters, digits, '_', '.', '+', '-' and '/'"
            )
        checksum = (self.checksum or "").lower()
        if checksum and not re.fullmatch("md5:[0-9a-f]{32}|sha256:[0-9a-f]{64}", checksum):
            raise ValueError("a checksum is 'sha256:' and 64 hex digits, or 'md5:' and 32")
        return self


def _terms(value: object) -> object:
    return str(value).split("+") if isinstance(value, str | int) else value


# A split's rows: their number, or the number in each class, as in 484+484.
Rows = Annotated[list[PositiveInt], BeforeValidator(_terms), Field(min_length=1)]


class Counts(Strict):
    """What a task must hold. Whatever is left out is not checked."""

    classes: PositiveInt | None = None
    train: Rows | None = None
    dev: Rows | None = None
    test: Rows | None = None


class _Identity(Strict):
    task: Name
    source: str
    path: str
    label: str | None = None
    benchmark: Name | None = None
    category: Name | None = None
    stranded: bool | None = None
    published_tokens: PositiveInt | None = None


class TaskRow(Counts, _Identity):
    def entry(self) -> dict[str, Any]:
        values = self.model_dump(exclude_none=True, exclude={"task", "source", "path"})
        counts = {key: values.pop(key) for key in Counts.model_fields if key in values}
        return values | {self.source: self.path, "counts": counts}


def benchmark_tasks(path: Path) -> dict[str, Any]:
    """The rows of `downloads.tasks`, as entries of `tasks`."""
    rows = read_table(path, TaskRow)
    sources = [n for n, k in kinds("task source").items() if "counts" in k.declaration.options]
    for line, row in rows.values():
        if row.source not in sources:
            raise InputError(unknown("source", row.source, sources), path, line)
    return {name: row.entry() for name, (_, row) in rows.items()}
