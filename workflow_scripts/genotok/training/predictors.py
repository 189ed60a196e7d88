"""What fitting gives: a predictor of classes or of numbers that can be saved and loaded."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pyarrow as pa

from genotok import files
from genotok.errors import DivergedError, InputError
from genotok.sequences.alphabet import N, to_bases
from genotok.sequences.ragged import Ragged, offsets_of
from genotok.settings.kinds import kind
from genotok.tasks.task import Examples
from genotok.tasks.types.base import TaskType
from genotok.tokenization.base import Tokenizer

_ANSWERS_AT_ONCE = 1 << 24  # there may be thousands of classes
LENGTH_FACTOR = 2  # how far a sequence may be outside the lengths in training


def known_bases(bases: Ragged) -> np.ndarray:
    return np.diff(offsets_of(bases.values != N)[bases.offsets])


class Predictor(ABC):
    task_type: TaskType
    tokenizer: Tokenizer | None = None  # a baseline has none
    lengths: tuple[int, int] | None = None  # in training: the fewest known bases, and the most

    @property
    def classes(self) -> list[str]:
        return list(self.task_type.classes)

    @abstractmethod
    def answers(self, bases: Ragged) -> np.ndarray:
        """[sequences, outputs]: probabilities or values, each from its own sequence alone."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write into an empty folder, with a `model.json` that names the architecture."""

    def coverage(self, bases: Ragged) -> dict[str, int]:
        """How many of these sequences would be cut short, and how many covered by windows."""
        return {"cut": 0, "windowed": 0}

    def fault_of(self, known: int, length: int, any_length: bool = False) -> str | None:
        """Why an answer for such a sequence would mean nothing."""
        if not known:
            return "holds no A, C, G or T, so there is nothing to predict from; leave it out"
        if any_length or not self.lengths:
            return None
        fewest, most = self.lengths
        if fewest <= LENGTH_FACTOR * known and length <= LENGTH_FACTOR * most:
            return None
        trained = f"{most:,}" if fewest == most else f"{fewest:,} to {most:,}"
        size = f"{length:,} bases" if length > most else f"{known:,} known bases"
        return (
            f"has {size}, and this model was trained on {trained}. Cut windows like those of its "
            "training data, or pass --any-length (any_length=True) to get an answer all the same"
        )

    def _checked(self, sequences: Sequence[str], any_length: bool) -> Ragged:
        if isinstance(sequences, str):
            raise TypeError("expected a list of sequences, not one string")
        bases = to_bases(list(sequences))
        sizes = zip(known_bases(bases).tolist(), bases.lengths.tolist(), strict=True)
        for number, (known, length) in enumerate(sizes, start=1):
            if fault := self.fault_of(known, length, any_length) if length else "is empty":
                raise InputError(f"sequence {number} {fault}")
        return bases

    def _answers(self, sequences: Sequence[str], any_length: bool) -> np.ndarray:
        bases = self._checked(sequences, any_length)
        return self.answers(bases) if len(bases) else np.empty((0, self.task_type.outputs))

    def predict_proba(self, sequences: Sequence[str], any_length: bool = False) -> np.ndarray:
        """[sequences, classes], in the order of `classes`."""
        if not self.classes:
            raise InputError(f"a {self.task_type.name} model gives no probabilities; use predict")
        return self._answers(sequences, any_length)

    def predict(self, sequences: Sequence[str], any_length: bool = False) -> list[Any]:
        """The likeliest class of each sequence, as text; or its value."""
        predicted = self.task_type.predicted(self._answers(sequences, any_length))
        return self.task_type.stored([*map(str, self.task_type.decode(predicted))])

    __call__ = predict


@dataclass(frozen=True)
class Fit:
    """One request to a learner."""

    train: Examples
    selection: Examples  # for choosing a checkpoint; never the test set
    setting: dict[str, Any]  # one point of the grid
    seed: int
    resume: Path
    on_progress: Callable[[float, str], None]  # a share of this fit just done, and a remark

    @property
    def task_type(self) -> TaskType:
        return self.train.type.scaled_to(self.train.labels)


Fitted = tuple[Predictor, dict[str, Any]]


class Learner(Protocol):
    """What the search knows of a network or a baseline. It is made from a recipe and folders."""

    def identity(self, seed: int) -> object:
        """All that decides a fit beside its data and setting: the seed too, if that matters."""

    def fit(self, fit: Fit) -> Fitted:
        """The predictor, and facts for the record, among them `parameters`."""


@runtime_checkable
class GroupLearner(Protocol):
    """A learner that may be faster with several fits at once. Each equals that fit made alone."""

    def most_together(self) -> int: ...

    def fit_together(self, fits: Sequence[Fit]) -> list[Callable[[], Fitted]]:
        """For each fit, a call that returns it or raises its divergence; none if it gave up."""


def learner_module(architecture: str) -> ModuleType:
    """The module with an architecture's `Learner` and `restore`. Only networks import torch."""
    found = kind("architecture", architecture)
    if found.declaration.baseline:
        return found.load()
    return import_module(found.declaration.learner or "genotok.training.finetune")


def load_model(folder: Path | str) -> Predictor:
    """Load a fine-tuned model from `results/<study>/finetuned/<model>/<task>/`."""
    record = files.read_record(Path(folder, "model.json"))
    if "classes" not in record:
        raise InputError("holds a pretrained model, which has no classes to predict yet", folder)
    predictor: Predictor = learner_module(record["architecture"]).restore(Path(folder))
    predictor.lengths = record.get("lengths")
    return predictor


def _usual(lengths: np.ndarray) -> np.ndarray:
    """In order, less a few that lie far from all others: one stray row teaches no length."""
    lengths = np.sort(lengths)
    groups = np.split(lengths, np.flatnonzero(lengths[1:] > LENGTH_FACTOR * lengths[:-1]) + 1)
    return np.concatenate([g for g in groups if len(g) > max(1, len(lengths) / 100)] or groups)


def save_model(predictor: Predictor, folder: Path, train: Ragged) -> None:
    predictor.save(folder)
    lengths = [int(_usual(known_bases(train))[0]), int(_usual(train.lengths)[-1])]
    record = files.read_record(folder / "model.json")
    files.write_record(folder / "model.json", record | {"lengths": lengths})


def output_table(predictor: Predictor, bases: Ragged, labels: np.ndarray | None = None) -> pa.Table:
    parts, rows = [], _ANSWERS_AT_ONCE // predictor.task_type.outputs
    for start in range(0, len(bases), rows):
        if not np.isfinite(answers := predictor.answers(bases.part(start, start + rows))).all():
            raise DivergedError("the model's outputs were not finite")
        known = None if labels is None else labels[start : start + rows]
        parts.append(pa.table(predictor.task_type.columns(answers, known)))
    return pa.concat_tables(parts)


def prediction_table(predictor: Predictor, examples: Examples) -> pa.Table:
    table = output_table(predictor, examples.bases, examples.labels)
    table = table.add_column(0, "label", [examples.type.decode(examples.labels)])
    return table.add_column(0, "example", [np.arange(len(examples), dtype=np.int32)])


def table_score(table: pa.Table, task_type: TaskType) -> float:
    columns = (table[name].to_numpy() for name in ("label", "predicted"))
    return task_type.score(*task_type.coded(*columns))
