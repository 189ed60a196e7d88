"""What each job is told. A spec is complete: no step reads the config.

Labels appear only in the specs of figures, tables and the report, so renaming retrains nothing.
"""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from genotok.files import digest, write_record
from genotok.settings.code import code_digest, source_of
from genotok.settings.layout import Layout
from genotok.settings.own_code import is_own, use_code
from genotok.settings.schema import Downloads, Finetune, GenomeEntry, Leakage, Pretrain, Strict


def checkpoint_of(seed: int, checkpoints: int) -> int:
    """Which pretraining, from 1, a fine-tuning seed starts from. They take turns."""
    return (seed - 1) % checkpoints + 1


def checkpoint_name(model: str, checkpoint: int) -> str:
    """Names its job, its folder and its record. No model's own name holds an @."""
    return model if checkpoint == 1 else f"{model}@{checkpoint}"


class Job(Strict):
    name: str  # the step, then its subjects: finetune/mamba_char/donors
    results: str
    work: str
    modules: list[str]  # the code that it runs, less what that imports
    code: str  # a hash of that code when the job was planned, which makes Snakemake see edits
    sources: dict[str, tuple[int, int]]  # size and time of each of the user's own files
    from_archive: bool = False  # so that what an archive holds ready-made is made again

    @property
    def layout(self) -> Layout:
        return Layout(Path(self.results))

    @property
    def subject(self) -> str:
        return self.name.partition("/")[2]

    def run_key(self, settings: object, inputs: object) -> str:
        """The identity of a training run: its settings, its inputs' checksums and its code.

        Never names, paths, threads or other seeds, so that studies share what they can.
        """
        return digest(settings, inputs, code_digest(*map(source_of, self.modules)))


class OwnCodeJob(Job):
    """A job that may run Python files of the user's own, which its `modules` name."""

    def model_post_init(self, context: Any) -> None:
        if own := [module for module in self.modules if is_own(module)]:
            use_code(*own)


class GenomeJob(Job):
    genome: str
    entry: GenomeEntry


class TaskJob(Job):
    task: str
    source: str
    max_examples: int | None  # in each split, for a rehearsal
    hide_test: bool  # validation data is scored in its place
    validation_share: float
    leakage: Leakage
    options: dict[str, Any]
    genome: str | None


class AuditJob(Job):
    tasks: list[str]
    genomes: dict[str, list[str]]  # those that models learn from, each with those models' tasks
    split: str  # the one that is scored
    settings: Leakage


class TokenizerJob(OwnCodeJob):
    tokenizer: str
    kind: str
    options: dict[str, Any]
    genome: str | None


class PretrainJob(OwnCodeJob):
    model: str
    architecture: str
    options: dict[str, Any]
    tokenizer: str
    genome: str
    settings: Pretrain
    masking: Literal["bases", "tokens"] | None
    repeat: bool  # with another seed, at the learning rate that the first pretraining chose


class AdoptJob(OwnCodeJob):
    model: str
    architecture: str
    tokenizer: str
    weights: str
    keep_layers: int | None


class FinetuneJob(OwnCodeJob):
    model: str
    task: str
    architecture: str
    options: dict[str, Any]
    tokenizer: str | None
    starts: list[str]  # the checkpoints that seeds take in turn, if any
    fresh_weights: bool  # the checkpoint gives only the network's shape
    genome: str | None  # for a baseline that learns from one
    grid: dict[str, list[Any]]
    settings: Finetune
    flip_training: bool
    metric: str
    seeds: list[int]

    def start_of(self, seed: int) -> Path | None:
        if not self.starts:
            return None
        return self.layout.pretrained(self.starts[checkpoint_of(seed, len(self.starts)) - 1])


class TaskFacts(Strict):
    label: str
    category: str
    benchmark: str
    metric: str


class ScoreJob(Job):
    experiment: str
    model: str
    tasks: dict[str, tuple[str, str, str]]  # category, benchmark, metric
    seeds: list[int]
    checkpoints: int
    split: str
    protocol: str  # a label for the rows; nothing depends on it


class MetricsJob(Job):
    scores: list[tuple[str, str]]  # experiment, model


class TokenizerFacts(Strict):
    label: str
    kind: str
    resolution: str | None
    genome: str | None


class ModelFacts(Strict):
    label: str
    note: str | None
    baseline: bool  # shown apart from the DNA language models
    architecture: str
    options: dict[str, Any]
    tokenizer: str | None
    origin: Literal["pretrained", "published", "scratch", "baseline"]
    genome: str | None
    checkpoints: int = 1  # how often it was pretrained; see `checkpoint_of`
    control: bool = False  # it is there for other models to beat


class Experiment(Strict):
    name: str
    protocol: str  # a label; what it implies is spelt out in the fields below and in the jobs
    caveat: str  # what every figure and table must say about the protocol
    category_units: Literal["tasks", "pairs"]
    models: dict[str, ModelFacts]
    tokenizers: dict[str, TokenizerFacts]
    tasks: dict[str, TaskFacts]
    seeds: list[int]
    max_examples: int | None  # in each split, for a rehearsal
    compare: list[tuple[str, str]]
    unmatched: list[str]  # sentences on how compared models differ beside their tokenizers
    controls: dict[str, list[str]] = Field(default_factory=dict)  # for each model to beat
    skipped: list[str] = Field(default_factory=list)  # sentences on unfit pairs of a sweep
    evaluate: Literal["test", "validation"] = "test"  # the split that is scored


class OutputJob(Job):
    output: str
    experiment: Experiment  # cut down to the models that this output shows
    title: str
    files: dict[str, str]

    def write_caption(self, caption: str) -> None:
        caption = f"{caption} {self.experiment.caveat}".strip()
        write_record(self.layout.caption(self.subject), {"title": self.title, "caption": caption})


class ReportJob(Job):
    study: str
    experiments: list[Experiment]
    outputs: dict[str, list[str]]  # by experiment
    template: str = ""  # its checksum: a reinstall changes its path and time but not the page


class RecordJob(Job):
    commit: str | None
    modified: bool  # the checkout had changes beyond that commit
    config: str  # resolved, as YAML
    jobs: list[str]  # less fine-tuning, which the experiments imply: a command has a length limit
    downloads: Downloads
    downloaded: list[str]  # paths in the download folder


class ArchiveJob(Job):
    folders: list[str]  # the tasks and genomes that figures and tables read, under `results`
    carried: dict[str, str]  # their other inputs: a place under `results`, and the real one
