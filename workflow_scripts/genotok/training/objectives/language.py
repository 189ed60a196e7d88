"""Pretraining's objectives: windows of a genome, and a loss on chosen tokens.

Windows are chosen in bases, so models with different tokenizers see the very same sequence.
"""

import math
from abc import abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from genotok.errors import InputError
from genotok.genomes.genome import Genome
from genotok.sequences import intervals
from genotok.sequences.ragged import Ragged
from genotok.tokenization.base import Tokenizer
from genotok.tokenization.masking import Masker
from genotok.training import distributed, loop
from genotok.training.device import device_of, token_budget
from genotok.training.objectives import batches
from genotok.training.objectives.batches import Batch, generator, padded
from genotok.training.recipes import PretrainRecipe

IGNORED = -100
HELD_OUT_BLOCK = 16_384  # held-out bases are sampled in these, so the window does not matter


class LanguageModel(loop.Network):
    def forward(self, batch: Batch) -> Tensor:
        """Logits [chosen positions, vocabulary]."""
        hidden = self.backbone(batch.ids, batch.lengths)
        return self.backbone.token_logits(hidden.flatten(0, 1).index_select(0, batch.chosen))


class LanguageObjective(loop.Objective):
    def __init__(
        self,
        model: LanguageModel,
        tokenizer: Tokenizer,
        genome: Genome,
        recipe: PretrainRecipe,
        steps: int,
    ):
        self.backbone, self.tokenizer = model.backbone, tokenizer
        self.genome, self.recipe = genome, recipe
        self.settings, self.seed, self.steps = recipe.settings, recipe.settings.seed, steps
        self.evaluate_every = max(1, recipe.settings.steps // recipe.settings.evaluations)
        self.budget = token_budget(model.backbone, tokenizer.vocab_size)
        self.windows = genome.windows("train", recipe.settings.window)
        weights = genome.weights_of(self.windows)
        self.weight_so_far = None if weights is None else np.cumsum(weights)

    @abstractmethod
    def examples(self, bases: Ragged, step: int | None) -> tuple[Ragged, np.ndarray]:
        """Input ids, and beside each its target or `IGNORED`. `step` is None on held-out data."""

    def figures(self, nats: float, terms: int, windows: np.ndarray) -> loop.Evaluation:
        """What to report, given the summed loss on held-out windows."""
        return {"loss": nats / max(terms, 1)}

    def _drawn(self, epoch: int, places: np.ndarray) -> np.ndarray:
        """The windows at some places of an epoch.

        With weights, an epoch is evenly spaced points on their running sum: each window comes as
        often as its weight says, rounded up or down.
        """
        total = len(self.windows)
        order = batches.epoch_order(self.seed, epoch, total)[places]
        if self.weight_so_far is None:
            return order
        points = (order + generator(self.seed, batches.ORDER, epoch).random()) / total
        return np.searchsorted(self.weight_so_far, points * self.weight_so_far[-1])

    def windows_at(self, step: int) -> np.ndarray:
        size = self.settings.batch_size
        epochs, places = np.divmod(np.arange(step * size, (step + 1) * size), len(self.windows))
        drawn = [self._drawn(epoch, places[epochs == epoch]) for epoch in np.unique(epochs)]
        return self.windows[np.concatenate(drawn)]

    def bases_seen(self) -> int:
        return sum(int(intervals.sizes(self.windows_at(step)).sum()) for step in range(self.steps))

    def _parts(self, bases: Ragged, step: int | None) -> tuple[list[Batch], int]:
        """This process's share of the rows, and the terms in all of them.

        Every process makes every example, so that masks do not depend on how rows are shared.
        """
        ids, targets = self.examples(bases, step)
        if self.backbone.context and (longest := ids.lengths.max()) > self.backbone.context:
            raise InputError(
                f"a window of {self.settings.window} bases gave {longest} tokens, and "
                f"this model takes {self.backbone.context}; shorten pretrain.window"
            )
        parts, (first, last) = [], distributed.my_rows(len(ids))
        for rows in batches.slices(ids.lengths[first:last], self.budget):
            ends = first + rows.start, first + rows.stop
            part = ids.part(*ends)
            wanted = padded(Ragged(targets, ids.offsets).part(*ends), IGNORED).ravel()
            chosen = np.flatnonzero(wanted != IGNORED)
            arrays = {"ids": padded(part, self.tokenizer.pad), "targets": wanted[chosen]}
            parts.append(Batch.on(device_of(self.backbone), part.lengths, chosen=chosen, **arrays))
        return parts, int(np.count_nonzero(targets != IGNORED))

    def batches(self, step: int) -> tuple[list[Batch], int]:
        bases = self.genome.bases(self.windows_at(step))
        if self.settings.reverse_complement:
            bases = batches.flip_half(bases, self.seed, step)
        return self._parts(bases, step)

    def loss(self, model: nn.Module, batch: Batch) -> Tensor:
        assert batch.targets is not None
        return F.cross_entropy(model(batch).float(), batch.targets, reduction="sum")

    def evaluate(self, model: nn.Module, split: str = "validation") -> loop.Evaluation:
        blocks = self.genome.windows(split, HELD_OUT_BLOCK)
        held_out = intervals.sample(blocks, self.settings.evaluation_bases, seed=0)
        windows = intervals.tile(held_out, self.settings.window)
        parts, terms = self._parts(self.genome.bases(windows), None)
        nats = torch.tensor(sum(float(self.loss(model, p)) for p in parts), dtype=torch.float64)
        return self.figures(float(distributed.total(nats)), terms, windows)

    def merit(self, evaluation: loop.Evaluation) -> tuple[float, ...] | None:
        return (-evaluation["loss"],) if self.settings.keep == "best" else None


class NextToken(LanguageObjective):
    """Predict each token from those before it."""

    def examples(self, bases: Ragged, step: int | None) -> tuple[Ragged, np.ndarray]:
        if self.tokenizer.cls is None:
            raise InputError("this model's tokenizer has no token to open a sequence with")
        # [CLS] lets the first token be scored too, so that every tokenizer pays for every base.
        ids = self.tokenizer.add_special_tokens(self.tokenizer.tokenize(bases), True, False).ids
        targets = np.roll(ids.values, -1)
        targets[ids.offsets[1:] - 1] = IGNORED
        return ids, targets

    def figures(self, nats: float, terms: int, windows: np.ndarray) -> loop.Evaluation:
        """Bits per base. Where other rows of tokens spell the same bases, it is an upper bound."""
        sizes = intervals.sizes(windows)
        tokenless = sizes[self.tokenizer.encode_bases(self.genome.bases(windows)).lengths == 0]
        bits = nats / math.log(2) + 2 * tokenless.sum()
        return super().figures(nats, terms, windows) | {"bits_per_base": float(bits / sizes.sum())}


class Masked(LanguageObjective):
    """Fill in hidden tokens from those on both sides.

    The loss depends on how much the visible tokens give away, so it is never compared between
    tokenizers and has no figure in bits per base.
    """

    @cached_property
    def masker(self) -> Masker:
        if self.tokenizer.mask is None:
            raise InputError("this model's tokenizer has no token to mask with")
        assert self.recipe.masking
        return Masker(self.tokenizer, self.recipe.masking, self.settings.mask_rate)

    def examples(self, bases: Ragged, step: int | None) -> tuple[Ragged, np.ndarray]:
        tokens = self.tokenizer.add_special_tokens(
            self.tokenizer.tokenize(bases), self.backbone.opening, self.backbone.closing
        )
        # Held-out windows are always masked alike, so that checkpoints and rates compare.
        stream = (0, batches.HELD_OUT_MASK, 0) if step is None else (self.seed, batches.MASK, step)
        masked = self.masker(tokens, bases, generator(*stream))
        return masked.ids, np.where(masked.chosen, tokens.ids.values, IGNORED)


OBJECTIVES: dict[str, Any] = {"next_token": NextToken, "masked": Masked}
