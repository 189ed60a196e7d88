"""Measurements of a hybrid tokenizer on held-out segments: what its masks give away, and more."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from genotok.errors import InputError
from genotok.genomes.genome import load_genome
from genotok.report.figures.style import COLOURS, GREY, panels, shared_legend
from genotok.report.tables.render import Table
from genotok.sequences import intervals
from genotok.sequences.alphabet import to_strings
from genotok.sequences.ragged import Ragged, ranges
from genotok.settings.design import PROTOCOLS
from genotok.stats.results import Results
from genotok.tokenization.base import Tokenizer, Tokens
from genotok.tokenization.kinds.hybrid import HybridTokenizer
from genotok.tokenization.masking import Masker, choose_bases, touching
from genotok.tokenization.store import load_tokenizer

SEGMENT = 305  # the paper's, as is the rate
MASK_RATE = 0.15
SAMPLE_BASES = 3_000_000


@dataclass
class Sample:
    tokenizer: HybridTokenizer
    bases: Ragged
    origin: str  # in words, for a caption

    @cached_property
    def tokens(self) -> Tokens:
        return self.tokenizer.tokenize(self.bases)

    @cached_property
    def in_bpe(self) -> np.ndarray:
        return self.tokenizer.in_bpe_half(self.tokens, self.bases)

    @property
    def half_names(self) -> tuple[str, str]:
        return f"{self.tokenizer.k}-mers", f"BPE-{len(self.tokenizer.bpe.merges)}"

    def counts(self, in_half: np.ndarray) -> np.ndarray:
        """By id."""
        return np.bincount(self.tokens.ids.values[in_half], minlength=self.tokenizer.vocab_size)

    def example(self, length: int) -> str:
        """The start of the middle segment."""
        middle = len(self.bases) // 2
        return to_strings(self.bases.part(middle, middle + 1))[0][:length]


def held_out_sample(results: Results) -> Sample:
    """The experiment's first hybrid tokenizer, with whole segments that it did not learn from."""
    name, facts = next(iter(results.experiment.tokenizers.items()))
    tokenizer = load_tokenizer(results.file("tokenizers", name))
    assert isinstance(tokenizer, HybridTokenizer)
    genome = load_genome(results.file("genomes", str(facts.genome)))
    windows = genome.windows("validation", SEGMENT)
    windows = intervals.sample(windows[intervals.sizes(windows) == SEGMENT], SAMPLE_BASES, seed=0)
    if not len(windows):
        raise InputError(f"{facts.genome} holds out no stretch of {SEGMENT} bases to measure")
    origin = f"{len(windows):,} held-out segments of {SEGMENT} bases from {facts.genome}"
    return Sample(tokenizer, genome.bases(windows), origin)


def readable(tokens: Tokens, bases: Ragged, visible: np.ndarray) -> np.ndarray:
    """For each token, whether the visible tokens spell all of its bases."""
    starts = np.repeat(bases.offsets[:-1], tokens.ids.lengths) + tokens.starts
    unseen = np.ones(len(bases.values), bool)
    unseen[ranges(starts[visible], (tokens.ends - tokens.starts)[visible])] = False
    return ~touching(tokens, Ragged(unseen, bases.offsets))


def leakage(sample: Sample) -> pd.DataFrame:
    """A row for each protocol and half: the share masked, and how much of that is in view.

    A chosen token counts as hidden even where BERT's rule leaves it, so these are lower bounds.
    """
    rows, tokens, bases = [], sample.tokens, sample.bases
    for protocol in ("published", "controlled"):
        masker = Masker(sample.tokenizer, PROTOCOLS[protocol].masking, MASK_RATE)
        chosen = masker(tokens, bases, np.random.default_rng(0)).chosen
        from_any = readable(tokens, bases, ~chosen)
        for half, inside in zip(sample.half_names, [~sample.in_bpe, sample.in_bpe], strict=True):
            from_other = readable(tokens, bases, ~chosen & ~inside)
            rows.append(
                {
                    "masking": protocol,
                    "half": half,
                    "masked": chosen[inside].mean(),
                    "readable_from_other_half": from_other[chosen & inside].mean(),
                    "readable_from_any_token": from_any[chosen & inside].mean(),
                }
            )
    return pd.DataFrame(rows)


