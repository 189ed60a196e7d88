"""Every k-mer, each one base along from the last, as in DNABERT.

A k-mer that holds an N is unknown, and a sequence shorter than k has no tokens.
"""

from typing import Any

from genotok.sequences.ragged import Ragged
from genotok.sequences.words import overlapping
from genotok.tokenization.base import FIRST_BASE, SPECIAL_TOKENS, UNK, Tokenizer, Tokens
from genotok.tokenization.kmers import all_kmers, word_level

DECLARATION = {
    "label": "overlapping {k}-mers",
    "resolution": "nucleotide",
    "complements": True,
    "options": {"k": {"default": 6, "min": 1, "max": 8}},
}


class KmerTokenizer(Tokenizer):
    kind = "kmer"

    def __init__(self, k: int):
        self.k = self.overlapping_k = k
        self.vocabulary, self.options = [*SPECIAL_TOKENS, *all_kmers(k)], {"k": k}

    def encode_bases(self, bases: Ragged) -> Ragged:
        return overlapping(bases, self.k, FIRST_BASE, UNK)

    def tokenize(self, bases: Ragged) -> Tokens:
        ids = self.encode_bases(bases)
        starts = ids.place_of_each()
        return Tokens(ids, starts, starts + self.k)

    def description(self) -> dict[str, Any]:
        return word_level(self.vocabulary, None)


train = KmerTokenizer


def restore(saved: dict[str, Any], k: int) -> Tokenizer:
    return KmerTokenizer(k)
