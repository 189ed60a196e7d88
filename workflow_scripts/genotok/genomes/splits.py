"""Dealing a genome into train, validation and test regions that never overlap."""

import re
from pathlib import Path

import numpy as np

from genotok.errors import InputError, blaming, unknown
from genotok.genomes.automatic_split import Claims, deal, warn_of_relatives
from genotok.genomes.genome import SPLITS, Assembly
from genotok.sequences import intervals
from genotok.sequences.formats.bed import read_bed
from genotok.settings.schema import GenomeEntry

_SPLIT_NAMES = {name: name for name in SPLITS} | dict.fromkeys(
    ["valid", "val", "dev"], "validation"
)


def _read_bed(path: Path, assembly: Assembly, records: str) -> Claims:
    """Rows on records that the pattern `records` leaves out are skipped."""
    rows: dict[str, list[tuple[int, int]]] = {name: [] for name in SPLITS}
    for line, record, start, end, cells in read_bed(path):
        split, (file, _, own_name) = "".join(cells[3:4]), record.partition(":")
        if not re.fullmatch(
            records, own_name if own_name and file in assembly.file_spans else record
        ):
            continue
        with blaming(path, line):
            if split.lower() not in _SPLIT_NAMES:
                raise InputError(f"in column 4: {unknown('split', split, SPLITS)}")
            rows[_SPLIT_NAMES[split.lower()]].append(assembly.placed(record, start, end))
    return {name: intervals.union(intervals.as_intervals(rows[name])) for name in SPLITS}


def split_genome(assembly: Assembly, entry: GenomeEntry) -> dict[str, np.ndarray]:
    """Where claims overlap, test goes before validation and validation before train."""
    with blaming(entry.place):
        left = intervals.subtract(assembly.runs, assembly.spans(entry.exclude))
        claims = {name: assembly.spans(getattr(entry, name)) for name in SPLITS[1:]}
    if not len(left):
        raise InputError("'exclude' leaves no bases", entry.place)
    if entry.splits:
        claims = _read_bed(Path(entry.splits), assembly, entry.records)
    elif entry.validation:
        claims["train"] = left
    else:
        claims = deal(assembly, left, entry)
    regions = {}
    for name in reversed(SPLITS):
        regions[name] = intervals.intersect(left, claims[name])
        left = intervals.subtract(left, claims[name])
        if not len(regions[name]):
            raise InputError(f"no bases are left for the {name} split", entry.splits or entry.place)
    if entry.splits or entry.validation:
        warn_of_relatives(assembly, regions, entry)
    return regions
