"""The conda environments: their locks, their versions, and a study run in them."""

import ast
import os
import re
import runpy
import shutil
import subprocess
import sys

import pandas as pd
import pytest
import yaml
from support import ROOT, genotok, tiny_config, write_config

from genotok.files import PACKAGE
from genotok.jobs.steps import MODULES
from genotok.settings.kinds import kinds
from genotok.settings.outputs import all_outputs

LOCK = runpy.run_path(str(ROOT / "envs/lock.py"))
ENVIRONMENTS = sorted(path.stem for path in (ROOT / "envs").glob("*.yaml"))
CONDA = "conda=25.11.1"
PACKAGES = {"Bio": "biopython", "sklearn": "scikit-learn", "yaml": "pyyaml"} | LOCK["CONDA_NAMES"]
# What each module of steps loads by name, beside what it imports.
LOADED = {
    "download": [],
    "prepare": ["task source", "task type", "tokenizer kind"],
    "train": ["architecture", "task type", "tokenizer kind"],
    "analyse": ["task type", "tokenizer kind"],
}
# Imported only within functions that the steps of that environment never call.
UNREACHED = {"prepare": {"scikit-learn"}}
LAUNCHER = """
from triton.backends.nvidia.driver import CudaUtils
try:
    CudaUtils()
except ImportError as error:  # it was built, and only the driver's own functions are missing
    assert "undefined symbol: cu" in str(error), error
"""


def described(name):
    return yaml.safe_load((ROOT / f"envs/{name}.yaml").read_text())


def locked(name):
    """Package -> (version, build)."""
    lines = (ROOT / f"envs/{name}.linux-64.pin.txt").read_text().splitlines()
    assert lines[1] == "@EXPLICIT"
    address = r"https://conda\.anaconda\.org/conda-forge/(?:linux-64|noarch)/"
    found = [re.fullmatch(address + r"(.+)-(.+)-([^.]+)\..+#[0-9a-f]{32}", x) for x in lines[2:]]
    assert all(found)
    return {match[1]: (match[2], match[3]) for match in found}


def source_of(module):
    place = PACKAGE.parent.joinpath(*module.split("."))
    return [path for path in (place.with_suffix(".py"), place / "__init__.py") if path.is_file()]


def imported_by(sources):
    """The packages that some of our files import, however indirectly."""
    seen, waiting, modules = set(sources), list(sources), set()
    while waiting:
        for node in ast.walk(ast.parse(waiting.pop().read_text())):
            names = []
            if isinstance(node, ast.Import | ast.ImportFrom):
                within = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                names = [within[:-1], *(within + alias.name for alias in node.names)]
            modules |= {name.split(".")[0] for name in names if name}
            ours = (name for name in names if name.startswith("genotok."))
            waiting += (new := {path for name in ours for path in source_of(name)} - seen)
            seen |= new
    return {PACKAGES.get(m, m) for m in modules - sys.stdlib_module_names - {"genotok"}}


@pytest.mark.parametrize("name", ENVIRONMENTS)
def test_a_lock_holds_its_environment_at_versions_that_the_package_allows(name):
    packages, environment = locked(name), described(name)
    assert environment["channels"] == ["conda-forge", "nodefaults"]
    for package, *pinned in (spec.split("=") for spec in environment["dependencies"]):
        for has, wanted in zip(packages[package], pinned, strict=False):
            assert has.startswith(wanted.rstrip("*")), package
    for package, requirement in LOCK["allowed_versions"]().items():
        assert package not in packages or packages[package][0] in requirement.specifier, package


def test_pips_versions_are_allowed_too():
    pins = dict(re.findall(r"(.+)==(.+)", (ROOT / "constraints.txt").read_text()))
    for each in LOCK["allowed_versions"]().values():
        assert each.name not in pins or pins[each.name] in each.specifier, each.name


