"""How training went."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from genotok.report.figures.style import GREY, PAGE, look, panels, shared_legend
from genotok.stats.results import Results


def loss_curves(results: Results) -> tuple[Figure, str]:
    """How pretraining went."""
    records = {model: results.pretraining(model) for model in results.experiment.models}
    histories = {model: pd.DataFrame(record["history"]) for model, record in records.items()}
    genomes: dict[str | None, list[str]] = {}  # bits per base compare only on one genome
    for model, history in histories.items():
        if "bits_per_base" in history:
            genomes.setdefault(results.experiment.models[model].genome, []).append(model)
    figure, all_axes = panels(len(genomes) + len(records), 3, 2.4, 2.0)
    looks = {model: look(index) for index, model in enumerate(records)}

    for axes, (genome, models) in zip(all_axes, genomes.items(), strict=False):
        for model in models:
            history = histories[model]
            seen = history["step"] / history["step"].max() * records[model]["bases_seen"] / 1e6
            label = results.model_label(model)
            axes.plot(seen, history["bits_per_base"], ms=2.5, label=label, **looks[model])
        axes.set(title=f"Held-out {genome}", xlabel="Million bases seen", ylabel="Bits per base")
        axes.legend()
    for axes, (model, history) in zip(all_axes[len(genomes) :], histories.items(), strict=True):
        axes.plot("step", "train_loss", data=history, color=GREY, ls="--", label="Training")
        axes.plot("step", "loss", data=history, ms=2.5, label="Validation", **looks[model])
        axes.set(title=results.model_label(model), xlabel="Step", ylabel="Nats per scored token")
        axes.legend()
    caption = "Losses per token depend on the vocabulary and must not be compared between panels."
    if genomes:
        caption += (
            " Bits per base, on the same held-out bases, can be: 2 is chance, and for any "
            "tokenizer but characters the figure is an upper bound."
        )
    return figure, caption


def finetuning_curves(results: Results) -> tuple[Figure, str]:
    """How fine-tuning went."""
    many = len(results.tasks) > 16
    columns = 6 if many else 4
    figure, all_axes = panels(len(results.tasks), columns, PAGE / columns, 1.1 if many else 1.6)
    for at, (axes, task) in enumerate(zip(all_axes, results.tasks, strict=True)):
        for index, model in enumerate(results.experiment.models):
            histories = [run["history"] for run in results.search(model, task)["runs"]]
            # Seeds that hold out different examples may differ by a step, and so by an evaluation.
            points = [
                [(e["step"], e["loss"]) for e in each] for each in zip(*histories, strict=False)
            ]
            steps, losses = np.array(points).T
            done, style = 100 * steps.mean(axis=0) / steps[:, -1].mean(), look(index)
            label, size = results.column_label(model), 1.5 if many else 2.5
            style["ls"] = ":" if model in results.controls else "-"
            axes.plot(done, losses.mean(axis=0), ms=size, lw=size / 2, label=label, **style)
            axes.fill_between(
                done, losses.min(axis=0), losses.max(axis=0), color=style["color"], alpha=0.15, lw=0
            )
        title = textwrap.fill(results.task_label(task), 18 if many else 26)
        axes.set_title(title, fontsize=7 if many else None)
        axes.set(xlim=(0, 103), xticks=[0, 50, 100])
        axes.locator_params("y", nbins=3 if many else 5)
        axes.tick_params(labelsize=6 if many else None)
        if at >= len(all_axes) - columns:
            axes.set_xlabel("% of steps")
    figure.supylabel("Validation loss", fontsize="medium")
    shared_legend(figure, columns=min(5, len(all_axes) + 1))
    loss = " or ".join(dict.fromkeys(results.task_type(task).loss_name for task in results.tasks))
    return figure, (
        f"Validation {loss} at the chosen settings: the mean over seeds, and their range. "
        "The checkpoint that is scored is the best on validation, not the last."
    )
