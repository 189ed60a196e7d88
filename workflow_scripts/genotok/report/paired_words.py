"""The paired t-tests in words, for a table of scores that comes without predictions."""

from typing import Any

import pandas as pd

from genotok.stats.results import MOST_NAMED, listed


def _win(row: Any, a: str, b: str) -> str:
    low, high = sorted([abs(row.ci_low), abs(row.ci_high)])
    means = "{:.3f} against {:.3f}".format(*sorted([row.mean_a, row.mean_b], reverse=True))
    p = "< 0.001" if row.p_bonferroni < 0.001 else f"= {row.p_bonferroni:.3f}"
    return (
        f"{row.task}: {a if row.mean_diff > 0 else b} won by {abs(row.mean_diff):.3f} score "
        f"({means}; 95% interval {low:.3f} to {high:.3f}; corrected p {p})."
    )


def task_sentences(tests: pd.DataFrame, a: str, b: str) -> list[str]:
    """The wins of the model that has more come first, the largest margin first."""
    clear = tests[tests["significant"]].sort_values("mean_diff", key=abs, ascending=False)
    sides = sorted([clear[clear["mean_diff"] > 0], clear[clear["mean_diff"] < 0]], key=len)
    sides = sides if len(sides[0]) == len(sides[1]) else sides[::-1]
    sentences = [_win(row, a, b) for side in sides for row in side.itertuples()]
    untested = tests["p"].isna()
    for rows, what in [
        (tests[~tests["significant"] & ~untested], "No clear winner"),
        (tests[untested], "Not testable, for want of seeds that differ"),
    ]:
        each = [f"{row.task} ({row.mean_diff:+.3f})" for row in rows.itertuples()]
        sentences += [f"{what} ({a} minus {b}): {listed(each, MOST_NAMED)}."] if each else []
    return sentences
