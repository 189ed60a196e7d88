"""genotok away from its checkout: installed, or as a module of another workflow."""

import subprocess
import sys
import venv

import pandas as pd
import pytest
from studies import copy_of_genotok
from support import ROOT, genotok, write_motif_task

from genotok import files
from genotok.jobs.citation import origin

MODULE = """
configfile: "study.yaml"

module genotok:
    snakefile: {snakefile!r}
    config: config["genotok"]
    {more}

use rule * from genotok as genotok_*
{changed}

rule mine:
    default_target: True
    input: genotok.LAYOUT.metrics
    output: "lines.txt"
    shell: "genotok inspect --help && wc -l < {{input}} > {{output}}"
"""
OTHER_INPUT = """
use rule prepare_task from genotok as genotok_prepare_task with:
    input:
        settings=genotok.settings_of("task/{task}"),
        source="filtered",
        genome=[],
"""
SMALL = """
genotok:
  results: elsewhere
  study: {name: small, models: [kmer_baseline], tasks: [chr20_promoters], seeds: 2}
  models: {kmer_baseline: {k: 2, penalty: 1}}
"""


def run(*command, cwd, check=True):
    done = subprocess.run([*map(str, command)], cwd=cwd, text=True, capture_output=True)
    assert not check or done.returncode == 0, (done.stdout + done.stderr)[-4000:]
    return done.stdout + done.stderr


def as_module(folder, *arguments, more="", changed="", check=True):
    (folder / "study.yaml").write_text(SMALL)
    text = MODULE.format(snakefile=str(ROOT / "Snakefile"), more=more, changed=changed)
    (folder / "Snakefile").write_text(text)
    return run(sys.executable, "-m", "snakemake", "-c1", *arguments, cwd=folder, check=check)


def test_another_workflow_runs_it_as_a_module(tmp_path):
    assert "--fasta" in (output := as_module(tmp_path)) and "genotok_gather_metrics" in output
    assert (tmp_path / "lines.txt").read_text().strip() == "3"
    assert "figure/figure2" in as_module(tmp_path, "-n", "genotok_figure2")


def test_an_input_that_another_workflow_overrides_is_the_one_that_is_read(tmp_path):
    write_motif_task(tmp_path / "filtered")
    as_module(tmp_path, changed=OTHER_INPUT)
    metrics = pd.read_csv(tmp_path / "elsewhere/small/metrics.tsv", sep="\t")
    assert metrics["examples"].tolist() == [40, 40]
    ran = files.read_record(tmp_path / "elsewhere/small/specs/task/chr20_promoters.ran.json")
    assert [*ran["inputs"]] == [f"filtered/{split}.csv" for split in ("dev", "test", "train")]


def test_a_modules_prefix_is_refused(tmp_path):
    assert "set 'results'" in as_module(tmp_path, "-n", more='prefix: "inner"', check=False)


@pytest.fixture
def repository(tmp_path):
    """The working tree as a repository of one commit, and that commit."""
    copy_of_genotok(folder := tmp_path / "repository")
    for name in ("pyproject.toml", "hatch_build.py", "README.md", "LICENSE", ".gitignore"):
        files.copy_whole(ROOT / name, folder / name)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "All"]):
        run(*git, *arguments, cwd=folder)
    return folder, run("git", "rev-parse", "HEAD", cwd=folder).strip()


def test_a_checkout_knows_its_commit_and_its_changes(repository):
    folder, commit = repository
    asked = origin.commit.__wrapped__
    assert asked(folder) == (commit, False) and asked(folder / "rules") == (None, False)
    (folder / "config.yaml").write_text("changed: true")
    assert asked(folder) == (commit, True)


def test_a_wheel_from_a_source_archive_knows_its_commit(repository, tmp_path):
    folder, commit = repository
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, cwd=folder)
    wheel = next(tmp_path.glob("*.whl"))
    run(sys.executable, "-m", "zipfile", "--extract", wheel, tmp_path / "site", cwd=tmp_path)
    (empty := tmp_path / "empty").mkdir()
    env = {"PYTHONPATH": str(tmp_path / "site")}
    output = genotok("run", "--study", "demo", "-np", cwd=empty, env=env).stdout
    asking = "from genotok.jobs.citation.origin import commit; print(*commit())"
    assert run(sys.executable, "-c", asking, cwd=tmp_path / "site") == f"{commit} False\n"
    assert f"{tmp_path}/site/genotok/workflow/resources/demo/donors" in output
    assert str(ROOT) not in output and "finetune/mamba_bpe/chr20_donors" in output
    assert (tmp_path / "site/genotok/workflow/envs/train-gpu.linux-64.pin.txt").exists()


@pytest.mark.slow
def test_installed_from_a_git_url_into_a_clean_environment(repository, tmp_path, monkeypatch):
    """pip builds a wheel on the way, so this covers both. The demo is cut short."""
    folder, commit = repository
    monkeypatch.delenv("PYTHONPATH", raising=False)
    venv.create(tmp_path / "clean", with_pip=True)
    programs, pins = tmp_path / "clean" / "bin", ROOT / "constraints.txt"
    run(
        programs / "pip",
        "install",
        "--no-compile",
        "-c",
        pins,
        f"git+{folder.as_uri()}",
        cwd=tmp_path,
    )
    (empty := tmp_path / "any folder").mkdir()
    (empty / "short.yaml").write_text(
        "study: {tasks: [chr20_promoters], seeds: 2}\npretrain: {steps: 4, evaluations: 1}\n"
        "finetune: {epochs: 1, learning_rate: 0.002, batch_size: 64}\n"
    )
    run(programs / "genotok", "run", "--study", "demo", "--configfile", "short.yaml", cwd=empty)
    assert files.read_record(empty / "results/demo/record.json")["genotok"]["commit"] == commit
    assert (empty / "results/demo/report.html").exists()
