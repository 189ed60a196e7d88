import os
import subprocess
import sys

import pytest

from genotok.errors import InputError
from genotok.jobs import gpus

HOLDER = """
import os, sys
from genotok.jobs import gpus
gpus.check_torch = lambda insist: None
with gpus.leased(int(sys.argv[1])):
    print(os.environ[gpus.VISIBLE], flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def driver(tmp_path, monkeypatch):
    """A machine whose `nvidia-smi` lists three GPUs."""
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\nprintf '0\\n1\\n2\\n'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setenv(gpus.VISIBLE, "")  # so that it is put back
    monkeypatch.delenv(gpus.VISIBLE)


def holder(count):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", HOLDER, str(count)], **pipes)


def test_jobs_get_different_gpus_and_a_killed_job_frees_its_own(driver):
    with holder(2) as first:
        assert first.stdout.readline() == "0,1\n"
        with holder(2) as waiting, holder(1) as second:
            assert second.stdout.readline() == "2\n"
            first.kill()
            assert waiting.stdout.readline() == "0,1\n"


@pytest.mark.parametrize(
    ("allowed", "count", "seen"),
    [("2,1", 1, "2"), ("1", 4, "1"), ("0,1", 0, ""), ("0,1", None, "0,1"), ("", 1, "")],
)
def test_a_lease_stays_within_the_visible_gpus(driver, monkeypatch, allowed, count, seen):
    monkeypatch.setenv(gpus.VISIBLE, allowed)
    monkeypatch.setattr(gpus, "check_torch", lambda insist: None)
    with gpus.leased(count):
        assert os.environ[gpus.VISIBLE] == seen


def test_a_clusters_gpu_is_not_held_by_a_torch_that_cannot_use_it(driver, monkeypatch):
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with pytest.raises(InputError, match="cannot use this job's GPU"), gpus.leased(1):
        pass


def test_a_card_that_torch_has_no_kernels_for_is_found_at_once(driver, monkeypatch):
    def ones(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nmore")

    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    monkeypatch.setattr("torch.ones", ones)
    with pytest.raises(InputError, match=r"no kernel image.*--sdm conda"), gpus.leased(1):
        pass
