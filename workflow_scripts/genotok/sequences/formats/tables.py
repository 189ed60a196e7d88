"""Tables as people save them: commas, tabs or semicolons, a title, empty rows; or Parquet."""

import csv
import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from genotok.errors import InputError
from genotok.sequences.formats.opening import open_input

SEPARATORS = ",\t;"
TITLE_LINES = 20  # how far down the header may be
Columns = Mapping[str, Sequence[str]]  # our name for a column -> the names that it may go by
Rows = Iterator[tuple[int, dict[str, str]]]  # each with its line, or its number in Parquet
csv.field_size_limit(1 << 30)


def finite_number(
    text: str, column: str, path: Path | None = None, line: int | None = None
) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        hint = "; write decimals with a point" if "," in text else ""
        raise InputError(f"the {column} {text!r} is not a finite number{hint}", path, line)
    return value


def _cells(line: str, separator: str) -> list[str]:
    row = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip().lower() for cell in row]


def _find_header(lines: Iterator[str], required: Columns, path: Path) -> tuple[int, str, list[str]]:
    nearest: tuple[int, int | None, list[str]] = (0, None, list(required))
    for number, line in enumerate(islice(lines, TITLE_LINES), start=1):
        for separator in SEPARATORS:
            cells = _cells(line, separator)
            missing = [
                ours for ours, names in required.items() if not {*map(str.lower, names)} & {*cells}
            ]
            if not missing:
                return number, separator, cells
            if len(required) - len(missing) > nearest[0]:
                nearest = len(required) - len(missing), number, missing
    wanted = " or ".join(repr(required[ours][0]) for ours in nearest[2])
    raise InputError(f"the header has no column {wanted}", path, nearest[1] or 1)


def _places(header: list[str], columns: Columns, path: Path, line: int | None) -> dict[str, int]:
    places = {}
    for ours, names in columns.items():
        if name := next((name.lower() for name in names if name.lower() in header), None):
            if header.count(name) > 1:
                raise InputError(f"two columns are called {name!r}", path, line)
            places[ours] = header.index(name)
    return places


def _parquet_rows(path: Path, required: Columns, optional: Columns) -> Rows:
    try:
        with pq.ParquetFile(path) as file:
            names, number = file.schema_arrow.names, 0
            header = [name.strip().lower() for name in names]
            places = _places(header, {**required, **optional}, path, None)
            for ours in (ours for ours in required if ours not in places):
                raise InputError(f"has no column {required[ours][0]!r}", path)
            for batch in file.iter_batches(4096, columns=[names[at] for at in places.values()]):
                columns = (batch[names[at]].cast(pa.string()).to_pylist() for at in places.values())
                for cells in zip(*columns, strict=True):
                    row = {k: (cell or "").strip() for k, cell in zip(places, cells, strict=True)}
                    yield (number := number + 1), row
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"cannot be read as a Parquet table ({error})", path) from None


def _text_rows(path: Path, required: Columns, optional: Columns) -> Rows:
    with open_input(path) as handle:
        header_line, separator, header = _find_header(handle, required, path)
        places = _places(header, {**required, **optional}, path, header_line)
        reader = csv.reader(handle, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                line = header_line + reader.line_num
                cells = [cell.strip() for cell in cells]
                if not any(cells):
                    continue
                if any(cells[len(header) :]):
                    cause = f"{len(cells)} cells, but the header has {len(header)}"
                    raise InputError(cause, path, line)
                yield line, {k: cells[at] if at < len(cells) else "" for k, at in places.items()}
        except csv.Error as error:
            raise InputError(f"bad quoting: {error}", path, header_line + reader.line_num) from None


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


def read_rows(path: Path, required: Columns, optional: Columns) -> Rows:
    """The wanted cells of each row, as text. Required cells may not be empty."""
    for at, row in (_parquet_rows if is_parquet(path) else _text_rows)(path, required, optional):
        for ours in (ours for ours in required if not row[ours]):
            if is_parquet(path):
                raise InputError(f"row {at}: the {ours} is empty", path)
            raise InputError(f"the {ours} is empty", path, at)
        yield at, row
