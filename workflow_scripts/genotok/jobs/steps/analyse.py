"""From saved predictions to scores, tables, figures, the report, the record and the archive."""

from functools import partial
from pathlib import Path

import pandas as pd

from genotok.jobs import specs
from genotok.jobs.steps import Sources
from genotok.sequences.formats.written_tables import write_table
from genotok.settings.design import checkpoint_of
from genotok.settings.outputs import all_outputs, subjects_of
from genotok.stats.results import Results
from genotok.stats.scores import read_runs, read_scores, score_run


def _results(job: specs.ReaderJob, sources: Sources, read: dict[str, list[Path]]) -> list[Results]:
    """Each experiment's, from the files of each kind in the order that rules list them."""
    found = {r: dict(zip(subjects_of(r, job.experiments), read[r], strict=True)) for r in job.reads}
    found["references"] = {(name,): path for name, (path,) in sources.items()}
    return [Results(experiment, found) for experiment in job.experiments]


def score(job: specs.ScoreJob, predictions: list[Path], out_scores: Path) -> None:
    rows = [
        {"model": job.model, "task": name, "category": task.category, "benchmark": task.benchmark}
        | {"seed": seed, "checkpoint": checkpoint_of(seed, job.checkpoints), "split": job.split}
        | {"protocol": job.protocol, **score_run(run, task)}
        for (name, task), path in zip(job.tasks.items(), predictions, strict=True)
        for seed, run in zip(job.seeds, read_runs(path, job.seeds), strict=True)
    ]
    write_table(pd.DataFrame(rows), out_scores)


def metrics(job: specs.MetricsJob, scores: list[Path], out_metrics: Path) -> None:
    rows = pd.concat(map(read_scores, scores))
    # Experiments may share a run, and it is still one run.
    write_table(rows.drop_duplicates(["model", "task", "seed"]), out_metrics)


def table(
    job: specs.OutputJob, sources: Sources, out_tsv: Path, out_tex: Path, out_caption: Path,
    **read: list[Path],
) -> None:  # fmt: skip
    from genotok.report.tables.render import save_table

    output, (results,) = all_outputs()[job.output], _results(job, sources, read)
    made = output.function()(results)
    made.data = made.data.assign(protocol=results.experiment.protocol)
    save_table(made, output.title, results.experiment.caveat, out_tsv, out_tex, out_caption)


def figure(
    job: specs.OutputJob, sources: Sources, out_png: Path, out_pdf: Path, out_caption: Path,
    **read: list[Path],
) -> None:  # fmt: skip
    from genotok.report.figures.style import save_figure

    output, (results,) = all_outputs()[job.output], _results(job, sources, read)
    draw = partial(output.function(), results)
    save_figure(draw, output.title, results.experiment.caveat, out_png, out_pdf, out_caption)


def report(
    job: specs.ReportJob, captions: list[Path], figures: list[Path], out_page: Path,
    out_verdict: Path, **read: list[Path],
) -> None:  # fmt: skip
    from genotok.report.page import embedded, write_report

    caption, figure, parts = iter(captions), iter(figures), []
    for results, own in zip(_results(job, {}, read), job.outputs.values(), strict=True):
        pictures = (next(figure) if name.startswith("figure/") else None for name in own)
        parts.append((results, [embedded(next(caption), picture) for picture in pictures]))
    write_report(job.study, parts, out_page, out_verdict)


def record(
    job: specs.RecordJob, jobs: list[Path], out_record: Path, out_config: Path, out_methods: Path,
    **read: list[Path],
) -> None:  # fmt: skip
    from genotok.jobs.citation.record import write_record

    write_record(job, _results(job, {}, read), jobs, out_record, out_config, out_methods)


def archive(job: specs.ArchiveJob, always: list[Path], read: list[Path], out_archive: Path) -> None:
    from genotok.jobs.citation.archive import write_archive

    write_archive(always, read, job.places, out_archive)
