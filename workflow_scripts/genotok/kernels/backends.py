"""The one place that picks which implementation of Mamba's operations runs."""

import os
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

import torch
from torch import Tensor

from genotok.errors import InputError, unknown
from genotok.kernels import reference
from genotok.kernels.packing import Packing
from genotok.progress import log

CPU = torch.device("cpu")
# By type of device, best first.
FAST_BACKENDS = {
    "cpu": ["genotok.kernels.cpu"],
    "cuda": ["genotok.kernels.triton", "genotok.kernels.mamba_ssm"],
}
TOLERANCES = {torch.float32: 1e-4, torch.bfloat16: 5e-2}


class Probe(NamedTuple):
    """A random batch. The default spans several chunks and blocks of channels in every kernel."""

    lengths: tuple[int, ...] = (37, 1, 20)
    channels: int = 48
    states: int = 16

    def results(self, ops: ModuleType, device: torch.device, dtype: torch.dtype) -> list[Tensor]:
        """The three operations' output and its gradients, with activations in `dtype`."""
        generator = torch.Generator().manual_seed(0)
        tokens, channels, states = sum(self.lengths), self.channels, self.states
        rows, each = (tokens, channels), (channels,)
        shapes = [rows] * 3 + [each] * 4 + [(channels, 4), (channels, states), (tokens, 2 * states)]
        with torch.inference_mode(False), torch.enable_grad():
            drawn = (torch.randn(shape, generator=generator, device=CPU) for shape in shapes)
            # Rounded beforehand, so that both types start from the same numbers.
            leaves = [t.bfloat16().to(device, torch.float32).requires_grad_() for t in drawn]
            x, step, gate, norm, bias, step_bias, skip, taps, a, bc = leaves
            step, gate, bc = (tensor.to(dtype) for tensor in (step, gate, bc))
            like = x.new_empty(len(self.lengths), max(self.lengths))
            packing = Packing(like, torch.tensor(self.lengths))
            with torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16):
                x = ops.conv_silu(ops.rms_norm(x, norm, 1e-5).to(dtype), taps, bias, packing)
                # Small steps, so that a state outlives its chunk.
                out = ops.scan(x, step, step_bias - 2, -a.exp(), bc, skip, gate, packing).float()
                return [out.detach(), *torch.autograd.grad(out.square().sum(), leaves)]

    def error(self, ops: ModuleType, device: torch.device, dtype: torch.dtype) -> float:
        """The largest relative error against the reference, on a CPU since that has no TF32."""
        expected = self.results(reference, CPU, torch.float32)
        pairs = zip(expected, self.results(ops, device, dtype), strict=True)
        errors = [(b.cpu() - a).abs().max() / a.abs().max().clamp(min=1e-30) for a, b in pairs]
        return float(torch.stack(errors).max())


def activation_types(device: torch.device) -> list[torch.dtype]:
    """The types that a back end meets on a device."""
    half = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return [torch.float32, torch.bfloat16] if half else [torch.float32]


def objection(path: str, device: torch.device, dtype: torch.dtype, width: int) -> str | None:
    """Why the back end in a module must not be used, if there is a reason."""
    try:
        backend = import_module(path)
    except Exception as failure:  # a compiled package that does not match can raise anything
        return f"it does not import: {failure!r}"
    if reason := backend.unfit(device, dtype, width):
        return str(reason)
    for activations in activation_types(device):
        try:
            error = Probe().error(backend, device, activations)
        except torch.OutOfMemoryError:
            raise  # no fault of the back end's, and the caller may make room
        except Exception as failure:  # as from a compiler, or a kernel built for another GPU
            return f"it fails on a small batch: {type(failure).__name__}: {failure}"
        if not error <= TOLERANCES[activations]:
            return f"it differs from the reference by {error:.1e} in {activations}"
    return None


def choose_backend(device: torch.device, dtype: torch.dtype, width: int) -> ModuleType:
    """The fastest back end that fits and is right. `GENOTOK_BACKEND` names one instead."""
    asked = os.environ.get("GENOTOK_BACKEND")
    if not asked and device.type == "cuda" and os.environ.get("GENOTOK_ENVIRONMENT") == "mamba-ssm":
        asked = "mamba_ssm"
    return _choose(device, dtype, width, asked)


@cache
def _choose(device: torch.device, dtype: torch.dtype, width: int, asked: str | None) -> ModuleType:
    modules = {path.rpartition(".")[2]: path for path in FAST_BACKENDS.get(device.type, [])}
    if asked and asked not in (valid := [*modules, "reference"]):
        raise InputError(unknown(f"GENOTOK_BACKEND for a {device.type} device", asked, valid))
    reasons = []
    for name, path in modules.items():
        if asked and name != asked:
            continue
        reason = objection(path, device, dtype, width)
        if reason is None:
            log.info(f"Mamba runs on the {name} back end, which matches the reference")
            return import_module(path)
        if asked:
            raise InputError(f"the {name} back end was asked for and cannot be used: {reason}")
        log.warning(f"Mamba cannot use the {name} back end, since {reason}")
        reasons.append(f"{name}: {reason}")
    if device.type == "cuda" and not asked:
        raise InputError(
            f"no fast back end for Mamba works on this GPU ({'; '.join(reasons)}). Triton needs a "
            "C compiler, Python's headers and cuda.h on this machine; GENOTOK_BACKEND=reference "
            "goes on without it, tens of times slower"
        )
    log.info("Mamba runs on the slow reference back end" + ", as asked" * bool(asked))
    return reference
