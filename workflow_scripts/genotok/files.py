"""Writing whole or not at all, checksums, and versioned JSON records."""

import errno
import fcntl
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from genotok.errors import InputError
from genotok.progress import log

FORMAT_VERSION = 1
PACKAGE = Path(__file__).resolve().parent
# A wheel carries the workflow inside the package; a checkout has it two folders up.
WORKFLOW = PACKAGE / "workflow" if (PACKAGE / "workflow").is_dir() else PACKAGE.parents[1]
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT)


class DiskFullError(OSError):
    """There was no room for an output."""


def _is_disk_full(error: Exception, folder: Path) -> bool:
    """safetensors, pyarrow, tokenizers and numpy each say so in a way of their own."""
    if isinstance(error, DiskFullError) or getattr(error, "errno", None) in _NO_ROOM:
        return True
    if any(os.strerror(code) in str(error) for code in _NO_ROOM):
        return True
    unexplained = isinstance(error, OSError) and error.errno is None
    return unexplained and folder.is_dir() and shutil.disk_usage(folder).free < 1 << 20


def _hold(scratch: Path) -> int | None:
    """A descriptor that locks a scratch folder until it is closed or its process dies."""
    try:
        lock = os.open(scratch / ".held", os.O_RDWR | os.O_CREAT, 0o600)
    except FileNotFoundError:
        return None
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        pass
    except OSError:  # a file system without locks
        return lock
    else:
        if (scratch / ".held").exists():
            return lock
    os.close(lock)
    return None


@contextmanager
def _scratch_for(path: Path) -> Iterator[Path]:
    """A new folder beside `path`. Those that killed writers of the same path left are removed."""
    prefix = f".partial-{digest(path.name)[:8]}-"
    for leftover in path.parent.glob(f"{prefix}*"):
        with suppress(OSError):
            if (lock := _hold(leftover)) is not None:
                try:
                    leftover = leftover.rename(f"{leftover}-")
                finally:
                    os.close(lock)
                shutil.rmtree(leftover)
    lock = None
    while lock is None:  # another writer may take a folder for a leftover before we hold it
        scratch = Path(tempfile.mkdtemp(prefix=prefix, dir=path.parent))
        lock = _hold(scratch)
    try:
        yield scratch
    finally:
        os.close(lock)
        shutil.rmtree(scratch, ignore_errors=True)


def waiting_for(lock: FileLock, holder: str, patience: float = 0) -> AbstractContextManager[Any]:
    """Take a lock, and say so if that takes longer than `patience` seconds."""
    try:
        return lock.acquire(timeout=patience)
    except Timeout:
        log.info(f"Waiting for {holder}")
        return lock.acquire()


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or folder, which replaces `path` if no error is raised."""
    full = False
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with _scratch_for(path) as scratch:
            draft = scratch / path.name
            try:
                yield draft
            except Exception as error:
                full = _is_disk_full(error, scratch)  # asked before the draft's room is freed
                raise
            for file in [] if draft.is_symlink() else visible_files(draft):
                _sync(file)  # a lost node must not leave the name without the bytes
            if draft.is_dir() and path.is_dir():
                path.rename(scratch / ".replaced")
            draft.replace(path)
    except Exception as error:
        if full or _is_disk_full(error, path.parent):
            raise DiskFullError(
                f"{path}: not written, since the disk or your quota is full; "
                "free some room and run again, which keeps all finished work"
            ) from error
        raise
    with suppress(OSError):  # not every file system can sync a folder
        _sync(path.parent)


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    with whole(path) as draft:
        draft.mkdir()
        yield draft


def copy_whole(source: Path, target: Path) -> None:
    with whole(target) as draft:
        if source.is_dir():
            shutil.copytree(source, draft, copy_function=shutil.copyfile)
        else:
            shutil.copyfile(source, draft)


def write_text(path: Path, text: str) -> None:
    with whole(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_record(path: Path, record: dict[str, Any]) -> None:
    write_text(path, json.dumps({"format": FORMAT_VERSION, **record}, indent=1) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except FileNotFoundError:
        raise InputError("no such file", path) from None
    except json.JSONDecodeError as error:
        raise InputError(f"not valid JSON: {error.msg}", path, error.lineno) from None


def read_record(path: Path) -> dict[str, Any]:
    record: dict[str, Any] = read_json(path)
    version = record.pop("format", None)
    if version is None:
        raise InputError("was not written by genotok", path)
    if version != FORMAT_VERSION:
        raise InputError(f"format {version} is not one that this genotok reads; upgrade it", path)
    return record


def visible_files(path: Path, above: tuple[Path, ...] = ()) -> list[Path]:
    """The file itself, or a folder's files, through links, less hidden ones and Python's caches."""
    if not path.is_dir():
        return [path]
    if (real := path.resolve()) in above:
        return []
    inside = (each for each in path.glob("[!.]*") if each.exists() and each.name != "__pycache__")
    return sorted(file for each in inside for file in visible_files(each, (*above, real)))


def digest(*values: object) -> str:
    """A short hash of values that JSON can hold."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:24]


def file_checksum(path: Path, algorithm: str = "sha256") -> str:
    with path.open("rb") as handle:
        return hashlib.file_digest(handle, algorithm).hexdigest()


def checksum(path: Path, inside: list[Path] | None = None) -> str:
    """A hash of what a file or folder holds, or of some files `inside` it, wherever it lies."""
    inside = visible_files(path) if inside is None else inside
    return digest([(str(file.relative_to(path)), file_checksum(file)) for file in inside])
