import json

import pytest
from support import plan_of, run_jobs, tiny_config, write_motif_task

from genotok import files
from genotok.jobs import resources
from genotok.jobs.plan import Plan
from genotok.settings.layers import STUDIES, ConfigFile, read_config

BENEATH = {"laptop_size": ["crossed", "laptop_size"]}
LARGE = {"models": {"a": {"width": 768, "layers": 12}}}
LONG = {"pretrain": {"steps": 100_000, "batch_size": 256, "window": 4096}}


def request(plan, job, gpus=0, attempt=1):
    return resources.request(plan, job, [], gpus, attempt)


def test_a_larger_network_and_longer_training_ask_for_more(tmp_path):
    small, long, large = (
        request(plan_of(tiny_config(tmp_path, **changes)), "pretrain/a", gpus=1)
        for changes in ({}, LONG, LONG | LARGE)
    )
    assert small.minutes < long.minutes < large.minutes
    assert 2 * small.memory_mb > long.memory_mb < large.memory_mb
    assert (small.threads, large.threads) == (1, 4)


def test_more_gpus_take_more_memory_and_less_time(tmp_path):
    plan = plan_of(tiny_config(tmp_path, **LONG | LARGE))
    one, four = (request(plan, "pretrain/a", gpus) for gpus in (1, 4))
    assert four.memory_mb == pytest.approx(4 * one.memory_mb, abs=4)
    assert four.threads == 4 * one.threads and four.minutes < one.minutes / 3


def test_fine_tuning_follows_the_prepared_task(tmp_path):
    asked = []
    for size in (100, 3000):
        config = tiny_config(tmp_path, finetune={"epochs": 500})
        write_motif_task(tmp_path / "motif", {"train": size, "test": 10})
        run_jobs(plan := plan_of(config), "task")
        asked.append(request(plan, "finetune/a/motif"))
    assert asked[0].minutes < asked[1].minutes and asked[0].memory_mb < asked[1].memory_mb


def test_every_job_of_the_default_study_asks_for_more_on_a_retry():
    plan = plan_of({})
    for job in plan.jobs:
        first, second = (request(plan, job, attempt=attempt) for attempt in (1, 2))
        assert (second.memory_mb, second.minutes) == (2 * first.memory_mb, 2 * first.minutes)


@pytest.mark.parametrize("study", sorted(path.stem for path in STUDIES.glob("*.yaml")))
def test_the_config_handed_to_a_clusters_jobs_gives_the_same_plan(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files.write_text(tmp_path / "data/chr20.fa", "")
    given = [read_config(STUDIES / f"{name}.yaml") for name in BENEATH.get(study, [study])]
    plan = Plan([*given, ConfigFile({"finetune": {"epochs": 7}}, "mine")])
    assert plan_of(json.loads(json.dumps(plan.study.layers.in_one_file()))).jobs == plan.jobs
