"""Figures of the hybrid tokenizer at work on one sequence."""

from collections.abc import Collection

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.transforms import Affine2D
from wordcloud import WordCloud

from genotok.papers.hybrid import measures
from genotok.papers.hybrid.measures import SEGMENT, Sample, held_out_sample
from genotok.report.figures.style import COLOURS, GREY, PAGE
from genotok.report.figures.tokens import FILLS, draw_bases, draw_tokens
from genotok.sequences.alphabet import to_bases
from genotok.stats.results import Results
from genotok.tokenization.base import SEP, SPECIAL_TOKENS, Tokenizer
from genotok.tokenization.kinds.blocked_kmer import BlockedKmerTokenizer
from genotok.tokenization.kinds.bpe import BpeTokenizer
from genotok.tokenization.kinds.kmer import KmerTokenizer

LENGTHS = {1: "1 or 2", 3: "3", 4: "4", 5: "5", 6: "6", 7: "7 or more"}  # by the shortest
STAGES = 5
LINE = 84  # letters
LIMIT = 12  # tokens, in the example
EXAMPLE_BASES = 22


def bands(*shapes: tuple[float, int]) -> tuple[Figure, list[Axes]]:
    """A page-wide figure of rows, each with its own margins: inches high, and how many panels."""
    heights = [height for height, _ in shapes]
    figure = Figure(figsize=(PAGE, sum(heights)))
    grid, all_axes = figure.add_gridspec(len(shapes), height_ratios=heights), []
    for row, (_, count) in enumerate(shapes):
        band = figure.add_subfigure(grid[row])
        all_axes += [band.add_subplot(1, count, at + 1) for at in range(count)]
    return figure, all_axes


class Sheet:
    def __init__(self, axes: Axes, sequence: str, title: str):
        self.axes, self.sequence, self.top = axes, sequence, 0.0
        axes.set_axis_off()
        axes.set_title(title, loc="left")
        axes.set_xlim(0, len(sequence))
        draw_bases(axes, sequence, 0, 0, weight="bold")
        self._advance("Sequence", 1)

    def _advance(self, label: str, lines: int) -> None:
        self.axes.text(-0.5, self.top + lines / 2, label, ha="right", va="center")
        self.top += lines + 0.5
        self.axes.set_ylim(self.top, 0)

    def tokens(
        self,
        label: str,
        tokenizer: Tokenizer,
        start: int = 0,
        end: int | None = None,
        struck: Collection[int] = (),
    ) -> None:
        """The tokens of a part of the sequence. Those numbered in `struck` are greyed out."""
        axes, boxes, letters = self.axes, len(self.axes.patches), len(self.axes.texts)
        lines, _ = draw_tokens(axes, tokenizer, self.sequence[start:end], self.top)
        for artist in [*axes.patches[boxes:], *axes.texts[letters:]]:
            artist.set_transform(Affine2D().translate(start, 0) + axes.transData)
        for number, box in enumerate(axes.patches[boxes:]):
            if number in struck:
                box.set(facecolor="#999999", linestyle=":")
        self._advance(label, lines)


def _leakage(axes: Axes, sample: Sample) -> None:
    table = measures.leakage(sample)
    sources = {"readable_from_other_half": "the other half", "readable_from_any_token": "any token"}
    for index, (column, name) in enumerate(sources.items()):
        bars = axes.bar(
            table.index + 0.4 * index - 0.2, 100 * table[column], 0.38, label=f"From {name}",
            color=COLOURS[index], hatch="///" * index, edgecolor="white", lw=0,
        )  # fmt: skip
        axes.bar_label(bars, fmt="%.0f")
    axes.set_xticks(table.index, table["half"] + "\n" + table["masking"])
    axes.set(ylim=(0, 100), ylabel="% of masked tokens readable")
    axes.set_title("c  What the hybrid's masks give away", loc="left")
    axes.legend()


