"""Unlabelled sequences from a FASTA file, a table or a list, in order and in steady memory."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from os import PathLike
from pathlib import Path

import numpy as np

from genotok.errors import InputError
from genotok.sequences.alphabet import SOFT_MASKED, N, to_bases
from genotok.sequences.formats.fasta import read_fasta
from genotok.sequences.formats.opening import open_input
from genotok.sequences.formats.tables import is_parquet, read_rows
from genotok.sequences.ragged import Ragged, offsets_of
from genotok.tasks.rows import MAX_BASES, sequence_fault

Source = str | PathLike[str] | Iterable[str]  # one string is a path
BATCH_BASES = 1 << 19
BATCH_SEQUENCES = 4096
_Record = tuple[str, np.ndarray, int | None]  # name, codes, line


@dataclass(frozen=True, eq=False)
class NamedBases:
    names: list[str]
    bases: Ragged


def _from_fasta(path: Path, longest: int) -> Iterator[_Record]:
    for header, pieces in groupby(read_fasta(path, unique_names=False), key=lambda item: item[0]):
        codes, size = [], 0
        for _, piece in pieces:
            codes.append(piece & ~np.uint8(SOFT_MASKED))
            if (size := size + len(piece)) > longest:
                break  # refused by the caller, without reading a whole chromosome
        yield header.name, np.concatenate(codes), header.line


def _from_table(path: Path, column: str | None) -> Iterator[_Record]:
    wanted = {"sequence": [column] if column else ["sequence", "seq"]}
    rows = read_rows(path, wanted, {"name": ["name", "id"]})
    for number, (line, row) in enumerate(rows, start=1):
        if fault := sequence_fault(row["sequence"]):
            raise InputError(fault, path, line)
        yield row.get("name") or str(number), to_bases([row["sequence"]]).values, line


def _from_strings(sequences: Iterable[str]) -> Iterator[_Record]:
    for number, sequence in enumerate(sequences, start=1):
        if not sequence:
            raise InputError(f"sequence {number} is empty")
        yield str(number), to_bases([sequence], number).values, None


def _is_fasta(path: Path) -> bool:
    if is_parquet(path):
        return False
    with open_input(path) as text:
        return text.read(4096).lstrip().startswith(">")


def read_batches(
    source: Source,
    column: str | None = None,
    longest: int = MAX_BASES,
    fault_of: Callable[[int, int], str | None] | None = None,
) -> Iterator[NamedBases]:
    """A table's rows are named by a `name` or `id` column, or else numbered from 1.

    `fault_of` may refuse a sequence, given its known bases and its length.
    """
    path: Path | None = None
    if isinstance(source, str | PathLike):
        path = Path(source)
        records = _from_fasta(path, longest) if _is_fasta(path) else _from_table(path, column)
    else:
        records = _from_strings(source)
    names: list[str] = []
    rows: list[np.ndarray] = []
    size, any_read = 0, False

    def batch() -> NamedBases:
        return NamedBases(names, Ragged(np.concatenate(rows), offsets_of([*map(len, rows)])))

    for name, codes, line in records:
        if len(codes) > longest:
            raise InputError(f"sequence {name} is past the limit of {longest:,} bases", path, line)
        if fault_of and (fault := fault_of(int(np.count_nonzero(codes != N)), len(codes))):
            raise InputError(f"sequence {name} {fault}", path, line)
        names.append(name)
        rows.append(codes)
        size, any_read = size + len(codes), True
        if size >= BATCH_BASES or len(rows) == BATCH_SEQUENCES:
            yield batch()
            names, rows, size = [], [], 0
    if rows:
        yield batch()
    if not any_read:
        raise InputError("holds no sequences" if path else "no sequences were given", path)