def pinned_by_boundaries(sample: Sample) -> float:
    """The share of masked bases that BPE's cuts alone give away, under `controlled`.

    No token spells such a base, yet any other in its place would change the visible tokens or the
    number of masks. One base is tried in each segment, with the other masked bases taken as known,
    so this is an upper bound.
    """
    tokenizer, bases, source = sample.tokenizer, sample.bases, np.random.default_rng(0)
    masker, chosen = (
        Masker(tokenizer, "bases", MASK_RATE),
        choose_bases(sample.tokens, bases, MASK_RATE, source),
    )
    places = source.permutation(np.flatnonzero(chosen.values))
    rows, first = np.unique(chosen.row_of_each()[places], return_index=True)
    inputs, pinned = masker.hide(sample.tokens, chosen).ids.rows(), np.ones(len(rows), bool)
    for step in (1, 2, 3):
        values = bases.values.copy()
        values[places[first]] = (values[places[first]] + step) % 4
        others = masker.hide(tokenizer.tokenize(Ragged(values, bases.offsets)), chosen).ids.rows()
        pinned &= [not np.array_equal(inputs[row], others[row]) for row in rows]
    return float(pinned.mean())


def changed_by_shift(tokenizer: Tokenizer, bases: Ragged) -> float:
    """With each row's first base gone, the share of tokens over bases that no token had before."""
    shortened = bases.cut(bases.offsets[:-1] + 1, bases.lengths - 1)
    places = []
    for shift, tokens in enumerate(map(tokenizer.tokenize, (bases, shortened))):
        first = np.repeat(bases.offsets[:-1], tokens.ids.lengths) + shift
        places.append((first + tokens.starts) << 32 | first + tokens.ends)
    return float(1 - np.isin(places[1], places[0], assume_unique=True).mean())


def hybrid_figure1(results: Results) -> tuple[Figure, str]:
    """Figure 1 of the hybrid paper: how unevenly tokens are used."""
    sample = held_out_sample(results)
    sizes, vocabulary = sample.tokenizer.token_bases, sample.tokenizer.vocabulary
    figure, (ranked, summed) = panels(2, 2, 3.6, 2.5)
    possible = 4**sample.tokenizer.k, len(sample.tokenizer.bpe.merges) + 4
    halves = zip(sample.half_names, [~sample.in_bpe, sample.in_bpe], possible, strict=True)
    for index, (name, inside, count) in enumerate(halves):
        counts = sample.counts(inside)
        order = np.argsort(-counts, kind="stable")[:count]
        shares, rank = counts[order] / counts.sum(), np.arange(1, count + 1)
        line: dict[str, Any] = {"color": COLOURS[index], "ls": ["-", "--"][index]}
        label = f"{name} ({count:,} tokens, mean {shares @ sizes[order]:.1f} bases)"
        ranked.loglog(rank[shares > 0], 100 * shares[shares > 0], label=label, **line)
        ranked.annotate(
            vocabulary[order[0]], (1, 100 * shares[0]), (2, 3), textcoords="offset points",
            color=line["color"], family="monospace",
        )  # fmt: skip
        summed.plot(100 * np.r_[0, rank] / count, 100 * np.r_[0, shares.cumsum()], **line)
    summed.plot([0, 100], [0, 100], color=GREY, ls=":", label="Even use")
    ranked.set(xlabel="Rank", ylabel="% of the half's tokens")
    ranked.margins(y=0.1)
    summed.set(xlabel="Commonest % of the vocabulary", ylabel="% of the half's tokens")
    shared_legend(figure, columns=3)
    return figure, (
        f"Token use in each half of the hybrid, on {sample.origin}. Left: by rank, with the "
        "commonest token named and unused ones left out. Right: the further a curve lies from the "
        "diagonal, the less even the use."
    )


def masking_leakage(results: Results) -> Table:
    """How much of what the hybrid model must fill in is already in its input."""
    sample = held_out_sample(results)
    data, pinned = leakage(sample), pinned_by_boundaries(sample)
    return Table(
        data,
        ["Masking", "Half", "Masked", "Readable from the other half", "From any visible token"],
        [[*row[:2], *(f"{share:.1%}" for share in row[2:])] for row in data.to_numpy()],
        f"Measured on {sample.origin}, at a rate of {MASK_RATE}. A masked token is "
        "readable if unmasked tokens spell all of its bases. Even under controlled, BPE's "
        f"cuts give away up to {pinned:.0%} of the masked bases, so masked losses must not be "
        "compared between tokenizers under either protocol.",
        text_columns=2,
    )
