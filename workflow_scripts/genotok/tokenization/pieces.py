"""The short way to write a tokenizer: list its tokens, and say how to cut a sequence."""

from abc import abstractmethod
from collections.abc import Iterable
from itertools import chain
from typing import Any, Self

import numpy as np

from genotok.errors import InputError
from genotok.sequences.alphabet import to_strings
from genotok.sequences.ragged import Ragged, offsets_of
from genotok.tokenization.base import SPECIAL_TOKENS, UNK, Tokenizer, Tokens
from genotok.tokenization.kmers import word_level
from genotok.tokenization.library import by_id


class PieceTokenizer(Tokenizer):
    """A piece that is not among `tokens` is unknown. `options` are saved as JSON."""

    needs_pieces = True

    def __init__(self, tokens: Iterable[str], **options: Any):
        self.vocabulary, self.options = [*dict.fromkeys([*SPECIAL_TOKENS, *tokens])], options
        self.ids = {token: at for at, token in enumerate(self.vocabulary)}

    @classmethod
    def restore(cls, saved: dict[str, Any], **options: Any) -> Self:
        return cls(by_id(saved["model"]["vocab"]), **options)

    @abstractmethod
    def cut(self, sequence: str) -> list[str]:
        """Pieces that lie end to end. `sequence` holds only A, C, G, T and N."""

    def encode_bases(self, bases: Ragged) -> Ragged:
        return self.tokenize(bases).ids

    def tokenize(self, bases: Ragged) -> Tokens:
        rows = []
        for sequence in to_strings(bases):
            rows.append(row := list(self.cut(sequence)))
            if "".join(row) != sequence or not all(row):
                raise InputError(
                    f"`cut` must cover every base once, with no empty piece, but it gave "
                    f"{sum(map(len, row)):,} letters for the {len(sequence):,} of a sequence"
                )
        pieces = list(chain.from_iterable(rows))
        values = np.array([self.ids.get(piece, UNK) for piece in pieces], np.int32)
        ids = Ragged(values, offsets_of([*map(len, rows)]))
        sizes = np.fromiter(map(len, pieces), np.int64)
        ends = np.cumsum(sizes) - np.repeat(bases.offsets[:-1], ids.lengths)
        return Tokens(ids, ends - sizes, ends)

    def description(self) -> dict[str, Any]:
        """transformers cannot call `cut`, so it must be given the pieces with spaces between."""
        return word_level(self.vocabulary, None)
