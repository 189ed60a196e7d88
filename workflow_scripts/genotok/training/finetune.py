"""Fine-tuning a network, from a pretrained backbone or from scratch."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch

from genotok import files
from genotok.compiled import refuse_lost_threads
from genotok.errors import InputError, unknown
from genotok.models import checkpoints
from genotok.models.backbone import Backbone
from genotok.models.build import unfilled
from genotok.models.checkpoints import Blueprint
from genotok.models.offline import offline
from genotok.progress import log
from genotok.sequences.ragged import Ragged
from genotok.settings.design import checkpoint_of
from genotok.settings.schema import Lora
from genotok.tasks.types.base import TaskType, saved_type
from genotok.tokenization.base import Tokenizer
from genotok.tokenization.store import load_tokenizer, tokenizer_checksum
from genotok.training import device, loop, together
from genotok.training.device import TooLittleMemoryError, best_device, device_of
from genotok.training.objectives.framing import Framing
from genotok.training.objectives.supervised import Classifier, Supervised
from genotok.training.predictors import Fit, Fitted, Predictor
from genotok.training.recipes import FinetuneRecipe, Folders

# Settings of the search, which decide which fits are made but change none.
_SEARCH = {"learning_rate", "batch_size", "search_seeds", "validation_share", "augment"}


@dataclass
class NetworkPredictor(Predictor):
    model: Classifier
    blueprint: Blueprint
    task_type: TaskType

    def __post_init__(self) -> None:
        self.tokenizer = self.model.tokenizer

    def outputs(self, bases: Ragged) -> np.ndarray:
        work = partial(self.model.outputs, bases)
        return device.within_memory(work, device.token_budget(self.model.backbone)).numpy()

    def answers(self, bases: Ragged) -> np.ndarray:
        refuse_lost_threads()
        return self.task_type.answers(self.outputs(bases))

    def coverage(self, bases: Ragged) -> dict[str, int]:
        framing, counts = self.model.framing, super().coverage(bases)
        if framing.limit:
            over = framing.token_counts(self.model.tokenizer, bases) > framing.limit
            counts["cut" if framing.cuts else "windowed"] = int(over.sum())
        return counts

    def save(self, folder: Path) -> None:
        extra = self.task_type.record() | {"framing": asdict(self.model.framing)}
        model = self.model
        checkpoints.write_checkpoint(folder, model, self.blueprint, model.tokenizer, **extra)


def restore(folder: Path) -> NetworkPredictor:
    blueprint, tokenizer, record = checkpoints.open_checkpoint(folder)
    framing, task_type = Framing(**record["framing"]), saved_type(record)
    with unfilled():
        model = Classifier(blueprint.build(tokenizer), tokenizer, framing, task_type.outputs)
    checkpoints.load_weights(model, folder)
    return NetworkPredictor(model.to(best_device()).eval(), blueprint, task_type)


def load_pretrained(folder: Path) -> tuple[Backbone, Tokenizer, Framing]:
    backbone, tokenizer = checkpoints.load_backbone(folder)
    return backbone, tokenizer, Framing(backbone.opening, backbone.closing, backbone.context)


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


class Learner:
    def __init__(self, recipe: FinetuneRecipe, folders: Folders):
        self.recipe, self.backbones = recipe, folders.backbones
        if self.backbones:
            self.blueprint, self.tokenizer, _ = checkpoints.open_checkpoint(self.backbones[1])
        else:
            self.tokenizer = load_tokenizer(str(folders.tokenizer))
            rows = self.tokenizer.vocab_size
            self.blueprint = Blueprint(recipe.architecture, recipe.options, rows)
        settings = recipe.settings.model_dump(exclude=_SEARCH), recipe.flip_training
        self._common = asdict(self.blueprint), settings, tokenizer_checksum(self.tokenizer)
        self._checksum, self._saves = cache(files.file_checksum), False
        self._most: int | None = 1 if recipe.settings.lora else None  # adapters do not stack

    def _start(self, seed: int) -> Path | None:
        turn = checkpoint_of(seed, self.recipe.checkpoints)
        return self.backbones[turn] if self.backbones and not self.recipe.fresh_weights else None

    def _training_seed(self, seed: int) -> int:
        fixed = self.recipe.settings.shortcuts.training_seed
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
        shortcuts, outputs = self.recipe.settings.shortcuts, fit.train.type.outputs
        framing = Framing.fitting(backbone, self.tokenizer, fit.train.bases, shortcuts)
        torch.manual_seed(seed + 1)  # so that models of one width start from the same head
        return Classifier(backbone, self.tokenizer, framing, outputs).to(best_device())

    def _proven_model(self, fit: Fit) -> Classifier:
        model = self.model(fit)
        if not self._saves:
            save = NetworkPredictor(model, self.blueprint, fit.task_type).save
            checkpoints.prove_saving(model, save, lambda f: restore(f).model, fit.resume.parent)
            self._saves = True
        return model

    def trainer(self, model: Classifier, fit: Fit) -> loop.Trainer:
        seed, rate = self._training_seed(fit.seed), fit.setting["learning_rate"]
        objective, settings = Supervised(model, fit, self.recipe, seed), self.recipe.settings
        return loop.Trainer(model, objective, settings, rate, fit.resume, fit.on_progress)

    def fitted(self, fit: Fit, trainer: loop.Trainer) -> Fitted:
        trained, model = trainer.result(), trainer.model
        assert isinstance(model, Classifier)
        facts = asdict(trained) | {
            "parameters": checkpoints.count_parameters(model),
            "device": device.device_name(device_of(model)),
            "validation": trained.history[trained.best or 0]["score"],
        }
        return NetworkPredictor(model, self.blueprint, fit.task_type), facts

    def fit(self, fit: Fit) -> Fitted:
        model = self._proven_model(fit)
        with _adapters(model.backbone, self.recipe.settings.lora):
            loop.train_together([trainer := self.trainer(model, fit)])
        return self.fitted(fit, trainer)

    def most_together(self) -> int:
        if self._most is None:
            build = partial(self.blueprint.build, self.tokenizer)
            self._most = together.most_runs(build, self.blueprint.vocab_size, best_device())
        return self._most

    def fit_together(self, fits: Sequence[Fit]) -> list[Callable[[], Fitted]]:
        try:
            trainers = [self.trainer(self._proven_model(fit), fit) for fit in fits]
            loop.train_together(trainers)
        except Exception as error:
            if not (device.is_out_of_memory(error) or isinstance(error, TooLittleMemoryError)):
                raise
            log.warning(f"Out of memory with {len(fits)} runs together: they go on one by one")
            self._most = 1
            return []
        return [partial(self.fitted, *each) for each in zip(fits, trainers, strict=True)]
