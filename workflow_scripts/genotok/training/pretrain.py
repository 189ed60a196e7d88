"""Pretraining: a short run at each learning rate, then a full run at the best on validation."""

from dataclasses import asdict
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import torch

from genotok import files
from genotok.errors import DivergedError
from genotok.models.checkpoints import (
    Blueprint,
    count_parameters,
    load_backbone,
    prove_saving,
    write_checkpoint,
)
from genotok.progress import Progress, log
from genotok.sequences.genome import load_genome
from genotok.settings.kinds import kind
from genotok.settings.specs import PretrainJob
from genotok.tokenization.store import load_tokenizer, tokenizer_checksum
from genotok.training import distributed, loop
from genotok.training.device import best_device, device_name
from genotok.training.grids import at_edge
from genotok.training.objectives.language import LanguageModel
from genotok.training.runs import Record, Run


class Pretraining:
    def __init__(self, job: PretrainJob):
        self.job, settings = job, job.settings
        self.tokenizer = load_tokenizer(job.layout.tokenizer(job.tokenizer))
        self.genome = load_genome(job.layout.genome(job.genome))
        self.blueprint = Blueprint(job.architecture, job.options, self.tokenizer.vocab_size)
        self.team = distributed.Team()
        self.objective = kind("architecture", job.architecture).declaration["objective"]
        self.rates = settings.learning_rate
        if job.repeat:
            self.rates = [files.read_record(job.layout.pretraining(job.model))["learning_rate"]]
        self.swept = self.rates if len(self.rates) > 1 else []
        self.sweep_steps = min(settings.sweep_steps, settings.steps)
        self.sweep_is_full = bool(self.swept) and self.sweep_steps == settings.steps
        steps = len(self.swept) * self.sweep_steps + (0 if self.sweep_is_full else settings.steps)
        self.progress = Progress(f"Pretraining {job.subject}", steps)

    def _run(self, rate: float, steps: int) -> Run:
        settings = self.job.settings.model_dump(exclude={"learning_rate", "sweep_steps"})
        key = self.job.run_key(
            [asdict(self.blueprint), settings, self.job.masking, rate, steps],
            [self.genome.checksum, tokenizer_checksum(self.tokenizer)],
        )
        return Run(Path(self.job.work, key))

    def train(self, run: Run, rate: float, steps: int, on_progress: loop.OnProgress) -> Record:
        """One run, or this process's share of it."""
        settings, device = self.job.settings, best_device()
        torch.manual_seed(settings.seed)
        model = LanguageModel(self.blueprint.build(self.tokenizer)).to(device)
        save = partial(
            write_checkpoint,
            module=model.backbone,
            blueprint=self.blueprint,
            tokenizer=self.tokenizer,
        )
        prove_saving(model.backbone, save, lambda folder: load_backbone(folder)[0], run.folder)
        module = import_module(f"genotok.training.objectives.{self.objective}")
        objective = module.Objective(model, self.tokenizer, self.genome, self.job, steps)
        trainee = loop.Trainee(model, objective, settings, rate, run.resume, on_progress)
        loop.train_together([trainee])
        record = asdict(trainee.result()) | {
            "objective": self.objective,
            "learning_rate": rate,
            "parameters": count_parameters(model),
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
        def advance(share: float, remark: str) -> None:
            self.progress.advance(share * steps, remark)

        counted = need_model and self.sweep_is_full  # it was one of the sweep's runs
        with self.progress.part(0 if counted else steps):
            call = partial(self.team.call, _train, self.job, run, rate, steps, on_progress=advance)
            return run.ensure(call, need_model)

    def _sweep_loss(self, rate: float) -> float | None:
        with (run := self._run(rate, self.sweep_steps)).locked():
            try:
                record = self._ensure(run, rate, self.sweep_steps)
            except DivergedError as error:
                log.warning(f"{self.job.model}: learning rate {rate} loses: {error}")
                return None
        return float(record["history"][record["best"]]["loss"])

    def publish(self) -> None:
        with self.team:
            self._publish()

    def _publish(self) -> None:
        job, settings = self.job, self.job.settings
        losses = {rate: self._sweep_loss(rate) for rate in self.swept}
        finite = {rate: loss for rate, loss in losses.items() if loss is not None}
        if losses and not finite:
            raise DivergedError(f"{job.model} diverged at every pretraining rate; try lower ones")
        rate = min(finite, key=finite.__getitem__, default=self.rates[0])
        for loser in {*self.swept} - {rate} if self.sweep_is_full else ():
            self._run(loser, settings.steps).drop_model()
        with (run := self._run(rate, settings.steps)).locked():
            try:
                record = self._ensure(run, rate, settings.steps, need_model=True)
            except DivergedError as error:
                advice = "try lower rates in pretrain.learning_rate"
                raise DivergedError(f"{job.model}, at rate {rate}: {error}; {advice}") from None
            files.copy_whole(run.model, job.layout.pretrained(job.subject))
        record |= {
            "sweep": [{"learning_rate": rate, "loss": loss} for rate, loss in losses.items()],
            "at_edge": at_edge({"learning_rate": rate}, {"learning_rate": settings.learning_rate}),
            "settings": settings.model_dump(),
        }
        files.write_record(job.layout.pretraining(job.subject), record)
        figures = ", ".join(f"{name} {value:.4f}" for name, value in record["test"].items())
        log.info(f"Pretrained {job.subject} at rate {rate}; on test regions: {figures}")


def _train(job: PretrainJob, *arguments: Any) -> Record:
    """A worker is sent the spec, and opens the genome and the tokenizer for itself."""
    return Pretraining(job).train(*arguments)
