"""The leakage audit's sensitivity, and its CPU time on the hardest inputs, from real DNA."""

import argparse
import resource
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from genotok.genomes.genome import pack_fasta
from genotok.leakage.copies import find_copies, verbatim, windows_of
from genotok.leakage.seed_search import Text, both_strands
from genotok.sequences import intervals
from genotok.sequences.ragged import Ragged, offsets_of
from genotok.settings.schema import Leakage

RNG, RULE, PLANTED = np.random.default_rng(0), Leakage(), 1000


def ragged(rows: np.ndarray) -> Ragged:
    return Ragged(rows.ravel(), offsets_of([rows.shape[1]] * len(rows)))


def tiles(bases: np.ndarray, length: int) -> np.ndarray:
    """Disjoint and shuffled."""
    return RNG.permutation(bases[: len(bases) // length * length].reshape(-1, length))


@contextmanager
def timed(what: str) -> Iterator[None]:
    started = time.process_time()
    yield
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{what}: {time.process_time() - started:.0f} CPU s; peak so far {peak:.1f} GB")


def copy_of(row: np.ndarray, covered: int, edits: int) -> np.ndarray:
    """Its first bases with some edits, a fifth of them indels, and random bases after them."""
    parts = [[base] for base in row.tolist()]
    for at in RNG.choice(covered, edits, replace=False):
        other = (row[at] + RNG.integers(1, 4)) % 4
        parts[at] = [[other], [], [row[at], other]][RNG.choice(3, p=[0.8, 0.1, 0.1])]
    kept = [base for part in parts for base in part][:covered]
    return np.r_[kept, RNG.integers(4, size=len(row) - len(kept))].astype(np.uint8)


def sensitivity(bases: np.ndarray) -> None:
    for length in (70, 101, 400, 4700):
        train = tiles(bases[:10_000_000], length)
        window = int(windows_of(np.array(length), RULE))
        cases = [(window, window // 10), (window, window // 20), (length, length // 10)]
        queries = np.array([copy_of(row, *case) for case in cases for row in train[:PLANTED]])
        found = find_copies(ragged(queries), ragged(train), RULE)[0].reshape(len(cases), -1) >= 0
        for (covered, edits), share in zip(cases, found.mean(1), strict=True):
            print(f"{length} bases, {edits} edits in {covered}: {share:.1%} found")


def largest_task(bases: np.ndarray) -> None:
    """The test set is disjoint from the rest, and DNA read backwards makes up the number."""
    rows = tiles(bases, 400)
    rows = np.r_[rows, rows[:, ::-1]][:289_000]
    test, train = np.split(rows, [len(rows) // 5])
    with timed(f"{len(rows):,} sequences of 400 bases"):
        find_copies(ragged(test), ragged(train), RULE)


def strains(bases: np.ndarray) -> None:
    rows = bases[
        RNG.integers(1_000_000, 1_029_000, (90_000, 1)).astype(np.int32)
        + np.arange(999, dtype=np.int32)
    ]
    for _ in range(3):
        rows[np.arange(len(rows)), RNG.integers(999, size=len(rows))] ^= 1
    with timed("90,000 sequences of 999 bases from strains of one 30 kb genome"):
        find_copies(ragged(rows[:9000]), ragged(rows[9000:]), RULE)


def genome(bases: np.ndarray, text: Text) -> None:
    """The text is passed again and again. Half the queries, read backwards, are never found."""
    rows = tiles(bases, 200)[:250_000]
    queries, passes = ragged(np.r_[rows, rows[:, ::-1]]), round(3e9 / len(bases))
    windows, text = np.full(len(queries), 100), Text(text.packed, np.tile(text.runs, (passes, 1)))
    with timed(f"{len(queries):,} sequences of 200 bases in {passes * len(bases) / 1e9:.1f} Gb"):
        found = np.zeros(len(queries), bool)
        found[verbatim(both_strands(queries), windows > 0, windows, text)[:, 0]] = True
    print(f"{found[: len(rows)].mean():.3%} found of those that were cut from it")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fasta", type=Path, help="The documented figures use chr20.")
    with tempfile.TemporaryDirectory() as scratch:
        assembly = pack_fasta(parser.parse_args().fasta, Path(scratch, "bases.bin"))
        blocks = intervals.tile(assembly.runs, 1 << 20)
        bases = np.concatenate([assembly.bases(block[None]).values for block in blocks])
        sensitivity(bases)
        largest_task(bases)
        strains(bases)
        genome(bases, Text(assembly.packed, assembly.runs))


if __name__ == "__main__":
    main()
