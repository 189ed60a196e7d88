"""Which queries have a window that lies in a text, within some edits, on either strand.

The queries' seeds are indexed and the text streams past, so memory does not grow with the text.
A seed that hits is extended both ways (Ukkonen 1985), so whatever is reported is a true match.
A seed is dropped once its query is found or it has failed often, so repeats cost linear time.
"""

from dataclasses import dataclass

import numpy as np

from genotok.compiled import helper, kernel
from genotok.sequences.alphabet import N, reverse_complement
from genotok.sequences.ragged import Ragged

_UNMATCHED = N + 1  # what a query's N becomes, so that it equals nothing
_EDIT_COST, _GIVE_UP = 5, 50  # an extension ends so far below its best score, at 1 for a base
_LAG = 40  # bases by which a diagonal may trail the best
_UNREACHED = -(1 << 40)
_LINKS = 8  # matches after which a seed is dropped, or a family would cost its size squared
_FLIPPED_AT_ONCE = 1 << 22  # bases
_SEED = np.dtype(
    [("word", "i8"), ("next", "i4"), ("row", "i4"), ("place", "i4"), ("failures", "i4")]
)


@dataclass(frozen=True)
class Text:
    """Bases packed as a genome's are, and the runs of them that a match must lie within."""

    packed: np.ndarray
    runs: np.ndarray

    @classmethod
    def of(cls, rows: Ragged) -> "Text":
        packed = rows.values[::2].copy()
        packed[: len(rows.values) // 2] |= rows.values[1::2] << 4
        return cls(packed, np.column_stack([rows.offsets[:-1], rows.offsets[1:]]))


@dataclass(frozen=True)
class Seeds:
    length: int  # at most 32
    per_window: int  # at least so many, evenly spaced, or all that fit
    tries: int  # the places in the text, from its start, at which each is extended


@helper
def _base(packed: np.ndarray, at: int) -> int:
    return packed[at >> 1] >> ((at & 1) << 2) & 7


@helper
def _slot(word: int, bits: int) -> np.int64:
    return np.int64(np.uint64(word) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - bits))


@helper
def _extend(
    query: np.ndarray, query_at: int, query_room: int,
    packed: np.ndarray, text_at: int, text_room: int,
    step: int, edits: int, front: np.ndarray, reach: np.ndarray,
) -> int:  # fmt: skip
    """Set `reach[e]` to the most query bases that e edits align. Returns the last e tried.

    `front` holds the furthest query base on each diagonal; the seed's own is in its middle.
    """
    middle = len(front) // 2
    low = high = best = top_score = 0
    front[middle] = -1
    for spent in range(edits + 1):
        before = _UNREACHED
        for diagonal in range(low, high + 1):
            here = front[middle + diagonal]
            after = front[middle + diagonal + 1] if diagonal < high else _UNREACHED
            room = min(query_room, text_room - diagonal)
            done = min(max(before, max(here, after) + 1), room)
            while done < room and query[query_at + step * done] == _base(
                packed, text_at + step * (done + diagonal)
            ):
                done += 1
            front[middle + diagonal], before, best = done, here, max(best, done)
        reach[spent], score = best, best - _EDIT_COST * spent
        top_score = max(top_score, score)
        if best == query_room or score < top_score - _GIVE_UP:
            return spent
        while low < high and front[middle + low] < best - _LAG:
            low += 1
        while low < high and front[middle + high] < best - _LAG:
            high -= 1
        if low > -query_room:
            low -= 1
            front[middle + low] = _UNREACHED
        if high < text_room:
            high += 1
            front[middle + high] = _UNREACHED
    return edits


@helper
def _aligns(
    codes: np.ndarray, last: int, query_left: int, query_right: int,
    packed: np.ndarray, at: int, text_left: int, text_right: int,
    k: int, window: int, edits: int, front: np.ndarray, reach: np.ndarray,
) -> bool:  # fmt: skip
    """Whether `edits` align a window around the seed that ends at `last`, and in the text `at`."""
    if min(query_left, text_left) + k + min(query_right, text_right) + edits < window:
        return False
    left, right = reach[0], reach[1]
    most_left = _extend(
        codes, last - k, query_left, packed, at - k, text_left, -1, edits, front, left
    )
    most_right = _extend(
        codes, last + 1, query_right, packed, at + 1, text_right, 1, edits, front, right
    )
    for on_left in range(most_left + 1):
        on_right = min(most_right, edits - on_left)
        spare = edits - on_left - on_right  # each takes in one more base
        if left[on_left] + k + right[on_right] + spare >= window:
            return True
    return False