def test_training_has_the_same_versions_with_and_without_a_gpu():
    cpu, gpu, ssm = (f"train-{name}" for name in ("cpu", "gpu", "mamba-ssm"))
    for spec in described(cpu)["dependencies"]:
        assert len({locked(name)[spec.split("=")[0]][0] for name in (cpu, gpu, ssm)}) == 1, spec
    assert {*described(gpu)["dependencies"]} < {*described(ssm)["dependencies"]}
    assert locked(gpu)["pytorch"][1].startswith("cuda") and "triton" in locked(gpu)


def test_each_rules_environment_has_what_its_step_imports():
    rules = "".join(path.read_text() for path in (ROOT / "rules").glob("*.smk"))
    pairs = re.findall(r'conda:\s+(?:"../envs/(\S+).yaml"|TRAINING_).*?"genotok (\S+)', rules, re.S)
    assert len(pairs) == rules.count("shell:")
    for name, module in {(name, MODULES[step]) for name, step in pairs}:
        assert module == (name or "train")
        used = [kind.source for family in LOADED[module] for kind in kinds(family).values()]
        for output in all_outputs().values() if module == "analyse" else ():
            used += source_of(f"genotok.{(output.figure or output.table).rpartition('.')[0]}")
        used += source_of(f"genotok.jobs.steps.{module}") + source_of("genotok.jobs.runner")
        lacking = imported_by(used) - {*locked(name or "train-gpu")}
        assert lacking <= UNREACHED.get(name, set()) | {"pytorch"}, module


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba")
def test_the_gpu_environment_can_build_tritons_launcher(tmp_path):
    """Its locked packages, less torch and CUDA's libraries of arithmetic, which take gigabytes."""
    large = "pytorch|libtorch|libcu(blas|dnn|dss|fft|rand|solver|sparse|file)|cudnn|magma|nccl|mkl"
    lines = (ROOT / "envs/train-gpu.linux-64.pin.txt").read_text().splitlines()
    kept = (line for line in lines if not re.search(f"/(lib)?({large})[^/]*$", line))
    (lock := tmp_path / "lock.txt").write_text("\n".join(kept))
    (tmp_path / "libcuda.so.1").touch()  # the driver's, which only a GPU node has
    prefix, env = ["--prefix", tmp_path / "env"], {"TRITON_LIBCUDA_PATH": str(tmp_path)}
    env = os.environ | env | {"TRITON_HOME": str(tmp_path)}
    try:
        subprocess.run(["micromamba", "create", "-yq", *prefix, "--file", lock], check=True)
        python = ["micromamba", "run", *prefix, "python"]
        subprocess.run([*python, "-c", LAUNCHER], env=env, check=True)
    finally:
        shutil.rmtree(tmp_path / "env", ignore_errors=True)
    assert list(tmp_path.glob(".triton/cache/*/cuda_utils*.so"))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("micromamba"), reason="needs micromamba, to install conda")
def test_a_study_runs_in_the_locked_environments(tmp_path):
    conda = tmp_path / "conda"
    create = ["micromamba", "create", "--yes", "--quiet", "--prefix", conda, "--override-channels"]
    subprocess.run([*create, "--channel", "conda-forge", CONDA], check=True)
    study = {"seeds": 1, "models": ["b", "kmer_baseline"], "outputs": ["figure2"]}
    write_config(tmp_path, tiny_config(tmp_path, study=study))
    path = f"{conda / 'condabin'}:{os.environ['PATH']}"
    try:
        output = genotok(
            "run", "--sdm", "conda", "--configfile", "study.yaml",
            cwd=tmp_path, env={"PATH": path, "GENOTOK_ENVIRONMENT": "cpu"},
        ).stdout  # fmt: skip
    finally:
        for gigabytes in (conda, tmp_path / ".snakemake/conda"):
            shutil.rmtree(gigabytes, ignore_errors=True)
    assert output.count("Using pinnings from") == 3 and "Failed to install" not in output
    assert len(pd.read_csv(tmp_path / "results/tiny/metrics.tsv", sep="\t")) == 2
