"""The one training loop, for pretraining and for every task, of one run or of several at once."""

import math
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial, reduce
from pathlib import Path
from typing import TypeVar

import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from genotok.errors import DivergedError, InputError
from genotok.files import DiskFullError
from genotok.models.backbone import Backbone
from genotok.progress import log
from genotok.settings.schema import Optimiser
from genotok.training import distributed, stopping, together
from genotok.training.device import device_of, precision, seed_device, training_type, within_memory
from genotok.training.objectives import batches
from genotok.training.objectives.batches import Batch
from genotok.training.optimiser import AdamW, learning_rate
from genotok.training.state import Log, State

T = TypeVar("T")
CHECKPOINT_SECONDS = 600  # unless GENOTOK_CHECKPOINT_SECONDS says otherwise
WORTH_SAVING_SECONDS = 30  # at the end of training, since testing and writing are still to come
CHECK_EVERY = 50  # steps between looks at the loss; each look makes a GPU wait
Evaluation = dict[str, float]
OnProgress = Callable[[float, str], None]  # a share of the run just done, and a remark


class Network(nn.Module):
    """A backbone with whatever reads it out."""

    def __init__(self, backbone: Backbone):
        super().__init__()
        self.backbone = backbone


class Objective(ABC):
    seed: int
    steps: int
    evaluate_every: int
    budget: int  # tokens in one forward pass

    @abstractmethod
    def batches(self, step: int) -> tuple[list[Batch], int]:
        """A step's batch in parts within `budget`, and how many terms its loss has.

        Among several processes: the parts of this one's share, and the terms of the global batch.
        """

    @abstractmethod
    def loss(self, model: nn.Module, batch: Batch) -> Tensor:
        """The sum of the terms in one part."""

    @abstractmethod
    def evaluate(self, model: nn.Module) -> Evaluation:
        """Figures on held-out data, among them `loss`."""

    def merit(self, evaluation: Evaluation) -> tuple[float, ...] | None:
        """Ranks checkpoints, the highest first. None keeps the last."""
        return None


def batch_statistics(model: nn.Module) -> list[Tensor]:
    """What batch norm keeps of the batches that it has seen."""
    norms = (module for module in model.modules() if getattr(module, "track_running_stats", False))
    return [buffer for module in norms for buffer in module.buffers()]


def _within_memory(objectives: Sequence[Objective], work: Callable[[], T]) -> T:
    def attempt(budget: int) -> T:
        for objective in objectives:
            objective.budget = budget
        return work()

    return within_memory(attempt, min(objective.budget for objective in objectives))


def held_out(model: Network, objective: Objective, evaluate: Callable[[], T]) -> T:
    """`evaluate()` with no gradients, in smaller passes if memory runs out."""
    with torch.no_grad(), precision(model.backbone):
        return _within_memory([objective], evaluate)


def _checkpoint_seconds() -> float:
    asked = os.environ.get("GENOTOK_CHECKPOINT_SECONDS") or CHECKPOINT_SECONDS
    try:
        return float(asked)
    except ValueError:
        raise InputError(f"GENOTOK_CHECKPOINT_SECONDS must be a number, not {asked!r}") from None


