"""AdamW and its schedule."""

import math
from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from genotok.settings.schema import Optimiser
from genotok.training.device import TooLittleMemoryError, is_out_of_memory

FIRST_RATE = 1e-6
_MOMENTS = ("mean", "square", "step")


def learning_rate(settings: Optimiser, peak: float, step: int, steps: int) -> float:
    """A linear rise over `warmup`, which is a share of the steps if below 1, then the decay."""
    warmup = round(settings.warmup * steps if settings.warmup < 1 else settings.warmup)
    if step < warmup:
        first = min(FIRST_RATE, peak)
        return first + (peak - first) * step / warmup
    done = (step - warmup) / max(1, steps - warmup)
    left = (1 + math.cos(math.pi * done)) / 2 if settings.decay == "cosine" else 1 - done
    final = peak * settings.final_share if settings.final_rate is None else settings.final_rate
    return final + (peak - final) * left


class AdamW:
    """torch's fused update, which also applies the clipping.

    It is called as a function: the `Optimizer` class imports torch's compiler, at 2 s a job.
    """

    def __init__(
        self, model: nn.Module, settings: Optimiser, decays: Callable[[str, Tensor], bool]
    ):
        self.settings = settings
        trained = {name: p for name, p in model.named_parameters() if p.requires_grad}
        # By weight decay: each parameter with its moments.
        self.groups: dict[float, list[tuple[Tensor, ...]]] = {}
        self.moments: dict[str, Tensor] = {}
        for name, parameter in trained.items():
            count = parameter.new_zeros((), dtype=torch.float32)
            zeros = torch.zeros_like(parameter), torch.zeros_like(parameter), count
            decay = settings.weight_decay if decays(name, parameter) else 0.0
            self.groups.setdefault(decay, []).append((parameter, *zeros))
            self.moments |= {f"{kind}/{name}": z for kind, z in zip(_MOMENTS, zeros, strict=True)}
        self.parameters = list(trained.values())

    def zero_grad(self) -> None:
        for parameter in self.parameters:
            parameter.grad = None

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Only measuring the gradient allocates, and it changes nothing, so it can be retried."""
        excess = None
        for last_try in (False, True):
            try:
                excess = self._excess()
                self._update(rate, excess)
                return
            except Exception as error:
                if not is_out_of_memory(error):
                    raise
                if excess is not None or last_try:
                    raise TooLittleMemoryError(
                        "out of memory in the optimiser's step, where a smaller batch cannot help; "
                        "use a smaller model or a larger device"
                    ) from error
            torch.cuda.empty_cache()

    def _excess(self) -> Tensor:
        """What to divide the gradient by, for its norm to be at most `clip`."""
        grads = [p.grad for p in self.parameters if p.grad is not None]
        norm = nn.utils.get_total_norm(grads).float()
        return ((norm + 1e-6) / self.settings.clip).clamp(min=1)

    def _update(self, rate: float, excess: Tensor) -> None:
        settings = self.settings
        for decay, group in self.groups.items():
            if not (used := [(p, p.grad, *rest) for p, *rest in group if p.grad is not None]):
                continue
            parameters, grads, means, squares, steps = map(list, zip(*used, strict=True))
            adamw(
                parameters, grads, means, squares, [], steps, fused=True, grad_scale=excess,
                amsgrad=False, maximize=False, lr=rate, weight_decay=decay,
                beta1=settings.betas[0], beta2=settings.betas[1], eps=settings.epsilon,
            )  # fmt: skip
