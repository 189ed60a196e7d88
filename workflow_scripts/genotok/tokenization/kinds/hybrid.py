"""Every overlapping k-mer of a sequence, then its BPE tokens, over the union of the vocabularies.

BPE's tokens keep their ids and the k-mers that it lacks follow, so a BPE token of k bases and that
k-mer are one token.
"""

from typing import Any

import numpy as np

from genotok.compiled import kernel
from genotok.sequences.ragged import Ragged
from genotok.sequences.words import overlapping
from genotok.tokenization.base import UNK, Corpus, Tokenizer, Tokens
from genotok.tokenization.bpe_encoding import FIRST_MERGE
from genotok.tokenization.kinds import bpe
from genotok.tokenization.kmers import all_kmers

DECLARATION = {
    "label": "{k}-mers + BPE-{merges}",
    "resolution": "mixed",
    "learns": True,
    "options": {
        "k": {"default": 6, "min": 1, "max": 8},
        "merges": {"default": 600, "min": 1, "max": 32759},
        "segment": {"default": 4096, "min": 2},
        "sample_bases": {"default": 1_000_000_000, "min": 1, "max": 2_000_000_000},
    },
}


@kernel()
def _joined(
    kmers: np.ndarray,
    kmer_offsets: np.ndarray,
    k: int,
    pieces: np.ndarray,
    piece_offsets: np.ndarray,
    sizes: np.ndarray,
) -> np.ndarray:
    """Ids, starts and ends, with each row's k-mers before its BPE pieces."""
    out, at = np.empty((3, len(kmers) + len(pieces)), np.int32), 0
    for row in range(len(kmer_offsets) - 1):
        for start, kmer in enumerate(kmers[kmer_offsets[row] : kmer_offsets[row + 1]]):
            out[0, at], out[1, at], out[2, at] = kmer, start, start + k
            at += 1
        start = 0
        for piece in pieces[piece_offsets[row] : piece_offsets[row + 1]]:
            out[0, at], out[1, at], out[2, at] = piece, start, start + sizes[piece]
            at, start = at + 1, start + sizes[piece]
    return out


class HybridTokenizer(Tokenizer):
    kind = "hybrid"
    needs_pair = True

    def __init__(self, k: int, bpe_half: bpe.BpeTokenizer):
        self.k, self.bpe, self.options = k, bpe_half, {"k": k}
        kmers = all_kmers(k)
        self.vocabulary = list(dict.fromkeys([*bpe_half.vocabulary, *kmers]))
        self._ids = {token: at for at, token in enumerate(self.vocabulary)}
        self._by_rank = np.array([*(self._ids[kmer] for kmer in kmers), UNK], np.int32)
        self.usage = (
            f"In transformers, pass a pair: the sequence's overlapping {k}-mers joined by spaces, "
            "with [UNK] for any that holds an N, and the sequence itself, which must be longer "
            f"than {k} bases. The sequence alone is an error there."
        )

    def encode_bases(self, bases: Ragged) -> Ragged:
        return self.tokenize(bases).ids

    def tokenize(self, bases: Ragged) -> Tokens:
        ranks = overlapping(bases, self.k, first_id=0, unknown_id=4**self.k)
        kmers, pieces = self._by_rank.take(ranks.values), self.bpe.encode_bases(bases)
        ids, starts, ends = _joined(
            kmers, ranks.offsets, self.k, pieces.values, pieces.offsets, self.bpe.token_bases
        )
        return Tokens(Ragged(ids, ranks.offsets + pieces.offsets), starts, ends)

    def in_bpe_half(self, tokens: Tokens, bases: Ragged) -> np.ndarray:
        """For each token that `tokenize` gave for these bases, whether BPE made it."""
        return tokens.ids.place_of_each() > np.repeat(bases.lengths - self.k, tokens.ids.lengths)

    def description(self) -> dict[str, Any]:
        description = self.bpe.description()
        description["model"] |= {"vocab": self._ids, "ignore_merges": True}
        return description


def train(corpus: Corpus, k: int, merges: int, segment: int, sample_bases: int) -> HybridTokenizer:
    return HybridTokenizer(k, bpe.train(corpus, FIRST_MERGE + merges, segment, sample_bases))


def restore(saved: dict[str, Any], k: int) -> Tokenizer:
    return HybridTokenizer(k, bpe.BpeTokenizer.from_merges(saved["model"]["merges"]))
