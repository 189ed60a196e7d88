"""One file of labelled sequences: a text or Parquet table, FASTA, or BED intervals on a genome."""

import re
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from genotok.errors import InputError, blaming
from genotok.genomes.genome import Assembly
from genotok.sequences.alphabet import SOFT_MASKED, reverse_complement, to_strings
from genotok.sequences.formats.bed import BedRow, read_bed
from genotok.sequences.formats.fasta import Header, read_fasta
from genotok.sequences.formats.tables import Columns, Rows, read_rows
from genotok.sequences.ragged import Ragged, offsets_of
from genotok.tasks.rows import MAX_BASES, PLACE, RawSplit, too_long
from genotok.tasks.types.base import TaskType

_FASTA = "fa|fasta|fna|fas"
ENDINGS = rf"(csv|tsv|txt|bed|{_FASTA})(\.gz)?|parquet"
FEWEST_GROUPS = 3  # one each for training, validation and test
_USUAL_NAMES = {
    "sequence": ["sequence", "seq"],
    "label": ["label"],
    "split": ["split"],
    "group": ["group", "chromosome", "chrom", "chr"],
}
_PLACE_NAMES = {
    "chrom": ["chromosome", "chrom", "chr", "#chrom", "seqnames", "seqname", "contig"],
    "start": ["start", "chromstart"],
    "end": ["end", "chromend", "stop"],
}
_MAY_NAME_A_PLACE = ["name", "id", "region", "range", "locus", "coordinates"]
_NAMED_PLACE = re.compile(r"([^\s:|]+):(\d+)-(\d+)|(chr[^\s_]+)_(\d+)_(\d+)")
_PAIR = re.compile(r'([^\s=;,]+)=(?:"([^"]*)"|(.*?)(?=[\s;,]+[^\s=;,]+=|[\s;,]*$))')
_NO_CLASS = re.compile(r"chr.+|[+-]|\d{3,}")  # a chromosome, a strand or a position
_STRANDS = {"+", "-", ".", "*", ""}
_BED_FIELDS = ["chrom", "start", "end", "name", "score", "strand"]


def _ends_in(path: Path, endings: str) -> bool:
    return bool(re.search(rf"\.({endings})(\.(gz|bz2|xz))?$", path.name, re.IGNORECASE))


def _header_fields(header: Header, label: str) -> tuple[dict[str, str], list[str]]:
    """Its fields, and the other ways that its label could be read."""
    name, *rest = header.text.split(maxsplit=1)
    if "=" in (text := "".join(rest)):
        fields, rivals = {"name": name}, []
        for key, quoted, plain in _PAIR.findall(text):
            fields[key.lower()] = quoted or "".join(plain.split()[:1])
            rivals += [quoted or plain] * (key.lower() == label)
        return fields, rivals
    *before, last = name.split("|")
    others = ["" if _NO_CLASS.fullmatch(part) else part for part in before]
    if not text:
        return {"name": name, "label": last if before else ""}, others
    return {"name": name, "label": text}, [last if before else text.split()[0], *others]


def _picked(
    fields: dict[str, str], columns: tuple[Columns, Columns], path: Path, line: int, hint: str
) -> dict[str, str]:
    """The wanted fields of a record, as `read_rows` gives those of a row."""
    row = {}
    for ours, names in {**columns[0], **columns[1]}.items():
        if found := [fields[name.lower()] for name in names if name.lower() in fields]:
            row[ours] = found[0]
        if ours in columns[0] and not row.get(ours):
            raise InputError(f"the {ours} is missing; {hint}", path, line)
    return row


def _fasta_rows(path: Path, columns: tuple[Columns, Columns]) -> Rows:
    key = columns[0]["label"][0]
    hint = f"write the header as '>name {key}=...', with quotes around several words"
    ways: dict[int, dict[tuple[str, str], int]] = {}  # labels with a rival, by their first line
    for count, (header, pieces) in enumerate(groupby(read_fasta(path), lambda item: item[0]), 1):  # noqa: B007
        codes = np.concatenate([piece for _, piece in pieces]) & ~np.uint8(SOFT_MASKED)
        fields, others = _header_fields(header, key.lower())
        (fields["sequence"],) = to_strings(Ragged(codes, offsets_of([len(codes)])))
        row = _picked(fields, columns, path, header.line, hint)
        for way, rival in enumerate(others):
            ways.setdefault(way, {}).setdefault((row["label"], rival), header.line)
        yield header.line, row
    for readings in ways.values():
        labels, rivals = ({reading[side] for reading in readings} for side in (0, 1))
        # Rivals that are all alike, or all distinct, are no labels.
        if 1 < len(rivals) < count and not len(labels) == len(rivals) == len(readings):
            (label, rival), line = next(item for item in readings.items() if len({*item[0]}) > 1)
            raise InputError(f"the label could be {rival!r} or {label!r}; {hint}", path, line)


def _spelled(genome: Assembly, row: BedRow, strand: str) -> str:
    interval = genome.placed(row.record, row.start, row.end)
    if row.end - row.start > MAX_BASES:
        raise InputError(too_long(row.end - row.start))
    if strand not in _STRANDS:
        raise InputError(f"the strand in column 6 is {strand!r}, not '+', '-' or '.'")
    bases = genome.bases(np.array([interval]))
    return to_strings(reverse_complement(bases) if strand == "-" else bases)[0]


