"""One number for each sequence. A network gives it in the training labels' standard units."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from genotok.errors import InputError
from genotok.sequences.formats.tables import finite_number
from genotok.tasks.rows import RawSplit
from genotok.tasks.types.base import TaskType

DECLARATION = {"metric": "spearman", "scores": ["spearman", "pearson"]}


@dataclass
class Regression(TaskType):
    name, answer, bed_column, outputs = "regression", "value", "score", 1
    loss_name = "squared error of standardised labels"
    mean: float = 0.0
    deviation: float = 1.0

    @classmethod
    def check_file(cls, split: RawSplit, of_intervals: bool) -> None:
        for row, label in enumerate(split.labels):
            try:
                finite_number(label, "label")
            except InputError as error:
                raise split.fault_at(row, str(error)) from None

    @classmethod
    def of(cls, splits: dict[str, RawSplit]) -> Self:
        for split in splits.values():
            if len({*map(float, split.first_line)}) < 2:
                raise InputError(f"holds one value only, {split.labels[0]}", split.source)
        return cls()

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        return cls(**record.get("units", {}))

    def record(self) -> dict[str, Any]:
        return super().record() | {"units": asdict(self)}

    def encode(self, labels: Sequence[Any]) -> np.ndarray:
        return np.array([*map(float, labels)])

    def stored(self, labels: list[str]) -> list[Any]:
        return [*map(float, labels)]

    def strata(self, labels: np.ndarray) -> np.ndarray:
        return np.zeros(len(labels), int)

    def scaled_to(self, labels: np.ndarray) -> Self:
        return replace(self, mean=float(labels.mean()), deviation=float(labels.std()) or 1.0)

    def targets(self, labels: np.ndarray) -> np.ndarray:
        return self.dense(labels).astype(np.float32)

    def loss(self, outputs: Any, targets: Any) -> Any:
        return (outputs - targets).square().sum()

    def dense(self, labels: np.ndarray) -> np.ndarray:
        return (labels[:, None] - self.mean) / self.deviation

    def dense_loss(self, outputs: np.ndarray, dense: np.ndarray) -> tuple[float, np.ndarray]:
        return ((outputs - dense) ** 2).sum() / 2, outputs - dense

    def fit_linear(
        self, features: Any, labels: np.ndarray, penalty: float, iterations: int
    ) -> tuple[np.ndarray, np.ndarray, Any]:
        from sklearn.linear_model import Ridge

        model = Ridge(penalty, solver="lsqr", max_iter=iterations, tol=1e-6)
        model.fit(features, self.dense(labels)[:, 0])
        return model.coef_[:, None], np.atleast_1d(model.intercept_), model

    def evaluation(self, outputs: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        loss = float(np.mean((outputs - self.dense(labels)) ** 2))
        return {"loss": loss, "score": self.score(labels, outputs[:, 0])}

    def answers(self, outputs: np.ndarray) -> np.ndarray:
        return outputs.astype(float) * self.deviation + self.mean

    def predicted(self, answers: np.ndarray) -> np.ndarray:
        return answers[:, 0]

    def decode(self, labels: np.ndarray) -> np.ndarray:
        return labels

    def evidence(self, answers: np.ndarray, output: int) -> np.ndarray:
        return answers[:, output]

    @classmethod
    def scores(cls, run: Any) -> dict[str, float]:
        """0 if a side is constant, as for MCC."""
        from scipy.stats import pearsonr, spearmanr

        sides = run["label"].to_numpy(), run["predicted"].to_numpy()
        varies, tests = all(map(np.ptp, sides)), {"spearman": spearmanr, "pearson": pearsonr}
        return {name: test(*sides).statistic if varies else 0.0 for name, test in tests.items()}

    @classmethod
    def coded(cls, label: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return label, predicted

    @classmethod
    def without_each_block(
        cls, label: np.ndarray, predicted: np.ndarray, block: np.ndarray, blocks: int
    ) -> np.ndarray:
        """Values are sorted once; the ranks among those that are kept follow from counts."""
        places = [np.unique(side, return_inverse=True)[1] for side in (label, predicted)]
        scores = np.zeros(blocks)
        for left_out in range(blocks):
            if (kept := block != left_out).any():
                own = [place[kept] for place in places]
                ties = [np.bincount(place) for place in own]
                x, y = (
                    (t.cumsum() - (t + kept.sum()) / 2)[p] for t, p in zip(ties, own, strict=True)
                )
                spread = (x @ x) * (y @ y)
                scores[left_out] = x @ y / math.sqrt(spread) if spread else 0
        return scores


TYPE = Regression
