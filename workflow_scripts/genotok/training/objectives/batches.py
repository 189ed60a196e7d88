"""From bases to the tensors that a network takes. A batch is a function of (seed, step) alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from genotok.kernels.packing import to_device
from genotok.sequences.alphabet import reverse_complement
from genotok.sequences.ragged import Ragged

ORDER, FLIP, MASK, TORCH, HELD_OUT_MASK = range(5)  # independent streams of random numbers
PASS_COST = 1 / 16  # what one more forward pass is taken to cost, as a share of its budget


def generator(seed: int, stream: int, step: int) -> np.random.Generator:
    return np.random.default_rng([seed, stream, step])


@lru_cache(maxsize=2)
def epoch_order(seed: int, epoch: int, size: int) -> np.ndarray:
    return generator(seed, ORDER, epoch).permutation(size)


def flipped_rows(rows: int, seed: int, step: int) -> np.ndarray:
    return generator(seed, FLIP, step).random(rows) < 0.5


def flip_half(bases: Ragged, seed: int, step: int) -> Ragged:
    return reverse_complement(bases, flipped_rows(len(bases), seed, step))


def padded(rows: Ragged, fill: int) -> np.ndarray:
    """[rows, the longest and at least 1], of int64."""
    lengths = rows.lengths
    real = np.arange(lengths.max(initial=1)) < lengths[:, None]
    table = np.full(real.shape, fill, np.int64)
    table[real] = rows.values
    return table


def slices(tokens: np.ndarray, budget: int) -> Iterator[slice]:
    """Equal runs of rows, each within a budget of tokens when padded to the longest row."""
    most_rows = max(1, budget // max(1, int(tokens.max(initial=1))))
    parts = -(-len(tokens) // most_rows)
    for part in range(parts):
        yield slice(part * len(tokens) // parts, (part + 1) * len(tokens) // parts)


def by_length(tokens: np.ndarray, budget: int) -> list[np.ndarray]:
    """Places in `tokens`, in groups of like length: split wherever that saves a pass's worth."""
    order = np.argsort(tokens, kind="stable")
    saved = (tokens.max() - tokens[order]) * np.arange(1, len(order) + 1)
    if saved.max() <= PASS_COST * budget:
        return [np.arange(len(tokens))]
    halves = np.split(order, [saved.argmax() + 1])
    return [half[group] for half in halves for group in by_length(tokens[half], budget)]


@dataclass(frozen=True)
class Batch:
    ids: Tensor  # [rows, length]
    lengths: Tensor  # [rows], always on the CPU
    chosen: Tensor  # the positions to pool, as a mask; or those to score, as flat indices
    targets: Tensor | None = None
    owners: Tensor | None = None  # [rows]: the example that each row is a window of, if any has two
    examples: int = 0  # how many those owners are
    hidden: Tensor | None = None  # the backbone's output, if it came of a pass shared among runs

    @classmethod
    def on(cls, device: torch.device, lengths: np.ndarray, **arrays: np.ndarray) -> "Batch":
        tensors: dict[str, Any] = {name: to_device(a, device) for name, a in arrays.items()}
        return cls(lengths=torch.from_numpy(lengths), **tensors)
