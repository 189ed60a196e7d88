"""Building an architecture by name."""

import json
from collections.abc import Callable
from functools import cache
from types import ModuleType
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from genotok.errors import InputError
from genotok.models.backbone import Backbone
from genotok.settings.kinds import kind

PROBE_TOKENS = 16
_RANDOM_FILLS = {"normal_", "uniform_", "kaiming_uniform_"}


class unfilled(TorchFunctionMode):
    """Within this, modules are built without drawing the random weights that a file will replace.

    Their memory is not even touched. Unlike on the meta device, computed buffers are still made.
    """

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if getattr(func, "__name__", None) in _RANDOM_FILLS:
            return args[0] if args else kwargs["tensor"]
        return func(*args, **kwargs or {})


@torch.no_grad()
def check_backbone(backbone: Backbone, rows: int, name: str, causal: bool = False) -> None:
    """Refuse a network whose scores would rest on padding, or on seeing what it must predict."""
    if not isinstance(backbone, Backbone):
        raise InputError(f"{name}: `build` returned a {type(backbone).__name__}, not a Backbone")
    if backbone.fixed_length:
        return
    length = min(PROBE_TOKENS, backbone.context or PROBE_TOKENS)
    ids, half = (torch.arange(2 * length).view(2, -1) * 7 + 5) % rows, length // 2
    was_training, lengths = backbone.training, torch.tensor([length, half])
    padded, alone = backbone.eval()(ids, lengths), backbone(ids[1:, :half])[0]
    whole = backbone(ids)
    backbone.train(was_training)
    if padded.shape != (shape := (*ids.shape, getattr(backbone, "width", None))):
        raise InputError(f"{name}: gives {tuple(padded.shape)} for (batch, length, width) {shape}")
    slack = 1e-3 * float(alone.abs().max())
    if not torch.allclose(padded[1, :half], alone, atol=slack):
        raise InputError(f"{name}: padding changes the states of real positions")
    if causal and not torch.allclose(whole[1, :half], alone, atol=slack):
        raise InputError(f"{name}: a position sees later tokens, so 'next_token' cannot train it")


@cache
def _check_own(module: ModuleType, name: str, rows: int, options: str, causal: bool) -> None:
    """On a copy of its own, and leaving the random stream as it was."""
    with torch.random.fork_rng(devices=[]), torch._C.DisableTorchFunction():  # even if `unfilled`
        check_backbone(module.build(rows, **json.loads(options)), rows, name, causal)


def build_model(architecture: str, vocab_size: int, **options: Any) -> Backbone:
    """A module with fresh weights, from `(ids, lengths=None)` to hidden states."""
    found = kind("architecture", architecture)
    if found.declaration.baseline:
        raise InputError(f"{architecture!r} is a baseline, not a neural network")
    module, options = found.load(), found.options(options)
    if found.is_plugin:
        causal = found.declaration.objective == "next_token"
        _check_own(module, found.name, vocab_size, json.dumps(options), causal)
    backbone: Backbone = module.build(vocab_size, **options)
    return backbone
