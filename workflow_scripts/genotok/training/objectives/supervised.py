"""Learning a task's labels from whole sequences."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn

from genotok.models.backbone import Backbone
from genotok.sequences.alphabet import reverse_complement
from genotok.sequences.ragged import Ragged
from genotok.tokenization.base import Tokenizer
from genotok.training import loop
from genotok.training.device import device_of, token_budget
from genotok.training.objectives.batches import Batch, by_length, epoch_order, flipped_rows
from genotok.training.objectives.framing import Framed, Framing, chunks
from genotok.training.predictors import Fit
from genotok.training.recipes import FinetuneRecipe


class Classifier(loop.Network):
    def __init__(self, backbone: Backbone, tokenizer: Tokenizer, framing: Framing, outputs: int):
        super().__init__(backbone)
        self.tokenizer, self.framing = tokenizer, framing
        self.head = backbone.new_head(outputs, framing.positions)

    def forward(self, batch: Batch) -> Tensor:
        """Logits [sequences, classes]: for a long sequence, the mean over its windows."""
        hidden = self.backbone(batch.ids, batch.lengths) if batch.hidden is None else batch.hidden
        logits = self.head(hidden, batch.chosen).float()
        if batch.owners is None:
            return logits
        examples = torch.arange(batch.examples, device=logits.device)
        membership = (examples[:, None] == batch.owners).float()
        with torch.autocast(logits.device.type, enabled=False):
            return membership / membership.sum(1, keepdim=True) @ logits

    def _logits(self, bases: Ragged, budget: int) -> Tensor:
        # In float32 unless the loop says otherwise: bfloat16 would drown one base's effect.
        batches = self.framing.batches(self.tokenizer, bases, budget, device_of(self))
        return torch.cat([self(batch) for batch in batches])

    @torch.no_grad()
    def outputs(self, bases: Ragged, budget: int) -> Tensor:
        """What the head gives for each sequence, on the CPU."""
        parts = []
        for chunk in chunks(bases):
            order = np.argsort(chunk.lengths, kind="stable")  # like with like: less padding
            logits = self._logits(rows := chunk.take(order), budget)
            if self.backbone.averages_strands:
                logits = (logits + self._logits(reverse_complement(rows), budget)) / 2
            parts.append(logits.cpu()[np.argsort(order)])
        return torch.cat(parts)


class Supervised(loop.Objective):
    def __init__(self, model: Classifier, fit: Fit, recipe: FinetuneRecipe, seed: int):
        self.model, self.train, self.selection = model, fit.train, fit.selection
        self.seed, self.task_type, settings = seed, fit.task_type, recipe.settings
        self.keep_best = settings.keep_best
        self.batch_size = fit.setting["batch_size"]
        whole, rest = divmod(len(fit.train), self.batch_size)
        self.per_epoch = max(1, whole + (rest > 0 and not settings.shortcuts.drop_last_batch))
        self.steps = settings.steps or settings.epochs * self.per_epoch
        self.evaluate_every = settings.evaluate_every or self.per_epoch
        asked = recipe.flip_training or settings.shortcuts.flip_every_split
        self.flips = asked or model.backbone.averages_strands
        self.budget = token_budget(model.backbone)
        # Batch norm takes its statistics from one pass, which must be a fair sample.
        self.groups_lengths = not loop.batch_statistics(model)
        self.framed = Framed(model.framing, model.tokenizer, self._strands(), device_of(model))
        self._orders: dict[int, np.ndarray] = {}  # this epoch's; other runs may be at others

    def _strands(self) -> Iterator[Ragged]:
        """The training sequences; then, if any will be flipped, all their reverse complements."""
        yield from chunks(self.train.bases)
        if self.flips:
            yield from map(reverse_complement, chunks(self.train.bases))

    def batches(self, step: int) -> tuple[list[Batch], int]:
        (epoch, place), size = divmod(step, self.per_epoch), len(self.train)
        if epoch not in self._orders:
            self._orders = {epoch: epoch_order(self.seed, epoch, size)}
        rows = self._orders[epoch][place * self.batch_size :][: self.batch_size]
        labels = self.task_type.targets(self.train.labels[rows])
        if self.flips:
            rows = rows + size * flipped_rows(len(rows), self.seed, step)
        groups = [np.arange(len(rows))]
        if self.groups_lengths:
            groups = by_length(self.framed.widths[rows], self.budget)
        parts = (self.framed.batches(rows[at], self.budget, labels[at]) for at in groups)
        return list(chain.from_iterable(parts)), len(rows)

    def loss(self, model: nn.Module, batch: Batch) -> Tensor:
        loss: Tensor = self.task_type.loss(model(batch), batch.targets)
        return loss

    def evaluate(self, model: nn.Module) -> loop.Evaluation:
        outputs = self.model.outputs(self.selection.bases, self.budget).numpy()
        return self.task_type.evaluation(outputs, self.selection.labels)

    def merit(self, evaluation: loop.Evaluation) -> tuple[float, ...]:
        """A type with no accuracy goes by its score."""
        kept = evaluation.get(self.keep_best, evaluation["score"])
        return 0 if self.keep_best == "loss" else kept, -evaluation["loss"]
