"""Runs on one machine: its cores, its GPUs, and the environment that trains."""

import os
import re
import subprocess
import sys

import pytest
from support import ROOT, genotok, tiny_config, write_config


def test_the_plain_form_needs_no_cores(tmp_path):
    write_config(tmp_path, tiny_config(tmp_path))
    command = [sys.executable, "-m", "snakemake", "tasks", "--snakefile", ROOT / "Snakefile"]
    done = subprocess.run(
        [*command, "--configfile", "study.yaml"],
        cwd=tmp_path, env=os.environ | {"CUDA_VISIBLE_DEVICES": "3,5"}, text=True,
        capture_output=True,
    )  # fmt: skip
    assert done.returncode == 0, done.stderr
    assert re.search(r"Provided resources:.* gpu=\D*2", done.stderr)
    assert (tmp_path / "results/tiny/specs").exists()


def test_the_plain_form_of_plan_starts_nothing(tmp_path):
    write_config(tmp_path, tiny_config(tmp_path))
    command = [sys.executable, "-m", "snakemake", "--snakefile", ROOT / "Snakefile"]
    command += ["--directory", "below", "--configfile", "study.yaml", "--", "plan"]
    done = subprocess.run(command, cwd=tmp_path, text=True, capture_output=True, timeout=300)
    assert re.search(r"finetune +2 +0 ", done.stdout), done.stderr
    assert not (tmp_path / "results").exists() and not (tmp_path / "below/below").exists()


@pytest.mark.parametrize(
    ("profile", "visible", "pretraining"),
    [("local", "0,1,2", 1), ("gpu_server", "0,1,2", 2), ("gpu_server", "4", 1), ("slurm", "", 1)],
)
def test_only_networks_lease_gpus(tmp_path, profile, visible, pretraining):
    write_config(tmp_path, tiny_config(tmp_path, study={"models": ["a", "kmer_baseline"]}))
    arguments = ["run", "--profile", profile, "-np", "--configfile", "study.yaml"]
    output = genotok(*arguments, cwd=tmp_path, env={"CUDA_VISIBLE_DEVICES": visible}).stdout
    leases = re.findall(r"genotok \S+ \S*/specs/(\S+).json .* --gpus (\d)", output)
    wanted = {"pretrain/a": pretraining, "finetune/a/motif": 1}
    wanted |= {"check": 1} if profile == "slurm" else {}
    assert {job: int(n) for job, n in leases} == wanted


def test_an_unknown_environment_is_refused(tmp_path):
    done = genotok("run", "-n", cwd=tmp_path, check=False, env={"GENOTOK_ENVIRONMENT": "gup"})
    assert done.returncode and "GENOTOK_ENVIRONMENT" in done.stdout and "'gpu'" in done.stdout