def _frame_shift(axes: Axes, sample: Sample, tokenizers: dict[str, Tokenizer]) -> None:
    changed = [100 * measures.changed_by_shift(t, sample.bases) for t in tokenizers.values()]
    labels = [name.replace(" ", "\n") for name in tokenizers]
    axes.bar_label(axes.bar(labels, changed, 0.6, color=COLOURS[0]), fmt="%.1f")
    axes.set(ylim=(0, 110), ylabel="% of tokens that are new")
    axes.set_title("d  After losing the first base", loc="left")


def hybrid_figure2(results: Results) -> tuple[Figure, str]:
    """Figure 2 of the hybrid paper: overlapping k-mers leak, and blocked k-mers shift frame."""
    sample = measures.held_out_sample(results)
    k, (kmers, bpe) = sample.tokenizer.k, sample.half_names
    overlapping, blocked = KmerTokenizer(k), BlockedKmerTokenizer(k)
    figure, (a, b, c, d) = bands((2, 2), (2.4, 2))

    leak = Sheet(a, sample.example(3 * k - 1), "a  A masked token's neighbours spell it")
    leak.tokens(f"Overlapping\n{kmers}", overlapping, struck=[k])
    shift = Sheet(b, sample.example(3 * k + 1), "b  One base less, and the blocks differ")
    for name, tokenizer in {f"Blocked {kmers}": blocked, bpe: sample.tokenizer.bpe}.items():
        shift.tokens(name, tokenizer)
        shift.tokens("first base lost", tokenizer, start=1)
    _leakage(c, sample)
    compared = {f"Overlapping {kmers}": overlapping, f"Blocked {kmers}": blocked}
    _frame_shift(d, sample, compared | {bpe: sample.tokenizer.bpe})
    return figure, (
        f"a, b: one held-out sequence; the grey token is masked. c, d: measured on "
        f"{sample.origin}. c: under each protocol's masking at a rate of "
        f"{measures.MASK_RATE}, a masked token is readable if unmasked tokens spell all of "
        "its bases. d: a token is new if none covered the same bases before."
    )


def _colour(token: str, **placing: object) -> str:
    return COLOURS[sum(len(token) >= shortest for shortest in LENGTHS) - 1]


def _cloud(axes: Axes, sample: Sample) -> None:
    counts = zip(sample.tokenizer.vocabulary, sample.counts(sample.in_bpe).tolist(), strict=True)
    cloud = WordCloud(
        width=600, height=240, scale=3.6, background_color="white", color_func=_colour,
        max_words=300, max_font_size=36, relative_scaling=0.6, random_state=0,
    )  # fmt: skip
    axes.imshow(cloud.generate_from_frequencies({token: n for token, n in counts if n}).to_array())
    axes.set_axis_off()
    axes.set_title("b  The vocabulary, sized by use", loc="left")
    axes.legend(
        handles=[Patch(color=COLOURS[at], label=name) for at, name in enumerate(LENGTHS.values())],
        title="Bases in the token", ncols=len(LENGTHS), loc="upper center", bbox_to_anchor=(0.5, 0),
    )  # fmt: skip


def hybrid_figure5(results: Results) -> tuple[Figure, str]:
    """Figure 5 of the hybrid paper: BPE at work on one sequence, and its vocabulary as a cloud."""
    sample = held_out_sample(results)
    merges = sample.tokenizer.bpe.merges
    figure, (top, bottom) = bands((1.6, 1), (3.6, 1))
    sheet = Sheet(top, sample.example(44), "a  One sequence as merges are added")
    for count in np.unique(np.geomspace(1, len(merges), STAGES).round().astype(int)):
        sheet.tokens(f"After merge {count:,}", BpeTokenizer(merges[:count]))
    _cloud(bottom, sample)
    return figure, (
        f"b: the commonest BPE tokens of {sample.origin}. A commoner token has larger letters."
    )


