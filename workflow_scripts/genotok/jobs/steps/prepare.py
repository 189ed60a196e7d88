"""Genomes, tasks, their audit, and tokenizers."""

import re
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq

from genotok import files
from genotok.errors import blaming
from genotok.genomes.genome import load_genome, write_genome
from genotok.genomes.splits import split_genome
from genotok.genomes.weights import weigh_records
from genotok.jobs.specs import AuditJob, GenomeJob, TaskJob, TokenizerJob
from genotok.jobs.steps import Sources, with_paths
from genotok.leakage import audit as auditing
from genotok.progress import log
from genotok.sequences.ragged import Ragged
from genotok.settings.kinds import kind
from genotok.tasks.counts import check_counts
from genotok.tasks.task import load_task, subsample, with_validation, write_task
from genotok.tasks.types.base import task_type
from genotok.tokenization.base import Corpus
from genotok.tokenization.store import write_checked, write_tokenizer


def genome(job: GenomeJob, sources: Sources, out_genome: Path) -> None:
    splits = next(map(str, sources["splits"]), None)
    entry = job.entry.model_copy(update={"fasta": [*map(str, sources["fasta"])], "splits": splits})
    split, weigh = partial(split_genome, entry=entry), partial(weigh_records, entry=entry)
    keep = re.compile(entry.records).fullmatch
    write_genome(entry.paths, out_genome, split, keep, weigh, entry.unit)


def task(job: TaskJob, sources: Sources, genome: Path | None, out_task: Path) -> None:
    options, source = with_paths(job.options, sources), kind("task source", job.source)
    counts = options.pop("counts", None)
    options |= {"genome": load_genome(genome)} if genome else {}
    options |= {"rule": job.leakage} if source.declaration.draws_splits else {}
    options |= {} if source.declaration.task_type else {"task_type": task_type(job.task_type)}
    found = source.load().read(**options)
    if isinstance(counts, dict):
        check_counts(found, job.subject, counts)
    if job.max_examples:
        found = subsample(found, job.max_examples)
    found = with_validation(found, job.leakage, job.validation_share, job.hides_test)
    if how := found.facts.get("split"):
        log.info(f"{job.subject}: split {how}")
    for name, split in write_task(found, out_task).items():
        log.info(
            f"{job.subject}, {name}: {split['examples']:,} examples, {split['bases']:,} bases, "
            f"{split['unknown_bases']:,} of them N or another IUPAC code"
        )


def audit(job: AuditJob, tasks: list[Path], genomes: list[Path], out_leakage: Path) -> None:
    def splits_of(task: str) -> dict[str, Ragged]:
        hidden = "dev" if job.split == "validation" else None  # it stands in the test set's place
        splits = load_task(tasks[job.tasks.index(task)])
        return {name: split.bases for name, split in splits.items() if name != hidden}

    named = zip(job.genomes.items(), genomes, strict=True)
    searched = {name: (load_genome(folder), asked) for (name, asked), folder in named}
    table = auditing.audit(job.tasks, splits_of, searched, job.settings)
    with files.whole(out_leakage) as draft:
        pq.write_table(table, draft, compression="zstd")


def tokenizer(
    job: TokenizerJob, sources: Sources, genome: Path | None, out_tokenizer: Path
) -> None:
    options, found = with_paths(job.options, sources), kind("tokenizer kind", job.kind)
    corpus = genome and Corpus(packed := load_genome(genome), packed.regions["train"])
    made = found.load().train(**options | ({"corpus": corpus} if corpus else {}))
    write = write_checked if found.is_plugin or found.declaration.checked else write_tokenizer
    origin = found.source if found.is_plugin else str(options.get("path"))
    with files.whole_folder(out_tokenizer) as draft:
        with blaming(origin, form=f"tokenizer {job.subject!r}: {{}}"):
            write(made, draft)
        if corpus:
            files.write_record(draft / "sample.json", corpus.sample)
