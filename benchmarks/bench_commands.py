"""Start-up and planning, from the shell, each beside the least that it could take."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from timing import Row, Timed, side_by_side

from genotok.jobs.plan import Plan

BARE_WORKFLOW = """
rule all:
    input: expand("out/{{job}}", job=range({jobs}))
rule job:
    output: "out/{{job}}"
    shell: "true"
"""


def _python(folder: Path, *arguments: str) -> Timed:
    command = [sys.executable, *arguments]
    return partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)


def rows(fasta: Path, scratch: Path) -> Iterator[Row]:
    python = partial(_python, scratch)
    contenders = {
        "genotok": python("-m", "genotok", "--help"),
        "typer": python("-c", "import typer"),
    }
    yield side_by_side("`genotok --help`", contenders, 7, "the floor: importing typer")
    jobs = len(Plan([]).jobs)
    (scratch / "bare.smk").write_text(BARE_WORKFLOW.format(jobs=jobs))
    contenders = {
        "genotok": python("-m", "genotok", "run", "all", "--dry-run"),
        "Snakemake": python("-m", "snakemake", "--snakefile", "bare.smk", "--dry-run"),
    }
    yield side_by_side(
        f"Dry run of both papers, {jobs} jobs", contenders, 2, "the floor: empty jobs"
    )
