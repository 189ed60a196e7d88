"""One file of labelled sequences: a text or Parquet table, FASTA, or BED intervals on a genome."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from genotok.errors import InputError, unknown
from genotok.sequences.alphabet import SOFT_MASKED, reverse_complement, to_strings
from genotok.sequences.fasta import Header, read_fasta
from genotok.sequences.genome import Assembly
from genotok.sequences.label_checks import refuse_misread_labels
from genotok.sequences.ragged import Ragged, offsets_of
from genotok.sequences.tables import Columns, finite_number, read_parquet_rows, read_rows
from genotok.sequences.tasks import MAX_BASES, PLACE, RawSplit, too_long
from genotok.sequences.text import open_input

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
    "chrom": ["chromosome", "chrom", "chr", "#chrom", "seqnames", "contig"],
    "start": ["start", "chromstart"],
    "end": ["end", "chromend", "stop"],
    "name": ["name", "id"],  # which bedtools makes of an interval: chr1:100-300
}
_NAMED_PLACE = re.compile(r"([^\s:|]+):(\d+)-(\d+)")
_STRANDS = {"+", "-", "."}
_BED_FIELDS = ["chrom", "start", "end", "name", "score", "strand"]
Rows = Iterator[tuple[int, dict[str, str]]]  # each with its line, or its row in Parquet


def _ends_in(path: Path, endings: str) -> bool:
    return bool(re.search(rf"\.({endings})(\.(gz|bz2|xz))?$", path.name, re.IGNORECASE))


def _header_fields(header: Header) -> dict[str, str]:
    """`rival` is the other way to read a header that does not name its label."""
    name, *rest = header.text.split(maxsplit=1)
    if pairs := re.findall(r'([^\s=]+)=(?:"([^"]*)"|(\S*))', "".join(rest)):
        return {"name": name} | {key.lower(): quoted or plain for key, quoted, plain in pairs}
    after_bar = name.rpartition("|")[2] if "|" in name else ""
    if not rest:
        return {"name": name, "label": after_bar, "rival": after_bar}
    return {"name": name, "label": rest[0], "rival": after_bar or rest[0].split()[0]}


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
    hint = f"write the header as '>name {columns[0]['label'][0]}=...'"
    readings: dict[tuple[str, str], int] = {}  # a label and its rival, by their first line
    for count, (header, pieces) in enumerate(groupby(read_fasta(path), lambda item: item[0]), 1):  # noqa: B007
        codes = np.concatenate([piece for _, piece in pieces]) & ~np.uint8(SOFT_MASKED)
        fields = _header_fields(header)
        (fields["sequence"],) = to_strings(Ragged(codes, offsets_of([len(codes)])))
        if "rival" in fields:
            readings.setdefault((fields["label"], fields["rival"]), header.line)
        yield header.line, _picked(fields, columns, path, header.line, hint)
    labels, rivals = ({reading[side] for reading in readings} for side in (0, 1))
    # Rivals that are all alike, or all distinct, are no labels.
    if 1 < len(rivals) < count and not len(labels) == len(rivals) == len(readings):
        (label, rival), line = next(item for item in readings.items() if len({*item[0]}) > 1)
        raise InputError(f"the label could be {rival!r} or {label!r}; {hint}", path, line)


def _span(genome: Assembly, name: str) -> tuple[int, int]:
    if name in genome.records:
        return genome.records[name]
    for other in (name.removeprefix("chr"), f"chr{name}"):
        if other in genome.records:
            raise InputError(f"the genome has no {name!r}; it says {other!r}")
    raise InputError(f"in the genome: {unknown('chromosome', name, genome.records)}")


def _interval(genome: Assembly, fields: dict[str, str]) -> str:
    if not all(fields.get(key, "").isdecimal() for key in ("start", "end")):
        raise InputError("not BED: expected a chromosome, then a start and an end from 0 up")
    first, last = _span(genome, fields["chrom"])
    start, end, strand = int(fields["start"]), int(fields["end"]), fields.get("strand") or "."
    if start >= end:
        raise InputError(f"the interval is empty: its end, {end}, is not past its start, {start}")
    if end > last - first:
        raise InputError(f"{end:,} is off the end of {fields['chrom']} ({last - first:,} bases)")
    if end - start > MAX_BASES:
        raise InputError(too_long(end - start))
    if strand not in _STRANDS:
        raise InputError(f"the strand in column 6 is {strand!r}, not '+', '-' or '.'")
    bases = genome.bases(first + np.array([[start, end]]))
    return to_strings(reverse_complement(bases) if strand == "-" else bases)[0]


def _strand_column(rows: list[list[str]], label: str, is_named: bool, path: Path) -> int:
    """Where the strand is, from 0. Files of fewer than six columns often have it in the last."""

    def holds_strands(at: int) -> bool:
        cells = {row[at] if at < len(row) else "" for row in rows}
        return cells <= _STRANDS and cells != {"."}

    for at in (3, 4):
        is_label = label in (_BED_FIELDS[at], f"column{at + 1}")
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
    with open_input(path) as lines:
        rows = {
            line: [cell.strip() for cell in text.strip().split("\t" if "\t" in text else None)]
            for line, text in enumerate(lines, start=1)
            if text.strip() and not re.match(r"#|(track|browser)\s", text)
        }
    label = columns[0]["label"][0].lower()
    strand = _strand_column([*rows.values()], label, is_named, path) if rows else 5
    for line, cells in rows.items():
        fields = dict(zip(_BED_FIELDS, cells, strict=False))
        fields |= {f"column{at}": cell for at, cell in enumerate(cells, start=1)}
        try:
            fields["sequence"] = _interval(genome, fields | {"strand": "".join(cells[strand:][:1])})
        except InputError as error:
            raise InputError(str(error), path, line) from None
        if fields.get("name") == ".":  # BED's way to leave it out
            del fields["name"]
        yield line, _picked(fields, columns, path, line, hint)


def _place(row: dict[str, str]) -> tuple[str, int, int] | None:
    chrom, start, end = (row.get(key, "").removesuffix(".0") for key in PLACE)
    if not (chrom and start.isdecimal() and end.isdecimal()):
        if not (found := _NAMED_PLACE.search(row.get("name", ""))):
            return None
        chrom, start, end = found.groups()
    return chrom, *sorted([int(start), int(end)])  # type: ignore[return-value]


@dataclass(frozen=True)
class Reader:
    """The options that every file of a task is read with."""

    regression: bool = False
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
        return required, optional | _PLACE_NAMES

    def _rows(self, path: Path) -> Rows:
        if _ends_in(path, "bed"):
            if self.genome is None:
                raise InputError("BED intervals need the task's `genome` to be set", path)
            usual = _USUAL_NAMES | {"label": ["score" if self.regression else "name"]}
            return _bed_rows(path, self._columns(usual), self.genome, bool(self.label_column))
        if _ends_in(path, _FASTA):
            return _fasta_rows(path, self._columns(_USUAL_NAMES))
        read = read_parquet_rows if _ends_in(path, "parquet") else read_rows
        return read(path, *self._columns(_USUAL_NAMES))

    def read(self, path: Path, *wanted: str) -> RawSplit:
        """Every row. Its `line`, and those of `split` and `group` that are wanted, are extras."""
        split, in_rows = RawSplit(path), _ends_in(path, "parquet")
        lines: list[int] = []
        places: list[tuple[str, int, int] | None] = []
        extras: dict[str, list[str]] = {ours: [] for ours in wanted}
        for at, row in self._rows(path):
            line, within = (None, f"row {at}") if in_rows else (at, "")
            if self.regression:
                finite_number(row["label"], f"label in {within}" if within else "label", path, line)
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
        if not self.regression:
            refuse_misread_labels(split, of_intervals="end" in row and all(places))
        for ours, cells in extras.items():
            if all(cells):
                split.extras[ours] = np.array(cells, object)
            elif any(cells):
                raise split.fault_at(cells.index(""), f"the {ours} is empty")
        return split
