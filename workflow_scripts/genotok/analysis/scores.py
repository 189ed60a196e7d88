"""The tidy table of scores: a row for each final run, derived from its saved predictions."""

import math
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from genotok import files, metrics
from genotok.errors import InputError
from genotok.sequences.tables import finite_number, read_rows
from genotok.settings.specs import ScoreJob, checkpoint_of

_TEXT_COLUMNS = ["model", "task", "category", "benchmark", "protocol", "metric"]
# Signs alone, as in the classes + and -/-, are no formula, and nor is a number.
_FORMULA = r"^(?=[\t\r]|[=@+-].*\w)(?![+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$)"


def class_scores(run: pd.DataFrame) -> pd.DataFrame:
    """A row for each class in one run's labels. AUPRC needs probabilities to have been kept."""
    right = (run["label"] == run["predicted"]).groupby(run["label"].rename("class"))
    table = right.agg(examples="size", recall="mean").reset_index()
    table["auprc"] = [
        metrics.auprc((run["label"] == name).to_numpy(), run[f"p({name})"].to_numpy())
        if f"p({name})" in run
        else math.nan
        for name in table["class"]
    ]
    return table


def score_model(job: ScoreJob) -> pd.DataFrame:
    rows = []
    for task, (category, benchmark, metric) in job.tasks.items():
        path = job.layout.predictions(job.model, task)
        runs = pd.read_parquet(path).groupby("seed")
        if missing := set(job.seeds) - set(runs.groups):
            raise InputError(f"holds no predictions for seed {min(missing)}", path)
        if runs.size().nunique() > 1:
            raise InputError("its seeds do not all cover the same number of examples", path)
        for seed in job.seeds:
            run = runs.get_group(seed)
            scores = metrics.scores(run["label"].to_numpy(), run["predicted"].to_numpy(), metric)
            if metric in metrics.SCORES:
                each = class_scores(run)
                scores |= {f"macro_{key}": np.mean(each[key]) for key in ("recall", "auprc")}
            rows.append(
                {
                    "model": job.model,
                    "task": task,
                    "category": category,
                    "benchmark": benchmark,
                    "seed": seed,
                    "checkpoint": checkpoint_of(seed, job.checkpoints),
                    "split": job.split,
                    "protocol": job.protocol,
                    "metric": metric,
                    "score": scores[metric],
                    **scores,
                    "examples": len(run),
                    "classes_predicted": run["predicted"].nunique(),
                }
            )
    return pd.DataFrame(rows)


def as_spreadsheet_text(table: pd.DataFrame) -> pd.DataFrame:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return table.replace(_FORMULA, "'", regex=True)


def write_table(table: pd.DataFrame, path: Path) -> None:
    with files.whole(path) as draft:
        as_spreadsheet_text(table).to_csv(draft, sep="\t", index=False, na_rep="NA")


def read_scores(path: Path) -> pd.DataFrame:
    """A table of scores that genotok wrote. A model or task may be called NA."""
    text = dict.fromkeys(_TEXT_COLUMNS, str)
    scores = [*metrics.SCORES, *metrics.CORRELATIONS, "macro_recall", "macro_auprc"]
    missing = {name: ["NA"] for name in scores}
    return pd.read_csv(path, sep="\t", dtype=text, keep_default_na=False, na_values=missing)


def split_by_metric(tasks: list[tuple[str, str]]) -> list[str]:
    """From (category, metric) to categories that hold one metric each, and so may be pooled."""
    kinds = Counter(category for category, _ in set(tasks))
    return [f"{name} ({metric})" if kinds[name] > 1 else name for name, metric in tasks]


def read_user_scores(path: Path) -> pd.DataFrame:
    """Any table with the columns that a paired test needs."""
    columns = {name: [name] for name in ("model", "task", "category", "seed", "score")}
    rows, kinds = [], []
    first_line: dict[tuple[str, str, float], int] = {}
    for line, row in read_rows(path, columns, {"metric": ["metric"]}):
        seed, score = (finite_number(row[name], name, path, line) for name in ("seed", "score"))
        run = row["model"], row["task"], int(seed) if seed.is_integer() else seed
        if first_line.setdefault(run, line) != line:
            cause = "{} on {}, seed {}, is also on line {}".format(*run, first_line[run])
            raise InputError(cause, path, line)
        rows.append((*run[:2], row["category"], run[2], score))
        kinds.append((row["category"], row.get("metric", "")))
    return pd.DataFrame(rows, columns=list(columns)).assign(category=split_by_metric(kinds))
