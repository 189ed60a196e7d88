"""What the tokenizers with a fixed vocabulary share."""

from itertools import product
from typing import Any

from genotok.sequences.alphabet import BASES
from genotok.tokenization.library import isolating


def all_kmers(k: int) -> list[str]:
    """In alphabetical order, which is that of their ranks."""
    return ["".join(letters) for letters in product(BASES, repeat=k)]


def word_level(vocabulary: list[str], pattern: str | None) -> dict[str, Any]:
    """A `tokenizer.json` model that looks up each match of `pattern`, or each spaced word."""
    vocab = {token: at for at, token in enumerate(vocabulary)}
    return {
        "pre_tokenizer": isolating(pattern) if pattern else {"type": "WhitespaceSplit"},
        "model": {"type": "WordLevel", "vocab": vocab, "unk_token": "[UNK]"},
    }
