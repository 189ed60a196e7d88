"""Fine-tuning a network, from a pretrained backbone or from scratch."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch

from genotok import files
from genotok.errors import InputError, unknown
from genotok.models import checkpoints
from genotok.models.backbone import Backbone
from genotok.models.build import unfilled
from genotok.models.checkpoints import Blueprint
from genotok.models.offline import offline
from genotok.progress import log
from genotok.sequences.ragged import Ragged
from genotok.settings.schema import Lora
from genotok.settings.specs import FinetuneJob
from genotok.tokenization.store import load_tokenizer, tokenizer_checksum
from genotok.training import loop, together
from genotok.training.device import (
    TooLittleMemoryError,
    best_device,
    device_name,
    device_of,
    is_out_of_memory,
    token_budget,
    within_memory,
)
from genotok.training.framing import Framing
from genotok.training.objectives.classification import Classification, Classifier
from genotok.training.objectives.regression import Regression
from genotok.training.predictors import Fit, Fitted, Predictor, Units

# Settings of the search, which decide which fits are made but change none.
_SEARCH = {"learning_rate", "batch_size", "search_seeds", "validation_share", "augment"}


@dataclass
class NetworkPredictor(Predictor):
    model: Classifier
    blueprint: Blueprint
    classes: list[str]
    units: Units | None = None  # of a regression

    def __post_init__(self) -> None:
        self.tokenizer = self.model.tokenizer

    def outputs(self, bases: Ragged) -> np.ndarray:
        """Logits; or in a regression, one column in standard units."""
        work = partial(self.model.outputs, bases)
        return within_memory(work, token_budget(self.model.backbone)).numpy()

    def probabilities(self, bases: Ragged) -> np.ndarray:
        return torch.from_numpy(self.outputs(bases)).softmax(1).numpy()

    def values(self, bases: Ragged) -> np.ndarray:
        assert self.units
        return self.units.original(self.outputs(bases)[:, 0])

    def coverage(self, bases: Ragged) -> dict[str, int]:
        framing, counts = self.model.framing, super().coverage(bases)
        if framing.limit:
            over = framing.token_counts(self.model.tokenizer, bases) > framing.limit
            counts["cut" if framing.cuts else "windowed"] = int(over.sum())
        return counts

    def save(self, folder: Path) -> None:
        extra = {"classes": self.classes, "framing": asdict(self.model.framing)}
        if self.units:
            extra["units"] = asdict(self.units)
        checkpoints.write_checkpoint(
            folder, self.model, self.blueprint, self.model.tokenizer, **extra
        )


def restore(folder: Path) -> NetworkPredictor:
    blueprint, tokenizer, record = checkpoints.open_checkpoint(folder)
    framing, classes = Framing(**record["framing"]), record["classes"]
    with unfilled():
        model = Classifier(blueprint.build(tokenizer), tokenizer, framing, len(classes) or 1)
    checkpoints.load_weights(model, folder)
    units = None if classes else Units(**record["units"])
    return NetworkPredictor(model.to(best_device()).eval(), blueprint, classes, units)


def _adaptable(backbone: Backbone) -> list[str]:
    """The linear layers that a forward pass calls.

    Others are never used, or only their weights are, so an adapter on them would not train.
    """
    called: list[str] = []
    hooks = [
        module.register_forward_hook(lambda *_, name=name: called.append(name))
        for name, module in backbone.named_modules()
        if isinstance(module, torch.nn.Linear)
    ]
    ids = torch.zeros(1, backbone.fixed_length or 2, dtype=torch.long, device=device_of(backbone))
    with torch.no_grad():
        backbone.eval()(ids)
    for hook in hooks:
        hook.remove()
    return list(dict.fromkeys(called))


def _targets(backbone: Backbone, wanted: list[str]) -> list[str]:
    layers, targets = _adaptable(backbone), []
    for ending in wanted:
        if not (found := [name for name in layers if f".{name}".endswith(f".{ending}")]):
            endings = (name.rpartition(".")[2] for name in layers)
            raise InputError(f"lora.modules: {unknown('adaptable layer', ending, endings)}")
        targets += found
    return targets


@contextmanager
def _adapters(backbone: Backbone, lora: Lora | None) -> Iterator[None]:
    """Train low-rank updates instead of the weights, and fold them in afterwards."""
    if lora is None:
        yield
        return
    targets = _targets(backbone, lora.modules)
    with offline():
        import peft  # slow, and it imports transformers

    config = peft.LoraConfig(
        r=lora.rank, lora_alpha=lora.alpha, lora_dropout=lora.dropout, target_modules=targets
    )
    adapted = peft.LoraModel(backbone, config, "default")
    yield
    adapted.merge_and_unload()


def _units(fit: Fit) -> Units | None:
    return None if fit.train.classes else Units.of(fit.train)


class Learner:
    def __init__(self, job: FinetuneJob):
        self.job = job
        if start := job.start_of(1):
            self.blueprint, self.tokenizer, _ = checkpoints.open_checkpoint(start)
        else:
            self.tokenizer = load_tokenizer(job.layout.tokenizer(str(job.tokenizer)))
            self.blueprint = Blueprint(job.architecture, job.options, self.tokenizer.vocab_size)
        self._common = [
            asdict(self.blueprint),
            job.settings.model_dump(exclude=_SEARCH),
            job.flip_training,
            tokenizer_checksum(self.tokenizer),
        ]
        self._checksum, self._saves = cache(files.file_checksum), False
        self._most: int | None = 1 if job.settings.lora else None  # adapters do not stack

    def _start(self, seed: int) -> Path | None:
        return None if self.job.fresh_weights else self.job.start_of(seed)

    def _training_seed(self, seed: int) -> int:
        fixed = self.job.settings.shortcuts.training_seed
        return seed if fixed is None else fixed

    def identity(self, seed: int) -> object:
        weights = (start := self._start(seed)) and self._checksum(start / checkpoints.WEIGHTS)
        return [self._common, weights, self._training_seed(seed)]

    def model(self, fit: Fit) -> Classifier:
        seed, start = self._training_seed(fit.seed), self._start(fit.seed)
        torch.manual_seed(seed)
        with unfilled() if start else nullcontext():
            backbone = self.blueprint.build(self.tokenizer)
        if start:
            checkpoints.load_weights(backbone, start)
        shortcuts, outputs = self.job.settings.shortcuts, len(fit.train.classes) or 1
        framing = Framing.fitting(backbone, self.tokenizer, fit.train.bases, shortcuts)
        torch.manual_seed(seed + 1)  # so that models of one width start from the same head
        return Classifier(backbone, self.tokenizer, framing, outputs).to(best_device())

    def _proven_model(self, fit: Fit) -> Classifier:
        model = self.model(fit)
        if not self._saves:
            save = NetworkPredictor(model, self.blueprint, fit.train.classes, _units(fit)).save
            checkpoints.prove_saving(model, save, lambda f: restore(f).model, fit.resume.parent)
            self._saves = True
        return model

    def trainee(self, model: Classifier, fit: Fit) -> loop.Trainee:
        seed, rate = self._training_seed(fit.seed), fit.setting["learning_rate"]
        objective = (
            Regression(model, fit, self.job, seed, units)
            if (units := _units(fit))
            else Classification(model, fit, self.job, seed)
        )
        return loop.Trainee(model, objective, self.job.settings, rate, fit.resume, fit.on_progress)

    def fitted(self, fit: Fit, trainee: loop.Trainee) -> Fitted:
        trained, model = trainee.result(), trainee.model
        assert isinstance(model, Classifier)
        facts = asdict(trained) | {
            "parameters": checkpoints.count_parameters(model),
            "device": device_name(device_of(model)),
            "validation": trained.history[trained.best or 0]["score"],
        }
        return NetworkPredictor(model, self.blueprint, fit.train.classes, _units(fit)), facts

    def fit(self, fit: Fit) -> Fitted:
        model = self._proven_model(fit)
        with _adapters(model.backbone, self.job.settings.lora):
            loop.train_together([trainee := self.trainee(model, fit)])
        return self.fitted(fit, trainee)

    def most_together(self) -> int:
        if self._most is None:
            build = partial(self.blueprint.build, self.tokenizer)
            self._most = together.most_runs(build, self.blueprint.vocab_size, best_device())
        return self._most

    def fit_together(self, fits: Sequence[Fit]) -> list[Callable[[], Fitted]]:
        try:
            trainees = [self.trainee(self._proven_model(fit), fit) for fit in fits]
            loop.train_together(trainees)
        except Exception as error:
            if not (is_out_of_memory(error) or isinstance(error, TooLittleMemoryError)):
                raise
            log.warning(f"Out of memory with {len(fits)} runs together: they go on one by one")
            self._most = 1
            return []
        return [partial(self.fitted, *each) for each in zip(fits, trainees, strict=True)]
