"""What training is told: settings and their grids here, and data as folders. It knows no jobs."""

from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any, Literal

from genotok.files import digest
from genotok.settings.schema import Finetune, Pretrain, Strict

Setting = dict[str, Any]  # a point of a grid


class Recipe(Strict):
    architecture: str
    options: dict[str, Any]
    precision: str | None = None  # if one was asked for
    versions: dict[str, int | str] = {}  # of each part that decides the numbers

    def run_key(self, *settings_and_checksums: object) -> str:
        """A run's identity. Never names, threads or other seeds, so that studies share runs."""
        return digest(self.precision, self.versions, settings_and_checksums)


class PretrainRecipe(Recipe):
    settings: Pretrain
    masking: Literal["bases", "tokens"] | None


class FinetuneRecipe(Recipe):
    settings: Finetune
    grid: dict[str, list[Any]]
    seeds: list[int]
    flip_training: bool = False
    checkpoints: int = 1  # which seeds take in turn
    fresh_weights: bool = False  # a checkpoint gives only the network's shape


@dataclass(frozen=True)
class Folders:
    work: Path
    tokenizer: Path | None = None  # needless beside a backbone, which holds its own
    genome: Path | None = None
    backbones: dict[int, Path] = field(default_factory=dict)  # by checkpoint, from 1


def points(grid: dict[str, list[Any]]) -> list[Setting]:
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def differing_only_in(name: str, settings: list[Setting]) -> list[list[Setting]]:
    groups: dict[str, list[Setting]] = {}
    for setting in settings:
        groups.setdefault(str(setting | {name: None}), []).append(setting)
    return list(groups.values())


def at_edge(chosen: Setting, grid: dict[str, list[Any]]) -> list[str]:
    """The settings whose winner is at an end of three or more values: a better may lie beyond."""
    ends = {name: (min(values), max(values)) for name, values in grid.items() if len(values) > 2}
    return [name for name in ends if chosen[name] in ends[name]]
