"""Reading genomes beside Biopython, and each other tokenizer beside `tokenizers`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import tokenizers
from Bio.SeqIO.FastaIO import SimpleFastaParser
from timing import Row, pieces_of, side_by_side

from genotok.genomes.genome import pack_fasta
from genotok.sequences.alphabet import TO_CODES
from genotok.settings.kinds import kind
from genotok.tokenization.base import Corpus
from genotok.tokenization.store import write_tokenizer

GENOME_BASES, ENCODED_BASES, LINE = 50_000_000, 1_000_000, 60
KINDS = {
    "char": {},
    "kmer": {"k": 6},
    "blocked_kmer": {"k": 6},
    "unigram": {"vocab_size": 1024, "sample_bases": 300_000},
    "wordpiece": {"sample_bases": 4_000_000},
}


def _with_biopython(fasta: Path, target: Path) -> None:
    """Less than we do: it checks no letter, finds no run of N and packs nothing."""
    with fasta.open() as lines, target.open("wb") as out:
        for _, sequence in SimpleFastaParser(lines):
            out.write(sequence.encode().translate(TO_CODES))


def _genomes(fasta: Path, scratch: Path) -> Iterator[Row]:
    text, copy = "".join(pieces_of(fasta, scratch, 1_000_000, GENOME_BASES)), scratch / "copy.fa"
    for size in (len(text), 500):
        with copy.open("w") as out:
            for start in range(0, len(text), size):
                record = text[start : start + size]
                lines = (record[at : at + LINE] for at in range(0, len(record), LINE))
                print(f">{start}", *lines, sep="\n", file=out)
        contenders = {
            "genotok": partial(pack_fasta, copy, scratch / "ours.bin"),
            "Biopython": partial(_with_biopython, copy, scratch / "theirs.bin"),
        }
        records = "one record" if size == len(text) else f"records of {size}"
        yield side_by_side(
            f"Reading a genome, {len(text) / 1e6:.0f} Mb in {records}", contenders, 3
        )


def _tokenizers(fasta: Path, scratch: Path) -> Iterator[Row]:
    pieces = pieces_of(fasta, scratch, 300, ENCODED_BASES)
    assembly = pack_fasta(fasta, scratch / "bases.bin")
    for name, options in KINDS.items():
        found = kind("tokenizer kind", name)
        corpus = [Corpus(assembly, assembly.runs)] if found.declaration.learns else []
        ours = found.load().train(*corpus, **found.options(options))
        write_tokenizer(ours, scratch)
        peer, texts = tokenizers.Tokenizer.from_file(str(scratch / "tokenizer.json")), pieces
        if name == "kmer":
            texts = [" ".join(p[at : at + 6] for at in range(len(p) - 5)) for p in pieces]
        contenders = {
            "genotok": partial(ours.encode, pieces),
            "tokenizers": partial(peer.encode_batch_fast, texts, add_special_tokens=False),
        }
        theirs = np.concatenate([each.ids for each in contenders["tokenizers"]()])
        same = np.array_equal(np.concatenate(ours.encode(pieces)), theirs)
        note = f"{'the same' if same else 'DIFFERENT'} ids"
        yield side_by_side(f"Encoding 1 Mb, `{name}`", contenders, 3, note)


def rows(fasta: Path, scratch: Path) -> Iterator[Row]:
    yield from _genomes(fasta, scratch)
    yield from _tokenizers(fasta, scratch)