def _strand_column(rows: list[list[str]], label: str, is_named: bool, path: Path) -> int:
    """Where the strand is, from 0. Files of fewer than six columns often have it in the last."""

    def cells(at: int) -> set[str]:
        return {row[at] if at < len(row) else "" for row in rows}

    def holds_strands(at: int) -> bool:
        return cells(at) <= _STRANDS and bool(cells(at) & {"+", "-"})

    for at in (3, 4, *range(6, len(rows[0]))):
        is_label = label in (*_BED_FIELDS[at:][:1], f"column{at + 1}")
        if cells(at) == {"1", "-1"} and not is_label and not holds_strands(5):
            cause = f"column {at + 1} may be the strand; give that as '+' or '-' in column 6"
            raise InputError(cause, path)
        if holds_strands(at) and is_label and not is_named:
            cause = (
                f"column {at + 1} holds only '+' and '-', which may be the strand or the label; "
                "name the label's column with `label_column`, as in `label_column: column5`"
            )
            raise InputError(cause, path)
        if holds_strands(at) and not is_label and not holds_strands(5):
            return at
    return 5


def _bed_rows(
    path: Path, columns: tuple[Columns, Columns], genome: Assembly, is_named: bool
) -> Rows:
    hint = f"a BED file's columns are {', '.join(_BED_FIELDS)}, then column7 and so on"
    rows, label = list(read_bed(path)), columns[0]["label"][0].lower()
    strand = _strand_column([row.cells for row in rows], label, is_named, path) if rows else 5
    for row in rows:
        fields = dict(zip(_BED_FIELDS, row.cells, strict=False))
        fields |= {f"column{at}": cell for at, cell in enumerate(row.cells, start=1)}
        with blaming(path, row.line):
            fields["sequence"] = _spelled(genome, row, "".join(row.cells[strand:][:1]))
        if fields.get("name") == ".":  # BED's way to leave it out
            del fields["name"]
        yield row.line, _picked(fields, columns, path, row.line, hint)


def _place(row: dict[str, str]) -> tuple[str, int, int] | None:
    chrom, start, end = (row.get(key, "").removesuffix(".0").replace(",", "") for key in PLACE)
    if not (chrom and start.isdecimal() and end.isdecimal()):
        names = " ".join(row.get(key, "") for key in _MAY_NAME_A_PLACE)
        if not (found := _NAMED_PLACE.search(names.replace(",", ""))):
            return None
        chrom, start, end = filter(None, found.groups())
    return chrom, *sorted([int(start), int(end)])  # type: ignore[return-value]


@dataclass(frozen=True)
class Reader:
    """The options that every file of a task is read with."""

    task_type: type[TaskType]
    genome: Assembly | None = None
    sequence_column: str | None = None
    label_column: str | None = None
    group_column: str | None = None
    split_column: str | None = None

    def _columns(self, usual: Columns) -> tuple[Columns, Columns]:
        """The required and the optional. A column that the user names must be there."""
        given = {ours: getattr(self, f"{ours}_column") for ours in usual}
        named = {ours: [name] for ours, name in given.items() if name}
        taken = {name.lower() for (name,) in named.values()}
        required = {ours: usual[ours] for ours in ("sequence", "label")} | named
        optional = {
            ours: [name for name in usual[ours] if name not in taken]
            for ours in usual
            if ours not in required
        }
        return required, optional | _PLACE_NAMES | {name: [name] for name in _MAY_NAME_A_PLACE}

    def _rows(self, path: Path) -> Rows:
        if _ends_in(path, "bed"):
            if self.genome is None:
                raise InputError("BED intervals need the task's `genome` to be set", path)
            usual = _USUAL_NAMES | {"label": [self.task_type.bed_column]}
            return _bed_rows(path, self._columns(usual), self.genome, bool(self.label_column))
        if _ends_in(path, _FASTA):
            return _fasta_rows(path, self._columns(_USUAL_NAMES))
        return read_rows(path, *self._columns(_USUAL_NAMES))

    def read(self, path: Path, *wanted: str) -> RawSplit:
        """Every row. Its `line`, and those of `split` and `group` that are wanted, are extras."""
        split, in_rows = RawSplit(path), _ends_in(path, "parquet")
        lines: list[int] = []
        places: list[tuple[str, int, int] | None] = []
        extras: dict[str, list[str]] = {ours: [] for ours in wanted}
        for at, row in self._rows(path):
            line, within = (None, f"row {at}") if in_rows else (at, "")
            split.add(row["sequence"], row["label"], line, within)
            lines.append(at)
            places.append(_place(row))
            for ours, cells in extras.items():
                cells.append(row.get(ours, ""))
        if not lines:
            raise InputError("holds no examples", path)
        if "group" in extras and not self.group_column and len({*extras["group"]}) < FEWEST_GROUPS:
            del extras["group"]
        split.extras["line"] = np.array(lines)
        if any(places):
            known = (place or ("", 0, 0) for place in places)
            split.extras |= dict(zip(PLACE, map(np.array, zip(*known, strict=True)), strict=True))
        self.task_type.check_file(split, of_intervals="end" in row and all(places))
        for ours, cells in extras.items():
            if all(cells):
                split.extras[ours] = np.array(cells, object)
            elif any(cells):
                raise split.fault_at(cells.index(""), f"the {ours} is empty")
        return split
