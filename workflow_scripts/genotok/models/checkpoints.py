"""A network on disk: `model.json`, `model.safetensors` and its tokenizer, in one folder."""

import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import nn

from genotok import files
from genotok.errors import InputError
from genotok.models.backbone import Backbone
from genotok.models.build import build_model, unfilled
from genotok.progress import log
from genotok.settings.own_code import file_digest, is_plugin, located
from genotok.tokenization.base import Tokenizer
from genotok.tokenization.store import load_tokenizer, tokenizer_checksum, write_tokenizer

WEIGHTS = "model.safetensors"


@dataclass(frozen=True)
class Blueprint:
    """All that it takes to build a backbone of the right shape."""

    architecture: str
    options: dict[str, Any]
    vocab_size: int  # a published table may have more rows than its tokenizer has tokens

    def build(self, tokenizer: Tokenizer) -> Backbone:
        backbone = build_model(self.architecture, self.vocab_size, **self.options)
        backbone.attach(tokenizer)
        return backbone


def count_parameters(module: nn.Module) -> int:
    return sum(parameter.numel() for parameter in module.parameters())


def _tied_names(module: nn.Module) -> list[list[str]]:
    """The names of each distinct tensor: several where weights are tied."""
    names: dict[int, list[str]] = {}
    for name, tensor in module.state_dict(keep_vars=True).items():
        names.setdefault(id(tensor), []).append(name)
    return list(names.values())


def save_weights(module: nn.Module, path: Path) -> None:
    """From copies: on a GPU, an LSTM's weights are views of one buffer, which cannot be saved."""
    state = module.state_dict()
    save_file(
        {min(n): state[n[0]].to("cpu", copy=True).contiguous() for n in _tied_names(module)}, path
    )


def write_checkpoint(
    folder: Path, module: nn.Module, blueprint: Blueprint, tokenizer: Tokenizer, **extra: Any
) -> None:
    write_tokenizer(tokenizer, folder)
    save_weights(module, folder / WEIGHTS)
    record = asdict(blueprint) | {"tokenizer": tokenizer_checksum(tokenizer)} | extra
    if is_plugin(blueprint.architecture):
        source = located(blueprint.architecture)
        record |= {"architecture": source.name, "code": file_digest(source)}
    files.write_record(folder / "model.json", record)


def open_checkpoint(folder: Path) -> tuple[Blueprint, Tokenizer, dict[str, Any]]:
    """The blueprint, the tokenizer and whatever else `model.json` holds."""
    record, tokenizer = files.read_record(folder / "model.json"), load_tokenizer(folder)
    if record.pop("tokenizer") != tokenizer_checksum(tokenizer):
        raise InputError(
            "not the tokenizer that this model was trained with", folder / "tokenizer.json"
        )
    if (code := record.pop("code", None)) and code != file_digest(located(record["architecture"])):
        log.warning(
            f"{record['architecture']} has been edited since {folder} was trained, "
            "so this model's outputs may differ"
        )
    fields = (record.pop(key) for key in ("architecture", "options", "vocab_size"))
    return Blueprint(*fields), tokenizer, record


def load_weights(module: nn.Module, folder: Path) -> None:
    try:
        saved = load_file(folder / WEIGHTS)
        for names in _tied_names(module):
            saved |= {alias: saved[name] for name in names if name in saved for alias in names}
        module.load_state_dict(saved, strict=True)
    except (SafetensorError, FileNotFoundError, RuntimeError) as error:
        raise InputError(f"cannot load these weights: {error}", folder / WEIGHTS) from None


def load_backbone(folder: Path) -> tuple[Backbone, Tokenizer]:
    """One that has not been fine-tuned."""
    blueprint, tokenizer, _ = open_checkpoint(folder)
    with unfilled():
        backbone = blueprint.build(tokenizer)
    load_weights(backbone, folder)
    return backbone.eval(), tokenizer


def prove_saving(
    module: nn.Module, save: Callable[[Path], None], load: Callable[[Path], nn.Module], near: Path
) -> None:
    """Save and load a model where it will be trained, so that no training is lost to that."""
    scratch = tempfile.TemporaryDirectory(prefix=".partial-", dir=near)
    with scratch, torch.random.fork_rng(devices=[]):
        try:
            save(Path(scratch.name))
            ours, loaded = module.state_dict(), load(Path(scratch.name)).state_dict()
        except (RuntimeError, ValueError, TypeError, SafetensorError) as error:
            raise InputError(f"this model cannot be saved and loaded again: {error}") from error
    if changed := [name for name in ours if not torch.equal(ours[name].cpu(), loaded[name].cpu())]:
        raise InputError(f"this model's {changed[0]} is not the same after saving and loading")
