"""The tidy table of scores: a row for each final run, derived from its saved predictions."""

from collections import Counter
from pathlib import Path
from typing import Any

import pandas as pd

from genotok.errors import InputError
from genotok.sequences.formats.tables import finite_number, read_rows
from genotok.settings.design import TaskFacts
from genotok.settings.kinds import kinds
from genotok.tasks.types.base import task_type

_TEXT_COLUMNS = ["model", "task", "category", "benchmark", "protocol", "metric"]


def read_runs(path: Path, seeds: list[int]) -> list[pd.DataFrame]:
    """Each seed's predictions, in the order of the examples."""
    runs = dict(list(pd.read_parquet(path).sort_values(["seed", "example"]).groupby("seed")))
    if missing := set(seeds) - set(runs):
        raise InputError(f"holds no predictions for seed {min(missing)}", path)
    if len({len(run) for run in runs.values()}) > 1:
        raise InputError("its seeds do not all cover the same number of examples", path)
    return [runs[seed] for seed in seeds]


def score_run(run: pd.DataFrame, task: TaskFacts) -> dict[str, Any]:
    """The columns of `metrics.tsv` that come from the predictions."""
    scores = task_type(task.type).scores(run)
    counts = {"examples": len(run), "classes_predicted": run["predicted"].nunique()}
    return {"metric": task.metric, "score": scores[task.metric], **scores, **counts}


def read_scores(path: Path) -> pd.DataFrame:
    """A table of scores that genotok wrote. A model or task may be called NA."""
    text = dict.fromkeys(_TEXT_COLUMNS, str)
    missing = {s: ["NA"] for each in kinds("task type").values() for s in each.declaration.scores}
    return pd.read_csv(path, sep="\t", dtype=text, keep_default_na=False, na_values=missing)


def split_by_metric(tasks: list[tuple[str, str]]) -> list[str]:
    """From (category, metric) to categories that hold one metric each, and so may be pooled."""
    metrics = Counter(category for category, _ in set(tasks))
    return [f"{name} ({metric})" if metrics[name] > 1 else name for name, metric in tasks]


def read_user_scores(path: Path) -> pd.DataFrame:
    """Any table with the columns that a paired test needs."""
    columns = {name: [name] for name in ("model", "task", "category", "seed", "score")}
    rows, scopes = [], []
    first_line: dict[tuple[str, str, float], int] = {}
    for line, row in read_rows(path, columns, {"metric": ["metric"]}):
        seed, score = (finite_number(row[name], name, path, line) for name in ("seed", "score"))
        run = row["model"], row["task"], int(seed) if seed.is_integer() else seed
        if first_line.setdefault(run, line) != line:
            cause = "{} on {}, seed {}, is also on line {}".format(*run, first_line[run])
            raise InputError(cause, path, line)
        rows.append((*run[:2], row["category"], run[2], score))
        scopes.append((row["category"], row.get("metric", "")))
    return pd.DataFrame(rows, columns=list(columns)).assign(category=split_by_metric(scopes))
