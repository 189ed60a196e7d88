import errno
import math
import os
import signal

import numpy as np
import pandas as pd
import pytest
import torch
from faults import on_call, raising, sigterm
from safetensors.torch import load_file
from support import plan_of, run_jobs, tiny_config, train_study
from transformers.optimization import get_cosine_with_min_lr_schedule_with_warmup

from genotok import files
from genotok.genomes.genome import load_genome
from genotok.progress import Progress
from genotok.tokenization.store import load_tokenizer
from genotok.training import device, loop, state
from genotok.training.device import TooLittleMemoryError
from genotok.training.objectives import language, supervised
from genotok.training.optimiser import AdamW, learning_rate

STUDY = {"models": ["b"], "seeds": 1}


def weights(folder, **changes):
    folder.mkdir(exist_ok=True)
    layout = train_study(tiny_config(folder, study=STUDY, **changes))
    return load_file(layout.finetuned("b", "motif") / "model.safetensors")


@pytest.mark.parametrize("stop_at", [3, 10], ids=["pretraining", "fine-tuning"])
def test_sigterm_then_resume_gives_the_same_bits(tmp_path, monkeypatch, stop_at):
    unbroken, steps = weights(tmp_path / "unbroken"), []

    def advance(progress, *_):
        if progress.title == "BPE training":
            return
        steps.append(None)
        if len(steps) == stop_at:
            os.kill(os.getpid(), signal.SIGTERM)

    monkeypatch.setattr(Progress, "advance", advance)
    with pytest.raises(SystemExit):
        weights(tmp_path / "broken")
    torch.testing.assert_close(weights(tmp_path / "broken"), unbroken, rtol=0, atol=0)
    assert len(steps) == 6 + 2 * 3  # no step ran twice


def test_running_out_of_memory_keeps_the_global_batch(tmp_path, monkeypatch):
    roomy, refused = weights(tmp_path / "roomy"), []
    for objective in (language.LanguageObjective, supervised.Supervised):

        def cramped(self, model, batch, loss=objective.loss):
            if model.training and batch.ids.numel() > 60:
                refused.append(batch)
                raise torch.OutOfMemoryError
            return loss(self, model, batch)

        monkeypatch.setattr(objective, "loss", cramped)
    torch.testing.assert_close(weights(tmp_path / "cramped"), roomy, rtol=0, atol=2e-4)
    assert len(refused) > 2


@pytest.mark.parametrize(
    ("owner", "name", "call"),
    [
        (language.LanguageObjective, "evaluate", 2),
        (language.LanguageObjective, "evaluate", 6),
        (supervised.Supervised, "evaluate", 1),
        (supervised.Supervised, "loss", 2),
        (AdamW, "step", 6),
    ],
)
def test_sigterm_in_the_midst_of_work_loses_no_step(tmp_path, monkeypatch, owner, name, call):
    unbroken = weights(tmp_path / "unbroken")
    on_call(monkeypatch, owner, name, [call], sigterm)
    updates = on_call(monkeypatch, AdamW, "_update", [], None)
    with pytest.raises(SystemExit, match="143"):
        weights(tmp_path / "broken")
    torch.testing.assert_close(weights(tmp_path / "broken"), unbroken, rtol=0, atol=0)
    assert len(updates) == 6 + 2 * 3
    records = [files.read_record(f) for f in tmp_path.glob("*/results/tiny/pretraining/b.json")]
    assert records[0]["history"] == records[1]["history"]
    assert not list(tmp_path.rglob("resume.*"))


