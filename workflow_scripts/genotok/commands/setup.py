"""`genotok check` and `genotok settings`: what to look at before a study is run."""

import json
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

import typer

from genotok.commands.run import Studies, config_files


def check() -> None:
    """Train every architecture for a few steps here, save it, load it and predict."""
    from genotok.jobs.gpus import check_torch, visible
    from genotok.training.self_check import check_machine

    if visible():
        check_torch(insist=True)
    for line in check_machine():
        print(line, flush=True)


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_shown, value))}]"
    if isinstance(value, float):
        return f"{Decimal(repr(value)):f}"
    return json.dumps(value) if value is None or isinstance(value, bool) else str(value)


def settings(
    model: Annotated[str, typer.Option(help="A model of the catalogue or of your files.")],
    task: Annotated[str, typer.Option(help="A task, likewise.")],
    study: Studies = None,
    configfile: Annotated[list[Path] | None, typer.Option(help="May be repeated.")] = None,
) -> None:
    """Show every setting of one model on one task, and the file that set it."""
    from genotok.settings.explain import explained
    from genotok.settings.layers import read_config

    given = [*map(read_config, config_files(study, configfile or []))]
    rows = [(key, _shown(value), origin) for key, value, origin in explained(given, model, task)]
    keys, values = (max(len(row[at]) for row in rows if len(row[at]) < 45) for at in (0, 1))
    for key, value, origin in rows:
        print(f"{key:{keys}}  {value:{values}}  {origin}")
