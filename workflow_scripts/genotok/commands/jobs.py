"""What surrounds every job: its thread budget, sole ownership of its outputs, and its stamp."""

import ctypes
import gc
import json
import os
import platform
import shlex
import signal
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

from filelock import FileLock, Timeout

from genotok import files, ran
from genotok.errors import InputError
from genotok.gpus import leased
from genotok.progress import log
from genotok.settings.layout import Layout

THREAD_VARIABLES = ("OMP", "MKL", "OPENBLAS", "NUMBA", "RAYON")
POLL_SECONDS = 1


@contextmanager
def _owning(stamp: Path) -> Iterator[int]:
    """Stop any older process that runs this job, wait for it, and give way to any newer one.

    Jobs outlive a Snakemake that is killed. Such an orphan must not write over a later run.
    Yields the time of the claim, by the file system's clock.
    """
    claim, mine, done = stamp.with_name(f".{stamp.name}.claim"), uuid.uuid4().hex, threading.Event()

    def watch() -> None:
        while not done.wait(POLL_SECONDS):
            with suppress(OSError):
                if claim.read_text() != mine:
                    log.warning("A newer run has taken over this job")
                    os.kill(os.getpid(), signal.SIGTERM)
                    return

    files.write_text(claim, mine)
    claimed, lock = claim.stat().st_mtime_ns, FileLock(claim.with_suffix(".lock"))
    threading.Thread(target=watch, daemon=True).start()
    try:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            log.info("Waiting for an older process that runs this job to save its work and stop")
            lock.acquire()
        if claim.read_text() != mine:
            raise SystemExit("A newer run has taken over this job")
        yield claimed
    finally:
        done.set()
        lock.release()


def _keep_freed_memory() -> None:
    """glibc hands large blocks back to the system, and every step would fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 1 << 30)
        ctypes.CDLL(None).mallopt(mmap_threshold, 1 << 25)


def _stamp_of(spec: str) -> Path:
    try:
        fields = json.loads(spec)
        return Layout(Path(fields["results"])).stamp(fields["name"])
    except (ValueError, KeyError, TypeError):
        raise InputError("--spec is not a job's spec; copy the first line of its log") from None


def run_job(step: str, spec: str, threads: int, gpus: int | None = None) -> None:
    started = time.monotonic()
    for library in THREAD_VARIABLES:  # read when each is imported, which is below
        os.environ[f"{library}_NUM_THREADS"] = str(threads)
    if step != "download":
        os.environ["HF_HUB_OFFLINE"] = "1"  # for a user's own code too
    # Standard output goes to the log alone; progress goes to the terminal as well.
    print(shlex.join(["genotok", step, "--threads", str(threads), "--spec", spec]), flush=True)
    _keep_freed_memory()
    gc.set_threshold(100_000)  # importing torch would spend a fifth of its time collecting
    stamp = _stamp_of(spec)
    with _owning(stamp) as claimed, leased(gpus):  # before slow imports, so claims come in order
        module = import_module(f"genotok.steps.{step}")
        job = module.SPEC.model_validate_json(spec)
        stamp.unlink(missing_ok=True)
        module.run(job)
        record = ran.record(threads, time.monotonic() - started)
        files.write_record(job.layout.ran(job.name), record)
        # The stamp is dated when the job began. A live Snakemake renews it; an orphan's stays, so
        # the job is rerun if an input was remade while it ran.
        with files.whole(stamp) as draft:
            draft.write_text(spec, encoding="utf-8")
            os.utime(draft, ns=(claimed, claimed))
