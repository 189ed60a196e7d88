"""A genome on disk at four bits a base, which training maps into memory.

Records lie end to end on one axis. Every region handed out is A, C, G and T only and lies
within one record, so no window cut from one can hold an N or span two records.
"""

import csv
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

import numpy as np

from genotok import files
from genotok.errors import InputError, unknown
from genotok.genomes.fasta_files import named_files
from genotok.progress import log
from genotok.sequences import intervals
from genotok.sequences.alphabet import SOFT_MASKED, N
from genotok.sequences.formats.fasta import read_fasta
from genotok.sequences.ragged import Ragged, offsets_of, ranges

SPLITS = ("train", "validation", "test")
BLOCK_BASES = 1 << 20
Spans = dict[str, tuple[int, int]]  # in their order on the axis
Fasta = Path | Sequence[Path | str]  # files and folders


@dataclass
class Assembly:
    """Packed bases, with each record's place on the axis and its runs of A, C, G and T."""

    packed: np.ndarray
    records: Spans
    runs: np.ndarray
    file_spans: Spans
    weights: np.ndarray | None = field(default=None, kw_only=True)  # by record, if unequal

    @cached_property
    def record_spans(self) -> np.ndarray:
        return intervals.as_intervals([*self.records.values()])

    def genomes(self, unit: str | None) -> Spans:
        """The files or the records, whichever are each one genome; by default, files if several."""
        by_file = unit == "file" or (unit != "record" and len(self.file_spans) > 1)
        return self.file_spans if by_file else self.records

    def spans(self, names: Iterable[str]) -> np.ndarray:
        """Where some records or files lie. A name that none has may be a pattern, as in a shell."""
        several = len(self.file_spans) > 1
        named = self.records | self.file_spans if several else self.records
        found = []
        for name in names:
            matching = [name] if name in named else [n for n in named if fnmatchcase(n, name)]
            if not matching:
                raise InputError(unknown("record or file" if several else "record", name, named))
            found += [named[each] for each in matching]
        return intervals.union(intervals.as_intervals(found))

    def placed(self, record: str, start: int, end: int) -> tuple[int, int]:
        """Where an interval of a record lies on the axis."""
        if record not in self.records:
            for other in {record.removeprefix("chr"), f"chr{record}"} & self.records.keys():
                raise InputError(f"the genome has no {record!r}; it says {other!r}")
            raise InputError(f"in the genome: {unknown('record', record, self.records)}")
        first, last = self.records[record]
        if start >= end:
            raise InputError(
                f"the interval is empty: its end, {end}, is not past its start, {start}"
            )
        if end > last - first:
            raise InputError(f"{end:,} is off the end of {record} ({last - first:,} bases)")
        return first + start, first + end

    def weights_of(self, windows: np.ndarray) -> np.ndarray | None:
        if self.weights is None:
            return None
        return self.weights[intervals.holding(self.record_spans, windows)].astype(np.float64)

    def _nibbles(self, windows: np.ndarray) -> np.ndarray:
        places = ranges(windows[:, 0], intervals.sizes(windows))
        return self.packed[places >> 1] >> ((places & 1) << 2).astype(np.uint8)

    def bases(self, windows: np.ndarray) -> Ragged:
        return Ragged(self._nibbles(windows) & 7, offsets_of(intervals.sizes(windows)))

    def soft_masked(self, windows: np.ndarray) -> Ragged:
        return Ragged(
            self._nibbles(windows) & SOFT_MASKED > 0, offsets_of(intervals.sizes(windows))
        )


def _blocks(
    paths: dict[str, Path],
    keep: Callable[[str], object],
    most_bases: float,
    spans: dict[str, Spans],
) -> Iterator[np.ndarray]:
    """Codes in long blocks, all but the last of even length. Fills `spans` by file and record."""
    pieces, position, given = [np.empty(0, np.uint8)], 0, 0
    for file, path in paths.items():
        for header, codes in read_fasta(path):
            if position >= most_bases:
                break
            if not keep(name := header.name):
                continue
            records = spans.setdefault(file, {})
            records[name] = records.get(name, (position,))[0], position + len(codes)
            position += len(codes)
            pieces.append(codes)
            if position - given >= BLOCK_BASES:
                block, size = np.concatenate(pieces), (position - given) & ~1
                yield block[:size]
                pieces, given = [block[size:]], given + size
    yield np.concatenate(pieces)


def _record_names(spans: dict[str, Spans]) -> Spans:
    """Records keep their names, unless two files use one: then all are called `file:record`."""
    plain = {name: span for records in spans.values() for name, span in records.items()}
    if len(plain) == sum(map(len, spans.values())):
        return plain
    return {f"{file}:{name}": span for file in spans for name, span in spans[file].items()}


