"""Pretraining, adopting published weights, and fine-tuning. A baseline's job imports no torch."""

from pathlib import Path
from typing import Any

from genotok import files
from genotok.jobs.specs import AdoptJob, FinetuneJob, Job, PretrainJob
from genotok.jobs.steps import Sources, with_paths
from genotok.settings.paths import content_checksum
from genotok.tokenization.store import load_tokenizer
from genotok.training.recipes import Folders
from genotok.training.search import Search


def _reading(job: Any, sources: Sources) -> Any:
    """Its runs are keyed by the files that the rule gives, which need not be the config's."""
    read = {key: content_checksum(path) for key, (path,) in sources.items()}
    changes = {"options": with_paths(job.options, sources), "versions": job.versions | read}
    return job.model_copy(update=changes)


def check_device(job: Job, out_check: Path) -> None:
    from genotok.training.self_check import check_machine

    files.write_text(out_check, "".join(f"{line}\n" for line in check_machine()))


def pretrain(
    job: PretrainJob, sources: Sources, tokenizer: Path, genome: Path, first: Path | None,
    work: Path, out_backbone: Path, out_record: Path,
) -> dict[str, Any]:  # fmt: skip
    from genotok.training.pretrain import Pretraining

    job = _reading(job, sources)
    rate = files.read_record(first)["learning_rate"] if first else None
    pretraining = Pretraining(job, Folders(work, tokenizer, genome), job.subject)
    return {"runs": pretraining.publish(out_backbone, out_record, rate)}


def adopt(
    job: AdoptJob, sources: Sources, tokenizer: Path, out_backbone: Path, out_record: Path
) -> None:
    from genotok.models.adopt import adopt

    (weights,), ours = sources["weights"], load_tokenizer(tokenizer)
    record = adopt(job.architecture, weights, ours, job.options, job.keep_layers, out_backbone)
    files.write_record(out_record, record)


def finetune(
    job: FinetuneJob, sources: Sources, task: Path, tokenizer: Path | None, genome: Path | None,
    backbones: list[Path], work: Path, out_predictions: Path, out_search: Path, out_best: Path,
) -> dict[str, Any]:  # fmt: skip
    job = _reading(job, sources)
    folders = Folders(work, tokenizer, genome, dict(zip(job.backbones, backbones, strict=True)))
    search = Search(job, task, folders, f"{job.model} on {job.task}")
    return {"runs": search.publish(out_predictions, out_search, out_best)}
