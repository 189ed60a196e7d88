"""`genotok inspect` and `train-tokenizer`: tokenizers with no study around them."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from genotok.destinations import claim_folder, refuse_overlap
from genotok.errors import InputError
from genotok.progress import log

if TYPE_CHECKING:
    from genotok.tokenization.base import Corpus, Tokenizer

KINDS = "char, kmer, blocked_kmer, bpe, hybrid, motif_bpe, unigram and wordpiece"
DEFAULTS = ["char", "kmer:6", "blocked_kmer:6", "bpe:1024"]
MOST_READ = 50_000_000
MOST_LEARNED = 10_000_000
MOST_MEASURED = 1_000_000


def _tokenizer(named: str, corpus: "Corpus") -> "Tokenizer":
    """A saved folder, a `tokenizer.json`, or a kind with the value of its first option."""
    from genotok.settings.kinds import kind
    from genotok.tokenization.store import load_tokenizer

    if Path(named).is_dir():
        return load_tokenizer(named)
    name, _, value = ("file", "", named) if Path(named).is_file() else named.partition(":")
    found = kind("tokenizer kind", name)
    given = dict(zip(found.declaration.options, [value] if value else [], strict=False))
    if value and not given:
        raise InputError(f"a {name} tokenizer takes no number")
    given |= found.declaration.quick  # for a kind that is slow to learn
    learning = {"corpus": corpus} if found.declaration.learns else {}
    tokenizer: Tokenizer = found.load().train(**found.options(given), **learning)
    return tokenizer


def inspect(
    fasta: Annotated[Path, typer.Option(help="The DNA to measure on; its first 50 Mb are read.")],
    tokenizers: Annotated[
        list[str] | None,
        typer.Argument(help="Folders, tokenizer.json files, or kinds such as kmer:3 and bpe:4096."),
    ] = None,
    window: Annotated[int, typer.Option(min=20, max=100_000, help="Bases in a sequence.")] = 500,
    out: Annotated[Path | None, typer.Option(help="Also write the figures to this TSV.")] = None,
) -> None:
    """Compare tokenizers on a FASTA file, in seconds and with no model."""
    import pandas as pd

    from genotok.genomes.genome import pack_fasta
    from genotok.sequences import intervals
    from genotok.sequences.formats.written_tables import write_table
    from genotok.tokenization import inspection
    from genotok.tokenization.base import Corpus

    if out:
        refuse_overlap(out, [fasta, *(Path(name.rpartition(":")[2]) for name in tokenizers or [])])
        if out.exists() and out.suffix.lower() not in (".tsv", ".txt"):
            raise InputError("already exists, and is no table; give a name that ends in .tsv", out)
    with tempfile.TemporaryDirectory(prefix="genotok-") as scratch:
        assembly = pack_fasta(fasta, Path(scratch, "bases.bin"), most_bases=MOST_READ)
        windows = intervals.tile(assembly.runs, window)
        windows = windows[intervals.sizes(windows) >= 20]
        if len(windows) < 2:
            raise InputError("too little sequence: it takes two runs of 20 bases", fasta)
        # Tokenizers that learn do so on other windows than those they are measured on.
        share = min(MOST_MEASURED, int(intervals.sizes(windows).sum()) // 5)
        measured = intervals.sample(windows, share, seed=0)
        rest = intervals.sample(intervals.subtract(windows, measured), MOST_LEARNED, seed=0)
        corpus, bases = Corpus(assembly, rest), assembly.bases(measured)
        rows = [
            {"tokenizer": named} | inspection.inspect(_tokenizer(named, corpus), bases)
            for named in tokenizers or DEFAULTS
        ]
    table = pd.DataFrame(rows)
    if out:
        write_table(table, out)
    shown = table.set_index("tokenizer").rename(columns=lambda name: name.replace("_", " "))
    print(f"Measured on {len(bases.values):,} bases in windows of up to {window}\n")
    print(shown.map("{:.4g}".format).T.rename_axis(columns=None).to_string())


def train_tokenizer(
    kind: Annotated[str, typer.Option(help=f"One of {KINDS}.")],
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
    from genotok.genomes.genome import pack_fasta
    from genotok.genomes.weights import weigh_records
    from genotok.settings import kinds
    from genotok.settings.schema import GenomeEntry
    from genotok.tokenization.base import Corpus
    from genotok.tokenization.store import write_tokenizer

    found = kinds.kind("tokenizer kind", kind)
    given: dict[str, object] = {"vocab_size": vocab_size, "k": k, "merges": merges}
    given |= {"motifs": motifs, "segment": segment, "sample_bases": sample_bases}
    options = found.options({name: value for name, value in given.items() if value is not None})
    inputs = [*(fasta or []), *map(Path, [motifs] if motifs else [])]
    if claim_folder(out, inputs, r"(tokenizer|tokenizer_config|sample)\.json"):
        try:
            read_record(out / "tokenizer_config.json")
        except InputError:
            raise InputError("holds a tokenizer that genotok did not make", out) from None
    with tempfile.TemporaryDirectory(prefix="genotok-") as scratch:
        if found.declaration.learns:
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
