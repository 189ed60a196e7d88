"""Figures of next-k-mer accuracy."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from genotok.papers.hybrid import next_kmer
from genotok.papers.hybrid.next_kmer import next_kmer_tasks
from genotok.report.figures.style import COLOURS, GREY, look, panels, shared_legend
from genotok.stats import means
from genotok.stats.results import Results, heading

_ORIGINS = {
    "pretrained": ("Pretrained here", COLOURS[5], ""),
    "scratch": ("Not pretrained", COLOURS[2], "..."),
    "published": ("Published weights", COLOURS[4], "///"),
    "baseline": ("Baseline", "#BBBBBB", "\\\\"),
}
CURVES = {
    "accuracy": "Validation accuracy (%)",
    "loss": "Validation loss",
    "train_loss": "Training loss",
}


def percent_with_errors(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Accuracies, and their distances to the ends of their intervals."""
    middle, ends = rows["accuracy"].to_numpy(), rows[["ci_low", "ci_high"]].to_numpy().T
    return 100 * middle, 100 * abs(ends - middle)


def _bars(axes: Axes, results: Results, rows: pd.DataFrame) -> None:
    origins = [results.experiment.models[model].origin for model in rows["model"]]
    for origin, (label, colour, hatch) in _ORIGINS.items():
        if len(places := np.flatnonzero(np.equal(origins, origin))):
            percent, errors = percent_with_errors(rows.iloc[places])
            axes.barh(
                places, percent, 0.7, xerr=errors, label=label, color=colour, hatch=hatch,
                edgecolor="white", lw=0, error_kw={"lw": 0.8, "capsize": 2},
            )  # fmt: skip
    labels = [
        results.column_label(row.model) + next_kmer.SEEN_MARKS[row.saw_test_sequence]
        for row in rows.itertuples()
    ]
    axes.set_yticks(range(len(rows)), labels)
    axes.set(ylim=(len(rows) - 0.4, -0.6), xlabel=f"{heading(results.split)} accuracy (%)")
    for place, accuracy in enumerate(rows["accuracy"]):
        axes.text(1.02, place, f"{accuracy:.2%}", va="center", transform=axes.get_yaxis_transform())


def comparison(results: Results, k: int) -> tuple[Figure, str]:
    """Every model's accuracy on the tasks with this k, beside what the paper reports."""
    tasks = {t: f for t, f in next_kmer.next_kmer_tasks(results).items() if f["next_kmer"] == k}
    if not tasks:  # a study may narrow an experiment's tasks and keep its outputs
        figure, caption = Figure(figsize=(4, 0.5)), f"This study has no next-{k}-mer task."
        figure.text(0.5, 0.5, caption, ha="center", va="center")
        return figure, caption
    table = next_kmer.accuracies(results, tasks)
    printed = results.file("references", "published") / "hybrid.tsv"
    paper = pd.read_csv(printed, sep="\t").set_index(["task", "model"])["accuracy"]
    figure, all_axes = panels(len(tasks), 1, 5.6, 0.8 + 0.23 * len(results.experiment.models))
    for axes, task in zip(all_axes, tasks, strict=True):
        rows = table[(table["task"] == task) & (table["stratum"] == "all")]
        _bars(axes, results, rows)
        axes.axvline(100 / 4**k, color=GREY, ls=":", lw=0.9, label="Uniform guess")
        reported = np.array([paper.get((f"next_{k}mer", m), np.nan) for m in rows["model"]])
        if not np.isnan(reported).all():
            label = "The paper's value (chr21)"
            axes.plot(
                100 * reported, range(len(rows)), "D", color="black", mfc="white", label=label
            )
        examples = f"{rows['examples'].iloc[0]:,} {results.split} examples"
        axes.set_title(f"{results.task_label(task)}, {examples}")
    shared_legend(figure, columns=3)
    chains = [
        f"{facts.label} counted {next_kmer.learned_from(results, model)}."
        for model, facts in results.experiment.models.items()
        if facts.architecture == "markov"
    ]
    sentences = [
        next_kmer.interval_note(results),
        "Only models that share a backbone and its training say anything about tokenizers.",
        *chains,
        next_kmer.warnings_for(table, tasks, results.split),
    ]
    return figure, " ".join(sentences).strip()


def hybrid_figure3(results: Results) -> tuple[Figure, str]:
    """Figure 3 of the hybrid paper: the number of BPE merges against next-k-mer accuracy."""
    tasks = next_kmer.next_kmer_tasks(results)
    table = next_kmer.accuracies(results, tasks)
    scores = table[table["stratum"] == "all"].set_index(["task", "model"])
    merges = {
        m: len(means.saved_tokenizer(results, m)["merges"]) for m in results.experiment.models
    }
    figure, all_axes = panels(len(tasks), 3, 2.4 if len(tasks) > 1 else 3.6, 2.3)
    for axes, task in zip(all_axes, tasks, strict=True):
        for index, models in enumerate(means.alike(results, merges)):
            label = results.column_label(models[0])
            label += ", and with other merge counts" * (len(models) > 1)
            models = sorted(models, key=merges.__getitem__)
            places = [merges[model] * 1.04**index for model in models]  # side by side
            points = percent_with_errors(scores.loc[task].loc[models])
            axes.errorbar(places, *points, elinewidth=0.7, label=label, **look(index))
        axes.set(title=results.task_label(task), xlabel="BPE merges", xscale="log")
        axes.set_xticks(ticks := sorted(set(merges.values())), map(str, ticks))
        axes.set_xlim(ticks[0] / 1.4, ticks[-1] * 1.4)
        axes.minorticks_off()
    all_axes[0].set_ylabel(f"{heading(results.split)} accuracy (%)")
    shared_legend(figure, columns=2)
    caption = (
        f"Each point is a model trained with that many merges. {next_kmer.interval_note(results)}"
    )
    return figure, f"{caption} {next_kmer.warnings_for(table, tasks, results.split)}".strip()


def hybrid_figure10(results: Results) -> tuple[Figure, str]:
    """Figure 10 of the hybrid paper: how fine-tuning on each next-k-mer task went."""
    tasks = next_kmer_tasks(results)
    figure, all_axes = panels(len(tasks) * len(CURVES), len(CURVES), 2.4, 1.9)
    for row, task in enumerate(tasks):
        for index, model in enumerate(results.experiment.models):
            histories = (run["history"] for run in results.search(model, task)["runs"])
            runs = pd.concat(map(pd.DataFrame, histories))
            means = runs.assign(accuracy=100 * runs["accuracy"]).groupby(level=0).mean()
            own = all_axes[row * len(CURVES) :]
            for axes, (curve, name) in zip(own, CURVES.items(), strict=False):
                label = results.column_label(model)
                axes.plot(means["step"], means[curve], ms=2.5, label=label, **look(index))
                axes.set(title=results.task_label(task), xlabel="Step", ylabel=name)
    shared_legend(figure)
    return figure, (
        "Means over seeds, at the chosen settings. Losses are in nats over the same classes, so "
        "they compare between models. The checkpoint that is scored is the best on validation."
    )
