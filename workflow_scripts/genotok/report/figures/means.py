"""Mean scores over groups of tasks: by model, and by the size of a vocabulary."""

import math
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase

from genotok.report.figures.style import GREY, PAGE, SLANTED, look, panels, shared_legend
from genotok.stats import means
from genotok.stats.results import Results, heading, listed

NO_PRETRAINING = "The same with no pretraining"
HOLLOW: dict[str, Any] = {"mfc": "white", "mew": 0.9}
MOST_COLUMNS = 3
CHOICE_HEIGHT = 2.0  # inches
_TWINS: dict[str, Any] = {"ls": "--", "lw": 0.8, "color": GREY}
_DASHES = [":", "-.", "--"]


def draw_baselines(axes: Axes, results: Results, scores: pd.DataFrame, upright: bool) -> None:
    line = axes.axvline if upright else axes.axhline
    for index, model in enumerate(means.baselines(results)):
        style: dict[str, Any] = {"color": GREY, "lw": 1, "ls": _DASHES[index % len(_DASHES)]}
        line(scores["mean"][model], label=results.model_label(model), zorder=0, **style)


def size_axis(axes: Axes, sizes: list[int]) -> None:
    """Logarithmic, with a tick at each size that has room for its label."""
    ticks: list[int] = []
    for size in sorted(sizes, reverse=True):
        if not ticks or ticks[-1] / size >= 1.9:
            ticks.append(size)
    axes.set(xscale="log", xlabel="Tokens in the vocabulary")
    axes.set_xticks(ticks, [f"{size:,}" for size in ticks], **SLANTED)
    axes.minorticks_off()


def dots_height(results: Results, models: int) -> float:
    """In inches."""
    rows = math.ceil(len(means.overall_and_categories(results)) / MOST_COLUMNS)
    return rows * (0.7 + 0.3 * models)


def draw_dots(figure: FigureBase, results: Results, models: list[str]) -> None:
    """A panel for each group of tasks, with a row for each model."""
    groups = means.overall_and_categories(results)
    columns = min(len(groups), MOST_COLUMNS)
    for at, group in enumerate(groups):
        axes = figure.add_subplot(math.ceil(len(groups) / columns), columns, at + 1)
        scores = means.over_seeds(results, group)
        for row, model in enumerate(models):
            shown: dict[str, Any] = {model: look(0) | {"label": "Pretrained"}}
            if results.experiment.models[model].origin == "scratch":
                shown[model] = look(2) | {"label": "Trained on the task alone"}
            if twin := means.twin_of(results, model):
                shown[twin] = look(0) | HOLLOW | {"color": GREY, "label": NO_PRETRAINING}
            for place, (name, style) in enumerate(shown.items()):
                height = row + 0.3 * (place - (len(shown) - 1) / 2)
                mean, spread = scores["mean"][name], scores["std"][name]
                axes.errorbar(mean, height, xerr=spread, ls="", ms=5, elinewidth=0.9, **style)
        draw_baselines(axes, results, scores, upright=True)
        labels = [results.model_label(model) if at % columns == 0 else "" for model in models]
        axes.set_yticks(range(len(models)), labels)
        axes.set(title=group.title, xlabel=heading(group.metric), ylim=(len(models) - 0.5, -0.5))
        axes.locator_params("x", nbins=4)


def spread_caption(results: Results) -> str:
    scored = f"Mean {results.split} {results.metric}"
    if len(results.experiment.seeds) == 1:
        return f"{scored} with one seed."
    return (
        f"{scored}, with one standard deviation over {results.seeds}. That leaves out the noise "
        "of the scored examples, so read the verdict for whether two models differ."
    )


def by_tokenizer(results: Results) -> tuple[Figure, str]:
    """A few models side by side, each beside its controls."""
    models = means.contenders(results) or results.models
    figure = Figure(figsize=(PAGE, 0.4 + dots_height(results, len(models))))
    draw_dots(figure, results, models)
    shared_legend(figure)
    return figure, spread_caption(results)


