"""Any `tokenizer.json`, run by the `tokenizers` library.

Its truncation, padding and BPE dropout are switched off, since each would change the data. Special
tokens that it lacks are added after its last id. With `as_published` none is added, and a sequence
is opened and closed only as the file itself does it, which is what published weights expect.
"""

import json
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from genotok import files
from genotok.errors import InputError, blaming
from genotok.progress import log
from genotok.sequences.alphabet import N, to_strings
from genotok.sequences.ragged import Ragged, offsets_of
from genotok.tokenization.base import Tokenizer, Tokens
from genotok.tokenization.library import by_id, ids_of, library_tokenizer

DECLARATION = {
    "options": {
        "path": {"type": "path"},  # the file, or a folder that holds it
        "as_published": {"default": False},
        "resolution": {"default": None, "type": "str", "choices": ["nucleotide", "subword"]},
    },
    "checked": True,
}
_PARTS = ("added_tokens", "normalizer", "pre_tokenizer", "model", "decoder")
_USUAL = {  # the first of each is the one that is added
    "unk": ["[UNK]", "<unk>"],
    "cls": ["[CLS]", "<cls>", "<s>", "[BOS]", "<bos>"],
    "sep": ["[SEP]", "<sep>", "</s>", "[EOS]", "<eos>"],
    "pad": ["[PAD]", "<pad>"],
    "mask": ["[MASK]", "<mask>"],
}
_WORD_STARTS = "\N{LOWER ONE EIGHTH BLOCK}\N{LATIN CAPITAL LETTER G WITH DOT ABOVE}"
MOST_LOST = 32  # known bases in one unknown token


class FileTokenizer(Tokenizer):
    kind = "file"

    def __init__(self, saved: dict[str, Any], special: dict[str, Any]):
        self.parts, self.options = {part: saved[part] for part in _PARTS}, {"special": special}
        self.library = library_tokenizer(self.parts)
        self.unk, self.cls, self.sep, self.pad, self.mask = (special[role] for role in _USUAL)
        tokens = by_id(self.library.get_vocab())
        self.vocabulary = [
            token if at in special.values() else spelled
            for at, (token, spelled) in enumerate(zip(tokens, self._spelled(tokens), strict=True))
        ]

    def _spelled(self, tokens: list[str]) -> list[str]:
        """Less the marks of a word's start, middle and end, so that tokens of DNA read as DNA."""
        model, normalizer = self.parts["model"], self.library.normalizer
        prefix, suffix = model.get("continuing_subword_prefix"), model.get("end_of_word_suffix")
        lowers = normalizer and "a" in normalizer.normalize_str("A")
        bare = (t.removeprefix(prefix or "").removesuffix(suffix or "") for t in tokens)
        return [
            (each.upper() if lowers else each).lstrip(_WORD_STARTS) or token
            for each, token in zip(bare, tokens, strict=True)
        ]

    def encode_bases(self, bases: Ragged) -> Ragged:
        return self.tokenize(bases).ids

    def tokenize(self, bases: Ragged) -> Tokens:
        try:
            encodings = self.library.encode_batch(to_strings(bases), add_special_tokens=False)
        except Exception as error:  # it raises nothing narrower
            raise InputError(f"the tokenizer cannot encode DNA: {error}") from None
        ids = ids_of(encodings)
        offsets = chain.from_iterable(chain.from_iterable(each.offsets for each in encodings))
        starts, ends = np.fromiter(offsets, np.int64).reshape(-1, 2).T.copy()
        # A lone mark of a word's start is given the place of the first base, but stands for none.
        marks = np.flatnonzero((np.diff(starts) == 0) & (np.diff(ids.row_of_each()) == 0))
        ends[marks] = starts[marks]
        self._refuse_loss(tokens := Tokens(ids, starts, ends), bases)
        return tokens

    def _refuse_loss(self, tokens: Tokens, bases: Ragged) -> None:
        """No probe is as long as every input, so this is asked of each."""
        if not (unknown := tokens.ids.values == self.unk).any():
            return
        known = offsets_of(bases.values != N)
        first = bases.offsets[tokens.ids.row_of_each()[unknown]]
        lost = known[first + tokens.ends[unknown]] - known[first + tokens.starts[unknown]]
        if lost.max() > MOST_LOST:
            raise InputError(
                f"the tokenizer turns {lost.max():,} bases into one unknown token. WordLevel does "
                "so to a word that it lacks, and WordPiece to one that holds an N or is longer "
                "than max_input_chars_per_word; give it a pre-tokenizer that cuts DNA into words"
            )

    def add_special_tokens(self, tokens: Tokens, opening: bool, closing: bool) -> Tokens:
        """Framed by number, or the token after a lone mark would look like a second pass."""
        numbers = np.arange(1, len(tokens.starts) + 1)
        framed = super().add_special_tokens(Tokens(tokens.ids, numbers, numbers), opening, closing)
        starts, ends = (np.r_[0, each][framed.starts] for each in (tokens.starts, tokens.ends))
        return Tokens(framed.ids, starts, ends)

    def description(self) -> dict[str, Any]:
        return self.parts


