"""Training on several devices of one machine: a process for each, started by torch's launcher.

The job's own process only supervises. It holds the locks and passes SIGTERM on to the leader (rank
0); torch ends the others as soon as one stops or fails, so none is left waiting. In a process that
is no worker, `rank`, `size` and `total` behave as in a team of one.
"""

import os
import signal
import sys
import tempfile
from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
import torch.multiprocessing as launcher
from torch import Tensor

from genotok import files, progress, provenance
from genotok.compiled import set_threads
from genotok.errors import DivergedError, InputError
from genotok.training import stopping
from genotok.training.device import count_from_environment

PROCESSES = "GENOTOK_PROCESSES"
PATIENCE = timedelta(minutes=30)  # for a worker that is alive but stuck
_PLAIN_ERRORS = {each.__name__: each for each in (InputError, DivergedError, OSError)}


def _joined() -> bool:
    return dist.is_available() and dist.is_initialized()


def rank() -> int:
    return dist.get_rank() if _joined() else 0


def size() -> int:
    return dist.get_world_size() if _joined() else 1


def my_rows(rows: int) -> tuple[int, int]:
    """Where this process's share of a batch starts and stops. It may be empty."""
    return rank() * rows // size(), (rank() + 1) * rows // size()


def total(tensor: Tensor) -> Tensor:
    """The sum over processes, in place. Every process must call it."""
    if _joined():
        dist.all_reduce(tensor)
    return tensor


def sum_gradients(parameters: Sequence[Tensor]) -> None:
    """Those that the processes have each accumulated alone.

    DDP would do so during a step's last backward pass, and then hang if a process ran out of memory
    in that pass, had no rows, or left a parameter unused.
    """
    users = total(torch.tensor([p.grad is not None for p in parameters], dtype=torch.int))
    for p, used in zip(parameters, users.tolist(), strict=True):
        if used:  # or weight decay would reach it, as it does not in one process
            p.grad = total(torch.zeros_like(p) if p.grad is None else p.grad.contiguous())


def _process_count() -> int:
    gpus, asked = torch.cuda.device_count(), count_from_environment(PROCESSES)
    if asked and 0 < gpus < asked:
        raise InputError(f"{PROCESSES}={asked} needs as many GPUs, and this job can see {gpus}")
    return asked or max(gpus, 1)


def _work(rank: int, size: int, threads: int, folder: Path, function: Any, *arguments: Any) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN if rank else signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # torch has it sent if the supervisor dies
    progress.show(f"(process {rank}) " if rank else "", only_warnings=rank > 0)
    set_threads(threads)
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    os.environ |= {"GLOO_SOCKET_IFNAME": loopback, "NCCL_SOCKET_IFNAME": loopback}
    if on_gpus := torch.cuda.device_count():
        torch.cuda.set_device(rank)
    backend = "cpu:gloo,cuda:nccl" if on_gpus else "gloo"
    store = dist.FileStore(str(folder / "store"), size)
    dist.init_process_group(backend, store=store, rank=rank, world_size=size, timeout=PATIENCE)
    try:
        reply = {"result": function(*arguments), "used": provenance.used()}
    except (*_PLAIN_ERRORS.values(),) as error:
        name = next(name for name, kind in _PLAIN_ERRORS.items() if isinstance(error, kind))
        files.write_record(folder / "error.json", {"kind": name, "message": str(error)})
        raise
    files.write_record(folder / f"{rank}.json", reply)
    dist.barrier()
    dist.destroy_process_group()


def on_every_device(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call it in a process for each device. Gives the leader's result, which JSON must hold."""
    if (count := _process_count()) == 1:
        return function(*arguments)
    progress.log.info(f"Training in {count} processes, which share each batch")
    with tempfile.TemporaryDirectory(prefix="genotok-") as scratch:
        told = count, max(1, torch.get_num_threads() // count), Path(scratch), function, *arguments
        team = launcher.spawn(_work, told, count, join=False, daemon=True)
        assert team is not None
        with stopping.listening(team.processes[0].terminate) as stop:
            try:
                while not team.join(grace_period=1):
                    pass
            except (launcher.ProcessExitedException, launcher.ProcessRaisedException) as failure:
                if (said := Path(scratch, "error.json")).exists():
                    error = files.read_record(said)
                    raise _PLAIN_ERRORS[error["kind"]](error["message"]) from None
                stop.asked |= team.processes[0].exitcode in (stopping.EXIT_CODE, -signal.SIGTERM)
                if not stop.asked:
                    raise ChildProcessError(
                        f"training {str(failure).strip().lstrip('- ')}\nOne of {count} processes "
                        "died, perhaps of too little memory; run again to go on from the checkpoint"
                    ) from None
        if stop.asked:
            raise SystemExit(stopping.EXIT_CODE)
        replies = [files.read_record(Path(scratch, f"{rank}.json")) for rank in range(count)]
    provenance.note_workers([reply["used"] for reply in replies])
    return replies[0]["result"]