def test_an_interrupted_step_leaves_no_trace_in_batch_norm(tmp_path, monkeypatch):
    cnn = {"cnn": {"architecture": "cnn", "tokenizer": "char", "pretrain": False}}

    def trained(folder):
        folder.mkdir(exist_ok=True)
        layout = train_study(tiny_config(folder, study=STUDY | {"models": ["cnn"]}, models=cnn))
        return load_file(layout.finetuned("cnn", "motif") / "model.safetensors")

    unbroken = trained(tmp_path / "unbroken")
    on_call(monkeypatch, torch.Tensor, "backward", [2], sigterm)
    with pytest.raises(SystemExit):
        trained(tmp_path / "broken")
    torch.testing.assert_close(trained(tmp_path / "broken"), unbroken, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("change", "damage", "steps"),
    [({}, False, 3), ({"weight_decay": 0.3}, False, 6), ({}, True, 6)],
    ids=["same settings", "changed setting", "damaged file"],
)
def test_a_crash_resumes_from_its_own_checkpoint_only(tmp_path, monkeypatch, change, damage, steps):
    unbroken = weights(tmp_path / "unbroken", pretrain=change)
    monkeypatch.setenv("GENOTOK_CHECKPOINT_SECONDS", "0")
    updates = on_call(monkeypatch, AdamW, "step", [4], raising(KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        weights(tmp_path / "broken")
    (resume,) = tmp_path.rglob("resume.*")
    if damage:
        resume.write_bytes(resume.read_bytes()[:-100])
    resumed = weights(tmp_path / "broken", pretrain=change)
    torch.testing.assert_close(resumed, unbroken, rtol=0, atol=0)
    assert len(updates) == 4 + steps + 2 * 3


def test_a_full_disk_at_a_checkpoint_does_not_end_the_training(tmp_path, monkeypatch):
    monkeypatch.setenv("GENOTOK_CHECKPOINT_SECONDS", "0")
    saves = on_call(monkeypatch, state, "save_file", [2], raising(OSError(errno.EDQUOT, "")))
    weights(tmp_path)
    assert len(saves) > 2


def test_memory_may_run_out_in_evaluation_prediction_and_the_update(tmp_path, monkeypatch):
    def predictions(folder):
        weights(folder)
        return pd.read_parquet(folder / "results/tiny/predictions/b/motif.parquet")

    roomy, refused = predictions(tmp_path / "roomy"), []
    for network in (language.LanguageModel, supervised.Classifier):

        def cramped(self, batch, forward=network.forward):
            if not self.training and len(batch.ids) > 2:
                refused.append(type(self))
                raise RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED")
            return forward(self, batch)

        monkeypatch.setattr(network, "forward", cramped)
    for module in (language, supervised, device):
        monkeypatch.setattr(module, "token_budget", lambda *_: 400)
    on_call(monkeypatch, AdamW, "_excess", [2], raising(torch.OutOfMemoryError))
    pd.testing.assert_frame_equal(predictions(tmp_path / "cramped"), roomy, atol=1e-4)
    assert len(set(refused)) == 2


@pytest.mark.parametrize(("owner", "name"), [(loop, "_accumulate"), (AdamW, "_update")])
def test_too_little_memory_fails_clearly_and_is_no_result(tmp_path, monkeypatch, owner, name):
    on_call(monkeypatch, owner, name, range(99), raising(torch.OutOfMemoryError))
    with pytest.raises(TooLittleMemoryError, match="larger device"):
        weights(tmp_path)
    assert not list(tmp_path.glob("work/*/run.json"))


def test_progress_adds_up_after_a_resume_and_a_divergence(tmp_path, monkeypatch):
    made, init = [], Progress.__init__
    monkeypatch.setattr(Progress, "__init__", lambda p, *a: made.append(p) or init(p, *a))
    rates = {"learning_rate": [1e30, 1e-2, 1e-3], "search_seeds": 2}
    changes = {"pretrain": {"learning_rate": rates["learning_rate"]}, "finetune": rates}
    on_call(monkeypatch, AdamW, "step", [5], sigterm)
    with pytest.raises(SystemExit):
        weights(tmp_path, **changes)
    made.clear()
    weights(tmp_path, **changes)
    used = [progress for progress in made if progress.done]
    assert all(p.done == pytest.approx(p.total) for p in used if p.title != "BPE training")
    assert used[-1].total == 3 * 2
    assert len(list(tmp_path.glob("work/*/model"))) == 2  # of the losers, no weights are left


def settings_of(config):
    return plan_of(config).jobs["finetune/a/motif"].settings


def test_optimiser_and_schedule_match_torch_and_transformers(tmp_path):
    settings = settings_of(tiny_config(tmp_path, finetune={"warmup": 0, "clip": 0.1}))
    ours, theirs = torch.nn.Linear(4, 4), torch.nn.Linear(4, 4)
    theirs.load_state_dict(ours.state_dict())
    optimiser = AdamW(ours, settings, lambda name, parameter: True)
    oracle = torch.optim.AdamW(theirs.parameters(), lr=0.1, weight_decay=settings.weight_decay)
    schedule = get_cosine_with_min_lr_schedule_with_warmup(oracle, 0, 20, min_lr_rate=0.1)
    for step in range(20):
        x = torch.randn(3, 4)
        for model in (ours, theirs):
            model.zero_grad()
            model(x).square().sum().backward()
        optimiser.step(learning_rate(settings, 0.1, step, 20))
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 0.1)
        oracle.step()
        schedule.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_a_parameter_with_no_gradient_is_left_alone(tmp_path):
    model = torch.nn.Linear(4, 4)
    optimiser = AdamW(model, settings_of(tiny_config(tmp_path)), lambda *_: True)
    before = model.weight.clone()
    optimiser.step(0.1)
    assert torch.equal(model.weight, before)


def test_bits_per_base_count_every_held_out_base(tmp_path, monkeypatch):
    """With uniform guesses a token costs log2(vocabulary), which gives the figure by hand."""
    monkeypatch.setattr(language.LanguageModel, "forward", uniform)
    plan = plan_of(tiny_config(tmp_path))
    layout = run_jobs(plan, "genome", "tokenizer", "pretrain")
    genome = load_genome(layout.genome("tiny"))
    held_out = genome.bases(genome.windows("test", 64))
    for model, name in {"a": "char", "b": "bpe_32"}.items():
        tokenizer = load_tokenizer(layout.tokenizer(name))
        bits = len(tokenizer.encode_bases(held_out).values) * math.log2(tokenizer.vocab_size)
        record = files.read_record(layout.pretraining(model))
        assert record["test"]["bits_per_base"] == pytest.approx(bits / len(held_out.values))
    seen = [files.read_record(layout.pretraining(model))["bases_seen"] for model in "ab"]
    assert seen[0] == seen[1] > 0


def uniform(self, batch, forward=language.LanguageModel.forward):
    return 0 * forward(self, batch)


def test_random_dna_cannot_be_predicted_and_the_sweep_picks_on_validation(tmp_path):
    settings = {"steps": 60, "sweep_steps": 20, "learning_rate": [1e30, 1e-2, 1e-6]}
    plan = plan_of(tiny_config(tmp_path, study={"models": ["a"]}, pretrain=settings))
    record = files.read_record(run_jobs(plan, "genome", "tokenizer", "pretrain").pretraining("a"))
    assert record["learning_rate"] == 1e-2
    assert record["sweep"][0]["loss"] is None
    assert np.clip(record["test"]["bits_per_base"], 1.98, 2.1) == record["test"]["bits_per_base"]
