"""Studies run by the real workflow, in folders that can be copied, and dry runs on them."""

import re
import shutil
from contextlib import chdir
from pathlib import Path

import yaml
from support import ROOT, genotok, tiny_config, write_config


def movable_study(folder, **changes):
    """The config of a tiny study whose paths are relative, so that its folder can be copied."""
    with chdir(folder):
        # In the order that its file will have, since the record keeps that order.
        return yaml.safe_load(yaml.safe_dump(tiny_config(Path(), **changes)))


def workflow(folder, config, *arguments, **options):
    """All that `genotok run` says."""
    write_config(folder, config)
    return genotok("run", *arguments, "--configfile", "study.yaml", cwd=folder, **options).stdout


def jobs_in(output):
    jobs = set(re.findall(r"^Job \d+: (\S+)$", output, re.MULTILINE))
    assert jobs or "Nothing to be done" in output, output
    return jobs


def finish(folder, config, *targets, **options):
    """The jobs that Snakemake ran."""
    return jobs_in(workflow(folder, config, *targets, **options))


def dry_run(folder, config, *targets, **options):
    """The jobs that it would run."""
    return finish(folder, config, *targets, "-n", **options)


def copy_of_genotok(folder):
    """A checkout to edit. Returns its package, and the environment that makes it the one run."""
    for name in ("Snakefile", "config.yaml", "envs", "profiles", "resources", "rules"):
        copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy
        folder.mkdir(exist_ok=True)
        copy(ROOT / name, folder / name)
    scripts = shutil.copytree(ROOT / "workflow_scripts", folder / "workflow_scripts")
    return scripts / "genotok", {"PYTHONPATH": str(scripts)}
