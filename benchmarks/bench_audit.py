"""The audit of a task cut from real DNA, beside MMseqs2 where `mmseqs` is installed.

A tenth of the test sequences are near copies, planted a little above the least identity. Both
tools have one thread and start from sequences in memory or in a FASTA file.
"""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from timing import Row, pieces_of, side_by_side

from genotok.leakage.copies import find_copies
from genotok.sequences.alphabet import to_bases, to_strings
from genotok.sequences.ragged import Ragged
from genotok.settings.schema import Leakage

BASES, LENGTH, CHANGED = 2_000_000, 400, 0.08
RULE = Leakage()


def planted(sequences: list[str], rng: np.random.Generator) -> list[str]:
    bases = to_bases(sequences)
    changes = rng.integers(1, 4, len(bases.values)) * (rng.random(len(bases.values)) < CHANGED)
    return to_strings(Ragged(((bases.values + changes) % 4).astype(np.uint8), bases.offsets))


def by_mmseqs(scratch: Path) -> set[int]:
    command = (
        f"mmseqs easy-search test.fa train.fa hits.tsv tmp --search-type 3 --threads 1 -v 1 "
        f"--min-seq-id {RULE.identity} -c {RULE.coverage} --cov-mode 2"
    )
    subprocess.run(command.split(), cwd=scratch, check=True)
    return {int(line.split()[0]) for line in (scratch / "hits.tsv").read_text().splitlines()}


def rows(fasta: Path, scratch: Path) -> Iterator[Row]:
    if not shutil.which("mmseqs"):
        return
    rng = np.random.default_rng(0)
    pieces = rng.permutation(pieces_of(fasta, scratch, LENGTH, BASES)).tolist()
    test, train = pieces[: len(pieces) // 5], pieces[len(pieces) // 5 :]
    count = len(test) // 10
    test[:count] = planted(train[:count], rng)
    for name, sequences in {"test": test, "train": train}.items():
        (scratch / f"{name}.fa").write_text(
            "".join(f">{n}\n{s}\n" for n, s in enumerate(sequences))
        )
    found: dict[str, set[int]] = {}

    def ours() -> None:
        kinds, _ = find_copies(to_bases(test), to_bases(train), RULE)
        found["genotok"] = set(np.flatnonzero(kinds >= 0).tolist())

    contenders = {"genotok": ours, "MMseqs2": lambda: found.update(MMseqs2=by_mmseqs(scratch))}
    row = side_by_side(f"Leakage audit, {len(pieces):,} sequences of {LENGTH}", contenders, 1)
    row.note = "; ".join(
        f"{name} finds {sum(n < count for n in each)} of {count} planted and "
        f"{sum(n >= count for n in each)} others"
        for name, each in found.items()
    )
    yield row