def _curve(axes: Axes, scores: pd.DataFrame, sizes: dict[str, int], **style: Any) -> None:
    own = scores.loc[list(sizes)]
    axes.errorbar(list(sizes.values()), own["mean"], own["std"], elinewidth=0.8, **style)


def vocabulary_size(results: Results) -> tuple[Figure, str]:
    """Score against the size of the vocabulary."""
    groups, all_series = means.overall_and_categories(results), means.size_series(results)
    size = (PAGE / 3, 2.0) if groups[1:] else (4, 2.8)
    figure, all_axes = panels(len(groups), 3, *size)
    for axes, group in zip(all_axes, groups, strict=True):
        scores = means.over_seeds(results, group)
        for index, series in enumerate(all_series):
            twins = {t: n for m, n in series.items() if (t := means.twin_of(results, m))}
            _curve(axes, scores, twins, **look(index) | HOLLOW | _TWINS)
            _curve(axes, scores, series, label=means.series_label(results, series), **look(index))
            if twins:
                axes.plot([], [], marker="o", label=NO_PRETRAINING, **HOLLOW | _TWINS)
        draw_baselines(axes, results, scores, upright=False)
        size_axis(axes, [n for series in all_series for n in series.values()])
        axes.set(title=group.title, ylabel=heading(group.metric))
    shared_legend(figure)
    return figure, (
        f"{spread_caption(results)} Sizes count the special tokens. A larger vocabulary also has "
        "more parameters, in its embedding."
    )


def _choices(results: Results) -> list[dict[str, int]]:
    """Sizes stand in for one another only if they are compared with the same models.

    So a user's own BPE is not taken for one more size of its rival.
    """
    choices: dict[tuple[int, frozenset[str]], dict[str, int]] = {}
    for index, series in enumerate(means.size_series(results)):
        for model, size in series.items():
            pairs = (pair for pair in results.experiment.compare if model in pair)
            rivals = frozenset(name for pair in pairs for name in pair) - {model}
            choices.setdefault((index, rivals), {})[model] = size
    return [series for series in choices.values() if len({*series.values()}) > 1]


def best_size(results: Results) -> tuple[Figure, str]:
    """Each kind of tokenizer at the vocabulary size that is best on validation data."""
    choices = _choices(results)
    validation = {m: means.validation_score(results, m) for series in choices for m in series}
    best = [max(series, key=validation.__getitem__) for series in choices]
    models = [m for m in means.contenders(results) if m in best or m not in validation]
    models = models or results.models

    heights = [CHOICE_HEIGHT if choices else 0.01, dots_height(results, len(models))]
    figure = Figure(figsize=(PAGE, sum(heights) + 0.4))
    above, below = figure.subfigures(2, squeeze=False, height_ratios=heights).flat
    draw_dots(below, results, models)
    shared_legend(figure)
    caption = spread_caption(results)
    for index, (series, chosen) in enumerate(zip(choices, best, strict=True)):
        axes = above.add_subplot(1, len(choices), index + 1)
        axes.plot(list(series.values()), [validation[model] for model in series], **look(0))
        axes.plot(series[chosen], validation[chosen], "o", ms=11, mfc="none", mec="black")
        size_axis(axes, list(series.values()))
        axes.margins(0.05, 0.2)
        axes.set_box_aspect(0.5)
        axes.set(
            title=f"{means.series_label(results, series)}: the size is chosen on validation",
            ylabel=heading(f"validation {results.metric}"),
        )
        if series[chosen] in (min(series.values()), max(series.values())):
            caption += f" {results.model_label(chosen)} is at the edge of the sizes tried."
    if best:
        chosen_labels = listed([results.model_label(model) for model in best])
        caption = f"Chosen by the mean validation score (ringed): {chosen_labels}. {caption}"
    return figure, caption
