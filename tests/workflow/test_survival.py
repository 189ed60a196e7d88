"""Crashes, orphans and rivals, with real processes.

`GENOTOK_KILL_STUDY=demo pytest -m slow -k five_kills` kills a shipped study, not a tiny one.
"""

import os
import random
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest
from support import genotok, plan_of, tiny_config, write_config

from genotok import files

PATIENCE = 1800  # seconds; only a fault makes a test wait for this long
TINY = ["--configfile", "study.yaml"]
ENDLESS = {"steps": 10**7}


def members(group):
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, ProcessLookupError):
            if os.getpgid(process.pid) == group and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def wait_until(condition, unless_ended=None):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        if unless_ended and unless_ended.poll() is not None:
            assert condition(), unless_ended.output.read_text()[-4000:]
        time.sleep(0.05)


@pytest.fixture
def start(tmp_path):
    """Starts `genotok` in a process group of its own, which does not outlive the test."""
    started = []

    def run(*arguments, cwd=tmp_path, stderr=subprocess.STDOUT):
        output = tmp_path / f"output{len(started)}.txt"
        with output.open("w") as handle:
            process = subprocess.Popen(
                [sys.executable, "-m", "genotok", *arguments],
                cwd=cwd, stdout=handle, stderr=stderr, start_new_session=True,
                env=os.environ | {"GENOTOK_CHECKPOINT_SECONDS": "0.2"},
            )  # fmt: skip
        process.output = output
        started.append(process)
        return process

    yield run
    for process in started:
        if members(process.pid):
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def one_model(folder, **changes):
    config = tiny_config(folder, study={"models": ["a"], "seeds": 1, "outputs": []}, **changes)
    write_config(folder, config)
    return plan_of(config)


def is_training(folder):
    return lambda: any(folder.glob("work/*/resume.safetensors"))


def test_sigterm_is_survived_and_logged_when_tee_has_died_first(tmp_path, start):
    plan = one_model(tmp_path, pretrain=ENDLESS)
    commands = genotok("run", "pretrain", "-np", *TINY, cwd=tmp_path).stdout
    genotok("run", "tokenize", "genomes", *TINY, cwd=tmp_path)
    _, step, _, *flags = shlex.split(re.search("genotok pretrain .*", commands)[0])
    job = start(step, plan.layout.settings("pretrain/a"), *flags, stderr=subprocess.PIPE)
    wait_until(is_training(tmp_path), job)
    job.stderr.close()
    job.terminate()
    assert job.wait(PATIENCE) == 128 + signal.SIGTERM
    assert "Stopped by SIGTERM" in plan.layout.log("pretrain/a").read_text()
    assert not plan.layout.provenance("pretrain/a").exists()


def test_a_job_that_was_killed_between_its_outputs_is_run_again(tmp_path):
    layout = one_model(tmp_path).layout
    genotok("run", "genomes", *TINY, cwd=tmp_path)
    ran = files.read_record(layout.provenance("genome/tiny"))
    assert "numpy" in ran["packages"] and "torch" not in ran["packages"]
    shutil.rmtree(tmp_path / ".snakemake")
    assert ": genome/tiny" not in genotok("run", "-n", *TINY, cwd=tmp_path).stdout
    layout.provenance("genome/tiny").unlink()
    assert ": genome/tiny" in genotok("run", "-n", *TINY, cwd=tmp_path).stdout


@pytest.mark.slow
def test_a_live_run_is_alone_and_its_orphan_gives_way_to_new_settings(tmp_path, start):
    layout = one_model(tmp_path, pretrain=ENDLESS).layout
    first = start("run", "pretrain", *TINY)
    wait_until(is_training(tmp_path), first)
    log = layout.log("pretrain/a").read_text()
    second = genotok("run", "pretrain", *TINY, cwd=tmp_path, check=False)
    assert second.returncode and "another run of the workflow is live" in second.stdout
    assert first.poll() is None and layout.log("pretrain/a").read_text().startswith(log)

    first.kill()
    first.wait()
    assert members(first.pid)
    shutil.rmtree(tmp_path / ".snakemake")
    one_model(tmp_path, pretrain={"steps": 7})
    genotok("run", "pretrain", *TINY, cwd=tmp_path)
    wait_until(lambda: not members(first.pid))
    assert files.read_record(layout.pretraining("a"))["step"] == 7
    assert "Resuming" not in layout.log("pretrain/a").read_text()
    assert "Nothing to be done" in genotok("run", "pretrain", *TINY, cwd=tmp_path).stdout


@pytest.mark.slow
def test_five_kills_change_no_metric(tmp_path, start):
    shipped = os.environ.get("GENOTOK_KILL_STUDY")
    command = ["run", "metrics", *(["--study", shipped] if shipped else TINY)]
    unbroken, broken = tmp_path / "unbroken", tmp_path / "broken"
    for folder in (unbroken, broken):
        folder.mkdir()
        changes = {"pretrain": {"steps": 150}, "finetune": {"learning_rate": [1e-3, 1e-2]}}
        config = tiny_config(folder, study={"outputs": []}, **changes)
        config["finetune"]["epochs"] = 12
        write_config(folder, config)

    def milestones(folder):
        """Jobs begun, and runs begun and ended: a clock that keeps pace with any machine."""
        patterns = ("results/*/logs/**/*.log", "work/*/lock", "work/*/run.json")
        return sum(len(list(folder.glob(pattern))) for pattern in patterns)

    began, run = time.monotonic(), start(*command, cwd=unbroken)
    assert run.wait() == 0, run.output.read_text()[-4000:]
    total, rng = milestones(unbroken), random.Random(os.environ.get("GENOTOK_KILL_SEED", "0"))
    pace = (time.monotonic() - began) / total
    moments = sorted(rng.sample(range(1, total - 4), 5))
    kills = rng.sample([os.kill, os.killpg], 5, counts=[3, 2])  # Snakemake alone, or all of it

    killed = []
    for moment, kill in zip(moments, kills, strict=True):
        run = start(*command, cwd=broken)
        wait_until(lambda r=run: "Execute" in r.output.read_text(), run)
        wait_until(lambda m=moment: milestones(broken) >= m, run)
        until, limit = time.monotonic() + rng.uniform(0, pace), milestones(broken) + 1
        wait_until(lambda u=until, n=limit: time.monotonic() > u or milestones(broken) > n, run)
        kill(run.pid, signal.SIGKILL)
        assert run.wait() == -signal.SIGKILL, run.output.read_text()[-4000:]
        killed.append(run)
    run = start(*command, cwd=broken)
    assert run.wait() == 0, run.output.read_text()[-4000:]
    wait_until(lambda: not any(members(each.pid) for each in [*killed, run]))

    metrics = [next(folder.glob("results/*/metrics.tsv")) for folder in (unbroken, broken)]
    assert metrics[0].read_bytes() == metrics[1].read_bytes()
    assert not [*broken.glob("*/**/resume.*"), *broken.glob("[!.]*/**/.partial-*")]
    assert len(list(broken.glob("work/*/model"))) == len(list(unbroken.glob("work/*/model")))
