"""The `genotok` command. Commands import their work late, so that `--help` answers at once."""

import gc
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from genotok import __version__, progress
from genotok.commands import compare, inference, reproduce, run, setup, tokenizers
from genotok.errors import DivergedError, InputError
from genotok.jobs.steps import MODULES

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None)
app.pretty_exceptions_enable = False
for passing in (run.run, reproduce.reproduce):
    app.command(context_settings=run.PASS_THROUGH)(passing)
for command in (
    *(setup.check, setup.settings, tokenizers.train_tokenizer, tokenizers.inspect, compare.compare),
    *(inference.predict, inference.embed, inference.explain, inference.export),
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"genotok {__version__}")
        raise typer.Exit


@app.callback()
def genotok(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Find which tokenizer makes the better DNA language model, and on which tasks."""


def _find_room_for_caches() -> None:
    """Snakemake, numba, Triton and matplotlib all write under a home that may be read-only."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    with suppress(OSError):
        cache.mkdir(parents=True, exist_ok=True)
    runs_workflow = sys.argv[1:2] in (["run"], ["reproduce"]) or Path(".snakemake").is_dir()
    if runs_workflow and not os.access(cache, os.W_OK):
        room = os.environ["XDG_CACHE_HOME"] = str(Path(".snakemake/genotok/cache").absolute())
        for name in ("TRITON_HOME", "MPLCONFIGDIR"):
            os.environ.setdefault(name, room)


def main() -> None:
    progress.show()
    _find_room_for_caches()
    try:
        if len(sys.argv) > 2 and sys.argv[1] in MODULES:
            from genotok.jobs.runner import run_job

            run_job(sys.argv[1], sys.argv[2:])
        else:
            app(prog_name="genotok")
    except (InputError, DivergedError, OSError) as error:
        sys.exit(f"error: {error}")
    finally:
        gc.freeze()  # or Python takes a third of a second to sift torch's objects as it exits
