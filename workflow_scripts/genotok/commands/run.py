"""`genotok run`: the workflow, from any folder."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from genotok.errors import InputError, unknown
from genotok.files import WORKFLOW
from genotok.jobs import ONLY_LOOKING

PASS_THROUGH = {"allow_extra_args": True, "ignore_unknown_options": True}
Studies = Annotated[
    list[str] | None,
    typer.Option(help="A shipped study, such as demo. A second is laid over the first."),
]
_CONFIG_FLAGS = ("--configfile", "--configfiles")


def _take_config_files(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Snakemake keeps only its last `--configfile`, and takes targets after it for more files."""
    found, rest, taking = [], [], False
    for argument in arguments:
        flag, _, joined = argument.partition("=")
        if flag in _CONFIG_FLAGS:
            found += [joined] if joined else []
            taking, first = not joined, True
        elif taking and (first or argument.endswith((".yaml", ".yml", ".json"))):
            found.append(argument)
            first = False
        else:
            rest.append(argument)
            taking = False
    return found, rest


def config_files(studies: list[str] | None, own: Sequence[Path | str]) -> list[Path]:
    """Shipped `studies` in their order, under the user's own files."""
    from genotok.settings.layers import STUDIES

    shipped = {path.stem: path for path in STUDIES.glob("*.yaml")}
    for study in {*(studies or [])} - {*shipped}:
        raise InputError(unknown("study", study, shipped))
    return [*(shipped[study] for study in studies or []), *map(Path, own)]


def snakemake_arguments(studies: list[str] | None, arguments: list[str]) -> list[str]:
    from genotok.settings.layers import read_config

    own, rest = _take_config_files(arguments)
    given = [read_config(file).origin for file in config_files(studies, own)]
    rest += ONLY_LOOKING * ("plan" in rest)
    rest = [part for a in rest for part in (a.split("=", 1) if a.startswith("--profile=") else [a])]
    if "--profile" not in rest and "SNAKEMAKE_PROFILE" not in os.environ:
        rest += ["--profile", "local"]
    for at, name in enumerate(rest[1:], start=1):
        profile = WORKFLOW / "profiles" / name
        if rest[at - 1] == "--profile" and profile.is_dir() and not Path(name).exists():
            rest[at] = str(profile)
    # The workflow holds a lock of its own, which dies with its process and so needs no unlocking.
    ours = ["--snakefile", str(WORKFLOW / "Snakefile"), "--nolock", "--rerun-incomplete"]
    return [*ours, *rest, *(["--configfile", *given] if given else [])]


def run(context: typer.Context, study: Studies = None) -> None:
    """Run the workflow here. Targets and other arguments go to Snakemake."""
    arguments = snakemake_arguments(study, context.args)
    os.execv(sys.executable, [sys.executable, "-m", "snakemake", *arguments])
