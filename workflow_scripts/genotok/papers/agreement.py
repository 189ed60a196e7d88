"""What the plots of our results against a paper's share."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from genotok.papers import printed
from genotok.report.figures.style import GREY, PAGE, look, panels, shared_legend
from genotok.stats.results import Results

_QUANTITIES = {
    "mcc": "mean MCC",
    "accuracy": "accuracy",
    "parameters": "parameters",
    "mean_diff": "characters minus BPE",
    "t": "t",
    "p": "p",
}
LEAST_P = {"Table 3": 5e-4, "Table 4": 5e-5}  # anything smaller is printed as zero
CAPTION = (
    "Each marker is a printed number. On the dashed line ours equals it; a filled marker, in the "
    "grey region, is within tolerance."
)


def _panel(axes: Axes, source: str, quantity: str, series: dict[str, pd.DataFrame]) -> None:
    floor = LEAST_P[source] if quantity == "p" else -np.inf
    if quantity in ("p", "parameters"):
        axes.set(xscale="log", yscale="log")
    if quantity == "parameters":
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(EngFormatter(sep=""))
    for index, (label, rows) in enumerate(series.items()):
        style: Any = look(index) | {"ls": "", "ms": 4 - index, "mew": 0.7}
        axes.plot([], [], label=label, **style)
        for status, fill in {printed.AGREES: None, printed.DIFFERS: "none"}.items():
            points = rows.loc[rows["status"] == status, ["printed", "ours"]].clip(lower=floor)
            axes.plot(points["printed"], points["ours"], mfc=fill, **style)
    every = pd.concat(series.values()).sort_values("printed")
    values = every[["printed", "ours"]].clip(lower=floor).to_numpy()
    ends = [np.nanmin(values), np.nanmax(values)]
    axes.plot(ends, ends, color=GREY, ls="--", lw=0.7, zorder=0)
    region: Any = {"color": "#E8E8E8", "lw": 0, "zorder": -1}
    if quantity == "p":
        for low, high in [(ends[0], 0.05), (0.05, ends[1])]:
            axes.fill_between([low, high], low, high, **region)
    else:
        theirs, tolerance = every["printed"], every["tolerance"]
        axes.fill_between(theirs, theirs - tolerance, theirs + tolerance, **region)
    if every["ours"].isna().all():
        axes.text(0.05, 0.95, "Not tested", va="top", color=GREY, transform=axes.transAxes)
    axes.set(title=f"{source}: {_QUANTITIES[quantity]}", xlabel="Printed", ylabel="Ours")
    axes.set_box_aspect(1)


def agreement(series: dict[str, pd.DataFrame]) -> tuple[Figure, str]:
    """From tables of `printed.numbers`, one for each protocol."""
    first = next(iter(series.values()))
    shown = first.loc[first["quantity"].isin(_QUANTITIES), ["source", "quantity"]]
    keys = shown.drop_duplicates().to_numpy().tolist()
    keys.sort(key=lambda key: key[0] == "Table 2")  # so that Tables 3 and 4 have a row each
    side = PAGE / 3 if len(keys) > 1 else PAGE / 2
    figure, all_axes = panels(len(keys), 3, side, side)
    for axes, (source, quantity) in zip(all_axes, keys, strict=True):
        is_shown = (first["source"] == source) & (first["quantity"] == quantity)
        own = {f"{protocol} protocol": rows[is_shown] for protocol, rows in series.items()}
        _panel(axes, source, quantity, own)
    shared_legend(figure)
    small_p = " A p too small to print is drawn at the limit of printing."
    return figure, CAPTION + small_p * ("p" in shown["quantity"].array)


def agreement_with(results: Results, paper: str) -> tuple[Figure, str]:
    return agreement({results.experiment.protocol: printed.numbers(printed.Paper(paper, results))})
