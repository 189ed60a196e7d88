"""What would otherwise be found only on a GPU, and only after training."""

from contextlib import nullcontext
from pathlib import Path

import pytest
import torch
from faults import on_call
from mirror import server  # noqa: F401
from safetensors.torch import load_file
from support import genotok, tiny_config, train_study

from genotok import build_model
from genotok.errors import InputError
from genotok.kernels import reference
from genotok.models import checkpoints
from genotok.models.architectures import mamba
from genotok.settings.kinds import kind, kinds
from genotok.training import finetune, loop, self_check
from genotok.training.optimiser import AdamW
from genotok.training.recipes import Folders
from genotok.training.search import Search
from genotok.training.stopping import Stop

OF_TRANSFORMERS = "esm", "gpt_neo", "huggingface"  # it looks at masks, and `meta` has none
NETWORKS = [
    case
    for case, (name, _) in self_check.CASES.items()
    if not kind("architecture", name).declaration.baseline and name not in OF_TRANSFORMERS
]


def test_check_trains_every_architecture_and_asks_no_server(server, tmp_path):  # noqa: F811
    env = {"HF_ENDPOINT": server.url, "HF_HUB_OFFLINE": "0", "CUDA_VISIBLE_DEVICES": ""}
    output = genotok("check", cwd=tmp_path, env=env).stdout
    for name in kinds("architecture"):
        assert f"\n{name}: trains, saves, loads, predicts" in output
    assert "Back ends: cpu for Mamba" in output
    assert not server.requests and not list(tmp_path.glob("[!s]*"))


def test_check_names_all_that_fails(monkeypatch):
    monkeypatch.setenv("GENOTOK_PROCESSES", "1")
    monkeypatch.setattr(self_check, "CASES", {"cnn": ("cnn", {}), "mamba": ("mamba", {})})
    monkeypatch.setattr(checkpoints, "save_weights", lambda *_: None)
    with pytest.raises(InputError, match=r"cannot train cnn .*; mamba .*cannot be saved"):
        list(self_check.check_machine())


@pytest.mark.parametrize("case", NETWORKS)
def test_a_step_mixes_no_devices_and_never_waits_for_one(case, tmp_path, monkeypatch):
    """`meta` refuses a tensor of another device, and any look at a value."""
    monkeypatch.setattr(mamba, "choose_backend", lambda *_: reference)
    monkeypatch.setattr(torch, "autocast", lambda *_, **options: nullcontext())  # meta has none
    monkeypatch.setattr(torch, "is_autocast_enabled", lambda *_: False)
    monkeypatch.setattr(finetune, "best_device", lambda: torch.device("meta"))
    self_check.write_data(tmp_path)
    folders = Folders(tmp_path / "work", tmp_path / "tokenizer")
    search = Search(self_check.recipes_of(case)[1], tmp_path / "task", folders, case)
    fit = search._request(search._run(setting := search.settings[0], 1), setting, 1)
    trainer = search.learner.trainer(search.learner.model(fit), fit)
    loop.step([trainer], Stop())
    gradients = [each.grad for each in trainer.model.parameters() if each.grad is not None]
    assert gradients and all(each.is_meta for each in gradients) and trainer.log.step == 1


def test_an_lstm_whose_weights_share_one_buffer_is_saved(tmp_path):
    """As cuDNN lays them out."""
    model = build_model("bert", 9, width=8, layers=1, heads=1, lstm=8)
    weights = list(model.lstm.parameters())
    flat = torch.randn(sum(each.numel() for each in weights) + 1)
    for each, part in zip(weights, flat[1:].split([w.numel() for w in weights]), strict=True):
        each.data = part.view_as(each)
    checkpoints.save_weights(model, path := tmp_path / "model.safetensors")
    torch.testing.assert_close(load_file(path), dict(model.state_dict()))


@pytest.mark.parametrize("model", ["a", "a_scratch"])
def test_a_model_that_cannot_be_saved_is_not_trained_first(tmp_path, monkeypatch, model):
    steps = on_call(monkeypatch, AdamW, "step", [], None)
    monkeypatch.setattr(checkpoints, "save_weights", lambda _, path: Path(path).write_text("half"))
    with pytest.raises(InputError, match="cannot be saved and loaded again"):
        train_study(tiny_config(tmp_path, study={"models": [model]}))
    assert not steps
