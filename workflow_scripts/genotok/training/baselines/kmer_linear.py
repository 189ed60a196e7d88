"""Logistic or ridge regression on k-mer counts: what a language model has to beat."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy import sparse
from scipy.special import softmax

from genotok import files
from genotok.sequences.ragged import Ragged
from genotok.sequences.words import overlapping
from genotok.settings.specs import FinetuneJob
from genotok.training.predictors import Fit, Fitted, Predictor, Units

DECLARATION = {
    "baseline": True,
    "regresses": True,
    "options": {
        "k": {"default": [3, 4, 5, 6, 7], "min": 1, "max": 10, "searched": True},
        "penalty": {"default": [0.01, 0.1, 1.0, 10.0], "min": 0, "searched": True},
    },
}
MAX_ITERATIONS = 300


def _features(bases: Ragged, k: int) -> sparse.csr_array:
    """Counts of the k-mers that hold no N, scaled to unit length so that mixed lengths compare."""
    ranks = overlapping(bases, k, first_id=0, unknown_id=4**k)
    ones = np.ones(len(ranks.values), np.float32)
    counts = sparse.csr_array((ones, ranks.values, ranks.offsets), (len(bases), 4**k + 1))
    counts.sum_duplicates()
    counts = counts[:, :-1]
    norms = np.sqrt(counts.power(2).sum(axis=1, dtype=np.float64))
    return sparse.diags_array(1 / np.maximum(norms, 1)) @ counts


@dataclass
class KmerPredictor(Predictor):
    k: int
    weight: np.ndarray  # [k-mers, classes], or [k-mers, 1] in a regression
    bias: np.ndarray
    classes: list[str]

    def probabilities(self, bases: Ragged) -> np.ndarray:
        return softmax(_features(bases, self.k) @ self.weight + self.bias, axis=1)

    def values(self, bases: Ragged) -> np.ndarray:
        return (_features(bases, self.k) @ self.weight + self.bias)[:, 0]

    def save(self, folder: Path) -> None:
        save_file({"weight": self.weight, "bias": self.bias}, folder / "model.safetensors")
        record = {"architecture": "kmer_linear", "k": self.k, "classes": self.classes}
        files.write_record(folder / "model.json", record)


def restore(folder: Path) -> KmerPredictor:
    record = files.read_record(folder / "model.json")
    tensors = load_file(folder / "model.safetensors")
    return KmerPredictor(record["k"], tensors["weight"], tensors["bias"], record["classes"])


def _ridge(fit: Fit) -> Fitted:
    from sklearn.linear_model import Ridge

    k, units = fit.setting["k"], Units.of(fit.train)
    model = Ridge(fit.setting["penalty"], solver="lsqr", max_iter=MAX_ITERATIONS, tol=1e-6)
    model.fit(_features(fit.train.bases, k), units.standard(fit.train.labels))
    weight, bias = model.coef_[:, None] * units.deviation, np.atleast_1d(model.intercept_)
    fit.on_progress(1, "")
    facts = {"parameters": 4**k + 1, "converged": bool(model.n_iter_.max() < MAX_ITERATIONS)}
    return KmerPredictor(k, weight, units.original(bias), []), facts


class Learner:
    def __init__(self, job: FinetuneJob):
        pass

    def identity(self, seed: int) -> object:
        return "kmer_linear"

    def fit(self, fit: Fit) -> Fitted:
        if not fit.train.classes:
            return _ridge(fit)
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        k, penalty, classes = fit.setting["k"], fit.setting["penalty"], fit.train.classes
        model = LogisticRegression(C=1 / penalty if penalty else np.inf, max_iter=MAX_ITERATIONS)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(_features(fit.train.bases, k), fit.train.labels)
        weight, bias = np.zeros((4**k, len(classes))), np.full(len(classes), -np.inf)
        bias[model.classes_] = 0
        fitted = model.classes_[-len(model.coef_) :]  # of two classes, only the second has weights
        weight[:, fitted], bias[fitted] = model.coef_.T, model.intercept_
        fit.on_progress(1, "")
        facts = {
            "parameters": model.coef_.size + model.intercept_.size,
            "converged": bool(model.n_iter_.max() < MAX_ITERATIONS),
        }
        return KmerPredictor(k, weight, bias, classes), facts
