"""The tokenizers of published models, with their publishers' ids.

| `style` | File in `folder` | Tokens | Used by |
|---|---|---|---|
| `dnabert` | `vocab.txt` | overlapping k-mers | DNABERT |
| `nt` | `vocab.txt` | blocked k-mers | the Nucleotide Transformers |
| `bpe` | `tokenizer.json` | BPE over A, C, G, T | DNABERT-2, GROVER |
| `text` | `tokenizer.json` | byte-level BPE of English | GPT-Neo |
| `hyena` | none | characters | HyenaDNA, Caduceus |

All but `text` are one of our own kinds, with its ids renumbered.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from genotok import files
from genotok.errors import InputError, blaming
from genotok.sequences.alphabet import BASES, N
from genotok.sequences.ragged import Ragged
from genotok.tokenization.base import FIRST_BASE, SPECIAL_TOKENS, UNK, Tokenizer, Tokens
from genotok.tokenization.kinds.blocked_kmer import BlockedKmerTokenizer
from genotok.tokenization.kinds.bpe import BpeTokenizer
from genotok.tokenization.kinds.char import CharTokenizer
from genotok.tokenization.kinds.kmer import KmerTokenizer
from genotok.tokenization.library import by_id, library_ids, library_tokenizer

DECLARATION = {
    "label": "published ({style})",
    "options": {
        "style": {"type": "str", "choices": ["dnabert", "nt", "bpe", "text", "hyena"]},
        "folder": {"type": "path", "default": None},
        # A study is planned before the files are downloaded, so it has to be told these two.
        "resolution": {"type": "str", "choices": ["nucleotide", "subword"]},
        "complements": {"default": False},
    },
}
_BASE_BY_BASE = ("dnabert", "hyena")
_HYENA = ["[CLS]", "[SEP]", "[BOS]", "[MASK]", "[PAD]", "[RESERVED]", "[UNK]", *BASES, "N"]
_NT_SPECIAL = ["<unk>", "<cls>", None, "<pad>", "<mask>"]  # in the order of `SPECIAL_TOKENS`
_END_OF_TEXT = "<|endoftext|>"
_LONGEST_KMER = 8


def _id_of(token: str, ids: dict[str, int]) -> int:
    if token not in ids:
        raise InputError(f"has no token {token!r}; is the style right?")
    return ids[token]


class Renumbered(Tokenizer):
    kind = "published"

    def __init__(self, style: str, ours: Tokenizer, ids: dict[str, int]):
        self.ours, self.vocabulary, self.options = ours, by_id(ids), {"style": style}
        self.overlapping_k = ours.overlapping_k
        names = _NT_SPECIAL if style == "nt" else SPECIAL_TOKENS
        special: list[Any] = [_id_of(name, ids) if name else None for name in names]
        self.unk, self.cls, self.sep, self.pad, self.mask = special
        self.table = np.zeros(ours.vocab_size, np.int32)
        self.table[FIRST_BASE:] = [_id_of(token, ids) for token in ours.vocabulary[FIRST_BASE:]]
        # Ours is unknown only at an N, for which some publishers have a token.
        self.table[UNK] = ids.get("N", special[UNK])

    def _renumber(self, ids: Ragged) -> Ragged:
        return Ragged(self.table.take(ids.values), ids.offsets)

    def encode_bases(self, bases: Ragged) -> Ragged:
        return self._renumber(self.ours.encode_bases(bases))

    def tokenize(self, bases: Ragged) -> Tokens:
        tokens = self.ours.tokenize(bases)
        return replace(tokens, ids=self._renumber(tokens.ids))

    def description(self) -> dict[str, Any]:
        description, unknown = self.ours.description(), self.vocabulary[self.unk or 0]
        ids = {token: at for at, token in enumerate(self.vocabulary)}
        return description | {"model": description["model"] | {"vocab": ids, "unk_token": unknown}}


class TextTokenizer(Tokenizer):
    """Spells bases out as capital letters. It marks no start or end, and pads with end-of-text."""

    kind = "published"
    unk = cls = sep = mask = None

    def __init__(self, saved: dict[str, Any]):
        self.parts = {part: saved.get(part) for part in ("pre_tokenizer", "model", "decoder")}
        ids = saved["model"]["vocab"]
        self.vocabulary, self.options = by_id(ids), {"style": "text"}
        self.pad = _id_of(_END_OF_TEXT, ids)
        self.library = library_tokenizer(self.parts)

    def encode_bases(self, bases: Ragged) -> Ragged:
        return library_ids(self.library, bases)

    def description(self) -> dict[str, Any]:
        return self.parts


def _kmer_length(ids: dict[str, int]) -> int:
    k = max((len(token) for token in ids if set(token) <= set(BASES)), default=0)
    if not 0 < k <= _LONGEST_KMER:
        raise InputError(f"is not a list of k-mers of at most {_LONGEST_KMER} bases")
    return k


def _from_merges(merges: list[Any]) -> BpeTokenizer:
    pairs = [pair.split(" ") if isinstance(pair, str) else pair for pair in merges]
    try:
        return BpeTokenizer.from_merges([pair for pair in pairs if all(pair)])  # see `_read_json`
    except KeyError as error:
        raise InputError(f"merges {error}, which is not made of A, C, G and T") from None


def restore(saved: dict[str, Any], style: str) -> Tokenizer:
    if style == "text":
        return TextTokenizer(saved)
    model = saved["model"]
    ids = {token: at for token, at in model["vocab"].items() if token}
    if style == "bpe":
        return Renumbered(style, _from_merges(model["merges"]), ids)
    if style == "hyena":
        return Renumbered(style, CharTokenizer(), ids)
    kmers = KmerTokenizer if style == "dnabert" else BlockedKmerTokenizer
    return Renumbered(style, kmers(_kmer_length(ids)), ids)


def _listed(tokens: list[str], style: str) -> Tokenizer:
    return restore({"model": {"vocab": {token: at for at, token in enumerate(tokens)}}}, style)


def _read_list(path: Path, style: str) -> Tokenizer:
    tokens = path.read_text(encoding="utf-8", errors="replace").split()
    # NT's human-reference model lists these after its last row, and never uses them.
    while tokens and tokens[-1] in ("<eos>", "<bos>"):
        tokens.pop()
    return _listed(tokens, style)


def _read_json(saved: Any, style: str) -> Tokenizer:
    """GROVER's file has an empty token, past its model's last row, and merges with it: dropped.

    The format has many switches, so the result is held to the file's own ids on a probe.
    """
    library = library_tokenizer(saved if isinstance(saved, dict) else {})
    if "merges" not in saved["model"]:
        raise InputError("is not a BPE tokenizer")
    tokenizer = restore(saved, style)
    codes = np.random.default_rng(0).integers(N, size=20_000, dtype=np.uint8)
    codes[[100, 200, 201, 202]] = N
    probe = Ragged(codes, np.arange(0, len(codes) + 1, 500))
    theirs = library_ids(library, probe).values
    tokens = tokenizer.tokenize(probe)
    last_ends = tokens.ends[tokens.ids.offsets[1:] - 1]
    if not np.array_equal(tokens.ids.values, theirs) or (last_ends != probe.lengths).any():
        raise InputError(f"does not cut DNA as style {style!r} does")
    return tokenizer


def train(style: str, folder: str | None, resolution: str, complements: bool) -> Tokenizer:
    actual = "nucleotide" if style in _BASE_BY_BASE else "subword"
    if resolution != actual:
        raise InputError(f"the resolution of style {style!r} is {actual!r}, not {resolution!r}")
    if complements and style not in _BASE_BY_BASE:
        raise InputError(f"style {style!r} cuts the two strands differently: it has no complements")
    if style == "hyena":
        return _listed(_HYENA, style)
    is_list = style in ("dnabert", "nt")
    name = "vocab.txt" if is_list else "tokenizer.json"
    if folder is None:
        raise InputError(f"style {style!r} needs a `folder` that holds its {name}")
    if not (path := Path(folder, name)).is_file():
        raise InputError("no such file", path)
    saved = None if is_list else files.read_json(path)
    with blaming(path):
        return _read_list(path, style) if is_list else _read_json(saved, style)
