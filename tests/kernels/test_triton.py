"""The Triton back end without a GPU: interpreted, compiled, and passed over when it is broken."""

import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from genotok.errors import InputError
from genotok.kernels import backends, reference
from genotok.kernels.backends import CPU
from genotok.kernels.packing import CHUNK, Packing

needs_triton = pytest.mark.skipif(not find_spec("triton"), reason="needs Triton")


def printed_by(script, *arguments):
    command = [sys.executable, Path(__file__).with_name(script), *arguments]
    return subprocess.run(
        command, stdout=subprocess.PIPE, text=True, check=True
    ).stdout.splitlines()


@needs_triton
def test_outputs_and_gradients_match_the_reference_in_the_interpreter():
    assert len(printed_by("interpret_triton.py")) == 4


@needs_triton
@pytest.mark.slow
@pytest.mark.parametrize("case", ["80 bfloat16 48 16", "90 float32 18 5"])
def test_every_kernel_compiles_without_atomics(case, tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    assert len(set(printed_by("compile_triton.py", *case.split()))) == 6


@given(st.lists(st.integers(0, 3 * CHUNK), min_size=1, max_size=5))
def test_chunks_cover_each_sequence_in_order(lengths):
    packing = Packing(torch.empty(len(lengths), 3 * CHUNK), torch.tensor(lengths))
    assert packing.chunks.dtype == packing.first_chunks.dtype == torch.int64
    for i, length in enumerate(lengths):
        begin, end = sum(lengths[:i]), sum(lengths[:i]) + length
        expected = [[t, min(t + CHUNK, end), begin, end] for t in range(begin, end, CHUNK)]
        first, after = packing.first_chunks[i : i + 2]
        assert packing.chunks[first:after].tolist() == expected


def _does_not_import():
    raise ModuleNotFoundError("No module named 'triton'")


def _with_scan(scan):
    return lambda: SimpleNamespace(**vars(reference) | {"unfit": lambda *_: None, "scan": scan})


def _does_not_compile(*operands):
    raise subprocess.CalledProcessError(1, "gcc")


def _wrong_in_bfloat16(x, *rest):
    return reference.scan(x, *rest) * (1.2 if x.dtype == torch.bfloat16 else 1)


@pytest.mark.parametrize(
    ("load", "reason"),
    [
        (_does_not_import, "No module named 'triton'"),
        (_with_scan(_does_not_compile), "CalledProcessError: Command 'gcc'"),
        (_with_scan(_wrong_in_bfloat16), "in torch.bfloat16"),
    ],
)
def test_a_failure_is_logged_and_the_next_back_end_used(load, reason, monkeypatch):
    working, warnings = _with_scan(reference.scan)(), []
    monkeypatch.setitem(backends.FAST_BACKENDS, "cpu", backends.FAST_BACKENDS["cuda"])
    monkeypatch.setattr(backends, "activation_types", lambda device: list(backends.TOLERANCES))
    monkeypatch.setattr(backends, "import_module", lambda p: load() if "triton" in p else working)
    monkeypatch.setattr(backends.log, "warning", warnings.append)
    assert backends._choose.__wrapped__(CPU, torch.float32, 32, None) is working
    (warning,) = warnings
    assert "cannot use the triton" in warning and reason in warning


def test_a_cpu_needs_no_triton(monkeypatch):
    monkeypatch.setitem(sys.modules, "triton", None)  # importing it now fails
    monkeypatch.setitem(sys.modules, "genotok.kernels.triton", None)
    assert backends._choose.__wrapped__(CPU, torch.float32, 32, "cpu").__name__.endswith(".cpu")


def test_a_gpu_never_falls_back_to_the_reference_unasked(monkeypatch):
    monkeypatch.setattr(backends, "objection", lambda *_: "cuda.h: No such file")
    choose, gpu = backends._choose.__wrapped__, torch.device("cuda")
    with pytest.raises(InputError, match=r"cuda\.h: No such file.*GENOTOK_BACKEND=reference"):
        choose(gpu, torch.float32, 32, None)
    assert choose(gpu, torch.float32, 32, "reference") is reference
    assert choose(CPU, torch.float32, 32, None) is reference
