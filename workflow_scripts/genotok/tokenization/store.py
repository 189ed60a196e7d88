"""Saving a tokenizer so that both genotok and transformers load it."""

import json
from pathlib import Path
from typing import Any

from genotok import files
from genotok.errors import InputError
from genotok.settings.kinds import kind
from genotok.settings.own_code import is_plugin
from genotok.tokenization.base import FIRST_BASE, Tokenizer
from genotok.tokenization.checks import check_tokenizer, fingerprint

# What `sequences.alphabet` does to letters, in the terms of `tokenizers`, which cannot upper-case.
_CAPITALS = [("a", "A"), ("c", "C"), ("g", "G"), ("[tuU]", "T")]
_NOT_A_PIECE = "give the pieces that `cut` makes, joined by spaces"


def _into_kmers(k: int) -> list[tuple[str, str]]:
    """Replacements that turn each word into its overlapping k-mers, and leave a k-mer as it is.

    They cannot copy what they match, so each base opens a cell, which gains a letter in each round.
    """
    letters = "ACGTN"
    cells = [(r"[^ACGT\s]", "N"), *((letter, f"{letter};") for letter in letters)]
    rounds = [
        (rf";(?=(?:\w+;){{{ahead}}}{letter})", f"{letter};")
        for ahead in range(k - 1)
        for letter in letters
    ]
    return [*cells, *rounds, (rf"(?<!\w)\w{{0,{k - 1}}};", ""), (";", " ")]


def _normalizer(tokenizer: Tokenizer) -> dict[str, Any]:
    changes = _CAPITALS + (_into_kmers(k) if (k := tokenizer.overlapping_k) else [])
    if tokenizer.needs_pieces and not any("N" in t for t in tokenizer.vocabulary[FIRST_BASE:]):
        changes.append((r"(?<!\S)N+(?!\S)", "[UNK]"))
    steps = [{"type": "Replace", "pattern": {"Regex": a}, "content": b} for a, b in changes]
    return {"type": "Sequence", "normalizers": steps}


def _special_tokens(tokenizer: Tokenizer) -> dict[str, tuple[int, str]]:
    ids = {role: getattr(tokenizer, role) for role in ("unk", "cls", "sep", "pad", "mask")}
    return {role: (at, tokenizer.vocabulary[at]) for role, at in ids.items() if at is not None}


def _template(
    special: dict[str, tuple[int, str]], closing: bool, needs_pair: bool
) -> dict[str, Any]:
    """[CLS] A [SEP], or [CLS] A [SEP] B [SEP]; the last [SEP] only if `closing`.

    To ask for B where there is only A is the one way to make the library refuse a lone text.
    """
    last = ["sep"] if closing else []
    used = {role: special[role] for role in ("cls", "sep") if role in special}

    def pieces(*names: str) -> list[dict[str, Any]]:
        return [
            {"SpecialToken": {"id": used[name][1], "type_id": 0}}
            if name in used
            else {"Sequence": {"id": name, "type_id": 0}}
            for name in names
            if name in (*used, "A", "B")
        ]

    return {
        "type": "TemplateProcessing",
        "single": pieces("cls", "B" if needs_pair else "A", *last),
        "pair": pieces("cls", "A", "sep", "B", *last),
        "special_tokens": {t: {"id": t, "ids": [at], "tokens": [t]} for at, t in used.values()},
    }


def write_tokenizer(tokenizer: Tokenizer, folder: Path, closing: bool = True) -> None:
    """Add `tokenizer.json` and `tokenizer_config.json` to a folder."""
    special = _special_tokens(tokenizer)
    plain = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    description = {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": [
            {"id": at, "content": token, **plain, "special": True}
            for at, token in sorted(set(special.values()))
        ],
        "normalizer": _normalizer(tokenizer),
        "post_processor": _template(special, closing, tokenizer.needs_pair),
        "decoder": None,
        **tokenizer.description(),
    }
    if tokenizer.needs_pieces:  # with no unknown token, a sequence that is not cut is an error
        description["model"] = description["model"] | {"unk_token": _NOT_A_PIECE}
    ours = {"kind": tokenizer.kind, "options": tokenizer.options}
    if is_plugin(tokenizer.kind):  # its file can be edited after this is saved
        ours["fingerprint"] = fingerprint(tokenizer)
    config = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        **{f"{role}_token": token for role, (_, token) in special.items()},
        "genotok": ours,
    }
    files.write_text(folder / "tokenizer.json", json.dumps(description))
    files.write_record(folder / "tokenizer_config.json", config)


def tokenizer_checksum(tokenizer: Tokenizer) -> str:
    return files.digest(tokenizer.kind, tokenizer.options, tokenizer.description())


def restored(name: str, saved: dict[str, Any], options: dict[str, Any]) -> Tokenizer:
    tokenizer: Tokenizer = kind("tokenizer kind", name).load().restore(saved, **options)
    return tokenizer


def load_tokenizer(folder: Path | str, *, verify: bool = True) -> Tokenizer:
    """Load a tokenizer that genotok saved, by itself or beside a model."""
    ours = files.read_record(Path(folder, "tokenizer_config.json"))["genotok"]
    saved = files.read_json(path := Path(folder, "tokenizer.json"))
    tokenizer = restored(ours["kind"], saved, ours["options"])
    written, said = (
        each["model"] | {"unk_token": None} for each in (tokenizer.description(), saved)
    )
    if verify and written != said:
        raise InputError("does not match the tokenizer_config.json beside it", path)
    if verify and is_plugin(ours["kind"]) and fingerprint(tokenizer) != ours.get("fingerprint"):
        raise InputError(f"{ours['kind']} no longer cuts DNA as it did when this was saved", path)
    return tokenizer


def write_checked(tokenizer: Tokenizer, folder: Path) -> None:
    check_tokenizer(tokenizer)
    write_tokenizer(tokenizer, folder)
    again = load_tokenizer(folder, verify=False)
    if any(facts(again) != facts(tokenizer) for facts in (fingerprint, tokenizer_checksum)):
        raise InputError("is not the same after saving; does `restore` get all that it needs?")
