"""Score against the time that training took, since shorter inputs are BPE's selling point."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from genotok.report.figures.means import HOLLOW, NO_PRETRAINING
from genotok.report.figures.style import GREY, PAGE, look, panels, shared_legend
from genotok.stats import means
from genotok.stats.effort import finetuning_seconds, measured
from genotok.stats.results import Results, heading, listed

MOST_NAMED = 20  # models; of more, colour gives the tokenizer and shape the architecture
LEGEND_COLUMNS = 3


def _looks(results: Results) -> tuple[dict[str, dict[str, Any]], dict[str, dict[str, Any]]]:
    """Each model's look, and the legend's entries."""
    facts, contenders = results.experiment.models, means.contenders(results)
    if len(contenders) <= MOST_NAMED:
        looks = {model: look(index) for index, model in enumerate(contenders)}
        legend = {results.model_label(model): each for model, each in looks.items()}
    else:
        tokenizers = results.experiment.tokenizers
        colours = {name: look(index)["color"] for index, name in enumerate(tokenizers)}
        architectures = dict.fromkeys(facts[model].architecture for model in contenders)
        shapes = {name: look(index)["marker"] for index, name in enumerate(architectures)}
        looks = {
            m: {"color": colours[str(facts[m].tokenizer)], "marker": shapes[facts[m].architecture]}
            for m in contenders
        }
        labels = (heading(each.label) for each in tokenizers.values())
        legend = {label: look(index) | {"marker": "h"} for index, label in enumerate(labels)}
        legend |= {name: {"color": GREY, "marker": shape} for name, shape in shapes.items()}
    for model in contenders:
        if twin := means.twin_of(results, model):
            looks[twin] = looks[model] | HOLLOW
            legend[NO_PRETRAINING] = {"color": GREY, "marker": "o"} | HOLLOW
    for index, model in enumerate(means.baselines(results)):
        looks[model] = {"color": GREY, "marker": "x+1234"[index % 6]}
        legend[results.model_label(model)] = looks[model]
    return looks, legend


def _time_axis(axes: Axes, label: str) -> None:
    axes.set(xscale="log", xlabel=label)
    low, high = axes.get_xlim()
    steps: Any = [1] if high > 100 * low else [1, 2, 5] if high > 5 * low else [1, 1.5, 2, 3, 5, 7]
    axes.xaxis.set_major_locator(LogLocator(subs=steps))
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:,.10g}")
    axes.minorticks_off()


def score_by_cost(results: Results) -> tuple[Figure, str]:
    groups, (looks, legend) = means.overall(results), _looks(results)
    rows = [measured(results, model) for model in looks]
    timed = (row for row in rows if row["origin"] != "published")
    pretraining = {row["model"]: row["pretraining_seconds"] or 0 for row in timed}
    devices = {row[f"{stage}_device"] for row in rows for stage in ("pretraining", "finetuning")}
    costs: dict[str, dict[str, float]] = {"Seconds of fine-tuning": dict.fromkeys(looks, 0)}
    if any(pretraining.values()):
        costs = {"Seconds of pretraining and fine-tuning": pretraining} | costs
    height = 2.6 + 0.17 * len(legend) / LEGEND_COLUMNS / len(groups)
    figure, all_axes = panels(len(groups) * len(costs), len(costs), PAGE / 2, height)
    shown = ((group, *cost) for group in groups for cost in costs.items())
    for axes, (group, label, before) in zip(all_axes, shown, strict=True):
        scores = means.over_seeds(results, group)["mean"]
        for model, seconds in before.items():
            seconds += finetuning_seconds(results, model, group.tasks)
            axes.plot(seconds, scores[model], ls="", ms=6, **looks[model])
        _time_axis(axes, label)
        axes.set(title=group.title, ylabel=heading(group.metric))
    for label, style in legend.items():
        all_axes[0].plot([], [], ls="", ms=6, label=label, **style)
    shared_legend(figure, LEGEND_COLUMNS)
    caption = (
        f"Mean {results.split} {results.metric} against wall-clock time, as measured "
        f"on {listed(sorted(devices - {None}))}: one pretraining, and one seed's fine-tuning on "
        "every task. Neither counts the search for settings or training the tokenizer. Times "
        "compare only on like hardware under like load. Up and to the left is better."
    )
    if len(costs) > 1 and len(pretraining) < len(rows):
        caption += " Published weights, never timed in pretraining, are only on the right."
    return figure, caption
