"""What each job is told, in its settings file. A spec is complete: no step reads the config.

It holds no path of the study's own files, which are its rule's to name. Labels appear only in the
specs of figures, tables and the report, so renaming retrains nothing.
"""

from typing import Any

from genotok.settings.design import Experiment, TaskFacts
from genotok.settings.paths import Source
from genotok.settings.schema import GenomeEntry, Leakage, Strict
from genotok.settings.tables import Download
from genotok.training.recipes import FinetuneRecipe, PretrainRecipe

# Raise one when its numbers change: all that rests on it is then made again. Each tokenizer,
# architecture, task source and task type has its own in its DECLARATION. tests/test_versions.py
# fails if numbers move and a version does not.
VERSIONS = {"genome": 1, "splits": 1, "audit": 1, "adopt": 1, "loop": 1, "search": 1}


def versions(*parts: str) -> dict[str, int | str]:
    return {part: VERSIONS[part] for part in parts}


class Job(Strict):
    name: str  # the step, then its subjects: finetune/mamba_char/donors
    versions: dict[str, int | str] = {}
    sources: dict[str, list[Source]] = {}  # by the setting that names them
    plugins: list[str] = []

    @property
    def step(self) -> str:
        return self.name.partition("/")[0]

    @property
    def subject(self) -> str:
        return self.name.partition("/")[2]

    @property
    def downloads(self) -> list[str]:
        return [path for each in self.sources.values() for one in each for path in one.downloads]


class DownloadJob(Job):
    row: Download


class GenomeJob(Job):
    entry: GenomeEntry


class TaskJob(Job):
    source: str
    task_type: str
    options: dict[str, Any]
    genome: str | None
    max_examples: int | None  # in each split, for a rehearsal
    hides_test: bool  # validation data is scored in its place
    validation_share: float
    leakage: Leakage


class AuditJob(Job):
    tasks: list[str]
    genomes: dict[str, list[str]]  # those that models learn from, each with those models' tasks
    split: str  # the one that is scored
    settings: Leakage


class TokenizerJob(Job):
    kind: str
    options: dict[str, Any]
    genome: str | None


class PretrainJob(Job, PretrainRecipe):
    model: str
    tokenizer: str
    genome: str
    repeat: bool  # with another seed, at the learning rate that the first pretraining chose


class AdoptJob(Job):
    architecture: str
    options: dict[str, Any]  # those that the entry gives, which the weights must have
    tokenizer: str
    keep_layers: int | None


class FinetuneJob(Job, FinetuneRecipe):
    model: str
    task: str
    tokenizer: str | None
    genome: str | None  # for a baseline that learns from one
    backbones: dict[int, str]  # by checkpoint: those that its seeds start from


class DerivedJob(Job):
    """One that works from saved predictions, and so can run from an archive."""

    from_archive: bool = False  # so that what an archive holds ready-made is made again


class ScoreJob(DerivedJob):
    model: str
    tasks: dict[str, TaskFacts]
    seeds: list[int]
    checkpoints: int
    split: str
    protocol: str  # a label for the rows; nothing depends on it


class MetricsJob(DerivedJob):
    scores: list[tuple[str, str]]  # experiment, model


class ReaderJob(DerivedJob):
    experiments: list[Experiment]  # cut down to the models that it shows
    reads: list[str]  # kinds of result


class OutputJob(ReaderJob):
    output: str


class ReportJob(ReaderJob):
    study: str
    outputs: dict[str, list[str]]  # the jobs of each experiment's figures and tables


class RecordJob(ReaderJob):
    study: str
    commit: str | None
    modified: bool  # the checkout had changes beyond that commit
    config: str  # as YAML


class ArchiveJob(DerivedJob):
    places: list[str]  # every path that the config names, so that none of this machine is packed
