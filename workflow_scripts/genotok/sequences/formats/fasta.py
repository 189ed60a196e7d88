"""FASTA as a stream of base codes, in constant memory however long a record or a line is."""

import codecs
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from genotok.errors import InputError
from genotok.sequences.alphabet import INVALID, TO_CODES_WITH_CASE, not_a_base
from genotok.sequences.formats.opening import open_input

BLOCK_BYTES = 1 << 20
_WHITESPACE = b" \t\r\n"


class Header(NamedTuple):
    text: str
    name: str  # its first word
    line: int


def _headers_and_bodies(path: Path) -> Iterator[Header | tuple[bytes, int]]:
    """Each header, and the text between headers in pieces, with the line that each starts on."""
    line, at_line_start = 1, True
    with open_input(path, binary=True) as handle:
        block = handle.read(BLOCK_BYTES + len(codecs.BOM_UTF8)).removeprefix(codecs.BOM_UTF8)
        while block:
            start = 0
            while start < len(block):
                if at_line_start and block.startswith(b">", start):
                    stop = block.find(b"\n", start) + 1
                    text = block[start:stop] if stop else block[start:] + handle.readline()
                    said = text[1:].decode().strip()
                    yield Header(said, said and said.split(maxsplit=1)[0], line)
                    line, start = line + 1, stop or len(block)
                else:
                    stop = block.find(b"\n>", start) + 1 or len(block)
                    yield block[start:stop], line
                    line += block.count(b"\n", start, stop)
                    at_line_start, start = block[stop - 1] == ord("\n"), stop
            block = handle.read(BLOCK_BYTES)


def read_fasta(path: Path, unique_names: bool = True) -> Iterator[tuple[Header, np.ndarray]]:
    """Yield each record in one or more pieces, as codes that keep the `SOFT_MASKED` bit."""
    header, has_bases = None, False
    first_seen: dict[str, int] = {}

    def check_not_empty() -> None:
        if header and not has_bases:
            raise InputError(f"record {header.name!r} has no sequence", path, header.line)

    for item in _headers_and_bodies(path):
        if isinstance(item, Header):
            check_not_empty()
            header, has_bases = item, False
            if "\r" in header.text:
                cause = "lines end in a bare carriage return; save it with Unix line ends"
                raise InputError(cause, path, header.line)
            if not header.text:
                raise InputError("a record has no name after its '>'", path, header.line)
            if unique_names and first_seen.setdefault(header.name, header.line) != header.line:
                cause = (
                    f"the name {header.name!r} is already used on line {first_seen[header.name]}"
                )
                raise InputError(cause, path, header.line)
            continue
        body, line = item
        codes = body.translate(TO_CODES_WITH_CASE, _WHITESPACE)
        if not codes:
            continue
        if header is None:
            line += body.count(b"\n", 0, len(body) - len(body.lstrip()))
            raise InputError("not FASTA: expected a line that starts with '>'", path, line)
        if INVALID in codes:
            bad = body.translate(None, _WHITESPACE)[codes.index(INVALID)]
            raise InputError(
                not_a_base(chr(bad)), path, line + body.count(b"\n", 0, body.index(bad))
            )
        has_bases = True
        yield header, np.frombuffer(codes, np.uint8)
    check_not_empty()
    if header is None:
        raise InputError("holds no FASTA record", path)
