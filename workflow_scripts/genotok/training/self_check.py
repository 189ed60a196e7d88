"""Whether this machine can train: every architecture for a few steps, saved, loaded and asked."""

import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from genotok.compiled import set_threads
from genotok.errors import InputError
from genotok.genomes.genome import SPLITS, write_genome
from genotok.kernels.backends import choose_backend
from genotok.progress import log
from genotok.settings.kinds import kind, kinds
from genotok.settings.layers import DEFAULTS, read_config
from genotok.tasks.rows import RawSplit
from genotok.tasks.task import RawTask, write_task
from genotok.tasks.types.next_kmer import NextKmer
from genotok.tokenization.kinds.char import CharTokenizer
from genotok.tokenization.store import write_tokenizer
from genotok.training.device import best_device, device_name, training_type
from genotok.training.predictors import load_model
from genotok.training.pretrain import Pretraining
from genotok.training.recipes import FinetuneRecipe, Folders, PretrainRecipe
from genotok.training.search import Search

WIDTH, LENGTH, ROWS = 16, 64, 16
_SMALL = {"width": WIDTH, "layers": 1, "heads": 2, "k": 2, "penalty": 1, "order": 2}
_STOCK = {"model_type": "bert", "vocab_size": 9, "hidden_size": WIDTH, "num_hidden_layers": 1}
_LORA = {"rank": 2, "alpha": 2, "dropout": 0, "modules": ["query"]}
# Beside each architecture's defaults, the variants that run other code.
_VARIANTS: dict[str, tuple[str, dict[str, Any]]] = {
    "huggingface": ("huggingface", {"config": _STOCK | {"num_attention_heads": 2}}),
    "bert with an LSTM": ("bert", {"lstm": WIDTH}),
    "bert with LoRA": ("bert", {}),
    "caduceus ph": ("caduceus", {"variant": "ph"}),
}
CASES: dict[str, Any] = {name: (name, {}) for name in kinds("architecture")} | _VARIANTS


def write_data(folder: Path) -> list[str]:
    """A genome, a tokenizer and a task of made-up DNA. Gives the task's sequences."""
    rng, split = np.random.default_rng(0), RawSplit("made up")
    for row in range(ROWS):
        split.add("".join(rng.choice([*"ACGT"], LENGTH - row)), "ACGT"[row % 4])
    (fasta := folder / "genome.fa").write_text(f">one\n{''.join(split.sequences)}\n")
    write_genome(fasta, folder / "genome", lambda assembly: dict.fromkeys(SPLITS, assembly.runs))
    write_tokenizer(CharTokenizer(), folder / "tokenizer")
    splits = dict.fromkeys(("train", "dev", "test"), split)
    write_task(RawTask(splits, NextKmer([*"ACGT"])), folder / "task")
    return split.sequences


def recipes_of(case: str) -> tuple[PretrainRecipe | None, FinetuneRecipe]:
    name, changes = CASES[case]
    found, usual = kind("architecture", name), read_config(DEFAULTS).values
    declared = found.declaration
    options = found.options({k: v for k, v in _SMALL.items() if k in declared.options} | changes)
    grid = {key: options.pop(key) for key, option in declared.options.items() if option.searched}
    brief = {"steps": 3, "batch_size": ROWS // 2, "learning_rate": 1e-3, "search_seeds": 1}
    shared: Any = {"architecture": name, "options": options}
    finetune = FinetuneRecipe(
        **shared,
        settings=usual["finetune"] | brief | {"lora": _LORA if "LoRA" in case else None},
        grid=grid if declared.baseline else {"learning_rate": [1e-3], "batch_size": [ROWS // 2]},
        seeds=[1, 2],  # on a GPU they train together
    )
    brief = {"steps": 2, "batch_size": 4, "learning_rate": 1e-3, "window": LENGTH, "evaluations": 1}
    pretrain = PretrainRecipe(**shared, settings=usual["pretrain"] | brief, masking="bases")
    return pretrain if declared.objective else None, finetune


def _try(case: str, data: Path, sequences: list[str]) -> None:
    (pretrain, finetune), out = recipes_of(case), data / case
    folders = Folders(out / "work", data / "tokenizer", data / "genome")
    if pretrain:
        Pretraining(pretrain, folders, case).publish(out / "backbone", out / "pretraining.json")
        folders.backbones[1] = out / "backbone"
    search = Search(finetune, data / "task", folders, case)
    search.publish(out / "predictions.parquet", out / "search.json", out / "model")
    if not np.allclose(load_model(out / "model").predict_proba(sequences).sum(1), 1, atol=1e-3):
        raise InputError("its probabilities do not add up to 1")


def check_machine() -> Iterator[str]:
    """A line on the device and on each architecture. Ends in an error if any cannot train."""
    os.environ["GENOTOK_PROCESSES"] = "1"
    set_threads(1)  # on a busy machine, models this small would wait on their threads
    device, failed, level = best_device(), [], log.level
    log.setLevel("WARNING")
    types = {str(training_type(device, width)).removeprefix("torch.") for width in (WIDTH, 1024)}
    precision = " or ".join(sorted(types))
    yield f"Device: {device_name(device)}, with torch {torch.__version__}, in {precision}"
    backend = choose_backend(device, torch.float32, WIDTH).__name__.rpartition(".")[2]
    yield f"Back ends: {backend} for Mamba, torch's own for the rest"
    with tempfile.TemporaryDirectory(prefix="genotok-") as scratch:
        sequences = write_data(Path(scratch))
        for case in sorted(CASES):
            started = time.monotonic()
            try:
                _try(case, Path(scratch), sequences)
            except Exception as error:  # so that one look shows all that is wrong
                failed.append(f"{case} ({type(error).__name__}: {' '.join(str(error).split())})")
                yield f"{case}: FAILED"
            else:
                yield f"{case}: trains, saves, loads, predicts ({time.monotonic() - started:.1f} s)"
    log.setLevel(level)
    if failed:
        raise InputError(f"this machine cannot train {'; '.join(failed)}")
    yield "This machine can train every architecture."
