"""How a labelled sequence becomes a network's input."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import torch

from genotok.errors import InputError
from genotok.kernels.packing import to_device
from genotok.models.backbone import Backbone
from genotok.sequences.ragged import Ragged, offsets_of, ranges
from genotok.settings.schema import Shortcuts
from genotok.tokenization.base import Tokenizer, Tokens
from genotok.training.objectives.batches import Batch, slices

BASES_AT_ONCE = 1 << 22


def chunks(bases: Ragged) -> list[Ragged]:
    """The rows in order, in parts small enough to tokenize at once."""
    cuts = np.flatnonzero(np.diff(bases.offsets[:-1] // BASES_AT_ONCE, prepend=-1)).tolist()
    return [bases.part(*ends) for ends in zip(cuts, [*cuts[1:], len(bases)], strict=True)]


def _bases_that_fit(tokens: Tokens, sizes: np.ndarray, limit: int) -> np.ndarray:
    """For rows over the limit, fewer bases than `sizes`: those of the tokens that have room.

    A row that goes over its bases twice has no such place, so it loses one base for every two
    tokens too many, and may need asking again.
    """
    real = tokens.ends > tokens.starts
    ends, rows = tokens.ends[real], tokens.ids.row_of_each()[real]
    excess = tokens.ids.lengths - limit
    left = np.bincount(rows, minlength=len(sizes)) - excess
    first = np.searchsorted(rows, np.arange(len(sizes)))
    kept = ends[np.clip(first + np.maximum(left, 1) - 1, 0, len(ends) - 1)]
    twice = rows[1:][(np.diff(tokens.starts[real]) <= 0) & (np.diff(rows) == 0)]
    kept[twice] = (sizes - (excess + 1) // 2)[twice]
    return np.maximum(np.minimum(kept, sizes - 1), 1)


@dataclass(frozen=True)
class Framing:
    opening: bool
    closing: bool
    limit: int | None = None  # tokens in a row
    cuts: bool = False  # a longer sequence loses its end; otherwise windows cover it
    positions: int = 0  # if set, every row is padded to this
    pool_padding: Literal["left", "right"] | None = None

    @classmethod
    def fitting(
        cls, backbone: Backbone, tokenizer: Tokenizer, train: Ragged, shortcuts: Shortcuts
    ) -> "Framing":
        assert shortcuts.max_tokens != "task"
        plain, cut = shortcuts.pool_padding is not None, shortcuts.max_tokens
        limit = min(filter(None, [cut, backbone.context]), default=None)
        framing = cls(
            backbone.opening and not plain, backbone.closing and not plain, limit, bool(cut)
        )
        if not (plain or backbone.fixed_length):
            return framing
        shortest = backbone.fixed_length or 1
        if not cut:
            longest = max(int(framing.token_counts(tokenizer, train).max()), shortest)
            limit = min(longest, limit or longest)
        positions = max(limit or 0, shortest)
        return replace(
            framing, limit=limit, positions=positions, pool_padding=shortcuts.pool_padding
        )

    def _tokens(self, tokenizer: Tokenizer, bases: Ragged) -> Tokens:
        return tokenizer.add_special_tokens(tokenizer.tokenize(bases), self.opening, self.closing)

    def token_counts(self, tokenizer: Tokenizer, bases: Ragged) -> np.ndarray:
        return np.concatenate([self._tokens(tokenizer, part).ids.lengths for part in chunks(bases)])

    def _fitted(self, tokenizer: Tokenizer, bases: Ragged) -> tuple[Tokens, np.ndarray]:
        """Tokens of rows that all fit, and how many rows each sequence has.

        Sequences are cut in bases, before encoding, so that a hybrid keeps both its halves.
        Windows overlap by half, so that no site is seen only with one side missing.
        """
        tokens, windows = self._tokens(tokenizer, bases), np.ones(len(bases), np.int64)
        kept = bases.lengths
        while self.limit and (tokens.ids.lengths > self.limit).any():
            longest = np.maximum.reduceat(tokens.ids.lengths, offsets_of(windows)[:-1])
            over = longest > self.limit
            if (over & (windows >= kept)).any():
                raise InputError(f"a limit of {self.limit} tokens leaves no room for a base")
            if self.cuts:
                kept = np.where(over, _bases_that_fit(tokens, kept, self.limit), kept)
            else:
                grown = np.maximum(windows + 1, windows * longest // self.limit)
                windows = np.where(over, np.minimum(grown, kept), windows)
            place = ranges(0 * windows, windows)
            count, size = np.repeat([windows, kept], windows, 1)
            starts, ends = place * size // (count + 1), (place + 2) * size // (count + 1)
            rows = bases.cut(np.repeat(bases.offsets[:-1], windows) + starts, ends - starts)
            tokens = self._tokens(tokenizer, rows)
        return tokens, windows

    def batches(
        self, tokenizer: Tokenizer, bases: Ragged, budget: int, device: torch.device
    ) -> list[Batch]:
        """The sequences in order, in parts within a budget."""
        return Framed(self, tokenizer, [bases], device).batches(np.arange(len(bases)), budget)


class Framed:
    """Sequences that are tokenized once, and whose tokens then stay on a device.

    Lengths stay on the host, so a batch is laid out without asking the device anything.
    """

    def __init__(
        self, framing: Framing, tokenizer: Tokenizer, parts: Iterable[Ragged], device: torch.device
    ):
        self.framing, self.device = framing, device
        codes, lengths, windows = [], [], []
        for bases in parts:
            tokens, rows = framing._fitted(tokenizer, bases)
            codes.append(self._coded(tokens.ids.values, tokens.ends > tokens.starts))
            lengths.append(tokens.ids.lengths)
            windows.append(rows)
        codes.append(self._coded(np.array([tokenizer.pad]), np.array([False])))
        self._codes = torch.from_numpy(np.concatenate(codes)).to(device)  # the last is padding
        self._lengths, self._windows = np.concatenate(lengths), np.concatenate(windows)
        self._starts, self._first_rows = offsets_of(self._lengths), offsets_of(self._windows)
        longest = np.maximum.reduceat(self._lengths, self._first_rows[:-1])
        self.widths = np.maximum(longest, max(framing.positions, 1))  # of each sequence's rows

    def _coded(self, ids: np.ndarray, real: np.ndarray) -> np.ndarray:
        """Twice each id, plus one if it is pooled, in the smallest signed type that has room."""
        codes = 2 * ids + (real | bool(self.framing.pool_padding))
        return codes.astype(np.min_scalar_type(-1 - int(codes.max(initial=0))))

    def batches(
        self, sequences: np.ndarray, budget: int, labels: np.ndarray | None = None
    ) -> list[Batch]:
        """Some sequences in order, in parts within a budget; a sequence's windows stay together."""
        parts = slices(self._windows[sequences] * self.widths[sequences].max(), budget)
        return [self._batch(sequences[at], None if labels is None else labels[at]) for at in parts]

    def _batch(self, sequences: np.ndarray, labels: np.ndarray | None) -> Batch:
        windows, width = self._windows[sequences], int(self.widths[sequences].max())
        rows = ranges(self._first_rows[sequences], windows)
        starts, lengths = self._starts[rows], self._lengths[rows]
        first = starts - (width - lengths) * (self.framing.pool_padding == "left")
        bounds = np.stack([first, starts, starts + lengths])[..., None]
        origin, start, stop = to_device(bounds, self.device)
        places = origin + torch.arange(width, device=self.device)
        places.masked_fill_((places < start) | (places >= stop), len(self._codes) - 1)
        codes = self._codes.take(places).long()
        owners = np.repeat(np.arange(len(sequences)), windows)
        return Batch(
            ids=codes >> 1,
            lengths=torch.from_numpy(0 * lengths + width if self.framing.pool_padding else lengths),
            chosen=(codes & 1).bool(),
            targets=None if labels is None else to_device(labels, self.device),
            owners=to_device(owners, self.device) if len(rows) > len(sequences) else None,
            examples=len(sequences),
        )