def _merged(axes: Axes, tokenizer: Tokenizer, sequence: str) -> None:
    tokens = tokenizer.add_special_tokens(tokenizer.tokenize(to_bases([sequence])), True, True)
    x = y = half = 0.0
    for at in tokens.ids.values.tolist():
        width = max(len(token := tokenizer.vocabulary[at]), 3) + 1
        if x + width > LINE:
            x, y = 0, y + 2
        fill = "white" if token in SPECIAL_TOKENS else FILLS[int(half)]
        axes.add_patch(Rectangle((x + 0.1, y + 0.05), width - 0.3, 0.9, fc=fill, ec=GREY, lw=0.4))
        axes.text(x + width / 2, y + 0.55, token, ha="center", va="center", family="monospace")
        axes.text(x + width / 2, y + 1.1, str(at), ha="center", va="top", color=GREY, size=6)
        x, half = x + width, half or at == SEP
    axes.set(xlim=(0, LINE), ylim=(y + 2, 0))
    axes.set_axis_off()
    axes.set_title("b  The model's input, with each token's id", loc="left")


def hybrid_figure6(results: Results) -> tuple[Figure, str]:
    """Figure 6 of the hybrid paper: how the two halves make one input."""
    sample = held_out_sample(results)
    tokenizer, sequence, (kmers, bpe) = sample.tokenizer, sample.example(32), sample.half_names
    figure, (top, bottom) = bands((2, 1), (1.5, 1))
    sheet = Sheet(top, sequence, "a  The same bases, cut twice")
    sheet.tokens(kmers, KmerTokenizer(tokenizer.k))
    sheet.tokens(bpe, tokenizer.bpe)
    _merged(bottom, tokenizer, sequence)
    shared = tokenizer.bpe.vocab_size + 4**tokenizer.k - tokenizer.vocab_size
    lengths = sample.tokens.ids.lengths
    return figure, (
        f"The vocabulary is the union of {4**tokenizer.k:,} {kmers} and "
        f"{tokenizer.bpe.vocab_size - len(SPECIAL_TOKENS):,} BPE tokens, which share {shared:,}: "
        f"with the special tokens, {tokenizer.vocab_size:,}. The {sample.origin} give "
        f"{lengths.min()} to {lengths.max()} tokens each, {lengths.mean():.0f} on average."
    )


def _examples(by_tokens: Axes, by_bases: Axes, sample: Sample) -> None:
    tokenizer, sequence = sample.tokenizer, sample.example(EXAMPLE_BASES)
    halves = dict(zip(sample.half_names, [KmerTokenizer(tokenizer.k), tokenizer.bpe], strict=True))
    sheet, room = Sheet(by_tokens, sequence, f"a  The first {LIMIT} tokens"), LIMIT
    for name, half in halves.items():
        sheet.tokens(name, half, struck=range(room, len(sequence)))
        room -= len(half.encode([sequence])[0])
    prefixes = to_bases([sequence[:end] for end in range(len(sequence) + 1)])
    fitting = int(np.flatnonzero(tokenizer.encode_bases(prefixes).lengths <= LIMIT).max())
    sheet = Sheet(by_bases, sequence, f"b  The most bases that fit {LIMIT} tokens")
    for name, half in halves.items():
        sheet.tokens(name, half, end=fitting)
    by_bases.set_ylim(by_tokens.get_ylim())


def _kept(axes: Axes, sample: Sample) -> None:
    place = sample.tokens.ids.place_of_each()
    for index, inside in enumerate([~sample.in_bpe, sample.in_bpe]):
        counts = np.bincount(place[inside], minlength=place.max() + 1)
        kept = 100 * np.r_[0, counts.cumsum()] / counts.sum()
        axes.plot(kept, color=COLOURS[index], ls=["-", "--"][index], label=sample.half_names[index])
    axes.set(xlabel="Limit in tokens", ylabel="% of the half kept")
    axes.set_title(f"c  Cutting segments of {SEGMENT} bases by tokens", loc="left")
    axes.legend()


def hybrid_figure8(results: Results) -> tuple[Figure, str]:
    """Figure 8 of the hybrid paper: cutting by tokens loses the BPE half, and by bases not."""
    sample = held_out_sample(results)
    figure, (by_tokens, by_bases, bottom) = bands((1.9, 2), (1.9, 1))
    _examples(by_tokens, by_bases, sample)
    _kept(bottom, sample)
    return figure, (
        "a: the BPE half comes last, so a limit in tokens takes it first; grey tokens are lost. "
        "b: genotok cuts in bases and then encodes, which keeps both halves. c: measured on "
        f"{sample.origin}."
    )
