"""Paired t-tests between models, with runs paired by task and seed.

Bonferroni's family is every row of a table: all tasks, or all categories, of all compared pairs.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from genotok.errors import InputError, unknown

ALPHA = 0.05
PAIR = ["model_a", "model_b"]


def differences(scores: pd.DataFrame, pairs: Sequence[tuple[str, str]]) -> pd.DataFrame:
    """A row for each pair, task and seed, with `a`, `b` and `diff`. Every run needs its partner."""
    tables = []
    for a, b in pairs:
        if a == b:
            raise InputError(f"{a!r} cannot be compared with itself")
        for model in (a, b):
            if not (scores["model"] == model).any():
                raise InputError(unknown("model", model, scores["model"].unique()))
        both = scores[scores["model"].isin([a, b])]
        for task, categories in both.groupby("task")["category"].unique().items():
            if len(categories) > 1:
                cause = f"task {task!r} is in both {categories[0]!r} and {categories[1]!r}"
                raise InputError(cause)
        runs = both[["task", "category", "seed"]].drop_duplicates()
        for side, model in {"a": a, "b": b}.items():
            own = both.loc[both["model"] == model, ["task", "seed", "score"]]
            runs = runs.merge(own.rename(columns={"score": side}), how="left", validate="1:1")
            for task, seed in runs.loc[runs[side].isna(), ["task", "seed"]].to_numpy()[:1]:
                raise InputError(f"{model} has no score on {task} for seed {seed} to pair")
        tables.append(runs.assign(model_a=a, model_b=b, diff=runs["a"] - runs["b"]))
    return pd.concat(tables, ignore_index=True)


def _t_tests(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Two-sided tests of `diff` against zero, with 95% intervals, within each group."""
    groups = rows.groupby(keys, sort=False)["diff"]
    tests = groups.agg(n="size", mean_diff="mean")
    # Differences that never vary are one observation repeated, not certainty: leave them untested.
    error = groups.sem().where(lambda error: error > 1e-12)
    freedom = (tests["n"] - 1).clip(lower=1).astype(float)
    tests["t"] = tests["mean_diff"] / error
    tests["p"] = 2 * stdtr(freedom, -tests["t"].abs())
    margin = stdtrit(freedom, 1 - ALPHA / 2) * error
    tests["ci_low"], tests["ci_high"] = tests["mean_diff"] - margin, tests["mean_diff"] + margin
    tests["p_bonferroni"] = np.minimum(tests["p"] * len(tests), 1)
    tests["significant"] = tests["p_bonferroni"] < ALPHA
    return tests


def _key_first(tests: pd.DataFrame, key: str) -> pd.DataFrame:
    first = [key, "n", "mean_diff", "t", "p"]
    tests = tests.reset_index()
    return tests[[*first, *tests.columns.difference(first, sort=False)]]


def by_task(paired: pd.DataFrame) -> pd.DataFrame:
    keys = [*PAIR, "category", "task"]
    means = paired.groupby(keys, sort=False).agg(mean_a=("a", "mean"), mean_b=("b", "mean"))
    return _key_first(_t_tests(paired, keys).join(means), "task")


def by_category(paired: pd.DataFrame) -> pd.DataFrame:
    """The test that pools task-by-seed pairs; and, ending in `_tasks`, that with tasks as units.

    Pooling treats seeds of one task as independent evidence about its category, which they are not.
    """
    keys = [*PAIR, "category"]
    task_means = paired.groupby([*keys, "task"], sort=False, as_index=False)["diff"].mean()
    over_tasks = _t_tests(task_means, keys).add_suffix("_tasks")
    return _key_first(_t_tests(paired, keys).join(over_tasks), "category")