def _stated(folder: Path) -> dict[str, str]:
    """The special tokens that transformers' own files name, by role."""
    stated = {}
    for path in (folder / "special_tokens_map.json", folder / "tokenizer_config.json"):
        for key, token in (files.read_json(path) if path.is_file() else {}).items():
            text = token.get("content") if isinstance(token, dict) else token
            if key.endswith("_token") and isinstance(text, str):
                stated[key.removesuffix("_token")] = text
    return stated


def _frame(library: Any) -> dict[str, int | None]:
    """The ids that the file itself puts before and after a sequence."""
    from tokenizers import Encoding

    empty = Encoding()
    empty.pad(1, pad_id=(marker := library.get_vocab_size()))
    ids = library.post_process(empty).ids
    before, after = ids[: ids.index(marker)], ids[ids.index(marker) + 1 :]
    if len(before) > 1 or len(after) > 1:
        raise InputError("puts more than one special token at an end of a sequence")
    return {"cls": next(iter(before), None), "sep": next(iter(after), None)}


def _give_unknown(saved: dict[str, Any], tokens: list[str], unk: int) -> None:
    """Without one, BPE drops an N in silence and the other models fail on it."""
    model = saved["model"]
    if model["type"] == "Unigram":
        model["vocab"] += [[token, 0.0] for token in tokens[len(model["vocab"]) :]]
        model["unk_id"] = unk
    else:
        model |= {"vocab": {token: at for at, token in enumerate(tokens)}, "unk_token": tokens[unk]}


def _read(given: Any, stated: dict[str, str], as_published: bool) -> FileTokenizer:
    library = library_tokenizer(given if isinstance(given, dict) else {})
    found = [part for part in ("truncation", "padding") if given.get(part)]
    if given["model"].get("dropout"):
        library.model.dropout = None
        found.append("dropout")
    if found:
        log.info(f"Switched off the tokenizer's own {' and '.join(found)}")
    ids, model = library.get_vocab(), json.loads(library.to_str())["model"]
    special: dict[str, Any] = {
        role: next((ids[name] for name in (stated.get(role), *names) if name in ids), None)
        for role, names in _USUAL.items()
    }
    frame, unk = _frame(library), model.get("unk_id", ids.get(model.get("unk_token")))
    special |= {role: at for role, at in (frame | {"unk": unk}).items() if at is not None}
    if as_published:  # any id can pad, since padding changes no real position
        pad = ids.get(stated.get("eos"), 0) if special["pad"] is None else special["pad"]
        return FileTokenizer(json.loads(library.to_str()), special | frame | {"pad": pad})
    if added := {role: _USUAL[role][0] for role, at in special.items() if at is None}:
        library.add_special_tokens(list(added.values()))
        special |= {role: library.token_to_id(token) for role, token in added.items()}
        log.info(f"Added {', '.join(added.values())} to the tokenizer, after its last id")
    saved = json.loads(library.to_str())
    if unk is None:
        _give_unknown(saved, by_id(library.get_vocab()), special["unk"])
    return FileTokenizer(saved, special)


def train(path: str, as_published: bool, resolution: str | None = None) -> FileTokenizer:
    file, stated = Path(path), {}
    if file.is_dir():
        file, stated = file / "tokenizer.json", _stated(file)
        if not file.exists():
            cause = (
                "has no tokenizer.json. For DNABERT, a Nucleotide Transformer, HyenaDNA or "
                "Caduceus, name a tokenizer of kind 'published'"
            )
            raise InputError(cause, path)
    given = files.read_json(file)
    with blaming(file):
        return _read(given, stated, as_published)


restore = FileTokenizer
