"""Hybrid encoding with special tokens and masking, beside `tokenizers` doing the BPE half alone.

Both start from strings and take the paper's batches. Ours uses one thread; the peer may use all.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import tokenizers
from timing import Row, pieces_of, side_by_side

from genotok.genomes.genome import pack_fasta
from genotok.sequences.alphabet import to_bases
from genotok.tokenization.base import Corpus, Tokenizer
from genotok.tokenization.kinds import hybrid
from genotok.tokenization.masking import Masker
from genotok.tokenization.store import write_tokenizer

BASES = 4_000_000
SEGMENT, BATCH = 305, 400


def encode_and_mask(tokenizer: Tokenizer, masker: Masker, batches: list[list[str]]) -> None:
    for step, batch in enumerate(batches):
        bases = to_bases(batch)
        tokens = tokenizer.add_special_tokens(tokenizer.tokenize(bases), True, True)
        masker(tokens, bases, np.random.default_rng(step))


def encode_only(peer: tokenizers.Tokenizer, batches: list[list[str]]) -> None:
    for batch in batches:
        peer.encode_batch_fast(batch, add_special_tokens=False)


def rows(fasta: Path, scratch: Path) -> Iterator[Row]:
    assembly = pack_fasta(fasta, scratch / "bases.bin")
    ours = hybrid.train(Corpus(assembly, assembly.runs), 6, 600, 4096, 10_000_000)
    write_tokenizer(ours.bpe, scratch)
    peer = tokenizers.Tokenizer.from_file(str(scratch / "tokenizer.json"))
    peer.normalizer = peer.pre_tokenizer = None  # spare it the work of reading lower case
    pieces = pieces_of(fasta, scratch, SEGMENT, BASES)
    batches = [pieces[at : at + BATCH] for at in range(0, len(pieces), BATCH)]
    same = all(
        ids[max(len(piece) - 5, 0) :].tolist() == peer.encode(piece, add_special_tokens=False).ids
        for piece, ids in zip(batches[0], ours.encode(batches[0]), strict=True)
    )
    bases = sum(map(len, pieces))
    for scheme in ("bases", "tokens"):
        contenders = {
            "genotok": partial(encode_and_mask, ours, Masker(ours, scheme, 0.15), batches),
            "tokenizers (BPE half)": partial(encode_only, peer, batches),
        }
        row = side_by_side(
            f"Hybrid encoding, masking {scheme}, {bases / 1e6:.0f} Mb", contenders, 5
        )
        row.note = (
            f"{bases / row.ours / 1e6:.0f} Mb/s; {'the same' if same else 'DIFFERENT'} BPE ids"
        )
        yield row
