"""The intervals that the verdict rests on, as a forest plot."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from genotok.report.figures.style import COLOURS, GREY, PAGE, shared_legend
from genotok.stats import comparisons
from genotok.stats.comparisons import negligible
from genotok.stats.intervals import A_WINS, B_WINS, NO_DIFFERENCE, TOO_LITTLE
from genotok.stats.results import Results

_LOOKS: dict[str, dict[str, Any]] = {
    A_WINS: {"label": "The first won", "color": COLOURS[0], "marker": ">"},
    B_WINS: {"label": "The second won", "color": COLOURS[1], "marker": "<"},
    NO_DIFFERENCE: {"label": "No difference beyond the band", "color": COLOURS[2], "marker": "s"},
    TOO_LITTLE: {"label": "Too little data", "color": GREY, "marker": "o", "mfc": "white"},
}
COLUMNS = 3


def _in_reading_order(results: Results, rows: pd.DataFrame) -> pd.DataFrame:
    """Each category's tasks and then its own row, with a gap after it; `y` runs downwards."""
    rows = rows[(rows["level"] == "task") | (rows["tasks"] > 1)]
    group = [
        len(results.categories)
        if row.level == "overall"
        else results.categories.index(results.category[row.name] if row.tasks == 1 else row.name)
        for row in rows.itertuples()
    ]
    rows = rows.assign(group=group).sort_values("group", kind="stable")
    return rows.assign(y=0.5 * rows["group"] + np.arange(len(rows)))


def _limits(rows: pd.DataFrame) -> tuple[float, float]:
    """Room for every task. A category of two may have an interval wider than the score's range."""
    by_task, band = rows[rows["level"] == "task"], rows["metric"].map(negligible).max()
    values = by_task[["ci_low", "mean_diff", "ci_high"]].clip(-1, 1)
    low = min(values.min(axis=None), rows["mean_diff"].min(), -band)
    high = max(values.max(axis=None), rows["mean_diff"].max(), band)
    return low - 0.1 * (high - low), high + 0.1 * (high - low)


def _panel(axes: Axes, results: Results, rows: pd.DataFrame, labelled: bool) -> None:
    for outcome, look in _LOOKS.items():
        own = rows[rows["outcome"] == outcome]
        widths = [1.8 if tasks > 1 else 1 for tasks in own["tasks"]] or 1
        axes.hlines(own["y"], own["ci_low"], own["ci_high"], look["color"], lw=widths)
        axes.plot(own["mean_diff"], own["y"], ls="", ms=4.5, **look)
    band = rows["metric"].map(negligible)
    axes.barh(rows["y"], 2 * band, 1.5, -band, color="#E8E8E8", zorder=0)
    axes.axvline(0, color="black", lw=0.6, zorder=1)
    names = [comparisons.scope_label(results, row) * labelled for row in rows.itertuples()]
    axes.set_yticks(rows["y"], names, fontsize=7)
    for label, tasks in zip(axes.get_yticklabels(), rows["tasks"], strict=True):
        label.set_fontweight("bold" if tasks > 1 else "normal")
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.locator_params("x", nbins=5)
    axes.set(xlim=_limits(rows), ylim=(rows["y"].max() + 0.75, -0.75))
    axes.set_xlabel(f"Difference in {results.split} {results.metric}")


def forest(results: Results) -> tuple[Figure, str]:
    pairs = results.experiment.compare
    table = comparisons.compared(results, pairs)
    each = [_in_reading_order(results, comparisons.of_pair(table, pair)) for pair in pairs]
    columns = 2 if len(pairs) == 4 else min(len(pairs), COLUMNS)
    lines, height = -(-len(pairs) // columns), 0.9 + 0.145 * (each[0]["y"].max() + 1)
    figure = Figure(figsize=(PAGE if columns > 1 else 5, lines * height + 0.4))
    for at, (pair, rows) in enumerate(zip(pairs, each, strict=True)):
        axes = figure.add_subplot(lines, columns, at + 1)
        _panel(axes, results, rows, labelled=at % columns == 0)
        axes.set_title(textwrap.fill(results.pair_label(*pair), 84 // max(columns, 2)))
    shared_legend(figure, columns=4 if columns > 1 else 2)
    bands = " or ".join(dict.fromkeys(f"±{negligible(m):g}" for m in results.tasks_by_metric))
    return figure, (
        f"The mean difference and its interval; a category or the whole is bold. The band is "
        f"{bands}. A line that reaches the edge goes on. {comparisons.method(results, pairs)}"
    )
