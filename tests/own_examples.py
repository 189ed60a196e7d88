"""The studies of docs/how-to/own-models.md, from its own text, cut down to run in seconds."""

import re
import shutil
from pathlib import Path

import yaml
from support import ROOT

from genotok.jobs.plan import Plan
from genotok.settings.layers import ConfigFile

PAGE = (ROOT / "docs/how-to/own-models.md").read_text()
SMALL = {
    "study": {"seeds": 1},
    "max_examples": 24,
    "pretrain": {
        "steps": 2, "batch_size": 2, "window": 64, "learning_rate": 1e-3, "evaluation_bases": 256
    },
    "finetune": {"epochs": 1, "learning_rate": 1e-3, "batch_size": 16, "search_seeds": 1},
}  # fmt: skip


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def example(name, **changes):
    """The plan of one study, to be run in the current folder."""
    shutil.copytree(ROOT / "docs" / "examples", ".", dirs_exist_ok=True, copy_function=_if_absent)
    (study,) = (s for s in map(yaml.safe_load, blocks("yaml")) if s["study"]["name"] == name)
    return Plan(
        [ConfigFile(study, "study.yaml"), ConfigFile(SMALL, "small"), ConfigFile(changes, "test")]
    )


def _if_absent(source, target):
    if not Path(target).exists():
        shutil.copyfile(source, target)
