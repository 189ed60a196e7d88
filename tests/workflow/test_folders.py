"""The workflow writes only where it may, and needs no home."""

import json
import os

import pytest
from studies import movable_study, workflow
from support import genotok


def contents(folder):
    paths = (path for path in folder.rglob("*") if ".snakemake" not in path.parts)
    return {path: path.read_bytes() for path in paths if path.is_file()}


@pytest.mark.parametrize("results", [".", ".."])
def test_a_folder_that_holds_the_users_files_is_refused(tmp_path, results):
    (folder := tmp_path / "motif").mkdir()  # named as the study is, and as a folder inside it
    config = movable_study(folder, results=results, study={"name": "motif"})
    (folder / "config.yaml").write_text("mine: true")
    workflow(folder, config, "-n", check=False)
    before = contents(folder)
    assert "is not genotok's, and already holds" in workflow(folder, config, check=False)
    assert contents(folder) == before


def test_an_input_inside_the_studys_own_folder_is_refused(tmp_path):
    config = movable_study(tmp_path)
    workflow(tmp_path, config, "tasks")
    (tmp_path / "tiny.fa").rename(fasta := tmp_path / "results/tiny/tiny.fa")
    config["genomes"]["tiny"]["fasta"] = "results/tiny/tiny.fa"
    assert "which a run might replace" in workflow(tmp_path, config, check=False)
    assert fasta.exists()


def test_a_home_that_cannot_be_written_does_no_harm(tmp_path):
    (home := tmp_path / "home").touch()  # root could write to any folder
    unset = {name: "" for name in os.environ if name.startswith(("XDG_", "NUMBA_CACHE"))}
    env = unset | {"HOME": str(home)}
    output = workflow(tmp_path, movable_study(tmp_path), "genomes", env=env)
    assert (tmp_path / "results/tiny/genomes/tiny").is_dir() and "Traceback" not in output
    assert "char" in genotok("inspect", "--fasta", "tiny.fa", "char", cwd=tmp_path, env=env).stdout


def test_a_fault_in_the_input_is_not_retried(tmp_path):
    config = movable_study(tmp_path)
    (tmp_path / "motif/test.csv").write_text("sequence,label\nACXT,0\n")
    output = workflow(tmp_path, config, "tasks", "--retries", "15", check=False)
    assert output.count("Job 1: task/motif") == 1 and "line 2: 'X'" in output


def test_a_config_that_the_run_will_write_anew_is_kept(tmp_path):
    workflow(tmp_path, config := movable_study(tmp_path), "tasks")
    (mine := tmp_path / "results/tiny/config.yaml").write_text(f"# mine\n{json.dumps(config)}")
    genotok("run", "--configfile", mine, "--", "tasks", cwd=tmp_path)
    (kept,) = mine.parent.glob("set_aside/config_*.yaml")
    assert kept.read_text().startswith("# mine")
