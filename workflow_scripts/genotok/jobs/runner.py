"""`genotok <step> SETTINGS --flag FILE...`: what surrounds every job of the workflow."""

import ctypes
import fcntl
import gc
import os
import platform
import shlex
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable
from importlib import import_module
from inspect import Parameter, signature
from pathlib import Path
from typing import Any

from genotok import files, progress, provenance
from genotok.errors import DivergedError, InputError, unknown
from genotok.jobs import FINAL, PASSING
from genotok.jobs.gpus import leased
from genotok.jobs.specs import DerivedJob, Job
from genotok.jobs.steps import MODULES, Sources
from genotok.settings.own_code import use_code
from genotok.settings.paths import Source, files_in

Flags = dict[str, list[str]]
THREAD_VARIABLES = ("OMP", "MKL", "OPENBLAS", "NUMBA", "RAYON")
POLL_SECONDS = 1
MOST_LISTED = 200  # files of a folder, in the record
_NOT_INPUTS = ("threads", "gpus", "log", "work", "folder", "mirror")


def _flags(arguments: Iterable[str]) -> Flags:
    flags: Flags = {"settings": (values := [])}
    for argument in filter(None, arguments):
        if argument.startswith("--"):
            values = flags.setdefault(argument[2:].replace("-", "_"), [])
        else:
            values.append(argument)
    return flags


def _log_to(path: Path) -> None:
    """All output goes to the log, and progress to the terminal too. Its lock says that we run."""
    progress.show(also=os.fdopen(os.dup(2), "w"))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    with path.open("ab") as log:
        fcntl.flock(log, fcntl.LOCK_EX)
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)


def _watch(paths: list[str], done: threading.Event) -> Callable[[], None]:
    """Stop, as at SIGTERM, once any of these files is replaced. Gives the check, to make once more.

    Jobs outlive a Snakemake that is killed, and must not write over a later run's results. That run
    replaces a job's log when it starts the job again, and its settings or inputs if they change.
    """

    def identity(path: str) -> int | None:
        try:
            return Path(path).stat().st_ino
        except OSError:
            return None

    before = [*map(identity, paths)]

    def check() -> None:
        if [*map(identity, paths)] != before:
            progress.log.warning("A newer run has taken over this job")
            os.kill(os.getpid(), signal.SIGTERM)
            done.set()

    def keep_checking() -> None:
        while not done.wait(POLL_SECONDS):
            check()

    threading.Thread(target=keep_checking, daemon=True).start()
    return check


def _taken(source: Source, given: list[str]) -> Path:
    """A source's path, off the front of `given`. A download is a link to each of its files."""
    path = Path(given.pop(0))
    if source.downloads and path.as_posix().endswith(source.downloads[0]):
        del given[: len(source.downloads) - 1]
        if path.is_symlink():
            path = Path(os.path.normpath(path.parent.resolve() / path.readlink()))
        return path.parents[source.depth - 1] if source.depth else path
    return path


def _sources(job: Job, flags: Flags) -> Sources:
    """Each from the flag of its own name, or else in turn from `--files`."""
    shared, found = flags.pop("files", []), {}
    for key, sources in job.sources.items():
        given = flags.pop(key, shared)
        found[key] = [_taken(source, given) for source in sources if given]
        found[key] += map(Path, [] if given is shared else given)
    if shared or not all(found[key] for key, sources in job.sources.items() if sources):
        raise InputError(f"{job.name} takes a path for each of: {', '.join(job.sources)}")
    return found


def _checksums(job: Job, sources: Sources) -> dict[str, Any]:
    """Of the files that the job really read. Downloads have their own record."""
    found: dict[Path, dict[str, Any]] = {}
    own = (key for key in sources if not all(each.downloads for each in job.sources[key]))
    for path in (path for key in own for path in sources[key]):
        sizes = {file: file.stat().st_size for file in files_in(path)}
        if len(sizes) > MOST_LISTED:
            found[path] = {"bytes": sum(sizes.values()), "files": len(sizes)}
            found[path]["checksum"] = files.checksum(path, [*sizes])
        else:
            found |= {f: {"bytes": n, "sha256": files.file_checksum(f)} for f, n in sizes.items()}
    shipped = str(files.WORKFLOW / "resources")
    return {str(p).replace(shipped, "{workflow}/resources"): facts for p, facts in found.items()}


