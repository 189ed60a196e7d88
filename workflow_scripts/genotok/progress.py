"""Progress as plain lines, which read as well in a log file as on a shared terminal."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

log = logging.getLogger("genotok")


def show(prefix: str = "", only_warnings: bool = False, also: TextIO | None = None) -> None:
    """Print this process's messages on standard error, and perhaps on another stream."""
    log.handlers = [logging.StreamHandler(stream) for stream in (sys.stderr, also) if stream]
    for handler in log.handlers:
        handler.setFormatter(logging.Formatter(f"%(asctime)s {prefix}%(message)s", "%H:%M:%S"))
    logging.raiseExceptions = False  # a job may outlive its terminal
    log.setLevel(logging.WARNING if only_warnings else logging.INFO)
    log.propagate = False


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    if seconds < 6000:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3600:.1f} h"


class Progress:
    """Reports the share done and the time left, less often as a job grows long."""

    def __init__(self, title: str, total: float):
        self.title, self.total = title, total
        self.done = self.skipped = 0.0
        self.started = self.reported = 0.0
        self.warm = False

    def skip(self, amount: float) -> None:
        """Count work that was found already done, and so says nothing about the pace."""
        self.done += amount
        self.skipped += amount

    @contextmanager
    def part(self, amount: float) -> Iterator[None]:
        """Work that counts for `amount` in the end, even if it was found done or was given up."""
        end = self.done + amount
        try:
            yield
        finally:
            self.skip(end - self.done)

    def advance(self, amount: float, detail: str = "") -> None:
        now = time.monotonic()
        if not self.warm:  # the first piece includes loading, compiling and what was resumed
            self.warm, self.started, self.reported = True, now, now
            self.skip(amount)
            return
        self.done += amount
        elapsed = now - self.started
        if now - self.reported < min(max(10, elapsed / 20), 120) or self.done <= self.skipped:
            return
        self.reported = now
        left = duration(elapsed / (self.done - self.skipped) * max(self.total - self.done, 0))
        share = f"{min(self.done / self.total, 1):.0%}"
        log.info(f"{self.title}: {share} done, {left} left" + (detail and f" ({detail})"))
