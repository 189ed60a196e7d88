"""Logistic or ridge regression on k-mer counts: what a language model has to beat."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy import sparse

from genotok import files
from genotok.sequences.ragged import Ragged
from genotok.sequences.words import overlapping
from genotok.tasks.types.base import TaskType, saved_type
from genotok.training.predictors import Fit, Fitted, Predictor
from genotok.training.recipes import FinetuneRecipe, Folders

DECLARATION = {
    "baseline": True,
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
    weight: np.ndarray  # [k-mers, outputs]
    bias: np.ndarray
    task_type: TaskType

    def answers(self, bases: Ragged) -> np.ndarray:
        return self.task_type.answers(_features(bases, self.k) @ self.weight + self.bias)

    def save(self, folder: Path) -> None:
        save_file({"weight": self.weight, "bias": self.bias}, folder / "model.safetensors")
        record = {"architecture": "kmer_linear", "k": self.k} | self.task_type.record()
        files.write_record(folder / "model.json", record)


def restore(folder: Path) -> KmerPredictor:
    record = files.read_record(folder / "model.json")
    tensors = load_file(folder / "model.safetensors")
    return KmerPredictor(record["k"], tensors["weight"], tensors["bias"], saved_type(record))


class Learner:
    def __init__(self, recipe: FinetuneRecipe, folders: Folders):
        pass

    def identity(self, seed: int) -> object:
        return "kmer_linear"

    def fit(self, fit: Fit) -> Fitted:
        k, penalty, task_type = fit.setting["k"], fit.setting["penalty"], fit.task_type
        features, labels = _features(fit.train.bases, k), fit.train.labels
        weight, bias, model = task_type.fit_linear(features, labels, penalty, MAX_ITERATIONS)
        fit.on_progress(1, "")
        facts = {
            "parameters": model.coef_.size + np.size(model.intercept_),
            "converged": bool(model.n_iter_.max() < MAX_ITERATIONS),
        }
        return KmerPredictor(k, weight, bias, task_type), facts
