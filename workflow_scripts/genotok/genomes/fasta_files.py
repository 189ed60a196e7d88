"""Which files a genome is read from, and what each is called."""

import re
from collections.abc import Iterable
from pathlib import Path

from genotok.errors import InputError

SUFFIXES = ("fa", "fna", "fasta", "fas", "fsa")
_ENDING = re.compile(rf"\.({'|'.join(SUFFIXES)})(\.(gz|bgz|bz2|xz))?$", re.IGNORECASE)


def fasta_among(given: Path, found: Iterable[Path]) -> list[Path]:
    """A file that was given by itself is read whatever it is called; a folder holds others too."""
    depth = len(given.parts)
    chosen = [
        file
        for file in found
        if file == given
        or (_ENDING.search(file.name) and not any(p.startswith(".") for p in file.parts[depth:]))
    ]
    if not chosen:
        endings = ", ".join(f".{suffix}" for suffix in SUFFIXES)
        raise InputError(f"holds no file that ends in {endings}, gzipped or not", given)
    return chosen


def named_files(given: Iterable[Path | str]) -> dict[str, Path]:
    """Each file by its path below the folder given, or with that folder if several are."""
    paths = [*map(Path, given)]
    named: dict[str, Path] = {}
    for path in paths:
        is_folder = path.is_dir()
        top = path if is_folder and len(paths) == 1 else path.parent
        found = [f for f in sorted(path.rglob("*")) if not f.is_dir()] if is_folder else [path]
        for file in fasta_among(path, found):
            # A name must be one cell of a BED file, and a colon parts it from a record's name.
            name = re.sub(r"[\s:]", "_", _ENDING.sub("", file.relative_to(top).as_posix()))
            if name in named:
                cause = f"would be called {name!r}, as is {named[name]}; rename or remove one"
                raise InputError(cause, file)
            named[name] = file
    return named
