"""Pretraining: a short run at each learning rate, then a full run at the best on validation."""

from dataclasses import asdict
from functools import partial
from pathlib import Path

import torch

from genotok import files
from genotok.errors import DivergedError
from genotok.genomes.genome import load_genome
from genotok.models import checkpoints
from genotok.progress import Progress, log
from genotok.settings.kinds import kind
from genotok.tokenization.store import load_tokenizer, tokenizer_checksum
from genotok.training import distributed, loop
from genotok.training.device import best_device, device_name
from genotok.training.objectives.language import OBJECTIVES, LanguageModel
from genotok.training.recipes import Folders, PretrainRecipe, at_edge
from genotok.training.runs import Record, Run


class Pretraining:
    def __init__(self, recipe: PretrainRecipe, folders: Folders, title: str):
        self.recipe, self.folders, self.title = recipe, folders, title
        self.tokenizer = load_tokenizer(str(folders.tokenizer))
        self.genome, rows = load_genome(Path(str(folders.genome))), self.tokenizer.vocab_size
        self.blueprint = checkpoints.Blueprint(recipe.architecture, recipe.options, rows)
        self.objective = kind("architecture", recipe.architecture).declaration.objective

    def __reduce__(self) -> tuple[object, ...]:
        """A worker opens the genome and the tokenizer for itself."""
        return type(self), (self.recipe, self.folders, self.title)

    def _run(self, rate: float, steps: int) -> Run:
        settings = self.recipe.settings.model_dump(exclude={"learning_rate", "sweep_steps"})
        inputs = self.genome.checksum, tokenizer_checksum(self.tokenizer)
        asked = asdict(self.blueprint), settings, self.recipe.masking, rate, steps
        return Run(self.folders.work / self.recipe.run_key(asked, inputs))

    def train(self, run: Run, rate: float, steps: int) -> Record:
        """One run, or this process's share of it."""
        settings, device = self.recipe.settings, best_device()
        torch.manual_seed(settings.seed)
        model = LanguageModel(backbone := self.blueprint.build(self.tokenizer)).to(device)

        def save(folder: Path) -> None:
            checkpoints.write_checkpoint(folder, backbone, self.blueprint, self.tokenizer)

        checkpoints.prove_saving(
            backbone, save, lambda f: checkpoints.load_backbone(f)[0], run.folder
        )
        data = self.tokenizer, self.genome
        objective = OBJECTIVES[self.objective](model, *data, self.recipe, steps)
        progress = Progress(f"Pretraining {self.title} for {steps:,} steps at rate {rate:g}", 1)
        trainer = loop.Trainer(model, objective, settings, rate, run.resume, progress.advance)
        loop.train_together([trainer])
        record = asdict(trainer.result()) | {
            "objective": self.objective,
            "learning_rate": rate,
            "parameters": checkpoints.count_parameters(model),
            "bases_seen": objective.bases_seen(),
            "device": device_name(device),
            "processes": distributed.size(),
        }
        if steps == settings.steps:
            test = partial(objective.evaluate, model, "test")
            record["test"] = loop.held_out(model, objective, test)
            if distributed.rank() == 0:
                with files.whole_folder(run.model) as draft:
                    save(draft)
        return record

    def _ensure(self, run: Run, rate: float, steps: int, need_model: bool = False) -> Record:
        train = partial(distributed.on_every_device, self.train, run, rate, steps)
        return run.ensure(train, need_model)

    def _sweep_loss(self, rate: float, steps: int) -> float | None:
        with (run := self._run(rate, steps)).locked():
            try:
                record = self._ensure(run, rate, steps)
            except DivergedError as error:
                log.warning(f"{self.title}: learning rate {rate} loses: {error}")
                return None
        return float(record["history"][record["best"]]["loss"])

    def publish(self, backbone: Path, record_file: Path, rate: float | None = None) -> list[str]:
        """Write the backbone and its record, sweeping unless told a `rate`. Gives its key."""
        settings, rates = self.recipe.settings, self.recipe.settings.learning_rate
        brief = min(settings.sweep_steps, settings.steps)
        swept = rates if len(rates) > 1 and not rate else []
        losses = {each: self._sweep_loss(each, brief) for each in swept}
        finite = {each: loss for each, loss in losses.items() if loss is not None}
        if losses and not finite:
            raise DivergedError(f"{self.title} diverged at every pretraining rate; try lower ones")
        rate = min(finite, key=finite.__getitem__, default=rate or rates[0])
        for loser in {*swept} - {rate} if brief == settings.steps else ():
            self._run(loser, settings.steps).drop_model()
        with (run := self._run(rate, settings.steps)).locked():
            try:
                record = self._ensure(run, rate, settings.steps, need_model=True)
            except DivergedError as error:
                advice = "try lower rates in pretrain.learning_rate"
                raise DivergedError(f"{self.title}, at rate {rate}: {error}; {advice}") from None
            files.copy_whole(run.model, backbone)
        record |= {
            "sweep": [{"learning_rate": rate, "loss": loss} for rate, loss in losses.items()],
            "at_edge": at_edge({"learning_rate": rate}, {"learning_rate": rates}),
            "settings": settings.model_dump(),
        }
        files.write_record(record_file, record)
        figures = ", ".join(f"{name} {value:.4f}" for name, value in record["test"].items())
        log.info(f"Pretrained {self.title} at rate {rate}; on test regions: {figures}")
        return [run.folder.name]
