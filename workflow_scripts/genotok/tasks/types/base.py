"""All that depends on what a task's labels are: checks, splitting, head, loss, scores, resampling.

No other code asks which type a task has. A class stands for the type, and an instance for one
task's labels. Nothing here imports torch until a loss is asked for.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from genotok.settings.kinds import kind
from genotok.tasks.rows import RawSplit

BLOCKS = 256  # of examples, to resample; in a smaller test set, each example is one


class TaskType(ABC):
    name: ClassVar[str]  # its file's
    answer: ClassVar[str]  # what a model predicts, in a word
    loss_name: ClassVar[str]
    bed_column: ClassVar[str]  # where a BED file has the label
    negligible: ClassVar[float] = 0.02  # a difference in score that no one would act on
    digits: ClassVar[int] = 3  # to which a score is shown
    in_genome_order: ClassVar[bool] = False  # so that neighbouring examples are not independent
    linear_scale: ClassVar[float] = 1  # from a least-squares fit of `dense` to about `outputs`
    classes: Sequence[str] = ()
    outputs: int  # of a model's head

    # Reading

    @classmethod
    @abstractmethod
    def check_file(cls, split: RawSplit, of_intervals: bool) -> None:
        """Refuse a file whose labels were not meant as this type's."""

    @classmethod
    @abstractmethod
    def of(cls, splits: dict[str, RawSplit]) -> Self:
        """That of a task, once its splits are known to agree."""

    @classmethod
    @abstractmethod
    def from_record(cls, record: dict[str, Any]) -> Self: ...

    def record(self) -> dict[str, Any]:
        return {"type": self.name, "classes": list(self.classes)}

    @abstractmethod
    def encode(self, labels: Sequence[Any]) -> np.ndarray:
        """Labels, as they were read or stored, as numbers."""

    @abstractmethod
    def stored(self, labels: list[str]) -> list[Any]: ...

    @abstractmethod
    def strata(self, labels: np.ndarray) -> np.ndarray:
        """What a split must hold in proportion."""

    # Learning

    def scaled_to(self, labels: np.ndarray) -> Self:
        """As a model that trains on these labels sees it."""
        return self

    @abstractmethod
    def targets(self, labels: np.ndarray) -> np.ndarray:
        """What `loss` takes."""

    @abstractmethod
    def loss(self, outputs: Any, targets: Any) -> Any:
        """The sum over some examples, from tensors."""

    @abstractmethod
    def dense(self, labels: np.ndarray) -> np.ndarray:
        """[examples, outputs]: the answers of a model that is always right, in its own units."""

    @abstractmethod
    def dense_loss(self, outputs: np.ndarray, dense: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log-likelihood, and its slope in `outputs`."""

    @abstractmethod
    def fit_linear(
        self, features: Any, labels: np.ndarray, penalty: float, iterations: int
    ) -> tuple[np.ndarray, np.ndarray, Any]:
        """Weights [features, outputs] and biases that give `outputs`, and scikit-learn's model."""

    @abstractmethod
    def evaluation(self, outputs: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        """A network's `loss` and `score` on validation data."""

    # Predicting

    @abstractmethod
    def answers(self, outputs: np.ndarray) -> np.ndarray:
        """[sequences, outputs]: probabilities, or values in the labels' units."""

    @abstractmethod
    def predicted(self, answers: np.ndarray) -> np.ndarray:
        """One for each sequence, as `encode` gives labels."""

    @abstractmethod
    def decode(self, labels: np.ndarray) -> np.ndarray:
        """As a table of predictions holds them."""

    def columns(self, answers: np.ndarray, labels: np.ndarray | None) -> dict[str, np.ndarray]:
        """Those of a table of predictions."""
        return {"predicted": self.decode(self.predicted(answers))}

    @abstractmethod
    def evidence(self, answers: np.ndarray, output: int) -> np.ndarray:
        """What `explain` measures the change in."""

    # Scoring, from saved predictions alone

    @classmethod
    @abstractmethod
    def scores(cls, run: Any) -> dict[str, float]:
        """Every score that the file declares, from one run's table of predictions."""

    @classmethod
    @abstractmethod
    def coded(cls, label: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Two columns of such a table, as numbers."""

    @classmethod
    @abstractmethod
    def without_each_block(
        cls, label: np.ndarray, predicted: np.ndarray, block: np.ndarray, blocks: int
    ) -> np.ndarray:
        """The main score with each block of examples left out in turn; 0 where it is undefined."""

    @classmethod
    def score(cls, label: np.ndarray, predicted: np.ndarray) -> float:
        nowhere = np.zeros(len(label), int)  # so the second block is empty
        return float(cls.without_each_block(label, predicted, nowhere, 2)[1])

    @classmethod
    def blocks(cls, count: int) -> np.ndarray:
        """The block of each example. They are shuffled, since a file may be sorted by label."""
        return np.random.default_rng(0).permutation(count) % BLOCKS


def task_type(name: str) -> type[TaskType]:
    found: type[TaskType] = kind("task type", name).load().TYPE
    return found


def saved_type(record: dict[str, Any]) -> TaskType:
    """That of a task's or a model's record. The first release named none."""
    unnamed = "classification" if record["classes"] else "regression"
    return task_type(record.get("type", unnamed)).from_record(record)
