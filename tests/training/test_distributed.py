"""Several CPU processes stand in for GPUs. Each team takes seconds to start, so few are made."""

import multiprocessing
import os
import subprocess
import sys
from functools import partial

import faults
import psutil
import pytest
import torch
from safetensors.torch import load_file
from support import ROOT, plan_of, run_jobs, tiny_config

from genotok import files
from genotok.errors import InputError
from genotok.training import distributed, pretrain


@pytest.fixture
def pretrained(tmp_path, monkeypatch):
    """Pretrains the awkward model of `faults`, and gives its weights and its record."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setattr(pretrain, "Pretraining", faults.AwkwardPretraining)

    def run(name, processes, **settings):
        monkeypatch.setenv(distributed.PROCESSES, str(processes))
        (folder := tmp_path / name).mkdir(exist_ok=True)
        settings = {"batch_size": 5, "evaluations": 2, "learning_rate": 1e-2} | settings
        plan = plan_of(tiny_config(folder, study={"models": ["b"]}, pretrain=settings))
        layout = run_jobs(plan, "genome", "tokenizer", "pretrain")
        record = files.read_record(layout.pretraining("b"))
        return load_file(layout.pretrained("b") / "model.safetensors"), record

    yield run
    assert not multiprocessing.active_children()


def assert_alike(one, other):
    torch.testing.assert_close(one[0], other[0], rtol=0, atol=1e-5)
    for key in ("history", "test", "bases_seen", "learning_rate"):
        torch.testing.assert_close(one[1][key], other[1][key], rtol=1e-5, atol=0)


def test_two_processes_match_one(pretrained):
    """With uneven shares, parameters left unused, and one process out of memory."""
    two = pretrained("two", 2)
    assert two[1]["processes"] == 2
    assert_alike(two, pretrained("one", 1))


def test_sigterm_saves_a_checkpoint_that_another_number_resumes(pretrained, monkeypatch):
    unbroken = pretrained("unbroken", 1, steps=30)
    with monkeypatch.context() as stopping, pytest.raises(SystemExit, match="143"):
        stopping.setenv("STOP_AT", "2")
        pretrained("broken", 2, steps=30)
    assert_alike(resumed := pretrained("broken", 1, steps=30), unbroken)
    assert 0 < resumed[1]["steps_taken"] <= 28


@pytest.mark.slow
def test_a_process_may_have_no_rows_and_a_rate_may_diverge(pretrained):
    settings = {"batch_size": 2, "learning_rate": [1e30, 1e-2], "sweep_steps": 3}
    three = pretrained("three", 3, **settings)
    assert three[1]["sweep"][0]["loss"] is None
    assert_alike(three, pretrained("one", 1, **settings))


@pytest.mark.slow
def test_three_processes_resume_to_the_same_bits(pretrained, monkeypatch):
    unbroken = pretrained("unbroken", 3, steps=30)
    with monkeypatch.context() as stopping, pytest.raises(SystemExit):
        stopping.setenv("STOP_AT", "2")
        pretrained("broken", 3, steps=30)
    torch.testing.assert_close(pretrained("broken", 3, steps=30)[0], unbroken[0], rtol=0, atol=0)


def test_a_dead_process_ends_the_others_and_is_named(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv(distributed.PROCESSES, "2")
    with pytest.raises(ChildProcessError, match="process 1 terminated with signal SIGKILL"):
        distributed.on_every_device(faults.rank_1_dies)
    assert not multiprocessing.active_children()


@pytest.mark.slow
def test_workers_end_when_their_supervisor_is_killed(tmp_path):
    script = (
        "import faults; from genotok.training.distributed import on_every_device; "
        "on_every_device(faults.wait_for_ever)"
    )
    path = os.pathsep.join([str(ROOT / "tests"), str(ROOT / "workflow_scripts")])
    env = {distributed.PROCESSES: "2", "CUDA_VISIBLE_DEVICES": "", "PYTHONPATH": path}
    env = os.environ | env | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", script], env=env, stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        workers = psutil.Process(job.pid).children()
        job.kill()
        try:
            job.communicate(timeout=60)  # the pipe closes when the last of them has ended
        except subprocess.TimeoutExpired:
            for worker in workers:
                worker.kill()
            raise
    assert len(workers) >= 2


@pytest.mark.parametrize(
    ("gpus", "asked", "expected"),
    [(0, "", 1), (4, "", 4), (4, "2", 2), (0, "3", 3), (2, "3", "can see 2"), (0, "0", "from 1")],
)
def test_one_process_for_each_gpu_unless_asked(monkeypatch, gpus, asked, expected):
    monkeypatch.setattr(torch.cuda, "device_count", partial(int, gpus))
    monkeypatch.setenv(distributed.PROCESSES, asked)
    if isinstance(expected, int):
        assert distributed._process_count() == expected
    else:
        with pytest.raises(InputError, match=expected):
            distributed._process_count()
