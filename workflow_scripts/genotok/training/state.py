"""Everything that the training loop needs to go on from a step, as one file.

Batches, masks and dropout are functions of (seed, step), and the rate of the step, so there is no
random state, place in the data or schedule to save. Nor does the file say how many devices made it.
"""

import json
import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from genotok import files
from genotok.training.optimiser import AdamW


@dataclass
class Log:
    step: int = 0
    seconds: float = 0.0
    history: list[dict[str, float]] = field(default_factory=list)  # a row for each evaluation
    best: int | None = None  # the row of `history` whose weights are kept
    precision: list[str] = field(default_factory=list)  # two, if it was resumed in another
    together: int = 1  # the most runs that trained at once, this one among them


def _seal(log: str, tensors: dict[str, Tensor]) -> str:
    seal = zlib.crc32(log.encode())
    for name in sorted(tensors):
        seal = zlib.crc32(tensors[name].detach().flatten().view(torch.uint8).numpy().data, seal)
    return str(seal)


@dataclass
class State:
    model: nn.Module
    optimiser: AdamW
    recent_loss: Tensor  # summed since the last evaluation
    log: Log = field(default_factory=Log)
    best_weights: dict[str, Tensor] = field(default_factory=dict)

    def weights(self) -> dict[str, Tensor]:
        """A copy of all that training changes."""
        every = self.model.named_parameters(remove_duplicate=False)
        frozen = {name for name, parameter in every if not parameter.requires_grad}
        return {
            name: tensor.detach().to("cpu", copy=True).contiguous()
            for name, tensor in self.model.state_dict().items()
            if name not in frozen
        }

    def set_weights(self, weights: dict[str, Tensor]) -> None:
        self.model.load_state_dict(self.model.state_dict() | weights)

    def save(self, path: Path) -> None:
        groups = {"model": self.weights(), "best": self.best_weights}
        groups |= {"loss": {"recent": self.recent_loss}, "optimiser": self.optimiser.moments}
        tensors = {
            f"{group}/{name}": tensor.cpu().contiguous()
            for group, named in groups.items()
            for name, tensor in named.items()
        }
        with files.whole(path) as draft:
            log = json.dumps(asdict(self.log))
            save_file(tensors, draft, {"log": log, "seal": _seal(log, tensors)})

    def load(self, path: Path) -> None:
        with safe_open(path, "pt") as saved:
            said, tensors = saved.metadata(), {k: saved.get_tensor(k).clone() for k in saved.keys()}  # noqa: SIM118
        if said.get("seal") != _seal(said.get("log", ""), tensors):
            raise ValueError("its contents have changed")
        groups: dict[str, dict[str, Tensor]] = {}
        for key, tensor in tensors.items():
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = tensor
        self.log = Log(**json.loads(said["log"]))
        self.set_weights(groups.pop("model"))
        self.best_weights = groups.pop("best", {})
        self.recent_loss.copy_(groups.pop("loss")["recent"])
        for name, moment in self.optimiser.moments.items():
            moment.copy_(groups["optimiser"][name])
