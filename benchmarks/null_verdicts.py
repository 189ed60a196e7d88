"""How often the verdict names a winner where there is none, and how often it finds a real one.

Made-up studies of two models on balanced binary tasks; docs/methods/verdict.md has the figures.
"""

import argparse
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri, stdtrit

from genotok.settings.design import checkpoint_of
from genotok.stats.intervals import A_WINS, B_WINS, Design, intervals
from genotok.stats.jackknife import Gap, Run, gap
from genotok.stats.paired import ALPHA
from genotok.tasks.types.classification import Classification

PAIR = "a", "b"
USUAL_MCC = 0.6
REAL_GAIN = 0.15


@dataclass(frozen=True)
class World:
    """Spreads are standard deviations of one model's MCC."""

    tasks: int = 4  # in two categories
    examples: int = 239
    seeds: int = 3
    checkpoints: int = 1
    seed_spread: float = 0.01
    checkpoint_spread: float = 0  # a checkpoint's luck on all tasks at once
    checkpoint_task_spread: float = 0  # and on each task apart
    unstable: float = 1  # how many times its seed spread the first task has
    own_errors: float = 0.4  # the share of an example's difficulty that all of a model's seeds meet
    tasks_as_units: bool = True
    gain: float = 0


_THREE = World(seeds=10, checkpoints=3, checkpoint_spread=0.01, checkpoint_task_spread=0.01)
WORLDS = {
    "3 seeds": World(),
    "10 seeds": World(seeds=10),
    "2 seeds, spread 0.05": World(seeds=2, seed_spread=0.05),
    "3 seeds, one task": World(tasks=1),
    "3 seeds, one task, spread 0.1": World(tasks=1, seed_spread=0.1),
    "10 seeds, errors not shared": World(seeds=10, own_errors=0),
    "10 seeds, `published`": World(seeds=10, tasks_as_units=False),
    "10 seeds, 3 checkpoints": _THREE,
    "3 seeds, 3 checkpoints": replace(_THREE, seeds=3),
    "10 seeds, 3 checkpoints, shared luck 0.08": replace(_THREE, checkpoint_spread=0.08),
    "10 seeds, 3 checkpoints, luck by task 0.08": replace(_THREE, checkpoint_task_spread=0.08),
    "3 seeds, 9 tasks of 2,000": World(tasks=9, examples=2000),
    "the same, one task with spread 0.1": World(tasks=9, examples=2000, unstable=10),
    "10 seeds, 3 checkpoints, 9 tasks of 2,000": replace(_THREE, tasks=9, examples=2000),
}


def _true_scores(world: World, rng: np.random.Generator) -> np.ndarray:
    """[tasks, models, seeds]: each run's MCC on endless examples."""
    of_seed = [checkpoint_of(seed, world.checkpoints) - 1 for seed in range(1, world.seeds + 1)]
    luck = rng.normal(0, world.checkpoint_spread, (2, world.checkpoints))
    luck = luck + rng.normal(0, world.checkpoint_task_spread, (world.tasks, *luck.shape))
    noise = rng.normal(0, world.seed_spread, (world.tasks, 2, world.seeds))
    noise[0] *= world.unstable
    means = USUAL_MCC + np.array([[world.gain], [-world.gain]]) / 2
    return np.clip(means + luck[..., of_seed] + noise, 0, 0.999)


def _task(world: World, scores: np.ndarray, rng: np.random.Generator) -> Gap:
    """An example is hard for every run, for one model's runs, or for one run."""
    n, shares = world.examples, [0.5, world.own_errors, 0.5 - world.own_errors]
    shapes = [(n,), (2, 1, n), (2, world.seeds, n)]
    difficulty = sum(rng.normal(0, share**0.5, s) for share, s in zip(shares, shapes, strict=True))
    label = rng.integers(2, size=n)
    predicted = np.where(difficulty < ndtri((1 + scores[..., None]) / 2), label, 1 - label)
    a, b = ([Run(np.arange(n), label, run) for run in runs] for runs in predicted)
    return gap(a, b, Classification)


def _seeds_only(gaps: list[Gap]) -> np.ndarray:
    """Which tasks the paired t-test of Table 3 gives to a model: +1, -1 or 0."""
    differences = np.array([each.a - each.b for each in gaps])
    tasks, seeds = differences.shape
    mean, error = differences.mean(1), differences.std(1, ddof=1) / np.sqrt(seeds)
    return np.sign(mean) * (abs(mean) > stdtrit(seeds - 1, 1 - ALPHA / tasks / 2) * error)


def rates(world: World, studies: int, seed: int = 0) -> dict[str, float]:
    """The share of studies that name any winner, and of tasks that the first model wins."""
    rng, rows = np.random.default_rng(seed), []
    tasks = {f"task {at}": (f"category {at % 2}", "mcc") for at in range(world.tasks)}
    checkpoints = dict.fromkeys(PAIR, world.checkpoints)
    types = dict.fromkeys(tasks, Classification)
    design = Design(range(1, world.seeds + 1), checkpoints, tasks, types, world.tasks_as_units)
    for _ in range(studies):
        gaps = [_task(world, scores, rng) for scores in _true_scores(world, rng)]
        found = intervals(design, {PAIR: dict(zip(tasks, gaps, strict=True))})
        any_winner, plain = any(row.outcome in (A_WINS, B_WINS) for row in found), _seeds_only(gaps)
        won = np.mean([row.outcome == A_WINS for row in found if row.level == "task"])
        rows.append([any_winner, won, plain.any(), np.mean(plain > 0)])
    names = ["any_winner", "tasks_won", "any_winner_seeds_only", "tasks_won_seeds_only"]
    return dict(zip(names, np.mean(rows, axis=0).tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000, help="A fifth as many measure power.")
    studies = parser.parse_args().studies
    print("| Design | Wrong | Wrong, seeds only | Power | Power, seeds only |")
    print("|---|---|---|---|---|")
    for seed, (name, world) in enumerate(WORLDS.items()):
        null = rates(world, studies, seed)
        real = rates(replace(world, gain=REAL_GAIN), max(1, studies // 5), seed)
        print(
            f"| {name} | {null['any_winner']:.1%} | {null['any_winner_seeds_only']:.1%} | "
            f"{real['tasks_won']:.0%} | {real['tasks_won_seeds_only']:.0%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
