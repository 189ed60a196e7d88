"""BPE seeded with motifs: each JASPAR consensus is one token, and BPE cuts what lies between.

Motifs are found first, from the left and longest first, so no merge can split one. BPE learns from
the stretches between them, and gets what the motifs leave of `vocab_size`.
"""

from pathlib import Path
from typing import Any

import numpy as np

from genotok.errors import InputError
from genotok.genomes.genome import Assembly
from genotok.progress import log
from genotok.sequences import intervals
from genotok.sequences.alphabet import reverse_complement, to_bases, to_strings
from genotok.sequences.ragged import Ragged, offsets_of
from genotok.tokenization.base import UNK, Corpus, Tokenizer
from genotok.tokenization.bpe_encoding import FIRST_MERGE
from genotok.tokenization.bpe_training import learn_merges
from genotok.tokenization.kinds.bpe import BpeTokenizer
from genotok.tokenization.library import by_id, isolating
from genotok.tokenization.trie import Trie, longest_of

DECLARATION = {
    "label": "BPE with motifs ({vocab_size:,} tokens)",
    "resolution": "subword",
    "learns": True,
    "options": {
        "vocab_size": {"default": 4096, "min": 11, "max": 32768},
        "motifs": {"type": "path"},  # count matrices in JASPAR's format
        "shortest": {"default": 7, "min": 2},
        "longest": {"default": 12, "min": 2},
        "shuffled": {"default": False},  # the control: each motif's letters in another order
        "segment": {"default": 4096, "min": 2},
        "sample_bases": {"default": 1_000_000_000, "min": 1, "max": 2_000_000_000},
    },
}
BASES_AT_ONCE = 1 << 20
SHUFFLES_TRIED = 100


class Motifs:
    def __init__(self, motifs: list[str]):
        self.trie = Trie({motif: number for number, motif in enumerate(motifs, start=1)})
        self.sizes = np.array([1, *map(len, motifs)])

    def find(self, bases: Ragged) -> tuple[np.ndarray, np.ndarray]:
        """Each occurrence's motif, numbered from 1, and its interval in `bases.values`."""
        numbers = self.trie.longest_first(bases).values
        places, found = offsets_of(self.sizes[numbers]), np.flatnonzero(numbers != UNK)
        return numbers[found], np.column_stack([places[found], places[found + 1]])


def _between(bases: Ragged, found: np.ndarray) -> np.ndarray:
    """The intervals of `bases.values` that lie in one row and in no motif."""
    rows = np.column_stack([bases.offsets[:-1], bases.offsets[1:]])
    return intervals.subtract(rows[bases.lengths > 0], found)


class MotifBpeTokenizer(Tokenizer):
    kind = "motif_bpe"

    def __init__(self, bpe: BpeTokenizer, motifs: list[str]):
        self.bpe, self.motifs, self._finder = bpe, motifs, Motifs(motifs)
        self.vocabulary, self.options = [*bpe.vocabulary, *motifs], {}

    def encode_bases(self, bases: Ragged) -> Ragged:
        numbers, found = self._finder.find(bases)
        gaps = _between(bases, found)
        rest = self.bpe.tokenize(bases.cut(gaps[:, 0], intervals.sizes(gaps)))
        starts = np.r_[found[:, 0], np.repeat(gaps[:, 0], rest.ids.lengths) + rest.starts]
        ids = np.r_[numbers + (self.bpe.vocab_size - 1), rest.ids.values]
        order = np.argsort(starts, kind="stable")
        return Ragged(ids[order], np.searchsorted(starts[order], bases.offsets))

    def description(self) -> dict[str, Any]:
        vocab = {token: at for at, token in enumerate(self.vocabulary)}
        model = self.bpe.description()["model"] | {"vocab": vocab, "ignore_merges": True}
        return {"pre_tokenizer": isolating(longest_of(self.motifs)), "model": model}


def _both_strands(motif: str) -> set[str]:
    return {motif, *to_strings(reverse_complement(to_bases([motif])))}


def _shuffled(motifs: set[str]) -> set[str]:
    """Words of the same lengths and letters that are no motif, on both strands as motifs are.

    A motif that has no such order of its letters, like AAAAAAA, is left out.
    """
    generator, words = np.random.default_rng(0), set()
    for motif in sorted({min(_both_strands(each)) for each in motifs}):
        for _ in range(SHUFFLES_TRIED):
            word = "".join(generator.permutation(list(motif)))
            if word not in motifs and word not in words:
                words |= _both_strands(word)
                break
    return words


def _seeds(path: Path, shortest: int, longest: int, shuffled: bool) -> list[str]:
    from genotok.sequences.formats.jaspar import read_consensuses  # only training needs Biopython

    fitting = (each for each in read_consensuses(path) if shortest <= len(each) <= longest)
    motifs = {strand for motif in fitting for strand in _both_strands(motif)}
    if not (seeds := sorted(_shuffled(motifs) if shuffled else motifs)):
        raise InputError(f"holds no usable motif of {shortest} to {longest} bases", path)
    return seeds


def _without_motifs(assembly: Assembly, pieces: np.ndarray, motifs: Motifs) -> np.ndarray:
    kept, count = [], -(-int(intervals.sizes(pieces).sum()) // BASES_AT_ONCE)
    for part in np.array_split(pieces, min(count, len(pieces))):
        bases = assembly.bases(part)
        gaps = _between(bases, motifs.find(bases)[1])
        piece = np.searchsorted(bases.offsets, gaps[:, 0], side="right") - 1
        kept.append(gaps + (part[piece, 0] - bases.offsets[piece])[:, None])
    return np.concatenate(kept)


def train(
    corpus: Corpus,
    vocab_size: int,
    motifs: str,
    shortest: int,
    longest: int,
    shuffled: bool,
    segment: int,
    sample_bases: int,
) -> MotifBpeTokenizer:
    seeds = _seeds(Path(motifs), shortest, longest, shuffled)
    if vocab_size - len(seeds) <= FIRST_MERGE:
        cause = (
            f"its {len(seeds):,} motifs, on both strands, leave BPE no room in {vocab_size:,} "
            "tokens; raise vocab_size, or narrow shortest and longest"
        )
        raise InputError(cause, motifs)
    pieces = corpus.pieces(segment, sample_bases)
    gaps = _without_motifs(corpus.assembly, pieces, Motifs(seeds))
    share = 1 - intervals.sizes(gaps).sum() / intervals.sizes(pieces).sum()
    log.info(f"{len(seeds):,} motifs are tokens, and cover {share:.1%} of the sample")
    merges = learn_merges(corpus.assembly, gaps, vocab_size - len(seeds))
    return MotifBpeTokenizer(BpeTokenizer(merges), seeds)


def restore(saved: dict[str, Any]) -> Tokenizer:
    bpe = BpeTokenizer.from_merges(saved["model"]["merges"])
    return MotifBpeTokenizer(bpe, by_id(saved["model"]["vocab"])[bpe.vocab_size :])
