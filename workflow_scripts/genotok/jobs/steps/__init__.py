"""What each job does: a function of its spec and of the files that its rule names.

There is a module for each conda environment. A function's parameters are its command's flags, those
of outputs beginning with `out`. `sources` holds the files from outside the study, by setting.
"""

from pathlib import Path

Sources = dict[str, list[Path]]
_STEPS = {
    "download": ["download"],
    "prepare": ["genome", "task", "audit", "tokenizer"],
    "train": ["check-device", "pretrain", "adopt", "finetune"],
    "analyse": ["score", "metrics", "table", "figure", "report", "record", "archive"],
}
MODULES = {step: module for module, steps in _STEPS.items() for step in steps}


def with_paths(options: dict[str, object], sources: Sources) -> dict[str, object]:
    """Options with each path as the rule gives it."""
    return options | {key: str(path) for key, (path,) in sources.items() if key in options}
