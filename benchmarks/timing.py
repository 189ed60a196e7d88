"""What the benchmarks share: the text, a clock, and a row of the result."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from genotok.genomes.genome import pack_fasta
from genotok.sequences.alphabet import to_strings
from genotok.tokenization.base import Corpus

Timed = Callable[[], object]


@dataclass
class Row:
    what: str
    ours: float  # seconds
    peers: dict[str, float]
    note: str = ""

    def __str__(self) -> str:
        peers = ", ".join(f"{name} {seconds:.3g} s" for name, seconds in self.peers.items())
        ratio = min(self.peers.values()) / self.ours
        return f"| {self.what} | {self.ours:.3g} s | {peers} | **{ratio:.1f}** | {self.note} |"


def side_by_side(what: str, contenders: dict[str, Timed], rounds: int, note: str = "") -> Row:
    """Median seconds, taking turns so that a busy machine slows all alike. The first is ours."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, contender in contenders.items():
            started = time.perf_counter()
            contender()
            seconds[name].append(time.perf_counter() - started)
    medians = {name: statistics.median(times[1:]) for name, times in seconds.items()}
    return Row(what, medians.pop(next(iter(medians))), medians, note)


def pieces_of(fasta: Path, scratch: Path, length: int, bases: int) -> list[str]:
    assembly = pack_fasta(fasta, scratch / "bases.bin")
    return to_strings(assembly.bases(Corpus(assembly, assembly.runs).pieces(length, bases)))
