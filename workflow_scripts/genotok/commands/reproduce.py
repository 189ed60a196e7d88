"""`genotok reproduce`: the papers under both protocols, and the results side by side."""

import subprocess
import sys
from contextlib import chdir
from pathlib import Path
from typing import Any

import typer

from genotok.commands.run import snakemake_arguments
from genotok.destinations import claim_folder
from genotok.errors import InputError

STUDIES = {"controlled": [], "published": ["as_published"]}
FOLDER = "reproduction"


def _results_of(protocol: str, parsed: Any) -> Path:
    """Where Snakemake, given these arguments, will put the study."""
    from snakemake.cli import parse_config

    from genotok.settings.layers import ConfigFile, read_config
    from genotok.settings.study import Study

    given = [read_config(Path(file)) for file in parsed.configfile or []]
    (folder := Path(parsed.directory or ".")).mkdir(parents=True, exist_ok=True)
    with chdir(folder):
        study = Study([*given, ConfigFile(parse_config(parsed.config), "--config")])
    if study.catalogue.protocol.name != protocol:
        raise InputError("reproduce runs both protocols, so leave study.protocol unset")
    return folder / study.config.results / study.config.study.name


def reproduce(context: typer.Context) -> None:
    """Run both papers under both protocols, and set the results beside the printed ones.

    Other arguments go to Snakemake, for both runs.
    """
    from snakemake.cli import get_argument_parser

    arguments = {key: snakemake_arguments(study, context.args) for key, study in STUDIES.items()}
    parsed = {key: get_argument_parser().parse_args(each) for key, each in arguments.items()}
    studies = {protocol: _results_of(protocol, parsed[protocol]) for protocol in reversed(STUDIES)}
    if studies["controlled"] == studies["published"]:
        raise InputError("each protocol needs a folder of its own, so leave study.name unset")
    folder = studies["controlled"].with_name(FOLDER)
    if not (folder / "captions").is_dir():
        claim_folder(folder, [], ours="")
    for each in arguments.values():
        if failure := subprocess.call([sys.executable, "-m", "snakemake", *each]):
            raise typer.Exit(failure)
    asked = parsed["controlled"]
    whole = not asked.dryrun and (not asked.targets or {"all", "report"} & {*asked.targets})
    if whole and all((study / "report.html").exists() for study in studies.values()):
        from genotok.papers.side_by_side import write_side_by_side
        from genotok.report.page import plain_text

        text = plain_text(write_side_by_side(studies, folder))
        print(f"\n{text}\nSide by side: {folder.absolute() / 'report.html'}")
