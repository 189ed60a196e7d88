"""The overlapping words of sequences, as numbers."""

import numpy as np

from genotok.compiled import kernel
from genotok.sequences.alphabet import N
from genotok.sequences.ragged import Ragged, offsets_of


def overlapping(bases: Ragged, k: int, first_id: int, unknown_id: int) -> Ragged:
    """`first_id` plus the rank of every k-mer in each row, or `unknown_id` where it holds an N."""
    offsets = offsets_of(np.maximum(bases.lengths - k + 1, 0))
    ids = np.empty(offsets[-1], np.int32)
    _overlapping(bases.values, bases.offsets, k, first_id, unknown_id, ids)
    return Ragged(ids, offsets)


@kernel()
def _overlapping(
    codes: np.ndarray, offsets: np.ndarray, k: int, first_id: int, unknown_id: int, ids: np.ndarray
) -> None:
    written, kept_bits = 0, (1 << 2 * k) - 1
    for row in range(len(offsets) - 1):
        rank, last_n = 0, -1
        for at, code in enumerate(codes[offsets[row] : offsets[row + 1]]):
            rank = (rank << 2 | code & 3) & kept_bits
            if code == N:
                last_n = at
            if at >= k - 1:
                ids[written] = first_id + rank if at - last_n >= k else unknown_id
                written += 1
