"""Writing a stream of tables to one file, whole or not at all, in the format that its name asks."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from genotok import files
from genotok.destinations import refuse_overlap
from genotok.errors import InputError
from genotok.sequences.formats.written_tables import as_spreadsheet_text

SEPARATORS = {".tsv": "\t", ".txt": "\t", ".csv": ","}


def _write_text(tables: Iterator[pd.DataFrame], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as out:
        for number, table in enumerate(tables):
            separator = SEPARATORS[path.suffix.lower()]
            as_spreadsheet_text(table).to_csv(out, sep=separator, index=False, header=not number)


def _write_parquet(tables: Iterator[pd.DataFrame], path: Path) -> None:
    parts = (pa.Table.from_pandas(table, preserve_index=False) for table in tables)
    with pq.ParquetWriter(path, (first := next(parts)).schema) as writer:
        for part in chain([first], parts):
            writer.write_table(part)


def _write_array(tables: Iterator[pd.DataFrame], path: Path) -> None:
    """The numeric columns. numpy leaves room in a header for the count of rows to grow."""
    rows = 0
    with path.open("wb") as out:
        for table in tables:
            values = table.select_dtypes("number").to_numpy(np.float32)
            rows += len(values)
            out.seek(0)
            header = {"descr": "<f4", "fortran_order": False, "shape": (rows, values.shape[1])}
            np.lib.format.write_array_header_1_0(out, header)
            out.seek(0, 2)
            out.write(values.tobytes())


_WRITERS = dict.fromkeys(SEPARATORS, _write_text) | {
    ".parquet": _write_parquet,
    ".npy": _write_array,
}


def write_stream(tables: Iterator[pd.DataFrame], path: Path, *inputs: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"the output's name must end in one of {', '.join(_WRITERS)}", path)
    refuse_overlap(path, inputs)
    with files.whole(path) as draft:
        _WRITERS[path.suffix.lower()](tables, draft)
