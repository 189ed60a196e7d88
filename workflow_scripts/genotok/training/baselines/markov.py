"""A Markov chain over bases, for next-k-mer tasks: counting, which a language model has to beat.

With a `genome` it counts that genome's training regions, as a pretrained model sees them;
without, the task's training examples, each input joined to its label. Both strands count.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from genotok import files
from genotok.compiled import kernel
from genotok.genomes.genome import Genome, load_genome
from genotok.sequences import intervals
from genotok.sequences.alphabet import N, to_bases
from genotok.sequences.ragged import Ragged
from genotok.tasks.task import Examples
from genotok.tasks.types.base import TaskType, saved_type
from genotok.training.predictors import Fit, Fitted, Predictor
from genotok.training.recipes import FinetuneRecipe, Folders

DECLARATION = {
    "baseline": True,
    "task_types": ["next_kmer"],
    "reads_genome": True,
    "options": {
        "order": {"default": [1, 3, 5, 7, 9, 10, 11, 12], "min": 0, "max": 14, "searched": True},
    },
}
PSEUDOCOUNT = 1
_BASES_AT_ONCE = 1 << 20


@kernel()
def _count(codes: np.ndarray, offsets: np.ndarray, size: int, counts: np.ndarray) -> None:
    """Add each word of `size` bases that holds no N, and its reverse complement."""
    for row in range(len(offsets) - 1):
        word = mirrored = known = 0
        for code in codes[offsets[row] : offsets[row + 1]]:
            word = (word << 2 | code & 3) & (len(counts) - 1)
            mirrored = mirrored >> 2 | (3 - (code & 3)) << 2 * (size - 1)
            known = 0 if code == N else known + 1
            if known >= size:
                counts[word] += 1
                counts[mirrored] += 1


def _genome_text(genome: Genome, order: int) -> Iterator[Ragged]:
    """The training regions in pieces, which overlap just enough to hold every word once."""
    regions = genome.regions["train"]
    pieces = intervals.tile(regions, _BASES_AT_ONCE)
    region_ends = regions[np.searchsorted(regions[:, 1], pieces[:, 1]), 1]
    pieces[:, 1] = np.minimum(pieces[:, 1] + order, region_ends)
    batch = np.cumsum(intervals.sizes(pieces)) // _BASES_AT_ONCE
    return map(genome.bases, np.split(pieces, np.flatnonzero(np.diff(batch)) + 1))


def _task_text(examples: Examples, k: int) -> Iterator[Ragged]:
    bases, labels = examples.bases, to_bases(examples.type.classes).take(examples.labels)
    values = np.insert(bases.values, np.repeat(bases.offsets[1:], k), labels.values)
    yield Ragged(values, bases.offsets + labels.offsets)


class MarkovPredictor(Predictor):
    def __init__(self, counts: np.ndarray, task_type: TaskType):
        """`counts` is [contexts, 4]: how often each base followed each context."""
        self.counts, self.task_type = counts, task_type
        self.order = len(counts).bit_length() // 2
        self._tables = {self.order: counts}

    def _table(self, order: int) -> np.ndarray:
        """Counts by a shorter context, for an input with too few known bases at its end."""
        if order not in self._tables:
            self._tables[order] = self.counts.reshape(-1, 4**order, 4).sum(0)
        return self._tables[order]

    def _contexts(self, bases: Ragged) -> tuple[np.ndarray, np.ndarray]:
        """The rank of each row's last known bases, and how many those are."""
        ranks, known = np.zeros((2, len(bases)), np.int64)
        for back in range(self.order):
            codes = bases.values[np.maximum(bases.offsets[1:] - 1 - back, 0)].astype(np.int64)
            goes_on = (known == back) & (bases.lengths > back) & (codes != N)
            ranks, known = ranks + goes_on * (codes << 2 * back), known + goes_on
        return ranks, known

    def _continuations(self, ranks: np.ndarray, known: int) -> np.ndarray:
        """The chance of every k-mer, by the chain rule; the likeliest need not start greedily."""
        chances = np.ones((len(ranks), 1))
        for step in range(len(self.task_type.classes[0])):
            order = min(self.order, known + step)
            contexts = (ranks[:, None] << 2 * step | np.arange(4**step)) % 4**order
            counts = self._table(order)[contexts] + float(PSEUDOCOUNT)
            chances = (counts * (chances / counts.sum(2))[..., None]).reshape(len(ranks), -1)
        return chances

    def answers(self, bases: Ragged) -> np.ndarray:
        ranks, known = self._contexts(bases)
        chances = np.empty((len(bases), self.task_type.outputs))
        for size in np.unique(known).tolist():
            chances[known == size] = self._continuations(ranks[known == size], size)
        return chances

    def save(self, folder: Path) -> None:
        save_file({"counts": self.counts}, folder / "model.safetensors")
        record = {"architecture": "markov", "order": self.order} | self.task_type.record()
        files.write_record(folder / "model.json", record)


def restore(folder: Path) -> MarkovPredictor:
    task_type = saved_type(files.read_record(folder / "model.json"))
    return MarkovPredictor(load_file(folder / "model.safetensors")["counts"], task_type)


class Learner:
    def __init__(self, recipe: FinetuneRecipe, folders: Folders):
        self.genome = load_genome(folders.genome) if folders.genome else None

    def identity(self, seed: int) -> object:
        return ["markov", self.genome and self.genome.checksum]

    def fit(self, fit: Fit) -> Fitted:
        order, k = fit.setting["order"], len(fit.train.type.classes[0])
        # At the lowest orders one word of a large genome can outnumber 32 bits.
        counts = np.zeros(4 ** (order + 1), np.uint32 if order > 7 else np.uint64)
        for text in _genome_text(self.genome, order) if self.genome else _task_text(fit.train, k):
            _count(text.values, text.offsets, order + 1, counts)
        fit.on_progress(1, "")
        facts = {"parameters": 3 * 4**order, "words_counted": int(counts.sum(dtype=np.uint64))}
        return MarkovPredictor(counts.reshape(-1, 4), fit.task_type), facts
