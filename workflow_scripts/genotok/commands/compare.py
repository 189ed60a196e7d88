"""`genotok compare`."""

from pathlib import Path
from typing import Annotated

import typer

from genotok.destinations import claim_folder
from genotok.errors import blaming


def compare(
    metrics: Annotated[Path, typer.Option(help="A table of model, task, category, seed, score.")],
    models: Annotated[tuple[str, str], typer.Option(help="Differences are first minus second.")],
    out: Annotated[Path, typer.Option(help="The folder for by_task.tsv and by_category.tsv.")],
) -> None:
    """Test two models against each other, with runs paired by seed."""
    from genotok.report.paired_words import task_sentences
    from genotok.sequences.formats.written_tables import write_table
    from genotok.stats import paired
    from genotok.stats.scores import read_user_scores

    claim_folder(out, [metrics], r"by_(task|category)\.tsv")
    scores = read_user_scores(metrics)
    with blaming(metrics):
        differences = paired.differences(scores, [models])
    by_task = paired.by_task(differences)
    write_table(by_task, out / "by_task.tsv")
    write_table(paired.by_category(differences), out / "by_category.tsv")
    print(*task_sentences(by_task, *models), sep="\n")
