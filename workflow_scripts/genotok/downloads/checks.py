"""Whether a file is what its row of the table asks for."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from zipfile import BadZipFile

from genotok import files
from genotok.errors import InputError
from genotok.sequences.formats.opening import open_input, open_zip

_PAGE_STARTS = (b"<!doctype", b"<html", b"<head", b"<body", b"<?xml", b"<!--")
_CUT_OFF = "the file is cut off or damaged"


def _ends(path: Path, first: int, last: int = 0) -> tuple[bytes, bytes]:
    with path.open("rb") as handle:
        head = handle.read(first)
        handle.seek(max(0, path.stat().st_size - last))
        return head, handle.read()


def _check_gzip(path: Path) -> None:
    if _ends(path, 2)[0] != b"\x1f\x8b":
        raise InputError("not a gzip file", path)
    with open_input(path, binary=True) as handle:
        while handle.read(1 << 20):
            pass


def _check_zip(path: Path) -> None:
    with open_zip(path) as archive:
        if member := archive.testzip():
            raise BadZipFile(f"at {member}")


def _check_torch(path: Path) -> None:
    if _ends(path, 2)[0] == b"PK":  # torch's older format cannot be checked without unpickling
        _check_zip(path)


def _check_parquet(path: Path) -> None:
    if _ends(path, 4, 4) != (b"PAR1", b"PAR1"):
        raise InputError(_CUT_OFF, path)


def _check_safetensors(path: Path) -> None:
    size, header_size = path.stat().st_size, int.from_bytes(_ends(path, 8)[0], "little")
    try:
        tensors = json.loads(_ends(path, 8 + header_size)[0][8:]) if header_size < size else {}
        end = max(t["data_offsets"][1] for name, t in tensors.items() if name != "__metadata__")
    except (ValueError, LookupError, TypeError, AttributeError):
        raise InputError(_CUT_OFF, path) from None
    if size != 8 + header_size + end:
        raise InputError(_CUT_OFF, path)


def _check_json(path: Path) -> None:
    try:
        json.loads(path.read_bytes())
    except ValueError:
        raise InputError(_CUT_OFF, path) from None


_BY_SUFFIX: dict[str, Callable[[Path], None]] = {
    ".gz": _check_gzip,
    ".zip": _check_zip,
    ".bin": _check_torch,
    ".parquet": _check_parquet,
    ".safetensors": _check_safetensors,
    ".json": _check_json,
}


def format_fault(path: Path) -> str | None:
    """Why `path` is not a whole file of the format that its name says, if it is not."""
    head = _ends(path, 512)[0].removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    if not head:
        return "the file is empty"
    if head.startswith(_PAGE_STARTS):
        return "this is a web page, not the file (a login, a proxy or an error page?)"
    if head.startswith(b"version https://git-lfs"):
        return "this is a Git LFS pointer, not the file"
    try:
        if check := _BY_SUFFIX.get(path.suffix):
            check(path)
    except InputError as error:
        return str(error).removeprefix(f"{path}: ")
    return None


def checksums(path: Path, like: Iterable[str]) -> dict[str, str]:
    """By algorithm: SHA-256, and each that the checksums `like` use."""
    algorithms = {"sha256", *(each.partition(":")[0] for each in like)}
    return {name: f"{name}:{files.file_checksum(path, name)}" for name in algorithms}
