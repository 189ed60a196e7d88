"""Faults to inject into training. Worker processes import them by name, so this is no test file."""

import os
import signal
import time
from unittest.mock import patch

import torch

from genotok.progress import Progress
from genotok.training import distributed
from genotok.training.objectives.language import LanguageModel, LanguageObjective
from genotok.training.pretrain import Pretraining


def with_odd_parameters(self, backbone, init=LanguageModel.__init__):
    """One matrix that nothing uses, and one that only some rows do. Weight decay tells of both."""
    init(self, backbone)
    self.unused, self.seldom = (torch.nn.Parameter(torch.ones(1, 1)) for _ in range(2))


def awkward_loss(self, model, batch, loss=LanguageObjective.loss):
    if distributed.rank() == 1 and len(batch.ids) > 1:
        raise torch.OutOfMemoryError
    total = loss(self, model, batch) * (model.unused.detach() * model.seldom.detach()).sum()
    if rows := int((batch.ids[:, 1] % 4 == 0).sum()):
        total = total + rows * model.seldom.sum()
    return total


class AwkwardPretraining(Pretraining):
    """Of an awkward model, with rank 1 short of memory. The leader may be told to stop."""

    def train(self, *arguments):
        steps = []

        def advance(*_):
            steps.append(None)
            if distributed.rank() == 0 and str(len(steps)) == os.environ.get("STOP_AT"):
                os.kill(os.getppid(), signal.SIGTERM)
                time.sleep(1)  # for the supervisor to pass it on

        with (
            patch.object(LanguageModel, "__init__", with_odd_parameters),
            patch.object(LanguageObjective, "loss", awkward_loss),
            patch.object(Progress, "advance", advance),
        ):
            return super().train(*arguments) | {"steps_taken": len(steps)}


def rank_1_dies():
    if distributed.rank() == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    distributed.total(torch.ones(1))


def wait_for_ever():
    print(flush=True)
    time.sleep(3600)


def on_call(monkeypatch, owner, name, numbers, act):
    """Run `act` before those calls of a function, counted from 1. Returns the list of calls."""
    calls, original = [], getattr(owner, name)

    def wrapper(*arguments, **options):
        calls.append(None)
        if len(calls) in numbers:
            act()
        return original(*arguments, **options)

    monkeypatch.setattr(owner, name, wrapper)
    return calls


def sigterm():
    os.kill(os.getpid(), signal.SIGTERM)


def raising(error):
    def act():
        raise error

    return act