class Trainer:
    """One run in the loop. It goes on from `resume` if that exists, whatever step others are at."""

    def __init__(
        self,
        model: Network,
        objective: Objective,
        settings: Optimiser,
        rate: float,
        resume: Path,
        on_progress: OnProgress,
    ):
        self.model, self.objective, self.settings, self.rate = model, objective, settings, rate
        self.resume, self.on_progress, self.device = resume, on_progress, device_of(model)
        self.optimiser = AdamW(model, settings, model.backbone.decays)
        self.state = State(model, self.optimiser, torch.zeros((), device=self.device))
        self._load()
        self.log, self.statistics = self.state.log, batch_statistics(model)
        dtype = str(training_type(self.device, model.backbone.width)).removeprefix("torch.")
        self.log.precision = list(dict.fromkeys([*self.log.precision, dtype]))
        self.diverged: DivergedError | None = None
        self._interval, self._saved = _checkpoint_seconds(), time.monotonic()
        self._remark, self._reported = "", 0
        model.train()

    def _load(self) -> None:
        try:
            self.state.load(self.resume)
        except FileNotFoundError:
            return
        except (SafetensorError, ValueError) as error:
            log.warning(f"Starting this run again, since {self.resume} is damaged: {error}")
        else:
            log.info(f"Resuming at step {self.state.log.step} of {self.objective.steps}")

    @property
    def evaluation_is_due(self) -> bool:
        step, history, objective = self.log.step, self.log.history, self.objective
        due = step % objective.evaluate_every == 0 or step == objective.steps
        return due and step > (history[-1]["step"] if history else 0)

    @property
    def is_active(self) -> bool:
        return not self.diverged and (
            self.log.step < self.objective.steps or self.evaluation_is_due
        )

    def update(self, loss: Tensor) -> None:
        """Take the step whose gradients have just been computed."""
        if distributed.size() > 1:
            distributed.sum_gradients(self.optimiser.parameters)
        self.state.recent_loss += distributed.total(loss)
        steps = self.objective.steps
        self.optimiser.step(learning_rate(self.settings, self.rate, self.log.step, steps))
        self.log.step += 1

    def review(self, stop: stopping.Stop) -> None:
        """Look at the loss, and evaluate, if it is time to. Nothing else waits for a GPU."""
        step, due = self.log.step, self.evaluation_is_due
        if (due or step % CHECK_EVERY == 0) and not self.state.recent_loss.isfinite():
            self.diverged = DivergedError(f"the training loss was not finite by step {step}")
        elif due:
            self.model.eval()
            with stop.interruptible():
                evaluate = partial(self.objective.evaluate, self.model)
                evaluation = held_out(self.model, self.objective, evaluate)
            self.model.train()
            if all(map(math.isfinite, evaluation.values())):
                self._note(evaluation)
            else:
                self.diverged = DivergedError(f"the validation loss was not finite at step {step}")

    def _note(self, evaluation: Evaluation) -> None:
        state, history, step = self.state, self.log.history, self.log.step
        since = step - (history[-1]["step"] if history else 0)
        history.append({"step": step, "train_loss": float(state.recent_loss) / since, **evaluation})
        state.recent_loss.zero_()
        merit = self.objective.merit(evaluation)
        to_beat = None if self.log.best is None else self.objective.merit(history[self.log.best])
        if merit is None or to_beat is None or merit > to_beat:
            self.log.best = len(history) - 1
            state.best_weights = {} if merit is None else state.weights()
        self._remark = f"validation loss {evaluation['loss']:.3f}"

    def account(self, seconds: float, runs: int) -> None:
        """Count this run's share of the time that `runs` just took; save it if it is time to."""
        step, steps = self.log.step, self.objective.steps
        if self._reported or steps == 1:  # a first step may include compiling the kernels
            self.log.seconds += seconds / runs
        self.log.together = max(self.log.together, runs)
        self.on_progress((step - self._reported) / steps, self._remark)
        self._reported = step
        wait = self._interval if step < steps else WORTH_SAVING_SECONDS
        if time.monotonic() - self._saved > wait:
            try:
                if distributed.rank() == 0:
                    self.state.save(self.resume)
            except DiskFullError:  # there may be room by the time there are results
                log.warning(f"No checkpoint at step {step}: the disk of {self.resume} is full")
            self._saved = time.monotonic()

    def finish(self) -> None:
        """Leave the model with its best weights."""
        self.state.set_weights(self.state.best_weights)
        self.model.zero_grad()
        self.model.eval()

    def result(self) -> Log:
        if self.diverged:
            raise self.diverged
        return self.log


def _accumulate(trainers: Sequence[Trainer]) -> list[Tensor]:
    """This process's gradients and share of each loss. It talks to no other, so it can retry."""
    first = trainers[0]
    for trainer in trainers:
        trainer.optimiser.zero_grad()
    # Models that train together draw no random numbers.
    source = batches.generator(first.objective.seed, batches.TORCH, first.log.step)
    seed_device(first.device, source, distributed.rank())
    parts, terms = zip(*(each.objective.batches(each.log.step) for each in trainers), strict=True)
    backbones = [trainer.model.backbone for trainer in trainers]
    totals = [torch.zeros((), device=first.device)] * len(trainers)
    for shared in together.passes(parts, first.objective.budget):
        with precision(backbones[0]):
            losses = {
                run: trainers[run].objective.loss(trainers[run].model, part) / max(terms[run], 1)
                for run, part in together.with_hidden(backbones, shared).items()
            }
        reduce(torch.add, losses.values()).backward()
        for run, loss in losses.items():
            totals[run] = totals[run] + loss.detach()
    return totals


def _gradients(trainers: Sequence[Trainer], stop: stopping.Stop) -> list[Tensor]:
    """An attempt that is given up leaves no trace, even in batch norm's statistics."""
    before = [(tensor, tensor.clone()) for trainer in trainers for tensor in trainer.statistics]

    def undo() -> None:
        for tensor, old in before:
            tensor.copy_(old)

    def attempt() -> list[Tensor]:
        undo()
        return _accumulate(trainers)

    try:
        with stop.interruptible():
            return _within_memory([trainer.objective for trainer in trainers], attempt)
    except stopping.Stopped:
        undo()
        raise


def step(trainers: Sequence[Trainer], stop: stopping.Stop) -> None:
    for trainer, loss in zip(trainers, _gradients(trainers, stop), strict=True):
        trainer.update(loss)


def train_together(trainers: Sequence[Trainer]) -> None:
    """Train until each has ended or diverged. If there are several, their backbones must stack."""
    clock = time.monotonic()
    with stopping.listening() as stop:
        try:
            while active := [trainer for trainer in trainers if trainer.is_active]:
                # A run may have stopped during an evaluation.
                if ready := [trainer for trainer in active if not trainer.evaluation_is_due]:
                    step(ready, stop)
                for trainer in active:
                    trainer.review(stop)
                before, clock = clock, time.monotonic()
                for trainer in active:
                    if not trainer.diverged:
                        trainer.account(clock - before, len(active))
            stop.check()
        except stopping.Stopped:
            for trainer in trainers:
                if not trainer.diverged:
                    trainer.state.save(trainer.resume)
                    log.warning(f"Stopped by SIGTERM; step {trainer.log.step} is saved")
    if stop.asked:
        raise SystemExit(stopping.EXIT_CODE)
    for trainer in trainers:
        trainer.finish()
