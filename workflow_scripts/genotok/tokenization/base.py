"""The one interface of all tokenizers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any, ClassVar

import numba
import numpy as np

from genotok.compiled import kernel
from genotok.genomes.genome import Assembly
from genotok.progress import log
from genotok.sequences import intervals
from genotok.sequences.alphabet import to_bases
from genotok.sequences.ragged import Ragged, offsets_of

SPECIAL_TOKENS = ["[UNK]", "[CLS]", "[SEP]", "[PAD]", "[MASK]"]
UNK, CLS, SEP, PAD, MASK = range(len(SPECIAL_TOKENS))
FIRST_BASE = len(SPECIAL_TOKENS)  # the id of A, then C, G and T, where a vocabulary has them
_ABSENT = -1
_BASES_AT_ONCE = 1 << 19  # a thread's batch, whose working memory stays in cache


@dataclass(frozen=True, eq=False)
class Tokens:
    """Ids, and beside each the interval of its row's bases that it stands for.

    A special token stands for none: its interval is empty.
    """

    ids: Ragged
    starts: np.ndarray
    ends: np.ndarray


@dataclass(frozen=True, eq=False)
class Corpus:
    """What a tokenizer may learn from: some regions of a genome."""

    assembly: Assembly
    regions: np.ndarray
    sample: dict[str, int | bool] = field(default_factory=dict, init=False)  # the last one drawn

    def pieces(self, segment: int, sample_bases: int) -> np.ndarray:
        """A seeded sample. In a weighted genome, heavy pieces may come more than once."""
        tiles, seed = intervals.tile(self.regions, segment), 0
        if (weights := self.assembly.weights_of(tiles)) is None:
            pieces = intervals.sample(tiles, sample_bases, seed)
        else:
            pieces = intervals.weighted_sample(tiles, weights, sample_bases, seed)
        bases, out_of = (int(intervals.sizes(each).sum()) for each in (pieces, tiles))
        self.sample.update(
            bases=bases, out_of=out_of, segment=segment, seed=seed, weighted=weights is not None
        )
        kind = "sample" if weights is None else "weighted sample"
        log.info(f"Learning from a {kind} of {bases:,} bases out of {out_of:,} (seed {seed})")
        return pieces


class Tokenizer(ABC):
    kind: ClassVar[str]
    vocabulary: list[str]  # by id
    options: dict[str, Any]  # what `restore` needs beside the saved vocabulary
    usage: str | None = None  # how to call it in transformers, if not with the plain sequence
    # In transformers, the sequence alone is cut into overlapping k-mers, or else is refused.
    overlapping_k: int | None = None
    needs_pair = needs_pieces = False
    # Published vocabularies number these differently, and may lack some.
    unk: int | None = UNK
    cls: int | None = CLS
    sep: int | None = SEP
    pad: int = PAD
    mask: int | None = MASK

    @abstractmethod
    def encode_bases(self, bases: Ragged) -> Ragged:
        """Rows of base codes to rows of int32 ids, with no special token added."""

    @abstractmethod
    def description(self) -> dict[str, Any]:
        """The `model` and `pre_tokenizer` of this tokenizer in a `tokenizer.json`."""

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets what a saved folder holds, and builds the rest for itself."""
        from genotok.tokenization.store import restored

        return restored, (self.kind, self.description(), self.options)

    @property
    def vocab_size(self) -> int:
        return len(self.vocabulary)

    def encode(self, sequences: Sequence[str]) -> list[np.ndarray]:
        """One array of ids for each sequence, with no special token added."""
        if isinstance(sequences, str):
            raise TypeError("expected a list of sequences, not one string")
        sequences = list(sequences)
        batch_of = offsets_of([*map(len, sequences)])[:-1] // _BASES_AT_ONCE
        cuts = [*np.flatnonzero(np.diff(batch_of, prepend=-1)).tolist(), len(sequences)]

        def encode_batch(start: int, stop: int) -> list[np.ndarray]:
            return self.encode_bases(to_bases(sequences[start:stop], start + 1)).rows()

        if len(cuts) <= 2:
            return encode_batch(0, len(sequences))
        with ThreadPoolExecutor(numba.get_num_threads()) as pool:
            return list(chain.from_iterable(pool.map(encode_batch, cuts, cuts[1:])))

    @cached_property
    def token_bases(self) -> np.ndarray:
        """How many bases each id stands for."""
        sizes = np.array([len(token) for token in self.vocabulary])
        if self.unk is not None:
            sizes[self.unk] = 1
        return sizes

    def tokenize(self, bases: Ragged) -> Tokens:
        """Ids with their bases. This default is for tokens that lie end to end."""
        ids = self.encode_bases(bases)
        sizes = self.token_bases[ids.values]
        ends = np.cumsum(sizes) - np.repeat(bases.offsets[:-1], ids.lengths)
        return Tokens(ids, ends - sizes, ends)

    def add_special_tokens(self, tokens: Tokens, opening: bool, closing: bool) -> Tokens:
        """Put `cls` before each row and `sep` after it, as asked and as the vocabulary allows.

        A row that goes over its bases twice gets a `sep` where it starts again.
        """
        cls, sep = (_ABSENT if at is None else at for at in (self.cls, self.sep))
        ids, starts, ends, offsets = _framed(
            tokens.ids.values, tokens.starts, tokens.ends, tokens.ids.offsets,
            cls if opening else _ABSENT, sep, sep if closing else _ABSENT,
        )  # fmt: skip
        return Tokens(Ragged(ids, offsets), starts, ends)


@kernel()
def _framed(
    ids: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    offsets: np.ndarray,
    first: int,
    between: int,
    last: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    room = len(ids) + 2 * len(offsets)
    for at in range(1, len(ids)):
        room += starts[at] <= starts[at - 1]
    out, new_offsets, to = np.empty((3, room), np.int32), np.zeros_like(offsets), 0
    for row in range(len(offsets) - 1):
        if first != _ABSENT:
            out[0, to], out[1, to], out[2, to], to = first, 0, 0, to + 1
        before = -1
        for at in range(offsets[row], offsets[row + 1]):
            if starts[at] <= before and between != _ABSENT:
                out[0, to], out[1, to], out[2, to], to = between, 0, 0, to + 1
            out[0, to], out[1, to], out[2, to], to = ids[at], starts[at], ends[at], to + 1
            before = starts[at]
        if last != _ABSENT:
            out[0, to], out[1, to], out[2, to], to = last, 0, 0, to + 1
        new_offsets[row + 1] = to
    return out[0][:to], out[1][:to], out[2][:to], new_offsets
