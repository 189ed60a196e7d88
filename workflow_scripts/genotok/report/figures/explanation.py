"""The effect of each base on one prediction, with the tokens' boundaries."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from genotok.report.figures.style import COLOURS, GREY, PAGE
from genotok.sequences.alphabet import BASES

MOST_LETTERS = 160


def draw_explanation(table: pd.DataFrame) -> Figure:
    """`table` is one sequence's rows from `explain`."""
    label = table["label"].iloc[0]
    quantity = f"log odds of class {label}" if label else "predicted value"
    length, positions = len(table), table["position"].to_numpy()
    figure = Figure(figsize=(max(PAGE, min(length, MOST_LETTERS) * 0.085), 2.9))
    bars, grid = figure.subplots(2, sharex=True, height_ratios=[2.2, 1])
    for base, colour in zip(BASES, COLOURS, strict=False):
        own = table[table["base"] == base]
        bars.bar(own["position"], own["effect"], 0.85, color=colour, label=base, lw=0)
    cuts = positions[table["starts_token"]] - 0.5
    if 0 < len(cuts) < 0.9 * length:  # otherwise nearly every base begins a token
        span = {"transform": bars.get_xaxis_transform(), "label": "Token boundary"}
        bars.vlines(cuts, 0, 1, color=GREY, lw=0.4, alpha=0.6, zorder=0, **span)
    elif len(cuts):
        bars.plot([], [], ls="", label="Every base begins a token")
    bars.axhline(0, color="black", lw=0.5)
    bars.set_title(f"Sequence {table['name'].iloc[0]}: {quantity}", loc="left")
    bars.set(ylabel="Support from the base", xlim=(0.5, length + 0.5))
    bars.tick_params(bottom=False)
    figure.legend(loc="outside lower center", ncols=5)

    changes = table[[f"to_{base}" for base in BASES]].to_numpy().T
    most = float(np.abs(changes).max()) or 1
    extent = 0.5, length + 0.5, 3.5, -0.5
    image = grid.imshow(changes, "RdBu_r", vmin=-most, vmax=most, extent=extent, aspect="auto")
    grid.set_yticks(range(len(BASES)), BASES)
    grid.set(xlabel="Position", ylabel="Changed to")
    if length <= MOST_LETTERS:
        letters = grid.secondary_xaxis("top")
        letters.set_xticks(positions, table["base"], family="monospace", fontsize=6.5)
        letters.tick_params(length=0, pad=1)
    figure.colorbar(image, ax=grid, label="Change", pad=0.01, aspect=8)
    return figure
