from genotok.progress import log
from genotok.sequences.counts import check_counts
from genotok.sequences.genome import load_genome
from genotok.sequences.tasks import subsample, with_validation, write_task
from genotok.settings.kinds import kind
from genotok.settings.specs import TaskJob

SPEC = TaskJob


def run(job: TaskJob) -> None:
    options = dict(job.options)
    counts = options.pop("counts", None)
    if job.genome:
        options["genome"] = load_genome(job.layout.genome(job.genome))
    source = kind("task source", job.source)
    if source.declaration.get("draws_splits"):
        options["rule"] = job.leakage
    task = source.load().read(**options)
    if counts:
        check_counts(task, job.task, counts)
    if job.max_examples:
        task = subsample(task, job.max_examples)
    task = with_validation(task, job.leakage, job.validation_share, job.hide_test)
    if how := task.facts.get("split"):
        log.info(f"{job.task}: split {how}")
    for name, split in write_task(task, job.layout.task(job.task)).items():
        log.info(
            f"{job.task}, {name}: {split['examples']:,} examples, {split['bases']:,} bases, "
            f"{split['unknown_bases']:,} of them N or another IUPAC code"
        )