@kernel()
def _search(
    codes: np.ndarray, offsets: np.ndarray, windows: np.ndarray, edits: np.ndarray,
    strides: np.ndarray, packed: np.ndarray, runs: np.ndarray, k: int, tries: int, bits: int,
    seeds: np.ndarray, heads: np.ndarray, sieve: np.ndarray,
    front: np.ndarray, reach: np.ndarray, found: np.ndarray, clusters: np.ndarray,
) -> list[tuple[int, int]]:  # fmt: skip
    """Rows 0 to n are the queries and the next n their other strands. Stride 0 skips a query.

    `heads` starts a chain of seeds, which count from 1, for each hash. `sieve` has a bit for each
    of 16 times as many hashes, and turns most of the text away without leaving the cache.
    """
    mask, count = -1 if k == 32 else (1 << 2 * k) - 1, 0
    for row in range(len(offsets) - 1):
        word, known, due, stride = 0, 0, 0, strides[row % len(found)]
        for place in range(offsets[row + 1] - offsets[row] if stride else 0):
            code = codes[offsets[row] + place]
            word, known = (word << 2 | code & 3) & mask, known + 1 if code < N else 0
            if known >= k and place >= due:
                count, due, slot = count + 1, place + stride, _slot(word, bits)
                seed = seeds[count]
                seed.word, seed.next, seed.row, seed.place = word, heads[slot >> 4], row, place
                heads[slot >> 4] = count
                sieve[slot >> 3] |= 1 << (slot & 7)
    matches, first_only = [(0, 0)][:0], len(clusters) == 0
    for run in range(len(runs)):
        start, stop, word, known = runs[run, 0], runs[run, 1], 0, 0
        for at in range(start, stop):
            code = _base(packed, at)
            word, known = (word << 2 | code & 3) & mask, known + 1 if code < N else 0
            slot = _slot(word, bits)
            if known < k or not sieve[slot >> 3] >> (slot & 7) & 1:
                continue
            previous, current = 0, heads[slot >> 4]
            while current:
                seed = seeds[current]
                if seed.word != word:
                    previous, current = current, seed.next
                    continue
                query, last = seed.row % len(found), offsets[seed.row] + seed.place
                done = first_only and found[query] >= 0
                known_alike = found[query] == run or (
                    not first_only and clusters[query] == clusters[run]
                )
                if not (done or known_alike) and _aligns(
                    codes, last, seed.place + 1 - k, offsets[seed.row + 1] - last - 1,
                    packed, at, at + 1 - k - start, stop - at - 1,
                    k, windows[query], edits[query], front, reach,
                ):  # fmt: skip
                    found[query], known_alike = run, True
                    matches.append((query, run))
                seed.failures += tries // _LINKS if known_alike else 1
                if not (first_only and found[query] >= 0) and seed.failures < tries:
                    previous = current
                elif previous:
                    seeds[previous].next = seed.next
                else:
                    heads[slot >> 4] = seed.next
                current = seed.next
    return matches


def both_strands(queries: Ragged) -> Ragged:
    """The rows, then their reverse complements: made in parts, as flipping takes much memory."""
    rows = max(1, _FLIPPED_AT_ONCE // int(queries.lengths.max()))
    parts = (queries.part(at, at + rows) for at in range(0, len(queries), rows))
    codes = np.concatenate([queries.values, *(reverse_complement(part).values for part in parts)])
    return Ragged(codes, np.r_[queries.offsets, queries.offsets[1:] + queries.offsets[-1]])


def search(
    strands: Ragged,
    asked: np.ndarray,
    windows: np.ndarray,
    edits: np.ndarray,
    text: Text,
    seeds: Seeds,
    clusters: np.ndarray | None = None,
) -> np.ndarray:
    """[matches, 2]: a query, and the first run found to hold `windows` of it within `edits`.

    `strands` is from `both_strands`. Only the queries that are `asked` about are looked for.
    With `clusters`, the text is the queries themselves, and each may match many in other clusters.
    """
    found, asked = np.full(len(asked), -1), asked & (windows >= seeds.length)
    if not asked.any():
        return np.empty((0, 2), np.int64)
    strides = np.maximum((windows - seeds.length + 1) // seeds.per_window, 1) * asked
    most = 2 * int(
        ((strands.lengths[: len(asked)][asked] - seeds.length) // strides[asked] + 1).sum()
    )
    bits, most_edits = most.bit_length() + 4, int(edits.max())
    codes, packed = np.where(strands.values == N, _UNMATCHED, strands.values), text.packed.view()
    packed.flags.writeable = False  # as a mapped genome is, or numba would compile twice
    heads, sieve = np.zeros(1 << (bits - 4), np.int32), np.zeros(1 << (bits - 3), np.uint8)
    matches = _search(
        codes, strands.offsets, windows, edits, strides,
        packed, np.ascontiguousarray(text.runs), seeds.length, seeds.tries, bits,
        np.zeros(most + 1, _SEED), heads, sieve,
        np.empty(2 * most_edits + 3, np.int64), np.empty((2, most_edits + 1), np.int64),
        found, np.empty(0, np.int64) if clusters is None else clusters,
    )  # fmt: skip
    return np.array(matches, np.int64).reshape(-1, 2)
