"""One class for each sequence."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax, softmax

from genotok.tasks import label_checks
from genotok.tasks.rows import RawSplit
from genotok.tasks.types.base import TaskType

DECLARATION = {
    "metric": "mcc",
    "scores": ["mcc", "accuracy", "macro_mcc", "macro_recall", "macro_auprc"],
}

MOST_PROBABILITIES = 32  # classes, for a table of predictions to have a column for each
MOST_IN_A_MATRIX = 1024  # classes; scikit-learn's confusion matrix is dense


def outside_each(block: np.ndarray, blocks: int, codes: np.ndarray, kinds: int) -> np.ndarray:
    """[blocks, kinds]: how often each code occurs outside each block."""
    inside = np.bincount(block * kinds + codes, minlength=blocks * kinds).reshape(blocks, kinds)
    return np.asarray(inside.sum(0) - inside, float)


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.asarray(np.divide(above, below, out=np.zeros(len(above)), where=below > 0))


def class_scores(run: Any) -> Any:
    """A row for each class in one run's labels. AUPRC needs probabilities to have been kept."""
    from sklearn.metrics import average_precision_score

    right = (run["label"] == run["predicted"]).groupby(run["label"].rename("class"))
    table = right.agg(examples="size", recall="mean").reset_index()
    table["auprc"] = [
        average_precision_score(run["label"] == name, run[f"p({name})"])
        if f"p({name})" in run
        else np.nan
        for name in table["class"]
    ]
    return table


def _macro_mcc(label: np.ndarray, predicted: np.ndarray) -> float:
    """The mean over the classes in `label` of each one's MCC against the rest."""
    n, classes = len(label), int(max(label.max(), predicted.max())) + 1
    counted = label, predicted, label[label == predicted]
    truth, guess, right = (np.bincount(each, minlength=classes).astype(float) for each in counted)
    each = ratio(right * n - truth * guess, np.sqrt(truth * guess * (n - truth) * (n - guess)))
    return float(each[truth > 0].mean())


@dataclass
class Classification(TaskType):
    name, answer, loss_name, bed_column = "classification", "class", "cross-entropy", "name"
    linear_scale = 4.0
    classes: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.outputs = len(self.classes)

    @classmethod
    def check_file(cls, split: RawSplit, of_intervals: bool) -> None:
        label_checks.refuse_misread_labels(split, of_intervals)

    @classmethod
    def of(cls, splits: dict[str, RawSplit]) -> Self:
        return cls(label_checks.classes_of(splits))

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        return cls(record["classes"])

    def encode(self, labels: Sequence[Any]) -> np.ndarray:
        place = {name: at for at, name in enumerate(self.classes)}
        return np.array([place[label] for label in labels], np.int64)

    def stored(self, labels: list[str]) -> list[Any]:
        return labels

    def strata(self, labels: np.ndarray) -> np.ndarray:
        return labels

    def targets(self, labels: np.ndarray) -> np.ndarray:
        return labels

    def loss(self, outputs: Any, targets: Any) -> Any:
        from torch.nn.functional import cross_entropy

        return cross_entropy(outputs, targets, reduction="sum")

    def dense(self, labels: np.ndarray) -> np.ndarray:
        return np.eye(self.outputs)[labels]

    def dense_loss(self, outputs: np.ndarray, dense: np.ndarray) -> tuple[float, np.ndarray]:
        return -(dense * log_softmax(outputs, 1)).sum(), softmax(outputs, 1) - dense

    def fit_linear(
        self, features: Any, labels: np.ndarray, penalty: float, iterations: int
    ) -> tuple[np.ndarray, np.ndarray, Any]:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        model = LogisticRegression(C=1 / penalty if penalty else np.inf, max_iter=iterations)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(features, labels)
        weight, bias = np.zeros((features.shape[1], self.outputs)), np.full(self.outputs, -np.inf)
        bias[model.classes_] = 0
        fitted = model.classes_[-len(model.coef_) :]  # of two classes, only the second has weights
        weight[:, fitted], bias[fitted] = model.coef_.T, model.intercept_
        return weight, bias, model

    def evaluation(self, outputs: np.ndarray, labels: np.ndarray) -> dict[str, float]:
        return {
            "loss": -float(log_softmax(outputs, 1)[np.arange(len(labels)), labels].mean()),
            "score": self.score(labels, outputs.argmax(1)),
            "accuracy": float(np.mean(labels == outputs.argmax(1))),
        }

    def answers(self, outputs: np.ndarray) -> np.ndarray:
        return softmax(outputs, 1)

    def predicted(self, answers: np.ndarray) -> np.ndarray:
        return answers.argmax(1)

    def decode(self, labels: np.ndarray) -> np.ndarray:
        """Text, unless all classes are plain whole numbers: then they stay numbers, as in a CSV."""
        numbers = all(c.isdecimal() and len(c) < 19 and str(int(c)) == c for c in self.classes)
        return np.array(self.classes, np.int64 if numbers else object)[labels]

    def columns(self, answers: np.ndarray, labels: np.ndarray | None) -> dict[str, np.ndarray]:
        """With the probability of the label if that is known, or else of the prediction."""
        key, of = ("p_predicted", answers.argmax(1)) if labels is None else ("p_label", labels)
        chances = {key: answers[np.arange(len(answers)), of]}
        if self.outputs <= MOST_PROBABILITIES:
            chances |= {f"p({name})": answers[:, at] for at, name in enumerate(self.classes)}
        chances = {name: values.astype(np.float32) for name, values in chances.items()}
        return super().columns(answers, labels) | chances

    def evidence(self, answers: np.ndarray, output: int) -> np.ndarray:
        """The log odds of a class. Unlike its probability, they do not flatten near certainty."""
        p = answers.astype(float) + np.finfo(np.float32).tiny
        return np.log(p[:, output]) - np.log(np.delete(p, output, axis=1).sum(1))

    @classmethod
    def scores(cls, run: Any) -> dict[str, float]:
        from sklearn.metrics import accuracy_score, matthews_corrcoef

        pair = cls.coded(run["label"].to_numpy(), run["predicted"].to_numpy())
        each = class_scores(run)
        mcc = matthews_corrcoef if 0 < np.max(pair) < MOST_IN_A_MATRIX else Classification.score
        with warnings.catch_warnings(action="ignore"):  # it takes many classes for a regression
            return {
                "mcc": mcc(*pair),
                "accuracy": accuracy_score(*pair),
                "macro_mcc": _macro_mcc(*pair),
                **{f"macro_{key}": np.mean(each[key]) for key in ("recall", "auprc")},
            }

    @classmethod
    def coded(cls, label: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        both = np.concatenate([label, predicted])
        both = both.astype(str) if both.dtype == object else both
        codes = np.unique(both, return_inverse=True)[1]
        return codes[: len(label)], codes[len(label) :]

    @classmethod
    def without_each_block(
        cls, label: np.ndarray, predicted: np.ndarray, block: np.ndarray, blocks: int
    ) -> np.ndarray:
        """Matthews correlation in its multi-class form (Gorodkin 2004)."""
        classes = int(max(label.max(), predicted.max())) + 1
        truth, guess = (outside_each(block, blocks, codes, classes) for codes in (label, predicted))
        n, right = truth.sum(1), outside_each(block, blocks, label == predicted, 2)[:, 1]
        spread = (n * n - (truth * truth).sum(1)) * (n * n - (guess * guess).sum(1))
        return ratio(right * n - (truth * guess).sum(1), np.sqrt(spread))


TYPE = Classification
