"""A split as it is read from its source, checked row by row so that errors can name the line."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from genotok.errors import InputError
from genotok.sequences.alphabet import first_non_base, not_a_base

MAX_BASES = 1_000_000
PLACE = ("chrom", "start", "end")
SPLIT_NAMES = {"train": ["train"], "dev": ["dev", "val", "valid", "validation"], "test": ["test"]}


def too_long(bases: int) -> str:
    return f"a sequence of {bases:,} bases is past the limit of {MAX_BASES:,}"


def sequence_fault(sequence: str) -> str | None:
    if not sequence:
        return "the sequence is empty"
    if len(sequence) < 4 and sequence.lower() in ("na", "nan"):
        return f"the sequence is {sequence!r}, which stands for a missing value; remove that row"
    if len(sequence) > MAX_BASES:
        return too_long(len(sequence))
    letter = first_non_base(sequence)
    return letter and not_a_base(letter)


@dataclass
class RawSplit:
    source: Path | str
    sequences: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    first_line: dict[str, int | None] = field(default_factory=dict)  # of each label
    extras: dict[str, np.ndarray] = field(default_factory=dict)  # further columns, for analysis

    def add(self, sequence: str, label: str, line: int | None = None, within: str = "") -> None:
        """`within` says where the row is, in a source that has no lines."""
        if fault := sequence_fault(sequence):
            raise InputError(f"{within}: {fault}" if within else fault, self.source, line)
        self.sequences.append(sequence)
        self.labels.append(label)
        self.first_line.setdefault(label, line)

    def fault_at(self, row: int, cause: str) -> InputError:
        at = int(self.extras["line"][row])
        if self.first_line[self.labels[row]] is None:  # Parquet has no lines
            return InputError(f"row {at}: {cause}", self.source)
        return InputError(cause, self.source, at)

    def take(self, rows: np.ndarray) -> "RawSplit":
        return replace(
            self,
            sequences=[self.sequences[row] for row in rows.tolist()],
            labels=[self.labels[row] for row in rows.tolist()],
            extras={key: column[rows] for key, column in self.extras.items()},
        )
