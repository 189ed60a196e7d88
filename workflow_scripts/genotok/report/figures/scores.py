"""Each model's scores, task by task."""

import textwrap
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from genotok.report.figures.style import GREY, PAGE, SLANTED, look, panels, shared_legend
from genotok.stats import paired
from genotok.stats.results import Results, heading, spelled

MOST_LABELLED = 8


def _blocks(names: list[str]) -> list[tuple[str, float, int]]:
    """Each run of equal names, with its middle and its end."""
    runs = [(name, len(list(run))) for name, run in groupby(names)]
    ends = np.cumsum([size for _, size in runs])
    return [(name, end - size / 2, end) for (name, size), end in zip(runs, ends, strict=True)]


def _wrapped(text: str, width: int) -> str:
    return textwrap.fill(text, width, break_long_words=False)


def figure2(results: Results) -> tuple[Figure, str]:
    """Tasks are rows, not columns as in Lindsey et al., so that 44 fit an upright page."""
    means = results.mean_scores().to_numpy()
    tasks, models = means.shape
    line = 0.17 if tasks > 16 else 0.3
    labels = [results.model_label(model) for model in results.models]
    slant = 0.035 * max(map(len, labels)) if models > 4 else 0.3  # inches that the labels hang down
    width = max(min(PAGE, 3 + 0.8 * models), 2.7 + 0.45 * models)
    figure = Figure(figsize=(width, 1.1 + slant + line * tasks))
    axes = figure.add_subplot()
    lowest = min(0, means.min())
    highest = 1 if means.max() > 0.5 else max(means.max(), 0.01)  # next-k-mer scores are all low
    mesh = axes.pcolormesh(means, cmap="Blues", vmin=lowest, vmax=highest)
    rivals = len(results.models) - len(results.controls)  # the controls come last
    for (row, column), value in np.ndenumerate(means):
        axes.text(
            column + 0.5, row + 0.55, f"{value:.3f}", ha="center", va="center", fontsize=7,
            color="white" if value - lowest > 0.62 * (highest - lowest) else "black",
            weight="bold" if column < rivals and value == means[row, :rivals].max() else "normal",
        )  # fmt: skip

    axes.set_yticks(np.arange(tasks) + 0.5, map(results.task_label, results.tasks), fontsize=7.5)
    if models > 4:
        axes.set_xticks(np.arange(models) + 0.5, labels, **SLANTED)
    else:
        axes.set_xticks(np.arange(models) + 0.5, [_wrapped(label, 11) for label in labels])
    categories = _blocks([results.category[task] for task in results.tasks])
    groups = _blocks([results.group(model) for model in results.models])
    above, beside = axes.secondary_xaxis("top"), axes.secondary_yaxis("right")
    above.set_xticks([middle for _, middle, _ in groups], [name for name, _, _ in groups])
    names = [heading(spelled(name)) for name, _, _ in categories]
    beside.set_yticks([middle for _, middle, _ in categories], names, fontsize=7.5)
    axes.hlines([end for *_, end in categories[:-1]], 0, models, color="white", lw=1.5)
    axes.vlines([end for *_, end in groups[:-1]], 0, tasks, color="white", lw=2.5)
    for side in (axes, above, beside):
        side.tick_params(length=0)
        side.spines[:].set_visible(False)
    axes.set(xlim=(0, models), ylim=(tasks, 0))
    bar: Any = {"location": "bottom", "aspect": 40, "shrink": 0.7, "pad": 0.08 / (line * tasks)}
    figure.colorbar(mesh, label=results.scored, **bar)
    return figure, (
        f"Mean {results.split} {results.metric} over {results.seeds}; darker is better, and the "
        f"best on each task{results.controls_apart} is bold. Tasks are "
        "grouped by category, models by how finely their tokenizers cut."
    )


def figure3(results: Results) -> tuple[Figure, str]:
    """Figure 3 of Lindsey et al.: two models against each other, task by task."""
    pairs, keys = results.experiment.compare, [*paired.PAIR, "task"]
    spread = results.differences.groupby(keys)[["a", "b"]].std().fillna(0)
    tests = paired.by_task(results.differences).join(spread, on=keys)
    side = 4.2 if len(pairs) == 1 else 3.5
    figure, all_axes = panels(len(pairs), 2, side, side)
    for axes, (a, b) in zip(all_axes, pairs, strict=True):
        own = tests[(tests["model_a"] == a) & (tests["model_b"] == b)]
        for index, category in enumerate(results.categories):
            axes.plot([], [], ls="", ms=6, label=heading(spelled(category)), **look(index))
            for row in own[own["category"] == category].itertuples():
                point, fill = (row.mean_b, row.mean_a), None if row.significant else "white"
                axes.errorbar(*point, row.a, row.b, ms=6, mfc=fill, elinewidth=0.7, **look(index))
                if len(own) <= MOST_LABELLED:
                    axes.annotate(
                        results.task_label(row.task), point, (5, 5), textcoords="offset points",
                        fontsize=7,
                    )  # fmt: skip
        low, high = zip(axes.get_xlim(), axes.get_ylim(), strict=True)
        margin = 0.05 * (max(high) - min(low))
        limits = min(low) - margin, max(high) + margin
        axes.plot(limits, limits, color=GREY, ls="--", lw=0.8, zorder=0)
        corners = [(a, (0.03, 0.98), "left", "top"), (b, (0.98, 0.03), "right", "bottom")]
        for model, corner, ha, va in corners:
            text = f"{results.model_label(model)} is better"
            axes.text(*corner, text, ha=ha, va=va, color=GREY, transform=axes.transAxes)
        axes.set(
            xlim=limits, ylim=limits, aspect="equal",
            xlabel=f"{results.model_label(b)}, {results.split} {results.metric}",
            ylabel=f"{results.model_label(a)}, {results.split} {results.metric}",
        )  # fmt: skip
    shared_legend(figure, columns=3)
    caption = f"Each marker is a task: its {results.split} {results.metric} with one seed."
    if len(results.experiment.seeds) > 1:
        caption = (
            f"Each marker is a task: its mean {results.split} {results.metric}, with one standard "
            f"deviation over {results.seeds}. Filled markers have a † in Table 3, whose test is "
            "over seeds alone and is not the verdict's."
        )
    return figure, caption
