"""Sequences drawn with their tokens."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from genotok.report.figures.style import GREY, PAGE
from genotok.sequences.alphabet import to_bases
from genotok.settings.kinds import kind
from genotok.stats.results import Results, heading
from genotok.tokenization.base import Tokenizer
from genotok.tokenization.store import load_tokenizer

FILLS = ["#CFE6F5", "#FBE3B3"]
SEQUENCE = "GCTATAAAAGGCAGGTAAGTCCTGAGCTTCAG"  # holds a TATA box and a splice donor's consensus
ALWAYS_SHOWN = ["char", "kmer", "blocked_kmer"]


def draw_bases(axes: Axes, bases: str, start: int, y: float, **style: object) -> None:
    for at, base in enumerate(bases, start):
        axes.text(at + 0.5, y + 0.53, base, ha="center", va="center", family="monospace", **style)  # type: ignore[arg-type]


def draw_tokens(axes: Axes, tokenizer: Tokenizer, sequence: str, top: float) -> tuple[int, int]:
    """Overlapping tokens go on further lines. Returns how many lines and tokens there are."""
    tokens = tokenizer.tokenize(to_bases([sequence]))
    line_ends: list[int] = []
    spans = zip(tokens.starts.tolist(), tokens.ends.tolist(), strict=True)
    for at, (start, end) in enumerate(spans):
        line = next((n for n, taken in enumerate(line_ends) if taken <= start), len(line_ends))
        line_ends[line : line + 1] = [end]
        corner, fill = (start + 0.06, top + line + 0.08), FILLS[at % 2]
        axes.add_patch(Rectangle(corner, end - start - 0.12, 0.84, fc=fill, ec="#555555", lw=0.4))
        draw_bases(axes, sequence[start:end], start, top + line)
    return len(line_ends), len(tokens.starts)


def _cuts(tokenizer: Tokenizer) -> list[int]:
    return list(tokenizer.tokenize(to_bases([SEQUENCE])).ends)


def figure1(results: Results) -> tuple[Figure, str]:
    """Figure 1 of Lindsey et al.: one sequence under each tokenizer."""
    used = results.experiment.tokenizers
    rows = [(t.label, load_tokenizer(results.file("tokenizers", name))) for name, t in used.items()]
    cuts = [_cuts(tokenizer) for _, tokenizer in rows]
    for name in ALWAYS_SHOWN:
        options = (found := kind("tokenizer kind", name)).options({})
        spare = found.load().train(**options)
        # A published tokenizer may be one of these under another name.
        if all(facts.kind != name for facts in used.values()) and _cuts(spare) not in cuts:
            rows.append((found.declaration.label.format(**options) + "*", spare))
    order = {name: at for at, name in enumerate(ALWAYS_SHOWN)}
    rows.sort(key=lambda row: order.get(row[1].kind, len(order)))

    figure = Figure()
    axes, top = figure.add_subplot(), 1.6
    axes.text(-0.5, 0.5, "Sequence", ha="right", va="center", weight="bold")
    draw_bases(axes, SEQUENCE, 0, 0, weight="bold")
    for label, tokenizer in rows:
        lines, count = draw_tokens(axes, tokenizer, SEQUENCE, top)
        middle = top + lines / 2
        axes.text(-0.5, middle, heading(label), ha="right", va="center")
        axes.text(len(SEQUENCE) + 0.5, middle, f"{count} tokens", va="center", color=GREY)
        top += lines + 0.6
    axes.set(xlim=(0, len(SEQUENCE)), ylim=(top, 0))
    axes.set_axis_off()
    figure.set_size_inches(PAGE, 0.2 * top)
    caption = "Each box is a token, drawn under the bases that it stands for."
    if len(rows) > len(used):
        caption += " * Shown for comparison; no model here uses it."
    return figure, caption
