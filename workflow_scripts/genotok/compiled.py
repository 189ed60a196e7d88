"""How functions are compiled by numba, where they are cached, and the one thread budget."""

import atexit
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numba
from filelock import FileLock

from genotok.files import PACKAGE, digest

LOCK_SECONDS = 30
# For small functions that kernels call: inlined, and with no reference counting on their arrays.
helper = numba.njit(forceinline=True, error_model="numpy", _nrt=False)


@cache
def _sources(source: Path) -> dict[Path, str]:
    """A file's text, and that of every file of ours that it imports at its top."""
    found = {source: source.read_text(encoding="utf-8")}
    for package, name in re.findall(r"^from genotok([\w.]*) import (\w*)", found[source], re.M):
        place = PACKAGE.joinpath(*package.split("."))
        for path in filter(Path.is_file, [place.with_suffix(".py"), place / f"{name}.py"]):
            found |= _sources(path)
    return found


@cache
def _cache_folder(source: Path) -> str:
    """One folder for each kind of CPU and each state of the source.

    numba notices an edit only in a function's own file, not in those that it calls, and nodes
    with different CPUs that share a disk must not write to one index.
    """
    sources = sorted(_sources(source).values())
    name = digest(sources, llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())
    user_cache = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache, "genotok", name).expanduser()
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if os.access(folder, os.W_OK):
        return str(folder)
    scratch = tempfile.mkdtemp(prefix="genotok-")  # compute nodes may mount home read-only
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    return scratch


def _locked(method: Callable[..., Any], lock: Path) -> Callable[..., Any]:
    """numba numbers a function's files by reading its index and writing it back.

    Two jobs that did so at once could file one's code under the other's argument types. The cache
    only saves time, so where it cannot be locked or written, as on a full disk, it is passed over.
    """

    def call(*arguments: Any) -> Any:
        with suppress(OSError), FileLock(lock, LOCK_SECONDS):  # anew: it cannot cross a fork
            return method(*arguments)
        return None

    return call


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`numba.njit`, cached on disk and free of the interpreter lock."""

    def decorate(function: Callable[..., Any]) -> Any:
        # Jobs reach the package through a link, and numba caches by path.
        source = Path(function.__code__.co_filename).resolve()
        function.__code__ = function.__code__.replace(co_filename=str(source))
        folder = _cache_folder(source)
        elsewhere, numba.config.CACHE_DIR = numba.config.CACHE_DIR, folder
        try:
            compiled = numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function)
        finally:
            numba.config.CACHE_DIR = elsewhere
        store, lock = compiled._cache, Path(folder, "lock")
        store.load_overload = _locked(store.load_overload, lock)
        store.save_overload = _locked(store.save_overload, lock)
        return compiled

    return decorate


def _after_fork() -> None:
    """OpenMP's threads are lost in a fork: torch would wait for them, and numba ends the child."""
    global _lost_threads
    with suppress(ValueError):  # none were started
        _lost_threads = numba.threading_layer() == "omp"
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


_lost_threads = False
os.register_at_fork(after_in_child=_after_fork)


def refuse_lost_threads() -> None:
    if _lost_threads:
        raise RuntimeError(
            "a network cannot run in a process forked from one that has run a network; "
            "use multiprocessing.get_context('spawn')"
        )


def set_threads(threads: int) -> None:
    """Give numba and, if it is loaded, torch the same number of threads."""
    threads = min(threads, numba.config.NUMBA_NUM_THREADS)
    numba.set_num_threads(threads)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(threads)
