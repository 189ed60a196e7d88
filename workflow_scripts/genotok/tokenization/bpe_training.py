"""Learning BPE merges from DNA.

The rules are those of `tokenizers`: pairs are counted with overlaps, so AAAA holds three AA; they
merge from left to right; a tie goes to the smallest (left id, right id).

The corpus is one uint16 array beside a dense table of pair counts. Training goes in rounds. A
round lists the places of the commonest pairs only, as many as fit a fixed pool, and merges by
visiting those places. It ends when an unlisted pair could be the next best; the array is then
compacted. So memory is about three bytes a base, and only a few dozen passes read everything.

Within a round a token fills `slots[token]` cells, with its id in the first and the last.
"""

import heapq

import numpy as np

from genotok.compiled import kernel
from genotok.errors import InputError
from genotok.genomes.genome import Assembly
from genotok.progress import Progress
from genotok.sequences import intervals
from genotok.simd import prefetch
from genotok.tokenization.base import FIRST_BASE
from genotok.tokenization.bpe_encoding import FIRST_MERGE

Array = np.ndarray
BREAK = 0  # lies between pieces and never merges
LISTED = 1 << 31  # while places are listed, marks a count that is a cursor into the pool
POOL_SHARE = 0.25  # places for each base of the corpus
DEPTH = 8  # a round lists no pair that is this many times rarer than the best
AHEAD = 12


@kernel()
def _fill(packed: Array, pieces: Array, corpus: Array, counts: Array) -> None:
    at = 1
    for piece in range(len(pieces)):
        before = BREAK
        for place in range(pieces[piece, 0], pieces[piece, 1]):
            token = FIRST_BASE + (packed[place >> 1] >> ((place & 1) << 2) & 3)
            counts[before, token] += 1
            corpus[at], before, at = token, token, at + 1
        at += 1


@kernel()
def _common_pairs(counts: Array, size: int, floor: int) -> Array:
    """Rows of (count, left, right) for the pairs more common than `floor`."""
    found = [(0, 0, 0)]
    for left in range(FIRST_BASE, size):
        for right in range(FIRST_BASE, size):
            if counts[left, right] > floor:
                found.append((np.int64(counts[left, right]), left, right))
    return np.array(found)[1:]


@kernel()
def _list_places(corpus: Array, counts: Array, pairs: Array, pool: Array) -> None:
    cursor = 0
    for count, left, right in pairs:
        counts[left, right], cursor = LISTED | cursor, cursor + count
    hits = np.empty(1024, np.uint32)
    for block in range(0, len(corpus) - 1, len(hits)):
        found = 0  # Hits are gathered without a branch, which the CPU could not predict.
        for at in range(np.uint64(block), np.uint64(min(block + len(hits), len(corpus) - 1))):
            hits[np.uint64(found)] = at
            found += counts[corpus[at], corpus[at + np.uint64(1)]] >> 31
        for at in hits[:found]:
            left, right = corpus[at], corpus[at + 1]
            pool[counts[left, right] ^ LISTED] = at
            counts[left, right] += 1
    for count, left, right in pairs:
        counts[left, right] = count


@kernel()
def _merge(
    corpus: Array, counts: Array, slots: Array, places: Array, left: int, right: int, new: int
) -> int:
    """Merge at each place that still holds the pair; move those to the front and count them."""
    left_slots, both_slots = slots[left], slots[left] + slots[right]
    slots[new] = both_slots
    # By neighbour, so that the loop stays in cache instead of striding through `counts`.
    befores, afters = np.zeros(new + 1, np.int64), np.zeros(new + 1, np.int64)
    merged = 0
    for k in range(len(places)):
        prefetch(corpus, places[min(k + AHEAD, len(places) - 1)])
        at = np.int64(places[k])
        if corpus[at] != left or corpus[at + left_slots] != right:
            continue
        befores[corpus[at - 1]] += 1
        afters[corpus[at + both_slots]] += 1
        corpus[at] = corpus[at + left_slots] = corpus[at + both_slots - 1] = new
        places[merged] = at
        merged += 1
    for other in range(FIRST_BASE, new + 1):
        if afters[other]:
            counts[new, other] += afters[other]
            counts[right, other] -= afters[other]
    for other in range(FIRST_BASE, new + 1):
        if befores[other]:
            counts[other, new] += befores[other]
            counts[other, left] -= befores[other]
    counts[left, right] = 0
    return merged


