"""What a job ran on: its interpreter, the packages that it really imported, and its hardware."""

import platform
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from genotok import __version__

Used = tuple[list[str], list[str]]  # top-level modules imported, and GPUs
_by_workers: Used = [], []


def _top_names(distribution: metadata.Distribution) -> set[str]:
    """What it lets one import. `metadata.packages_distributions` takes seconds to say the same."""
    listed = distribution.read_text("top_level.txt") or distribution.read_text("RECORD") or ""
    return {line.partition("/")[0].partition(".")[0] for line in listed.splitlines()}


def _packages(imported: set[str]) -> dict[str, str]:
    found = {"genotok": __version__}
    for distribution in metadata.distributions():  # in the order that imports search
        if _top_names(distribution) & imported:
            facts = distribution.metadata
            found.setdefault(str(facts["Name"]).lower(), facts["Version"])
    return dict(sorted(found.items()))


def _cpu() -> str:
    with suppress(OSError), Path("/proc/cpuinfo").open() as lines:
        for line in lines:
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def used() -> Used:
    """What this process and its workers have used."""
    modules, gpus = _by_workers
    torch = sys.modules.get("torch")
    if not gpus and torch is not None and torch.cuda.is_initialized():
        gpus = [torch.cuda.get_device_name()]
    return [*modules, *(name for name in list(sys.modules) if "." not in name)], gpus


def note_workers(workers: list[Used]) -> None:
    _by_workers[0].extend(name for modules, _ in workers for name in modules)
    _by_workers[1][:] = [gpu for _, gpus in workers for gpu in gpus]


def record(threads: int, seconds: float) -> dict[str, Any]:
    modules, gpus = used()
    return {
        "python": platform.python_version(),
        "packages": _packages({*modules}),
        "cpu": _cpu(),
        "gpus": gpus,
        "threads": threads,
        "seconds": round(seconds, 3),
    }
