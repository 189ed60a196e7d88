"""Tables of pairs of models: the verdict's intervals, and the paired tests of Lindsey et al."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from genotok.report.tables.render import Bold, Table, fixed, p_value
from genotok.stats import comparisons, paired
from genotok.stats.intervals import A_WINS, B_WINS, Pair
from genotok.stats.results import Results, heading, spelled


def _of_pairs(
    results: Results, data: pd.DataFrame, shown: list[tuple[Any, dict[str, str]]], caption: str,
    text_columns: int, subject: str = "each pair",
) -> Table:  # fmt: skip
    """`shown` are rows of `data`, with their cells. One pair is named in the caption instead."""
    pairs = [results.pair_label(row.model_a, row.model_b) for row, _ in shown]
    several = len(data[paired.PAIR].drop_duplicates()) > 1
    rows = [[pair] * several + [*row[1].values()] for pair, row in zip(pairs, shown, strict=True)]
    caption = f"{results.scored} of {subject if several else pairs[0]}{caption}"
    return Table(data, ["Pair"] * several + [*shown[0][1]], rows, caption, text_columns + several)


def _intervals(results: Results, pairs: Sequence[Pair], subject: str) -> Table:
    data, shown = comparisons.compared(results, pairs).assign(split=results.split), []
    # A group of one task has nothing to add to that task's row.
    for row in data[(data["level"] == "task") | (data["tasks"] > 1)].itertuples():
        names = map(results.model_label, (row.model_a, row.model_b))
        verdict, tasks = comparisons.outcome_in_words(row, *names), f" ({row.tasks} tasks)"
        cells = {
            "Level": heading(row.level),
            "Tasks": comparisons.scope_label(results, row) + tasks * (row.tasks > 1),
            "Verdict": Bold(verdict) if row.outcome in (A_WINS, B_WINS) else verdict,
            "First": fixed(row.mean_a),
            "Second": fixed(row.mean_b),
            "Difference": comparisons.signed(row.mean_diff, row.metric),
            "Interval": "-" if pd.isna(row.ci_low) else comparisons.ends(row),
        }
        shown.append((row, cells))
    return _of_pairs(results, data, shown, f". {comparisons.method(results, pairs)}", 3, subject)


def intervals(results: Results) -> Table:
    return _intervals(results, results.experiment.compare, "each pair")


def controls(results: Results) -> Table:
    """Whether each model beats counting k-mers, and its own twin that was not pretrained."""
    return _intervals(results, results.control_pairs, "each model minus each of its controls")


def table3(results: Results) -> Table:
    tests, shown = paired.by_task(results.differences), []
    for row in tests.itertuples():
        ends = f"{fixed(row.ci_low, sign='+')} to {fixed(row.ci_high, sign='+')}"
        cells = {
            "Category": heading(spelled(row.category)),
            "Task": results.task_label(row.task),
            "n": str(row.n),
            "t": fixed(row.t),
            "p": p_value(row.p, row.significant, 3),
            "Mean difference": fixed(row.mean_diff, sign="+"),
            "95% interval": ends if row.p >= 0 else "-",
        }
        shown.append((row, cells))
    caption = (
        ", paired by seed. * p < 0.05; ** p < 0.01; *** p < 0.001; † significant after "
        f"Bonferroni's correction (p < {paired.ALPHA}/{len(tests)}). Intervals are not corrected. "
        "This is the test of Lindsey et al., over seeds alone: it ignores the luck of the "
        "examples and of pretraining, so the verdict does not rest on it."
    )
    return _of_pairs(results, tests, shown, caption, text_columns=2)


def table4(results: Results) -> Table:
    tests, shown = paired.by_category(results.differences), []
    for row in tests.itertuples():
        cells = {
            "Category": heading(spelled(row.category)),
            "Mean difference": fixed(row.mean_diff, 4, "+"),
            "Pairs": str(row.n),
            "t, pooled": fixed(row.t),
            "p, pooled": p_value(row.p, row.significant, 4),
            "Tasks": str(row.n_tasks),
            "t, over tasks": fixed(row.t_tasks),
            "p, over tasks": p_value(row.p_tasks, row.significant_tasks, 4),
        }
        shown.append((row, cells))
    caption = (
        ". The pooled test, that of Lindsey et al., counts every task and seed as a pair; the "
        "other counts each task once and needs two. The verdict rests on neither. Stars and † are "
        f"as in Table 3, with p < {paired.ALPHA}/{len(tests)}."
    )
    return _of_pairs(results, tests, shown, caption, text_columns=1)