def _arguments(function: Callable[..., Any], flags: Flags) -> dict[str, Any]:
    """Each flag as its parameter's type asks."""
    _, *parameters = signature(function).parameters.values()
    found: dict[str, Any] = {}
    for each in (each for each in parameters if each.name != "sources"):
        values = flags.pop(each.name, [])
        if each.kind == Parameter.VAR_KEYWORD:
            found |= {name: [*map(Path, flags.pop(name))] for name in list(flags)}
        elif each.annotation == list[Path]:
            found[each.name] = [*map(Path, values)]
        elif len(values) > 1 or (each.annotation is Path and not values):
            raise InputError(f"--{each.name.replace('_', '-')} takes one path, not {len(values)}")
        elif each.annotation is str:
            found[each.name] = "".join(values)
        else:
            found[each.name] = next(map(Path, values), None)
    for name in flags:
        raise InputError(unknown("flag", name, found))
    return found


def run_step(step: str, flags: Flags) -> tuple[Any, dict[str, Any]]:
    """The job's spec, and what the step and its files add to its provenance."""
    function = getattr(import_module(f"genotok.jobs.steps.{MODULES[step]}"), step.replace("-", "_"))
    parameters, settings = signature(function).parameters, flags.pop("settings")
    if len(settings) != 1:
        raise InputError("a step takes a file of settings first; copy its command from a log")
    job = parameters["job"].annotation.model_validate(files.read_json(Path(*settings)))
    use_code(*job.plugins)
    if getattr(job, "precision", None):
        os.environ["GENOTOK_PRECISION"] = job.precision
    sources = _sources(job, flags)
    arguments = _arguments(function, flags) | {k: sources for k in parameters if k == "sources"}
    return job, {"inputs": _checksums(job, sources)} | (function(job, **arguments) or {})


def _set_up(step: str, threads: int) -> None:
    for library in THREAD_VARIABLES:  # read when each is imported, which is yet to come
        os.environ[f"{library}_NUM_THREADS"] = str(threads)
    if step != "download":
        os.environ["HF_HUB_OFFLINE"] = "1"  # for a plug-in's code too
    gc.set_threshold(100_000)  # importing torch would spend a fifth of its time collecting
    if platform.libc_ver()[0] == "glibc":  # or every step would fault its large blocks in again
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 1 << 30)
        ctypes.CDLL(None).mallopt(mmap_threshold, 1 << 25)


def run_job(step: str, arguments: list[str]) -> None:
    if len(arguments) == 1 and arguments[0].startswith("@"):  # one to a line, in that file
        arguments = Path(arguments[0][1:]).read_text(encoding="utf-8").splitlines()
    started, flags, done = time.monotonic(), _flags(arguments), threading.Event()
    watched = [p for key in flags if not key.startswith(("out_", *_NOT_INPUTS)) for p in flags[key]]
    log, out = flags.pop("log", []), flags.pop("out_provenance", [])
    threads, gpus = int(*flags.pop("threads", ["1"])), next(map(int, flags.pop("gpus", [])), None)
    if log:
        _log_to(Path(*log))
        pasteable = (argument for argument in arguments if argument not in ("--log", *log))
        print(shlex.join(["genotok", step, *pasteable]), flush=True)
    _set_up(step, threads)
    check = _watch([*watched, *log], done)
    try:
        with leased(gpus):
            job, facts = run_step(step, flags)
    except (InputError, DivergedError, OSError) as error:
        sys.exit(f"{PASSING if isinstance(error, OSError) else FINAL}{error}")
    done.set()
    check()
    kept = {"name", "versions"} if isinstance(job, DerivedJob) else None
    facts["settings"] = job.model_dump(mode="json", include=kept)
    for path in map(Path, out):
        files.write_record(path, provenance.record(threads, time.monotonic() - started) | facts)
