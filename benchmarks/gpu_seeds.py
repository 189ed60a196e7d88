"""Fine-tuning many seeds: together, one by one, and in a plain padded loop on mamba-ssm."""

import os
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from unittest.mock import patch

import gpu_peer
import numpy as np
import torch
import torch.nn.functional as F
from timing import Timed, side_by_side

from genotok.jobs.plan import Plan
from genotok.jobs.steps import prepare
from genotok.sequences.ragged import Ragged, offsets_of
from genotok.settings.layers import ConfigFile
from genotok.tasks.task import Examples
from genotok.tasks.types.classification import Classification
from genotok.training import loop, stopping
from genotok.training.device import precision
from genotok.training.finetune import Learner
from genotok.training.predictors import Fit
from genotok.training.recipes import Folders

SEEDS, BATCH_SIZE = 10, 128
STEPS = 3  # of each seed, in one timing
TARGET = 3
TOLERANCE = 2e-2  # on how the weights moved; Adam magnifies the rounding of tiny gradients
# A model, and the shortest and longest sequence in bases.
TASKS = [("mamba_char", 101, 101), ("mamba_char", 100, 600), ("mamba_bpe", 100, 600)]


def learner_of(model: str, scratch: Path, **sizes: int) -> Learner:
    """The catalogue's model from scratch, with BPE trained on the demo's genome."""
    config = {
        "results": str(scratch / "results"),
        "work": str(scratch / "work"),
        "study": {"name": "bench", "models": [f"{model}_scratch"], "tasks": ["chr20_donors"]},
        "tokenizers": {"bpe_4096": {"genome": "chr20_excerpt"}},
        "models": {"mamba_char": sizes},
    }
    plan = Plan([ConfigFile(config, "the benchmark")])
    job = plan.jobs[f"finetune/{model}_scratch/chr20_donors"]
    made, folder = plan.jobs[f"tokenizer/{job.tokenizer}"], plan.layout.tokenizer(job.tokenizer)
    if genome := made.genome and plan.layout.genome(made.genome):
        packing = plan.jobs[f"genome/{made.genome}"]
        fasta = plan.inputs_of(*packing.sources["fasta"])
        prepare.genome(packing, {"fasta": fasta, "splits": []}, genome)
    prepare.tokenizer(made, {}, genome, folder)
    return Learner(job, Folders(scratch / "work", folder))


def random_task(shortest: int, longest: int) -> Examples:
    rng, size = np.random.default_rng(0), 8 * BATCH_SIZE
    offsets = offsets_of(rng.integers(shortest, longest + 1, size))
    bases = Ragged(rng.integers(4, size=offsets[-1], dtype=np.uint8), offsets)
    return Examples(bases, rng.integers(2, size=size), Classification(["0", "1"]))


def trainers_of(learner: Learner, task: Examples) -> list[loop.Trainer]:
    setting = {"learning_rate": 1e-3, "batch_size": BATCH_SIZE}
    resume = Path("never written")
    fits = [Fit(task, task, setting, seed, resume, print) for seed in range(1, SEEDS + 1)]
    return [learner.trainer(learner.model(fit), fit) for fit in fits]


def our_steps(groups: list[list[loop.Trainer]]) -> Timed:
    def steps() -> float:
        for group in groups:
            for _ in range(STEPS):
                loop.step(group, stopping.Stop())
        return groups[-1][-1].state.recent_loss.item()  # waits for the GPU

    return steps


def plain_steps(trainer: loop.Trainer) -> Callable[[], torch.Tensor]:
    """One seed's batches, made beforehand and each padded to its longest sequence."""
    model, objective = deepcopy(trainer.model), trainer.objective
    model.backbone, objective.budget = gpu_peer.Peer(model.backbone), 1 << 40
    optimiser = torch.optim.AdamW(model.parameters(), fused=True)
    batches = [objective.batches(step)[0][0] for step in range(STEPS)]

    def steps() -> torch.Tensor:
        for batch in batches:
            optimiser.zero_grad()
            with precision(model.backbone):
                loss = F.cross_entropy(model(batch), batch.targets)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
        return loss

    return steps


def difference(learner: Learner, task: Examples) -> float:
    """The worst seed's relative error, in float32, in how some steps moved its weights."""

    def weights(trainers: list[loop.Trainer]) -> torch.Tensor:
        flat = torch.nn.utils.parameters_to_vector
        return torch.stack([flat(each.model.parameters()).detach() for each in trainers])

    with patch.dict(os.environ, GENOTOK_PRECISION="float32"):
        together, alone = trainers_of(learner, task), trainers_of(learner, task)
        start = weights(alone)
        our_steps([together])()
        our_steps([[trainer] for trainer in alone])()
    errors = (weights(together) - weights(alone)).norm(dim=1)
    return float((errors / (weights(alone) - start).norm(dim=1)).max())


def compare(learner: Learner, task: Examples, title: str, with_peer: bool, rounds: int) -> bool:
    """Print a row of the table; say whether seeds together were right."""
    error = difference(learner, task)
    if not (error <= TOLERANCE and learner.most_together() > 1):
        print(f"| {title} | {error:.1e} WRONG, or refused on first use | | | | |")
        return False
    contenders = {
        "together": our_steps([trainers_of(learner, task)]),
        "alone": our_steps([[trainer] for trainer in trainers_of(learner, task)]),
    }
    if with_peer:
        plain = [plain_steps(trainer) for trainer in trainers_of(learner, task)]
        contenders["peer"] = lambda: [steps() for steps in plain][-1].item()
    row = side_by_side(title, contenders, rounds)
    times = [f"{1000 * seconds / STEPS:.1f}" for seconds in (row.ours, *row.peers.values())]
    times += [f"{row.peers['peer'] / row.ours:.2f}"] if with_peer else ["not timed"] * 2
    print(f"| {title} | {error:.1e} | {' | '.join(times)} |")
    return True


def header() -> str:
    return (
        f"\nMilliseconds for a step of each of {SEEDS} seeds, in batches of {BATCH_SIZE}\n\n"
        f"| Task | Error together | Together | One by one | {gpu_peer.NAME} "
        f"| Times as fast (target {TARGET}) |\n|---|---|---|---|---|---|"
    )
