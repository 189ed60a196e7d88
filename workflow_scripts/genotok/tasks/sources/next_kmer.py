"""Next-k-mer prediction: some bases of a genome in, the k that follow them as the label.

Examples come from one `record`, or else from the genome's test regions. Tasks that differ only in
k, up to 6, have the same inputs.
"""

from itertools import product

import numpy as np

from genotok.errors import InputError
from genotok.genomes.genome import Genome
from genotok.leakage.copies import linked_by_copies
from genotok.progress import log
from genotok.sequences import intervals
from genotok.sequences.alphabet import BASES, to_strings
from genotok.settings.schema import USUAL_RULE, Leakage
from genotok.tasks.rows import RawSplit
from genotok.tasks.task import RawTask
from genotok.tasks.types.next_kmer import NextKmer

DECLARATION = {
    "draws_splits": True,
    "task_type": "next_kmer",
    "from_protocol": ["split"],
    "options": {
        "next_kmer": {"type": "int", "min": 1, "max": 8},
        "genome": {"type": "str"},
        "record": {"default": None, "type": "str"},
        "examples": {"default": 500_000, "min": 50},
        "context": {"default": 50, "min": 1, "max": 100_000},
        "seed": {"default": 0, "min": 0},
    },
}
LABEL_ROOM = 6  # bases kept after each input
TEST_SHARE = 0.2
DEV_SHARE = 0.08  # a tenth of the rest
FEWEST = 50


def _bases_seen(genome: Genome, regions: np.ndarray) -> int:
    used = (intervals.intersect(regions, genome.regions[name]) for name in ("train", "validation"))
    return sum(int(intervals.sizes(part).sum()) for part in used)


def _starts(
    regions: np.ndarray, size: int, stride: int, wanted: int, source: np.random.Generator
) -> np.ndarray:
    """In order, the starts of distinct windows, of all that lie a stride apart in a region."""
    counts = np.maximum((intervals.sizes(regions) - size) // stride + 1, 0)
    if (there := int(counts.sum())) < FEWEST:
        raise InputError(f"only {there} windows of {size} bases fit, and a task needs {FEWEST}")
    if there < wanted:
        log.warning(f"Only {there:,} windows of {size} bases fit, not {wanted:,}; using them all")
    drawn = np.sort(source.choice(there, min(there, wanted), replace=False))
    region = np.searchsorted(ends := np.cumsum(counts), drawn, side="right")
    return regions[region, 0] + (drawn - (ends - counts)[region]) * stride


def _deal(starts: np.ndarray, split: str, source: np.random.Generator) -> dict[str, np.ndarray]:
    test, dev = (round(len(starts) * share) for share in (TEST_SHARE, DEV_SHARE))
    if split == "random":
        starts = source.permutation(starts)
        return {"train": np.sort(starts[:-test]), "test": np.sort(starts[-test:])}
    return dict(zip(["train", "dev", "test"], np.split(starts, [-test - dev, -test]), strict=True))


def _without_copies(
    genome: Genome, starts: dict[str, np.ndarray], context: int, rule: Leakage
) -> dict[str, np.ndarray]:
    """Repeats put copies far apart. The test set stays a fair sample, and the others give way."""
    every = np.concatenate([*starts.values()])
    clusters = linked_by_copies(genome.bases(every[:, None] + [0, context]), rule)
    ends, kept = np.cumsum([*map(len, starts.values())]), {}
    for (name, own), end in zip(starts.items(), ends, strict=True):
        kept[name] = own[~np.isin(clusters[end - len(own) : end], clusters[end:])]
        if len(kept[name]) < len(own) / 10:
            raise InputError(f"no fair split exists: nearly all {name} windows copy later ones")
    if left_out := len(every) - sum(map(len, kept.values())):
        log.info(f"Left out {left_out:,} training and dev windows that copy held-out ones")
    return kept


def _split(genome: Genome, starts: np.ndarray, context: int, k: int) -> RawSplit:
    inputs, labels = starts[:, None] + [0, context], starts[:, None] + [context, context + k]
    split = RawSplit("next_kmer")
    for example in zip(*(to_strings(genome.bases(part)) for part in (inputs, labels)), strict=True):
        split.add(*example)
    names, spans = list(genome.records), genome.record_spans
    record = np.searchsorted(spans[:, 1], starts, side="right")
    split.extras = {
        "record": np.array(names)[record],
        "start": starts - spans[record, 0],
        "in_repeat": genome.soft_masked(labels[:, :1] + [0, 1]).values,
    }
    return split


def read(
    next_kmer: int,
    genome: Genome,
    record: str | None,
    examples: int,
    context: int,
    seed: int,
    split: str,
    rule: Leakage = USUAL_RULE,
) -> RawTask:
    """By `position`, no two examples share a base; at `random`, as published, they may overlap."""
    source, size = np.random.default_rng(seed), context + max(next_kmer, LABEL_ROOM)
    apart = split == "position"
    regions = genome.regions["test"]
    if record is not None:
        regions = intervals.intersect(genome.runs, genome.spans([record]))
    if (seen := _bases_seen(genome, regions)) and apart:
        raise InputError(
            f"tokenizers and pretraining use {seen:,} bases of {record}, so it cannot test them; "
            f"give the genome `exclude: [{record}]`, or leave `record` out to use its test regions"
        )
    starts = _deal(_starts(regions, size, size if apart else 1, examples, source), split, source)
    if apart:
        starts = _without_copies(genome, starts, context, rule)
    splits = {name: _split(genome, part, context, next_kmer) for name, part in starts.items()}
    facts: dict[str, object] = {
        "next_kmer": next_kmer,
        "record": record,
        "genome": genome.checksum,
        "split": split,
        "unseen": not seen,
    }
    return RawTask(splits, NextKmer([*map("".join, product(BASES, repeat=next_kmer))]), facts)
