"""Ridge regression with a gapped k-mer kernel, after gkm-SVM (Ghandi et al. 2014), at linear cost.

Two words of 10 bases are alike by `MISMATCH` to the power of the places where they differ, which is
a weighted count of the gapped k-mers that they share. Two sequences are alike by the sum over their
words, on both strands. That likeness factors by place, so it can be applied to a table of all 4^10
words one place at a time, and no pair of sequences is ever compared.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from genotok.sequences.ragged import Ragged
from genotok.sequences.words import overlapping

WORD = 10
MISMATCH = 0.3
TOLERANCE, MAX_ITERATIONS = 0.02, 100
_WORDS = 4**WORD


def words_of(bases: Ragged) -> sparse.csr_array:
    """[sequences, words], scaled so that mixed lengths compare. The last word is any with an N."""
    ranks = overlapping(bases, WORD, first_id=0, unknown_id=_WORDS)
    scales = (np.maximum(ranks.lengths, 1) ** -0.5).astype(np.float32)
    entries = np.repeat(scales, ranks.lengths), ranks.values, ranks.offsets
    return sparse.csr_array(entries, (len(bases), _WORDS + 1))


@cache
def _other_strand() -> np.ndarray:
    return np.arange(_WORDS, dtype=np.int32)[::-1].reshape([4] * WORD).T.ravel()


def spread(table: np.ndarray) -> np.ndarray:
    """For each word, the sum of all words' values by their likeness to it."""
    one_place = np.where(np.eye(4, dtype=bool), 1, MISMATCH).astype(np.float32)
    two_places, table = np.kron(one_place, one_place), table[:_WORDS]
    for _ in range(WORD // 2):  # each turn moves two places to the end, so five restore the order
        table = table.reshape(16, -1).T @ two_places
    table = table.ravel()
    return np.append(table + table[_other_strand()], np.float32(0))


@dataclass
class GappedKmers:
    weight: np.ndarray  # [words, outputs]
    bias: np.ndarray

    def __call__(self, bases: Ragged) -> np.ndarray:
        return words_of(bases) @ self.weight + self.bias


def _solve(
    words: sparse.csr_array, target: np.ndarray, start: np.ndarray | None, penalty: float
) -> np.ndarray:
    """Each sequence's coefficient. The kernel is centred, which leaves the bias unpenalised."""

    def times(coefficients: np.ndarray) -> np.ndarray:
        centred = (coefficients - coefficients.mean()).astype(np.float32)
        alike = words @ spread(words.T @ centred)
        return alike - alike.mean() + penalty * coefficients

    system = LinearOperator((len(target),) * 2, times, dtype=float)
    found, _ = cg(system, target - target.mean(), start, rtol=TOLERANCE, maxiter=MAX_ITERATIONS)
    return found


def fit(bases: Ragged, targets: np.ndarray, penalties: tuple[float, ...]) -> Iterator[GappedKmers]:
    """A model of `targets` [sequences, outputs] for each penalty."""
    words = words_of(bases)
    mirrored = targets.shape[1] == 2 and np.ptp(targets.sum(1)) == 0  # two classes: solve for one
    solved = targets.T[:1] if mirrored else targets.T
    found: list[Any] = [None] * len(solved)
    for penalty in penalties:
        found = [_solve(words, *each, penalty) for each in zip(solved, found, strict=True)]
        weight = np.stack([spread(words.T @ each.astype(np.float32)) for each in found], 1)
        weight = np.hstack([weight, -weight]) if mirrored else weight
        yield GappedKmers(weight, targets.mean(0) - (words @ weight).mean(0))
