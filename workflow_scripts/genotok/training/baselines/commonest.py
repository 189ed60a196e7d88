"""Always the commonest class in training: the score of reading no sequence at all."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from genotok import files
from genotok.sequences.ragged import Ragged
from genotok.tasks.types.base import TaskType, saved_type
from genotok.training.predictors import Fit, Fitted, Predictor
from genotok.training.recipes import FinetuneRecipe, Folders

DECLARATION = {"baseline": True, "task_types": ["classification", "next_kmer"]}


@dataclass
class CommonestPredictor(Predictor):
    counts: list[int]
    task_type: TaskType

    def answers(self, bases: Ragged) -> np.ndarray:
        return np.tile(np.divide(self.counts, sum(self.counts)), (len(bases), 1))

    def save(self, folder: Path) -> None:
        record = {"architecture": "commonest", "counts": self.counts} | self.task_type.record()
        files.write_record(folder / "model.json", record)


def restore(folder: Path) -> CommonestPredictor:
    record = files.read_record(folder / "model.json")
    return CommonestPredictor(record["counts"], saved_type(record))


class Learner:
    def __init__(self, recipe: FinetuneRecipe, folders: Folders):
        pass

    def identity(self, seed: int) -> object:
        return "commonest"

    def fit(self, fit: Fit) -> Fitted:
        classes = fit.train.type.classes
        counts = np.bincount(fit.train.labels, minlength=len(classes)).tolist()
        fit.on_progress(1, "")
        return CommonestPredictor(counts, fit.task_type), {"parameters": len(classes)}
