"""`genotok compare`."""

from pathlib import Path
from typing import Annotated

import typer

from genotok.destinations import claim_folder
from genotok.errors import InputError


def compare(
    metrics: Annotated[Path, typer.Option(help="A table of model, task, category, seed, score.")],
    models: Annotated[tuple[str, str], typer.Option(help="Differences are first minus second.")],
    out: Annotated[Path, typer.Option(help="The folder for by_task.tsv and by_category.tsv.")],
) -> None:
    """Test two models against each other, with runs paired by seed."""
    from genotok.analysis import paired
    from genotok.analysis.paired_words import task_sentences
    from genotok.analysis.scores import read_user_scores, write_table

    claim_folder(out, [metrics], r"by_(task|category)\.tsv")
    scores = read_user_scores(metrics)
    try:
        differences = paired.differences(scores, [models])
    except InputError as error:
        raise InputError(str(error), metrics) from None
    by_task = paired.by_task(differences)
    write_table(by_task, out / "by_task.tsv")
    write_table(paired.by_category(differences), out / "by_category.tsv")
    print(*task_sentences(by_task, *models), sep="\n")
