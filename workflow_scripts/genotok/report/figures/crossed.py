"""Every tokenizer with every architecture."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from genotok.errors import InputError
from genotok.report.figures.style import GREY, PAGE, SLANTED
from genotok.stats import means
from genotok.stats.results import Results, heading


def _grid(results: Results) -> pd.DataFrame:
    """The model of each architecture (rows) and tokenizer (columns), in the study's order."""
    cells: dict[str, dict[str, str]] = {}
    for model in means.contenders(results):
        facts = results.experiment.models[model]
        row = cells.setdefault(facts.architecture, {})
        if (other := row.setdefault(str(facts.tokenizer), model)) != model:
            raise InputError(
                f"`crossed` has one cell for an architecture and a tokenizer, and {other} and "
                f"{model} would share one"
            )
    if not cells:
        raise InputError("`crossed` needs a model with a tokenizer")
    tokenizers = dict.fromkeys(name for row in cells.values() for name in row)
    return pd.DataFrame(list(cells.values()), list(cells), list(tokenizers))


def _draw_cells(
    axes: Axes, results: Results, grid: pd.DataFrame, scores: pd.Series, norm: Normalize
) -> Any:
    values = grid.map(lambda model: scores.get(model, np.nan)).to_numpy(float)
    for (row, column), value in np.ndenumerate(values):
        text: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": 7}
        if np.isnan(value):
            axes.add_patch(Rectangle((column, row), 1, 1, fill=False, ec="#DDDDDD", hatch="////"))
            missing = "skipped" if results.experiment.skipped else "not run"
            axes.text(column + 0.5, row + 0.5, missing, color=GREY, **text)
            continue
        text["color"] = "white" if norm(value) > 0.62 else "black"
        twin = means.twin_of(results, str(grid.iat[row, column]))
        weight = "bold" if value == np.nanmax(values[row]) else "normal"
        axes.text(
            column + 0.5, row + (0.35 if twin else 0.53), f"{value:.3f}", weight=weight, **text
        )
        if twin:
            axes.text(column + 0.5, row + 0.75, f"({scores[twin]:.3f})", style="italic", **text)
    return axes.pcolormesh(values, cmap="Blues", norm=norm, edgecolors="white", lw=0.5)


def crossed(results: Results) -> tuple[Figure, str]:
    grid, groups = _grid(results), means.overall(results)
    rows, columns = grid.shape
    size = max(min(PAGE, 3 + 0.8 * columns), 2.2 + 0.5 * columns), (1.3 + 0.36 * rows) * len(groups)
    figure = Figure(figsize=size)
    for axes, group in zip(figure.subplots(len(groups), squeeze=False).flat, groups, strict=True):
        scores = means.over_seeds(results, group)["mean"]
        baselines = {results.model_label(m): scores[m] for m in means.baselines(results)}
        shown = [*scores[means.contenders(results)], *baselines.values()]
        margin = 0.005 + 0.05 * np.ptp(shown)
        norm = Normalize(min(shown) - margin, max(shown) + margin)
        bar = figure.colorbar(_draw_cells(axes, results, grid, scores, norm), ax=axes, aspect=30)
        bar.set_label(heading(group.metric))
        for score in baselines.values():
            bar.ax.axhline(score, color="#D55E00", lw=2)
        labels = [heading(results.experiment.tokenizers[name].label) for name in grid.columns]
        axes.set_xticks(np.arange(columns) + 0.5, labels, **SLANTED)
        axes.set_yticks(np.arange(rows) + 0.5, grid.index)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        marks = (f"{label}: {score:.3f} (line on the scale)" for label, score in baselines.items())
        axes.set(title=". ".join([group.title, *marks]), xlim=(0, columns), ylim=(rows, 0))
    caption = (
        f"Mean {results.split} {results.metric} over {results.seeds}; the best of "
        "each row is bold. In brackets is the same model with no pretraining, where that was run. "
        "Rows differ in parameters and in how they are pretrained, so compare along them."
    )
    return figure, " ".join([caption, *results.experiment.skipped])
