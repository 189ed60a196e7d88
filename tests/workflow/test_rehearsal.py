"""The whole shipped study, shrunk, against a loopback server with files in the real layouts."""

import re

import pandas as pd
import published_attention
import published_ssm
import pytest
from mirror import serving, write_mirror
from support import ROOT, genotok, run_jobs, write_config

from genotok.jobs.plan import Plan
from genotok.settings.layers import ConfigFile, read_config

STUDIES = ROOT / "resources/studies"
MODELS = (9 + 3) + (18 + 4)  # each paper's, and the controls that it does not list
# One of each layout and of two, three and nine classes. tests/sequences reads all 44.
TASKS = ["enhancers_types", "human_or_worm", "virus_covid", "next_3mer", "next_4mer", "next_5mer"]


@pytest.fixture(scope="module")
def mirrored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rehearsal")
    for name in published_attention.LAYOUTS:
        published_attention.write_checkpoint(name, folder / "checkpoints" / name)
    for name in published_ssm.CHECKPOINTS:
        published_ssm.write_checkpoint(name, folder / "checkpoints" / name)
    with serving(folder / "served") as server:
        config = write_mirror(server, folder, folder / "checkpoints", genome_bases=40_000)
        # The stand-in for chr21 is short, and so holds fewer windows.
        yield folder, config | {"tasks": {f"next_{k}mer": {"examples": 200} for k in (3, 4, 5)}}


def test_the_default_study_is_the_whole_of_both_papers(tmp_path):
    output = genotok("run", "-n", "--quiet", "rules", cwd=tmp_path).stdout
    assert int(re.search(r"total\s+(\d+)", output)[1]) < 1500
    assert not (tmp_path / "downloads").exists()
    for layers in ([], [read_config(STUDIES / "as_published.yaml")]):
        plan = Plan(layers)
        lindsey = plan.experiments[0]
        theirs = [name for name, facts in lindsey.models.items() if not facts.control]
        runs = [plan.jobs[f"finetune/{m}/{t}"] for m in theirs for t in lindsey.tasks]
        assert sum(len(run.seeds) for run in runs) == 9 * 44 * 10
        assert any(run.settings.shortcuts.select_on_test for run in runs) == bool(layers)


def test_a_rehearsal_has_every_job_of_the_real_study():
    rehearsal = Plan([read_config(STUDIES / "rehearsal.yaml")])
    # Its two seeds need only two of the three pretrainings.
    assert {*rehearsal.jobs} == {job for job in Plan([]).jobs if not job.endswith("@3")}


@pytest.mark.slow
def test_the_rehearsal_runs_every_rule(mirrored):
    folder, config = mirrored
    write_config(folder, config | {"study": {"tasks": TASKS}})
    genotok("run", "--study", "rehearsal", "--configfile", "study.yaml", cwd=folder)
    metrics = pd.read_csv(folder / "results/rehearsal/metrics.tsv", sep="\t")
    assert len(metrics) == MODELS * 3 * 2 and metrics["score"].notna().all()
    assert len(list(folder.glob("results/rehearsal/figures/hybrid_figure*.png"))) == 11


def test_every_published_recipe_runs(mirrored):
    folder, config = mirrored
    config = config | {"results": str(folder / "results"), "work": str(folder / "work")}
    study = {"name": "theirs", "protocol": "published", "tasks": ["enhancers_types", "next_3mer"]}
    layers = [
        read_config(STUDIES / "rehearsal.yaml"),
        ConfigFile(config | {"study": study}, "test"),
    ]
    layout = run_jobs(Plan(layers))
    metrics = pd.read_csv(layout.metrics, sep="\t")
    assert len(metrics) == MODELS * 2 and (metrics["protocol"] == "published").all()
    assert "chose settings on test data" in layout.verdict.read_text()