@kernel()
def _round(
    corpus: Array, counts: Array, merges: Array, size: int, pairs: Array, floor: int, pool: Array
) -> tuple[int, int]:
    """Merge while the best pair is above `floor`; return the new vocabulary and corpus sizes."""
    slots = np.ones(len(counts), np.int64)
    heap, used, first = [(0, 0, 0, 0, 0)], 0, size  # (-count, left, right, start, stop in the pool)
    for pair in pairs:
        heap.append((-pair[0], pair[1], pair[2], used, used + pair[0]))
        used += pair[0]
    heapq.heapify(heap)
    while size < len(counts):
        stale, left, right, start, stop = heapq.heappop(heap)
        if -stale <= floor and size > first:
            break
        count = np.int64(counts[left, right])
        if count != -stale:  # counts only fall
            heapq.heappush(heap, (-count, left, right, start, stop))
            continue
        new, size = size, size + 1
        merges[new - FIRST_MERGE, 0], merges[new - FIRST_MERGE, 1] = left, right
        merged = _merge(corpus, counts, slots, pool[start:stop], left, right, new)

        cursors, used_before = np.full((2, size), -1), used
        for side in range(2):
            for other in range(FIRST_BASE, size - side):  # (new, new) is listed once
                left, right = (new, other) if side else (other, new)
                count = np.int64(counts[left, right])
                if count <= floor:
                    continue
                if used + count > len(pool):
                    floor = count
                    continue
                heapq.heappush(heap, (-count, left, right, used, used + count))
                cursors[side, other], used = used, used + count
        if used > used_before:
            for k in range(start, start + merged):
                prefetch(corpus, pool[min(k + AHEAD, stop - 1)])
                at = np.int64(pool[k])
                before, after = corpus[at - 1], corpus[at + slots[new]]
                if cursors[0, before] >= 0:
                    pool[cursors[0, before]] = at - slots[before]
                    cursors[0, before] += 1
                if cursors[1, after] >= 0:
                    pool[cursors[1, after]] = at
                    cursors[1, after] += 1

    kept = skip = 0
    for token in corpus:  # Without a branch, and without waiting on a load to find the next cell.
        corpus[np.uint64(kept)] = token
        is_first = skip == 0
        kept += is_first
        skip += slots[token] * is_first - 1
    return size, kept


def learn_merges(assembly: Assembly, pieces: Array, vocab_size: int) -> Array:
    """The left and right id of each merge, learned from `pieces` of an assembly."""
    bases = int(intervals.sizes(pieces).sum())
    corpus = np.zeros(bases + len(pieces) + 1, np.uint16)
    counts = np.zeros((vocab_size, vocab_size), np.uint32)
    merges = np.empty((vocab_size - FIRST_MERGE, 2), np.int64)
    _fill(assembly.packed, pieces, corpus, counts)
    size, best, room = FIRST_MERGE, 0, int(bases * POOL_SHARE)
    progress = Progress("BPE training", np.log(vocab_size / size))
    while size < vocab_size:
        floor = best // DEPTH
        while not len(pairs := _common_pairs(counts, size, floor)):
            if not floor:
                raise InputError(
                    f"{bases:,} bases give only {size:,} BPE tokens, not {vocab_size:,}; "
                    "use more sequence or a smaller vocabulary"
                )
            floor //= DEPTH
        pairs = pairs[np.argsort(-pairs[:, 0], kind="stable")]
        listed = max(1, int(np.searchsorted(np.cumsum(pairs[:, 0]), 0.8 * room)))
        if listed < len(pairs):
            floor = int(pairs[listed, 0])
        pool = np.empty(max(room, pairs[0, 0]), np.uint32)
        _list_places(corpus, counts, pairs[:listed], pool)
        grown, kept = _round(corpus, counts, merges, size, pairs[:listed], floor, pool)
        del pool
        room += (len(corpus) - kept) // 4  # half of the bytes that compacting frees
        corpus.resize(kept, refcheck=False)
        progress.advance(np.log(grown / size))
        size, best = grown, floor
    return merges
