"""Training several runs in one set of kernels: how many, and which batches share a pass.

Only the backbones' work is shared. Heads, losses, optimisers and checkpoints stay each run's own.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

import torch
from torch import Tensor

from genotok.models.backbone import Backbone
from genotok.models.build import unfilled
from genotok.models.checkpoints import count_parameters
from genotok.models.stacking import forward_together
from genotok.progress import log
from genotok.training.device import count_from_environment, is_out_of_memory, training_type
from genotok.training.objectives.batches import Batch

MOST_RUNS = 16
MOST_PARAMETERS = 64_000_000  # of all the runs; a larger model fills a GPU by itself
PROBE_LENGTHS = [37, 1, 20], [5], [16, 33, 2, 9]  # a batch for each of three members
TOLERANCES = {torch.float32: 1e-3, torch.bfloat16: 1e-1}


def passes(parts: Sequence[Sequence[Batch]], budget: int) -> Iterator[dict[int, Batch]]:
    """Given each run's parts: forward passes within a budget, as parts by their run's number."""
    for row in zip_longest(*parts):
        shared: dict[int, Batch] = {}
        for run, part in enumerate(row):
            if part is None:
                continue
            rows, lengths = zip(*(each.ids.shape for each in (*shared.values(), part)), strict=True)
            if shared and len(rows) * max(rows) * max(lengths) > budget:
                yield shared
                shared = {}
            shared[run] = part
        yield shared


def with_hidden(backbones: Sequence[Backbone], parts: dict[int, Batch]) -> dict[int, Batch]:
    """The parts of a pass, with their backbones' outputs if there is work to share."""
    if len(parts) == 1:
        return parts
    ids, lengths = zip(*((part.ids, part.lengths) for part in parts.values()), strict=True)
    hidden = forward_together([backbones[run] for run in parts], ids, lengths)
    return {run: replace(parts[run], hidden=h) for run, h in zip(parts, hidden, strict=True)}


def difference(
    build: Callable[[], Backbone], vocab_size: int, device: torch.device, dtype: torch.dtype
) -> float:
    """The largest relative error of an output or gradient together, against the same alone."""
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.default_generator.manual_seed(0)
        backbones = [build() for _ in PROBE_LENGTHS]
        for parameter in (p for backbone in backbones for p in backbone.parameters()):
            parameter.mul_(0.5 + torch.rand_like(parameter))  # some start as the same constants
        lengths = [torch.tensor(own) for own in PROBE_LENGTHS]
        ids = [torch.randint(vocab_size, (len(own), max(own))).to(device) for own in PROBE_LENGTHS]
    parameters = [p for backbone in backbones for p in backbone.to(device).parameters()]

    def results(forward: Callable[[], list[Tensor]]) -> list[Tensor]:
        with torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
            hidden = torch.cat([states.flatten() for states in forward()])
        loss = hidden.float() @ torch.arange(len(hidden), device=device).sin()
        return [hidden.detach(), *torch.autograd.grad(loss, parameters)]

    alone = results(lambda: [b(*batch) for b, *batch in zip(backbones, ids, lengths, strict=True)])
    pairs = zip(alone, results(lambda: forward_together(backbones, ids, lengths)), strict=True)
    return float(torch.stack([(a - b).norm() / a.norm().clamp(min=1e-30) for a, b in pairs]).max())


def _objection(
    build: Callable[[], Backbone], vocab_size: int, device: torch.device, dtype: torch.dtype
) -> str | None:
    try:
        error = difference(build, vocab_size, device, dtype)
    except Exception as failure:  # training alone will meet it again, if it is not ours
        cause = "out of memory" if is_out_of_memory(failure) else repr(failure)
        return f"it fails on a small batch: {cause}"
    wrong = not error <= TOLERANCES[dtype]
    return f"it differs from training alone by {error:.1e} in {dtype}" if wrong else None


def most_runs(build: Callable[[], Backbone], vocab_size: int, device: torch.device) -> int:
    """How many runs of a backbone may train together. It is checked before any do.

    A CPU gains nothing, and its results would depend in their last bits on the company.
    """
    most = count_from_environment("GENOTOK_TOGETHER")
    if most == 1 or (most is None and device.type == "cpu"):
        return 1
    with unfilled():
        backbone = build()
    most = most or min(MOST_RUNS, MOST_PARAMETERS // count_parameters(backbone))
    if most < 2 or not backbone.stacks:
        return 1
    for dtype in dict.fromkeys([torch.float32, training_type(device, backbone.width)]):
        if reason := _objection(build, vocab_size, device, dtype):
            log.warning(f"Runs train one by one and not together, since {reason}")
            return 1
    log.info(f"Up to {most} runs train together, which matches training them alone")
    return most
