"""A network and a gapped k-mer model, trained apart and then weighed on validation data.

The network finds motifs and where they sit; the k-mers gather weak signs from little data.
"""

import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.optimize import minimize

from genotok.errors import InputError
from genotok.sequences.ragged import Ragged
from genotok.settings.kinds import kind
from genotok.tasks.types.base import TaskType
from genotok.training import finetune
from genotok.training.baselines import gapped_kmers
from genotok.training.baselines.gapped_kmers import GappedKmers
from genotok.training.finetune import NetworkPredictor
from genotok.training.loop import Trainer
from genotok.training.objectives.supervised import Classifier
from genotok.training.predictors import Fit, Fitted, prediction_table, table_score

PENALTIES = (8.0, 2.0, 0.5)
PRIOR = 2.0  # pulls the weights towards an even blend, where validation data is scarce
_KMERS = "kmers.safetensors"


@dataclass
class Blend(NetworkPredictor):
    """The network's outputs times `share`, plus those of `kmers`, which hold their own weight."""

    kmers: GappedKmers = field(kw_only=True)
    share: float = field(kw_only=True)

    def outputs(self, bases: Ragged) -> np.ndarray:
        return self.share * super().outputs(bases) + self.kmers(bases)

    def save(self, folder: Path) -> None:
        super().save(folder)
        save_file(vars(self.kmers) | {"share": np.array([self.share])}, folder / _KMERS)


def restore(folder: Path) -> Blend:
    saved = load_file(folder / _KMERS)
    share = float(saved.pop("share")[0])
    return _blended(finetune.restore(folder), GappedKmers(**saved), share)


def _blended(network: NetworkPredictor, kmers: GappedKmers, share: float) -> Blend:
    return Blend(network.model, network.blueprint, network.task_type, kmers=kmers, share=share)


def _weigh(
    network: np.ndarray, kmers: np.ndarray, targets: np.ndarray, task_type: TaskType
) -> tuple[float, np.ndarray]:
    """The least loss, and where: the two models' weights, neither below 0, then the biases."""
    parts = np.stack([network, task_type.linear_scale * kmers])
    even = np.array([0.5, 0.5, *np.zeros(targets.shape[1])])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        outputs, away = np.tensordot(weights[:2], parts, 1) + weights[2:], weights - even
        total, slope = task_type.dense_loss(outputs, targets)
        gradient = np.append(np.tensordot(parts, slope), slope.sum(0))
        return total + PRIOR * away @ away / 2, gradient + PRIOR * away

    bounds = [(0, None)] * 2 + [(None, None)] * targets.shape[1]
    best = minimize(loss, even, jac=True, bounds=bounds)
    best.x[1] *= task_type.linear_scale
    return best.fun, best.x


def _blend(network: NetworkPredictor, fit: Fit) -> Blend:
    train, wanted = (network.task_type.dense(each.labels) for each in (fit.train, fit.selection))
    outputs = network.outputs(fit.selection.bases)
    tried = (
        (*_weigh(outputs, kmers(fit.selection.bases), wanted, network.task_type), kmers)
        for kmers in gapped_kmers.fit(fit.train.bases, train, PENALTIES)
    )
    _, (share, scale, *bias), kmers = min(tried, key=lambda each: each[0])
    scaled = GappedKmers(np.float32(scale) * kmers.weight, scale * kmers.bias + bias)
    return _blended(network, scaled, float(share))


class Learner(finetune.Learner):
    def model(self, fit: Fit) -> Classifier:
        most = kind("architecture", self.recipe.architecture).declaration.most_classes
        if (outputs := fit.train.type.outputs) > most:
            raise InputError(f"{self.recipe.architecture} takes {most} classes, not {outputs:,}")
        return super().model(fit)

    def fitted(self, fit: Fit, trainer: Trainer) -> Fitted:
        network, facts = super().fitted(fit, trainer)
        assert isinstance(network, NetworkPredictor)
        started, blend = time.monotonic(), _blend(network, fit)
        mirrored = blend.task_type.outputs == 2  # one class's weights are minus the other's
        return blend, facts | {
            "parameters": facts["parameters"] + blend.kmers.weight.size // (1 + mirrored),
            "seconds": facts["seconds"] + time.monotonic() - started,
            "network_share": blend.share,
            "validation": table_score(prediction_table(blend, fit.selection), fit.train.type),
        }
