"""How a tokenizer behaves on some DNA, measured without training any model."""

import numpy as np

from genotok.sequences.alphabet import reverse_complement
from genotok.sequences.ragged import Ragged
from genotok.tokenization.base import Tokenizer, Tokens


def _places(tokens: Tokens, starts: np.ndarray, ends: np.ndarray, width: int) -> np.ndarray:
    """One number for each token's row and interval."""
    return (tokens.ids.row_of_each() * width + starts) * width + ends


def inspect(tokenizer: Tokenizer, bases: Ragged) -> dict[str, float]:
    """Figures for rows of A, C, G and T. A token survives a change if it keeps the same bases."""
    rng, lengths, first = np.random.default_rng(0), bases.lengths, bases.offsets[:-1]
    tokens, width = tokenizer.tokenize(bases), int(lengths.max()) + 1
    before, rows = _places(tokens, tokens.starts, tokens.ends, width), tokens.ids.row_of_each()

    site, mutant = rng.integers(lengths), bases.values.copy()
    mutant[first + site] = (mutant[first + site] + rng.integers(1, 4, len(bases))) % 4
    after = tokenizer.tokenize(Ragged(mutant, bases.offsets))
    hit = (tokens.starts <= site[rows]) & (site[rows] < tokens.ends)
    substituted = hit | ~np.isin(before, _places(after, after.starts, after.ends, width))

    after = tokenizer.tokenize(bases.cut(first + 1, lengths - 1))
    shifted = ~np.isin(before, _places(after, after.starts + 1, after.ends + 1, width))

    # Of many lengths, or blocks of k would mirror just when k divides the window.
    varied = bases.cut(first, lengths - rng.integers(lengths // 2))
    given, after = map(tokenizer.tokenize, (varied, reverse_complement(varied)))
    length = varied.lengths[after.ids.row_of_each()]
    mirrored = _places(after, length - after.ends, length - after.starts, width)
    flipped = ~np.isin(_places(given, given.starts, given.ends, width), mirrored)

    counts, sizes = np.bincount(tokens.ids.values), tokens.ends - tokens.starts
    shares = counts[counts > 0] / counts.sum()
    return {
        "vocabulary": tokenizer.vocab_size,
        "tokens_used": len(shares),
        "effective_vocabulary": float(np.exp(-shares @ np.log(shares))),
        "bases_per_token": len(bases.values) / len(sizes),
        "shortest_token": int(sizes.min()),
        "median_token": float(np.median(sizes)),
        "longest_token": int(sizes.max()),
        "tokens_changed_by_substitution": float(substituted.sum() / len(bases)),
        "share_changed_by_shift": float(shifted[tokens.starts > 0].mean()),
        "share_changed_by_reverse_complement": float(flipped.mean()),
    }
