"""The attention architectures, from scratch and through the real learner."""

import subprocess
import sys
import weakref

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from support import dna, plan_of, run_jobs, tiny_config, train_study, write_motif_task

import genotok
from genotok import files
from genotok.errors import InputError
from genotok.models.architectures.dnabert2 import alibi_slopes
from genotok.models.build import unfilled
from genotok.training import loop

SHAPE = {"width": 16, "layers": 1, "heads": 2}
NETWORKS = {
    "bert": {"architecture": "bert"},
    "bert_lstm": {"architecture": "bert", "lstm": 12},
    "dnabert2": {"architecture": "dnabert2"},
    "nt_v2": {"architecture": "nt_v2"},
    "esm": {"architecture": "esm"},
    "gpt_neo": {"architecture": "gpt_neo"},
}
LORA = {"rank": 2, "alpha": 4, "dropout": 0.1, "modules": ["query", "value", "dense"]}


def study(folder, model, **finetune):
    return tiny_config(
        folder,
        study={"models": ["net"], "seeds": 1},
        tokenizers={"kmer_4": {"kind": "kmer", "k": 4}},
        models={"net": SHAPE | {"tokenizer": "kmer_4", "genome": "tiny"} | model},
        finetune=finetune,
    )


@pytest.mark.parametrize("name", NETWORKS)
def test_it_learns_a_motif_and_ignores_padding_and_batch_mates(tmp_path, name):
    config = study(tmp_path, NETWORKS[name], epochs=5, warmup=0.1)
    config["pretrain"]["steps"] = 2
    write_motif_task(tmp_path / "motif", {"train": 640, "dev": 64, "test": 100})
    layout = train_study(config)
    assert files.read_record(layout.search("net", "motif"))["runs"][0]["validation"] > 0.7
    model, rng = genotok.load_model(layout.finetuned("net", "motif")), np.random.default_rng(1)
    sequences = [dna(length, rng) for length in (2, 9, 30, 30, 70)]
    alone = np.concatenate(
        [model.predict_proba([sequence], any_length=True) for sequence in sequences]
    )
    np.testing.assert_allclose(
        np.log(model.predict_proba(sequences, any_length=True)), np.log(alone), atol=1e-4
    )


def test_slopes_are_the_published_ones():
    exponents = [1, 2, 3, 4, 5, 6, 7, 8, 0.5, 1.5, 2.5, 3.5]
    assert alibi_slopes(12) == pytest.approx([2**-exponent for exponent in exponents])


@pytest.mark.parametrize("name", NETWORKS)
def test_an_unfilled_model_draws_nothing_and_computes_the_same_once_loaded(name):
    options = SHAPE | NETWORKS[name]
    fresh = genotok.build_model(vocab_size=9, **options).eval()
    before = torch.get_rng_state()
    with unfilled():
        loaded = genotok.build_model(vocab_size=9, **options).eval()
    assert torch.equal(before, torch.get_rng_state())
    loaded.load_state_dict(fresh.state_dict())
    ids = torch.randint(9, (2, 11))
    assert torch.equal(fresh(ids), loaded(ids))


@pytest.mark.parametrize("name", NETWORKS)
def test_weights_are_freed_with_their_model(name):
    model = genotok.build_model(vocab_size=9, **SHAPE, **NETWORKS[name])
    weights = [weakref.ref(parameter) for parameter in model.parameters()]
    del model
    assert all(weight() is None for weight in weights)


@pytest.mark.parametrize("name", NETWORKS)
def test_padding_changes_nothing_in_half_precision(name):
    model = genotok.build_model(vocab_size=9, **SHAPE, **NETWORKS[name]).eval()
    ids = torch.randint(9, (2, 11))
    with torch.autocast("cpu", torch.bfloat16):
        together, alone = model(ids, torch.tensor([4, 11])), model(ids[:1, :4])
    torch.testing.assert_close(together[0, :4], alone[0], atol=0.05, rtol=0)


def test_heads_must_divide_the_width():
    with pytest.raises(InputError, match="width of 16 cannot be shared equally among 3 heads"):
        genotok.build_model("bert", vocab_size=9, width=16, heads=3)


def lora_weights(folder):
    folder.mkdir(exist_ok=True)
    layout = train_study(study(folder, NETWORKS["nt_v2"], lora=LORA))
    homes = layout.pretrained("net"), layout.finetuned("net", "motif")
    return layout, *(load_file(home / "model.safetensors") for home in homes)


def test_lora_trains_low_rank_updates_and_saves_them_merged(tmp_path):
    layout, start, end = lora_weights(tmp_path)
    assert {name for name in end if not name.startswith("head.")} == {
        f"backbone.{name}" for name in start
    }
    for name, before in start.items():
        change = end[f"backbone.{name}"] - before
        if name.endswith(("query.weight", "value.weight", "dense.weight")):
            assert torch.linalg.matrix_rank(change, atol=1e-6) == LORA["rank"], name
        else:
            assert not change.any(), name
    # The merged model is the one that was chosen, while it still had adapters.
    run = files.read_record(layout.search("net", "motif"))["runs"][0]
    rows = [row.split(",") for row in (tmp_path / "motif" / "dev.csv").read_text().split()[1:]]
    model = genotok.load_model(layout.finetuned("net", "motif"))
    probabilities = model.predict_proba([sequence for sequence, _ in rows], any_length=True)
    loss = -np.log([p[int(label)] for p, (_, label) in zip(probabilities, rows, strict=True)])
    assert loss.mean() == pytest.approx(run["history"][run["best"]]["loss"], abs=1e-5)


def test_lora_resumes_exactly(tmp_path, monkeypatch):
    *_, uninterrupted = lora_weights(tmp_path / "whole")
    (folder := tmp_path / "broken").mkdir()
    plan = plan_of(study(folder, NETWORKS["nt_v2"], lora=LORA))
    run_jobs(plan, "genome", "task", "tokenizer", "pretrain")
    steps, gradients = [], loop._gradients

    def failing_once(trainers, *rest):
        steps.append(trainers[0].log.step)
        if len(steps) == 5:
            raise KeyboardInterrupt
        return gradients(trainers, *rest)

    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", -1)
    monkeypatch.setattr(loop, "_gradients", failing_once)
    with pytest.raises(KeyboardInterrupt):
        run_jobs(plan, "finetune")
    saved = load_file(next((folder / "work").glob("*/resume.safetensors")))
    assert all("lora_" in name for name in saved if "backbone" in name)
    *_, resumed = lora_weights(folder)
    assert steps == [0, 1, 2, 3, 4, 4, 5]
    assert all(torch.equal(resumed[name], uninterrupted[name]) for name in uninterrupted)


def test_lora_refuses_a_layer_that_it_could_not_train(tmp_path):
    config = study(tmp_path, NETWORKS["nt_v2"], lora=LORA | {"modules": ["query", "valeu"]})
    with pytest.raises(InputError, match="'valeu'; the nearest valid one is 'value'"):
        train_study(config)
    config["study"]["models"], config["finetune"]["lora"]["modules"] = ["a"], ["in_proj"]
    with pytest.raises(InputError, match="adaptable layer 'in_proj'"):  # Mamba takes its weight
        train_study(config)


def test_a_mamba_job_does_not_import_transformers():
    code = (
        "import sys, genotok.jobs.steps.train, genotok.training.pretrain, "
        "genotok.training.finetune,"
        "genotok.models.architectures.mamba, genotok.tokenization.kinds.published;"
        "sys.exit('transformers' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
