"""A small study on a real one-node Slurm, through the shipped profile."""

import re
import sys
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
import slurm_cluster
from support import ROOT, tiny_config, write_config

from genotok.files import read_record

pytestmark = pytest.mark.slow
# What a user does to the profile. No account: the executor would check it with a database.
SITE = {
    "# slurm_partition: cpu": "slurm_partition: cpu",
    "# slurm_partition: gpu": "slurm_partition: gpu",
    "# gpu_model: a100": "gpu_model: madeup",
    "gpu: 1  # up to": "gpu: 2  # up to",
}
TRAINING = "Mamba runs on"  # logged in the first step


def fill_in_profile(folder):
    text = (ROOT / "slurm/config.yaml").read_text()
    for old, new in SITE.items():
        assert text.count(old) == 1
        text = text.replace(old, new)
    (folder / "slurm").mkdir()
    (folder / "slurm/config.yaml").write_text(text)


def of_rule(jobs, rule):
    return [job for job in jobs if job["Comment"].startswith(f"rule_{rule}")]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Pretraining is cancelled; fine-tuning gets the warning that comes before a time limit."""
    if reason := slurm_cluster.why_not():
        pytest.skip(reason)
    folder = tmp_path_factory.mktemp("study")
    config = tiny_config(
        folder,
        study={"models": ["a", "kmer_baseline"], "seeds": 1, "outputs": []},
        models={"kmer_baseline": {"k": 3, "penalty": 1}},
        pretrain={"steps": 1200, "evaluations": 2},
        finetune={"epochs": 200},
    )
    write_config(folder, config)
    fill_in_profile(folder)
    command = [sys.executable, "-m", "snakemake", "--profile", "slurm", "all"]
    command += ["--snakefile", ROOT / "Snakefile", "--configfile", "study.yaml"]
    command += ["--config", "pretrain={window: 48}", "--seconds-between-status-checks", "1"]
    command += ["--slurm-init-seconds-before-status-checks", "1"]
    command += ["--set-threads", "pretrain_model=1"]  # the node has fewer cores than it claims
    output, logs = folder / "snakemake.log", folder / "results/tiny/logs"

    with slurm_cluster.running(tmp_path_factory.mktemp("slurm")) as cluster:
        with output.open("w") as sink:
            snakemake = cluster.start(*command, cwd=folder, stdout=sink, stderr=sink)

        def stop(rule, log, *how):
            def wait(condition):
                return slurm_cluster.wait_for(condition, snakemake, output)

            job = wait(lambda: of_rule(cluster.jobs(), rule))[0]
            wait(lambda: log.exists() and TRAINING in log.read_text())
            cluster.run("scancel", *how, job["JobId"])

        stop("pretrain_model", logs / "pretrain/a.log")
        write_config(folder, config | {"finetune": config["finetune"] | {"epochs": 1}})
        stop("finetune_model", logs / "finetune/a/motif.log", "--signal=TERM")
        assert snakemake.wait(slurm_cluster.PATIENCE) == 0, output.read_text()[-6000:]
        return SimpleNamespace(results=logs.parent, logs=logs, jobs=cluster.jobs())


def test_the_study_finishes(study):
    assert len(pd.read_csv(study.results / "metrics.tsv", sep="\t")) == 2
    assert (study.results / "report.html").exists()


def test_only_networks_in_training_ask_for_gpus(study):
    wanted = {"pretrain_model": "gres:gpu:madeup:2", "finetune_model": "gres:gpu:madeup:1"}
    wanted["check_device"] = wanted["finetune_model"]
    assert of_rule(study.jobs, "fit_baseline")
    for job in study.jobs:
        gpus = wanted.get(job["Comment"].removeprefix("rule_").partition("_wildcards")[0])
        assert (job.get("TresPerJob") or "").replace("/", ":").replace("=", ":") == (gpus or "")
        assert job["Partition"] == ("gpu" if gpus else "cpu")
        assert job["NumNodes"] == job["NumTasks"] == job["Requeue"] == "1"


def test_the_profiles_limits_are_for_each_job_and_not_for_all(study):
    first, second = study.jobs[:2]
    assert second["SubmitTime"] < first["EndTime"]


def test_a_job_with_two_gpus_starts_its_command_once(study):
    log = (study.logs / "pretrain/a.log").read_text()
    assert log.count("genotok pretrain") == 1
    assert len(re.findall(r"GPUs for this job: \d,\d\n", log)) == 1


@pytest.mark.parametrize(
    ("rule", "log", "state"),
    [
        ("pretrain_model", "pretrain/a", "CANCELLED"),
        ("finetune_model", "finetune/a/motif", "FAILED"),
    ],
)
def test_a_stopped_job_saves_its_step_and_is_retried_with_more(study, rule, log, state):
    stopped, retried = of_rule(study.jobs, rule)
    assert (stopped["JobState"], retried["JobState"]) == (state, "COMPLETED")
    step = re.search(r"step (\d+) is saved", Path(stopped["StdOut"]).read_text())[1]
    assert f"Resuming at step {step} " in (study.logs / f"{log}.log").read_text()
    for amount, key in [(megabytes, "MinMemoryNode"), (minutes, "TimeLimit")]:
        assert amount(retried[key]) == 2 * amount(stopped[key])


def test_jobs_have_the_config_of_the_launch(study):
    assert read_record(study.results / "pretraining/a.json")["settings"]["window"] == 48
    assert read_record(study.results / "searches/a/motif.json")["settings"]["epochs"] == 200


def test_a_gpu_node_is_checked_before_any_training(study):
    (check,), (first, _) = (of_rule(study.jobs, r) for r in ("check_device", "pretrain_model"))
    assert check["EndTime"] <= first["SubmitTime"]
    assert "can train every architecture" in (study.results / "check.txt").read_text()


def megabytes(text):
    return float(text[:-1]) * {"M": 1, "G": 1024}[text[-1]]


def minutes(text):
    hours, rest, _ = map(int, text.split(":"))
    return 60 * hours + rest
