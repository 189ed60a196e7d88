"""Where a study's files lie. Steps do not ask: they read and write what their rule names."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

# All that each step writes, but its provenance.
_OUTPUTS = {
    **{step: [step] for step in ("download", "genome", "task", "tokenizer", "metrics", "archive")},
    **{step: ["pretrained", "pretraining"] for step in ("pretrain", "adopt")},
    "audit": ["leakage"],
    "finetune": ["predictions", "search", "finetuned"],
    "score": ["scores"],
    "table": ["tsv", "tex", "caption"],
    "figure": ["png", "pdf", "caption"],
    "report": ["report", "verdict"],
    "record": ["record", "config", "methods"],
}
_ONE_OF = {"searches": "search", "tokenizers": "tokenizer", "tasks": "task", "genomes": "genome"}
_HEAVY = ("inputs", "genomes", "tasks", "pretrained", "finetuned")


def _at(place: str) -> Any:
    """A method that takes the names to put at `{}`; or, if there is none, a property."""

    def path(layout: "Layout", *names: str) -> Path:
        return layout.root / place.format("/".join(names), study=layout.root.name)

    return path if "{}" in place else property(path)


@dataclass(frozen=True)
class Layout:
    root: Path

    download = _at("inputs/downloads/{}")  # a link, so Snakemake never deletes what studies share
    genome, task, tokenizer = _at("genomes/{}"), _at("tasks/{}"), _at("tokenizers/{}")
    leakage = _at("leakage.parquet")
    device_check = _at("check.txt")
    # By model.
    pretrained, pretraining = _at("pretrained/{}"), _at("pretraining/{}.json")
    # By model and task.
    finetuned, search = _at("finetuned/{}"), _at("searches/{}.json")
    predictions = _at("predictions/{}.parquet")
    # By experiment and model, so that a figure waits only for its own models.
    scores = _at("scores/{}.tsv")
    metrics = _at("metrics.tsv")
    # By figure or table.
    png, pdf, caption = _at("figures/{}.png"), _at("figures/{}.pdf"), _at("captions/{}.json")
    tsv, tex = _at("tables/{}.tsv"), _at("tables/{}.tex")
    report, verdict = _at("report.html"), _at("verdict.txt")
    record, config, methods = _at("record.json"), _at("config.yaml"), _at("methods.txt")
    archive = _at("{study}.zip")
    # By job. Its provenance is what it last finished with: settings, packages, hardware, seconds.
    settings, provenance = _at("specs/{}.json"), _at("specs/{}.ran.json")
    log, benchmark = _at("logs/{}.log"), _at("benchmarks/{}.tsv")

    def result(self, kind: str, *subject: str) -> Path:
        found = getattr(self, _ONE_OF.get(kind, kind))
        return Path(found(*subject) if subject else found)

    def outputs(self, job: str) -> list[Path]:
        step, *subject = job.split("/")
        return [self.result(kind, *subject) for kind in _OUTPUTS.get(step, [])]

    def is_heavy(self, path: Path) -> bool:
        """Whether it is left out of an archive, unless a figure or table reads it."""
        return path.relative_to(self.root).parts[0] in _HEAVY
