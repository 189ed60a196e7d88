"""BPE tokens that are the whole consensus of a JASPAR motif (Lindsey et al., section 3.2)."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from Bio.Seq import reverse_complement

from genotok import files
from genotok.report.tables.render import Table, fixed
from genotok.sequences.formats.jaspar import read_consensuses
from genotok.stats.results import Results

SHUFFLES = 1000
JASPAR_COLUMNS = [
    "tokenizer", "tokens", "dna_tokens", "matches", "share", "matches_either_strand",
    "shuffled_mean", "shuffled_low", "shuffled_high", "p", "matched",
]  # fmt: skip


def bpe_vocabulary(tokenizer: Path) -> list[str] | None:
    """The tokens of a saved tokenizer, or None if they were not learned by merging."""
    model = files.read_json(tokenizer / "tokenizer.json")["model"]
    return list(model["vocab"]) if model.get("merges") else None


def matches(tokens: Iterable[str], consensuses: list[str], either_strand: bool = False) -> set[str]:
    other_strand = map(reverse_complement, consensuses) if either_strand else []
    return {*tokens} & {*consensuses, *other_strand}


def shuffled_matches(tokens: list[str], consensuses: list[str]) -> np.ndarray:
    """For each shuffle of every motif's columns, how many tokens match.

    Shuffling keeps a motif's length and composition, and so what matches by chance.
    """
    generator, counts = np.random.default_rng(0), np.zeros(SHUFFLES, int)
    for length in sorted({*map(len, tokens)} & {*map(len, consensuses)}):
        known, words = (
            np.array(sorted(word for word in each if len(word) == length), f"S{length}")
            for each in (tokens, consensuses)
        )
        letters = np.tile(words.view(np.uint8).reshape(-1, length), (SHUFFLES, 1, 1))
        shuffled = generator.permuted(letters, axis=2).view(words.dtype)[..., 0]
        place = np.searchsorted(known, shuffled).clip(max=len(known) - 1)
        shuffle, motif = np.nonzero(known[place] == shuffled)
        hit = np.zeros((SHUFFLES, len(known)), bool)
        hit[shuffle, place[shuffle, motif]] = True
        counts += hit.sum(axis=1)
    return counts


def jaspar(results: Results) -> Table:
    """Section 3.2 of Lindsey et al.: BPE tokens that are known motifs."""
    consensuses, tests = read_consensuses(results.file("references", "jaspar")), []
    for name in results.experiment.tokenizers:
        if (tokens := bpe_vocabulary(results.file("tokenizers", name))) is None:
            continue
        dna = [token for token in tokens if token and {*token} <= {*"ACGT"}]
        found, chance = matches(dna, consensuses), shuffled_matches(dna, consensuses)
        tests.append(
            (
                name, len(tokens), len(dna), len(found), len(found) / len(tokens),
                len(matches(dna, consensuses, either_strand=True)),
                chance.mean(), *np.quantile(chance, [0.025, 0.975], method="nearest"),
                (1 + np.sum(chance >= len(found))) / (1 + len(chance)), ",".join(sorted(found)),
            )
        )  # fmt: skip
    data = pd.DataFrame(tests, columns=JASPAR_COLUMNS)
    rows = [
        [
            results.experiment.tokenizers[row.tokenizer].label,
            f"{row.tokens:,}",
            f"{row.dna_tokens:,}",
            f"{row.matches} ({row.share:.2%})",
            str(row.matches_either_strand),
            f"{row.shuffled_mean:.1f} ({row.shuffled_low} to {row.shuffled_high})",
            fixed(row.p),
        ]
        for row in data.itertuples()
    ]
    return Table(
        data,
        ["Tokenizer", "Tokens", "Of DNA", "Matches", "On either strand", "Shuffled motifs", "p"],
        rows,
        "A token matches if it is the whole consensus of a JASPAR 2024 CORE matrix: the commonest "
        "base of each column, a tie going to the first of A, C, G, T. The control shuffles the "
        f"letters of each of the {len(consensuses):,} distinct consensuses, {SHUFFLES:,} "
        "times: its mean and 95% range are given, and p is the share of shuffles that match at "
        "least as many tokens. Lindsey et al. print 1.54%, by a rule that they do not spell out.",
    )
