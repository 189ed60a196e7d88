"""This machine's GPUs, and leases that keep two jobs off the same one."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from filelock import FileLock, Timeout

from genotok.errors import InputError
from genotok.progress import log

VISIBLE = "CUDA_VISIBLE_DEVICES"
POLL_SECONDS = 1


def installed() -> list[str]:
    """The GPUs that NVIDIA's driver lists, by index."""
    query = ["nvidia-smi", "--query-gpu=index", "--format=csv,noheader"]
    try:
        done = subprocess.run(query, capture_output=True, text=True, timeout=60, check=True)
    except (OSError, subprocess.SubprocessError):
        return []
    return done.stdout.split()


def visible() -> list[str]:
    """The GPUs that we may use, as CUDA names them."""
    if VISIBLE not in os.environ:
        return installed()
    names = (name.strip() for name in os.environ[VISIBLE].split(","))
    return [name for name in dict.fromkeys(names) if name not in ("", "-1", "NoDevFiles")]


def _take(names: list[str], count: int, held: ExitStack) -> list[str] | None:
    """Lock `count` of the GPUs, or none: two jobs holding one each could wait for ever."""
    # Slurm may number each job's GPUs from 0, so a name means something only within its job.
    scope = f"genotok-gpus-{os.getuid()}-{os.environ.get('SLURM_JOB_ID', 'all')}"
    taken = []
    with ExitStack() as locks:
        for name in names:
            with suppress(Timeout):
                path = Path(tempfile.gettempdir(), scope, quote(name, safe=""))
                locks.enter_context(FileLock(path, blocking=False))
                taken.append(name)
            if len(taken) == count:
                held.push(locks.pop_all())
                return taken
    return None


@contextmanager
def leased(count: int | None) -> Iterator[None]:
    """Show CUDA only `count` GPUs, which no other job of this user has. None leaves all as it is.

    A lease is a file lock, so it ends with its process, however that ends.
    """
    names = [] if count is None else visible()
    with ExitStack() as held:
        if names and count:
            wanted = min(count, len(names))
            if not (taken := _take(names, wanted, held)):
                log.info(f"Waiting for {wanted} of the GPUs {','.join(names)} to be free")
            while not taken:
                time.sleep(POLL_SECONDS)
                taken = _take(names, wanted, held)
            os.environ[VISIBLE] = ",".join(taken)
            log.info(f"GPUs for this job: {os.environ[VISIBLE]}")
            check_torch(insist="SLURM_JOB_ID" in os.environ)  # never days on the CPU beside it
        elif names:
            os.environ[VISIBLE] = ""
        yield


def check_torch(insist: bool) -> None:
    """Run real operations: torch also calls a card available that it has no kernels for.

    If torch sees no GPU at all, training goes to the CPU unless we `insist`.
    """
    import torch

    who = f"torch {torch.__version__} cannot use this job's GPU"
    if torch.cuda.is_available():
        try:
            ones = torch.ones(8, 8, device="cuda")
            (ones @ ones).exp().sum().item()
        except (RuntimeError, AssertionError) as error:
            if "out of memory" in str(error):
                raise OSError(f"this job's GPU is full, with another program: {error}") from None
            raise InputError(
                f"{who}: {str(error).partition(chr(10))[0]}. It was built for "
                f"{', '.join(torch.cuda.get_arch_list()) or 'no card'}. Install a torch that was "
                "built for this card, or run with `--sdm conda`, whose torch suits a V100 and later"
            ) from None
    elif installed():
        cause = "is built without CUDA"
        if torch.version.cuda:
            cause = f"needs a driver for CUDA {torch.version.cuda}"
        problem = f"{who}: it {cause}. Install a torch that suits the driver, or use `--sdm conda`"
        if insist:
            raise InputError(problem)
        log.warning(f"{problem}. Training on the CPU")