def pack_fasta(
    fasta: Fasta, target: Path, keep: Callable[[str], object] = bool, most_bases: float = math.inf
) -> Assembly:
    """Write the records whose names pass `keep` to `target`, two bases a byte."""
    given = [fasta] if isinstance(fasta, Path) else fasta
    spans: dict[str, Spans] = {}
    runs, position = [], 0
    with target.open("wb") as out:
        for codes in _blocks(named_files(given), keep, most_bases, spans):
            runs.append(position + intervals.runs_of(codes & N == 0))
            position += len(codes)
            pairs = codes[: len(codes) & ~1].view("<u2")
            out.write((pairs | pairs >> 4).astype(np.uint8).data)
            out.write(codes[2 * len(pairs) :].data)
    joined, records = intervals.union(np.concatenate(runs)), _record_names(spans)
    if not len(joined):
        cause = "the records used hold no A, C, G or T" if records else "no record is chosen"
        raise InputError(cause, ", ".join(map(str, given)))
    return Assembly(
        _mapped(target),
        records,
        intervals.intersect(joined, intervals.as_intervals([*records.values()])),
        {file: (min(each.values())[0], max(each.values())[1]) for file, each in spans.items()},
    )


def _mapped(path: Path) -> np.ndarray:
    return np.asarray(np.memmap(path, np.uint8, "r"))


@dataclass
class Genome(Assembly):
    regions: dict[str, np.ndarray]  # by split
    checksum: str

    def windows(self, split: str, size: int) -> np.ndarray:
        return intervals.tile(self.regions[split], size)


def _write_contents(
    path: Path, assembly: Assembly, regions: dict[str, np.ndarray], unit: str | None
) -> None:
    """For people to read: where the bases of each file or record went."""
    named, train = assembly.genomes(unit), regions["train"]
    spans = intervals.as_intervals([*named.values()])
    columns = {"bases": intervals.sizes(spans)}
    columns["ambiguous"] = columns["bases"] - intervals.bases_within(spans, assembly.runs)
    columns |= {name: intervals.bases_within(spans, regions[name]) for name in SPLITS}
    weights = assembly.weights_of(train)
    drawn = intervals.sizes(train) * (1 if weights is None else weights)
    shares = np.bincount(intervals.holding(spans, train), drawn, len(spans)) / drawn.sum()
    with path.open("w", encoding="utf-8", newline="") as handle:
        writer = csv.writer(handle, delimiter="\t", lineterminator="\n")
        writer.writerow(["name", *columns, "share_of_training"])
        writer.writerows(zip(named, *columns.values(), map("{:.4g}".format, shares), strict=True))


def write_genome(
    fasta: Fasta,
    folder: Path,
    split: Callable[[Assembly], dict[str, np.ndarray]],
    keep: Callable[[str], object] = bool,
    weigh: Callable[[Assembly, np.ndarray], np.ndarray | None] | None = None,
    unit: str | None = None,
) -> None:
    with files.whole_folder(folder) as draft:
        assembly = pack_fasta(fasta, draft / "bases.bin", keep)
        regions = split(assembly)
        assembly.weights = weigh(assembly, regions["train"]) if weigh else None
        for name, array in {"runs": assembly.runs, "weights": assembly.weights, **regions}.items():
            if array is not None:
                np.save(draft / f"{name}.npy", array)
        bases = {name: int(intervals.sizes(regions[name]).sum()) for name in SPLITS}
        ambiguous = int(assembly.record_spans[-1, 1] - intervals.sizes(assembly.runs).sum())
        record = {
            "checksum": files.checksum(draft),  # before any name is written
            "bases": bases,
            "ambiguous_bases": ambiguous,
            "files": assembly.file_spans,
            "records": assembly.records,
        }
        files.write_record(draft / "genome.json", record)
        _write_contents(draft / "contents.tsv", assembly, regions, unit)
    log.info(
        f"Files: {len(assembly.file_spans):,}; records: {len(assembly.records):,}; bases: "
        + "".join(f"{count:,} {name}, " for name, count in bases.items())
        + f"{ambiguous:,} N or other IUPAC codes, which are not used"
    )


def load_genome(folder: Path) -> Genome:
    record, weights = files.read_record(folder / "genome.json"), folder / "weights.npy"
    return Genome(
        packed=_mapped(folder / "bases.bin"),
        records={name: (start, end) for name, (start, end) in record["records"].items()},
        runs=np.load(folder / "runs.npy"),
        file_spans={name: (start, end) for name, (start, end) in record["files"].items()},
        weights=np.load(weights) if weights.exists() else None,
        regions={name: np.load(folder / f"{name}.npy") for name in SPLITS},
        checksum=record["checksum"],
    )
