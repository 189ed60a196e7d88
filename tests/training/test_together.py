"""Runs trained together, forced on the CPU, against the same runs trained one by one."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from faults import on_call, raising, sigterm
from filelock import FileLock
from support import motif_rows, plan_of, run_jobs, search_of, tiny_config, train_study, write_rows

from genotok import files
from genotok.errors import InputError
from genotok.models.architectures import mamba
from genotok.training import finetune, loop, state, together
from genotok.training.optimiser import AdamW
from genotok.training.stopping import Stop

STEPS = 2 * 3  # of each run
MODEL = {"architecture": "mamba", "tokenizer": "bpe_32", "genome": "tiny", "pretrain": False}
MODEL |= {"width": 16, "layers": 1}
SEARCH = {"learning_rate": [1e30, 1e-2, 1e-3], "batch_size": [32, 48], "search_seeds": 2}


def config_of(folder, model=None, regression=False, study=None, **settings):
    """Ragged sequences, and no dev split: each seed holds out its own."""
    folder.mkdir(exist_ok=True)
    rows = motif_rows(140, np.random.default_rng(0), lengths=(10, 60))
    rows = [(s, s.count("G") + 9 * label) for s, label in rows] if regression else rows
    write_rows(folder / "own/train.csv", rows[:100])
    write_rows(folder / "own/test.csv", rows[100:])
    return tiny_config(
        folder,
        study={"models": ["m"], "tasks": ["own"], "seeds": 3} | (study or {}),
        models={"m": MODEL | (model or {})},
        tasks={"own": {"folder": str(folder / "own"), "regression": regression}},
        finetune={"clip": 0.3} | settings,
    )


def outcome(config, most):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GENOTOK_TOGETHER", str(most))
        layout = train_study(config)
    saved = pd.read_parquet(layout.predictions("m", "own"))
    return saved, files.read_record(layout.search("m", "own"))


def assert_alike(first, second):
    pd.testing.assert_frame_equal(first[0], second[0], atol=1e-4, rtol=1e-4)
    for ours, theirs in zip(first[1]["runs"], second[1]["runs"], strict=True):
        histories = (pd.DataFrame(run["history"]) for run in (ours, theirs))
        pd.testing.assert_frame_equal(*histories, atol=1e-4)
        assert ours["best"] == theirs["best"]


def company(result):
    return [run["together"] for run in result[1]["runs"]]


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return outcome(config_of(tmp_path_factory.mktemp("alone")), "")


@pytest.fixture
def groups(monkeypatch):
    """The runs that each call of the loop was given."""
    calls, train = [], loop.train_together
    monkeypatch.setattr(loop, "train_together", lambda runs: calls.append(runs) or train(runs))
    return calls


def test_a_cpu_trains_one_by_one_unless_told(alone):
    assert company(alone) == [1, 1, 1]


@pytest.mark.parametrize(
    "case",
    [
        {"model": {"pretrain": True}, "study": {"pretrain_seeds": 2}},
        {"model": {"architecture": "bimamba"}, "regression": True},
        {"model": {"architecture": "caduceus", "tokenizer": "char"}},
    ],
    ids=["own starting checkpoints", "regression", "caduceus"],
)
def test_each_seed_equals_that_seed_alone(tmp_path, case):
    both = [outcome(config_of(tmp_path / str(most), **case), most) for most in (1, 16)]
    assert_alike(*both)
    assert [company(result) for result in both] == [[1, 1, 1], [3, 3, 3]]
    keys = [{path.name for path in tmp_path.glob(f"{most}/work/*")} for most in (1, 16)]
    assert keys[0] == keys[1]


def test_a_search_groups_rates_and_goes_on_past_those_that_diverge(tmp_path, groups):
    one_by_one = outcome(config_of(tmp_path / "1", study={"seeds": 4}, **SEARCH), 1)
    groups.clear()
    grouped = outcome(config_of(tmp_path / "16", study={"seeds": 4}, **SEARCH), 16)
    assert [len(runs) for runs in groups] == [6, 6, 2]
    assert all(len({run.objective.batch_size for run in runs}) == 1 for runs in groups)
    assert_alike(one_by_one, grouped)
    assert grouped[1]["tried"] == one_by_one[1]["tried"]
    assert sum("diverged" in row for row in grouped[1]["tried"]) == 2
    assert len(list(tmp_path.glob("16/work/*/model"))) == 1


def test_added_seeds_alone_are_trained_and_time_is_shared(tmp_path, groups):
    before, _ = outcome(config_of(tmp_path), 16)
    started = time.monotonic()
    after, search = outcome(config_of(tmp_path, study={"seeds": 8}), 4)
    assert 0 < sum(run["seconds"] for run in search["runs"][3:]) < time.monotonic() - started
    assert [[run.objective.seed for run in runs] for runs in groups] == [
        [1, 2, 3],
        [4, 5, 6],
        [7, 8],
    ]
    pd.testing.assert_frame_equal(after[after["seed"] <= 3], before)


@pytest.mark.parametrize(("owner", "name"), [(AdamW, "_excess"), (loop, "held_out")])
def test_sigterm_saves_every_run_and_loses_no_step(tmp_path, monkeypatch, alone, owner, name):
    on_call(monkeypatch, owner, name, [5], sigterm)
    updates = on_call(monkeypatch, AdamW, "_update", [], None)
    with pytest.raises(SystemExit, match="143"):
        outcome(config_of(tmp_path), 16)
    assert len(list(tmp_path.rglob("resume.*"))) == 3
    assert_alike(outcome(config_of(tmp_path), 16), alone)
    assert len(updates) == 3 * STEPS and not list(tmp_path.rglob("resume.*"))


@pytest.mark.parametrize("most", [1, 16])
def test_runs_killed_between_their_checkpoints_resume_at_unlike_steps(
    tmp_path, monkeypatch, alone, most
):
    monkeypatch.setenv("GENOTOK_CHECKPOINT_SECONDS", "0")
    on_call(monkeypatch, state.State, "save", [3 * 2 + 2], raising(KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        outcome(config_of(tmp_path), 16)
    updates = on_call(monkeypatch, AdamW, "_update", [], None)
    assert_alike(outcome(config_of(tmp_path), most), alone)
    assert len(updates) == 3 * STEPS - (3 + 2 + 2)


def test_out_of_memory_puts_fewer_runs_in_a_pass(tmp_path, monkeypatch, alone):
    sizes, forward = [], together.forward_together

    def cramped(backbones, ids, lengths):
        sizes.append(len(backbones))
        if sum(map(len, ids)) > 64:
            raise torch.OutOfMemoryError
        return forward(backbones, ids, lengths)

    monkeypatch.setattr(together, "forward_together", cramped)
    result = outcome(config_of(tmp_path), 16)
    assert_alike(result, alone)
    assert company(result) == [3, 3, 3] and 3 in sizes and 2 in sizes


def test_runs_that_do_not_fit_together_go_on_one_by_one(tmp_path, monkeypatch, alone):
    on_call(monkeypatch, AdamW, "_update", [5], raising(torch.OutOfMemoryError))
    result = outcome(config_of(tmp_path), 16)
    assert_alike(result, alone)
    assert company(result) == [1, 1, 1]


def test_a_run_that_another_job_holds_is_awaited_with_no_lock_held(tmp_path, groups, alone):
    plan = plan_of(config_of(tmp_path))
    run_jobs(plan, "genome", "task", "tokenizer")
    search = search_of(plan, "finetune/m/own")
    first, *others = (search._run(search.settings[0], seed).folder for seed in (1, 2, 3))
    first.mkdir(parents=True)
    with ThreadPoolExecutor() as pool, FileLock(first / "lock"):
        job = pool.submit(outcome, config_of(tmp_path), 16)
        while not (job.done() or all((folder / "run.json").exists() for folder in others)):
            time.sleep(0.02)
        for folder in others:
            with FileLock(folder / "lock", timeout=30):
                assert not job.done()
    assert_alike(job.result(), alone)
    assert [len(runs) for runs in groups] == [2, 1]


def with_one_backbone(backbones, *rest, forward=together.forward_together):
    return [
        h + 0 * sum(p.sum() for b in backbones for p in b.parameters())
        for h in forward([backbones[0]] * len(backbones), *rest)
    ]


def refused(*_):
    raise RuntimeError("no kernel image")


@pytest.mark.parametrize(
    ("broken", "reason"), [(with_one_backbone, "differs from training"), (refused, "no kernel")]
)
def test_a_fault_is_found_on_first_use_and_logged(tmp_path, monkeypatch, alone, broken, reason):
    warnings = []
    monkeypatch.setattr(together, "forward_together", broken)
    monkeypatch.setattr(together.log, "warning", warnings.append)
    pd.testing.assert_frame_equal(outcome(config_of(tmp_path), 16)[0], alone[0], check_exact=True)
    assert sum(reason in warning for warning in warnings) == 1


def test_other_architectures_train_one_by_one(tmp_path):
    config = config_of(tmp_path)
    config["models"]["m"] = {"architecture": "cnn", "tokenizer": "char", "pretrain": False}
    assert company(outcome(config, 16)) == [1, 1, 1]


def test_a_bad_number_is_refused(tmp_path):
    with pytest.raises(InputError, match="GENOTOK_TOGETHER must be a whole number"):
        outcome(config_of(tmp_path), "yes")


@pytest.mark.parametrize("runs", [1, 3])
@pytest.mark.parametrize("architecture", ["mamba", "caduceus"])
def test_a_step_reads_nothing_back_from_the_device(tmp_path, monkeypatch, architecture, runs):
    """The meta device has no values, so whatever would wait for a GPU's values fails there."""
    backend = pytest.importorskip("genotok.kernels.triton")
    launches = []
    monkeypatch.setattr(backend, "_launch", lambda kernel, *_, **sizes: launches.append(kernel))
    monkeypatch.setattr(mamba, "choose_backend", lambda *_: backend)
    monkeypatch.setattr(torch, "autocast", lambda *_, **options: nullcontext())  # meta has none
    monkeypatch.setattr(finetune, "best_device", lambda: torch.device("meta"))
    plan = plan_of(config_of(tmp_path, {"architecture": architecture, "tokenizer": "char"}))
    run_jobs(plan, "task", "tokenizer/char")
    search, trainers = search_of(plan, "finetune/m/own"), []
    for seed in range(runs):
        fit = search._request(search._run(setting := search.settings[0], seed), setting, seed)
        model = search.learner.model(fit)
        model.framing = replace(model.framing, limit=40)  # so that some sequences have windows
        trainers.append(search.learner.trainer(model, fit))
    loop.step(trainers, stop := Stop())
    for trainer in trainers:
        trainer.review(stop)
    assert len(launches) == 8 * (1 if architecture == "mamba" else 2)  # however many runs
    with pytest.raises(RuntimeError, match="meta"):
        trainers[0].state.recent_loss.item()
