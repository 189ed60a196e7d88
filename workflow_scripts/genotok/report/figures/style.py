"""One look for every figure: journal sizes, and colours safe for colour-blind readers."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatterMathtext, NullFormatter

from genotok import files

PAGE = 7.2  # inches across two columns
# Okabe and Ito's palette, then two of Paul Tol's. Colour is never the only cue.
COLOURS = [
    "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999933",
    "#882255",
]  # fmt: skip
MARKERS = "osD^vP<X>*"
SLANTED: Any = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}  # labels of ticks
Draw = Callable[[], tuple[Figure, str]]  # a figure and its caption
LEGEND_LINE = 0.17  # inches
GREY = "#666666"
_SETTINGS: Any = {
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "figure.constrained_layout.use": True,
    "pdf.fonttype": 42,  # text stays text
    "text.parse_math": False,  # a label may hold a dollar sign
}


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(_SETTINGS):
        yield


def look(index: int) -> dict[str, Any]:
    """The colour and marker of a series."""
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def panels(count: int, columns: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    """A figure of `count` panels, each `width` by `height` inches."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure(figsize=(columns * width, rows * height + 0.4))
    return figure, [figure.add_subplot(rows, columns, at + 1) for at in range(count)]


def shared_legend(figure: Figure, columns: int = 4) -> None:
    """One legend under all panels, with each label once."""
    each = (axes.get_legend_handles_labels() for axes in figure.axes)
    entries = {label: handle for found in each for handle, label in zip(*found, strict=True)}
    figure.set_figheight(figure.get_figheight() + LEGEND_LINE * ((len(entries) - 1) // columns))
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns)


def _plain_log_ticks(figure: Figure) -> None:
    """matplotlib labels a logarithmic axis in maths, which `_SETTINGS` turns off."""
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if isinstance(axis.get_major_formatter(), LogFormatterMathtext):
            axis.set_major_formatter(lambda value, _: f"{value:g}")
            axis.set_minor_formatter(NullFormatter())


@styled()
def save_figure(draw: Draw, title: str, caveat: str, png: Path, pdf: Path, caption: Path) -> None:
    figure, text = draw()
    _plain_log_ticks(figure)
    if figure.axes and (engine := figure.get_layout_engine()):
        engine.execute(figure)  # once, rather than twice for each format
        figure.set_layout_engine("none")
    for legend in figure.legends:  # or it would follow the edge as that is cropped
        anchor = legend.get_bbox_to_anchor().transformed(figure.transFigure.inverted())
        legend.set_bbox_to_anchor(anchor, figure.transFigure)
    if caveat:  # drawn on the figure, which will travel without its caption
        figure.text(0.5, -0.005, caveat, ha="center", va="top", color=GREY, fontsize=7)
    box = figure.get_tightbbox().padded(0.1)
    for path, metadata in {png: None, pdf: {"CreationDate": None}}.items():
        with files.whole(path) as draft:
            figure.savefig(draft, dpi=300, bbox_inches=box, metadata=metadata)
    files.write_record(caption, {"title": title, "caption": f"{text} {caveat}".strip()})
