"""`genotok train-tokenizer`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from genotok.destinations import claim_folder
from genotok.errors import InputError
from genotok.progress import log


def train_tokenizer(
    kind: Annotated[
        str,
        typer.Option(
            help="char, kmer, blocked_kmer, bpe, hybrid, motif_bpe, unigram or wordpiece."
        ),
    ],
    out: Annotated[Path, typer.Option(help="The folder to write the tokenizer into.")],
    fasta: Annotated[
        list[Path] | None, typer.Option(help="A file or folder to learn from; may be repeated.")
    ] = None,
    balance: Annotated[
        float, typer.Option(min=0, max=1, help="0 draws genomes by their size, 1 equally.")
    ] = 0,
    vocab_size: Annotated[int | None, typer.Option(help="Special tokens count.")] = None,
    k: Annotated[int | None, typer.Option(help="The length of a k-mer.")] = None,
    merges: Annotated[int | None, typer.Option(help="BPE merges in a hybrid.")] = None,
    motifs: Annotated[str | None, typer.Option(help="A JASPAR file, for motif_bpe.")] = None,
    segment: Annotated[int | None, typer.Option(help="Bases in a piece of training text.")] = None,
    sample_bases: Annotated[int | None, typer.Option(help="The most bases to learn from.")] = None,
) -> None:
    """Make a tokenizer that both genotok and transformers load."""
    from genotok.files import read_record, write_record
    from genotok.sequences.genome import pack_fasta
    from genotok.sequences.genome_weights import weigh_records
    from genotok.settings import kinds
    from genotok.settings.schema import GenomeEntry
    from genotok.tokenization.base import Corpus
    from genotok.tokenization.store import write_tokenizer

    found = kinds.kind("tokenizer kind", kind)
    given = {
        "vocab_size": vocab_size,
        "k": k,
        "merges": merges,
        "motifs": motifs,
        "segment": segment,
        "sample_bases": sample_bases,
    }
    options = found.options({name: value for name, value in given.items() if value is not None})
    inputs = [*(fasta or []), *map(Path, [motifs] if motifs else [])]
    if claim_folder(out, inputs, r"(tokenizer|tokenizer_config|sample)\.json"):
        try:
            read_record(out / "tokenizer_config.json")
        except InputError:
            raise InputError("holds a tokenizer that genotok did not make", out) from None
    with tempfile.TemporaryDirectory(prefix="genotok-") as scratch:
        if found.declaration.get("learns"):
            if not fasta:
                raise InputError(f"a {kind} tokenizer learns from sequence; give --fasta")
            assembly = pack_fasta(fasta, Path(scratch, "bases.bin"))
            entry = GenomeEntry(fasta=str(fasta[0]), balance=balance)
            assembly.weights = weigh_records(assembly, assembly.runs, entry)
            options["corpus"] = Corpus(assembly, assembly.runs)
        tokenizer = found.load().train(**options)
    write_tokenizer(tokenizer, out)
    (out / "sample.json").unlink(missing_ok=True)
    if "corpus" in options:
        write_record(out / "sample.json", options["corpus"].sample)
    log.info(f"Wrote a {kind} tokenizer of {tokenizer.vocab_size:,} tokens to {out}")
    if tokenizer.usage:
        log.info(tokenizer.usage)
