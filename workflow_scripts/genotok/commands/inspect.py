"""`genotok inspect`."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from genotok.destinations import refuse_overlap
from genotok.errors import InputError

if TYPE_CHECKING:
    from genotok.tokenization.base import Corpus, Tokenizer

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
    given = dict(zip(found.declaration.get("options", {}), [value] if value else [], strict=False))
    if value and not given:
        raise InputError(f"a {name} tokenizer takes no number")
    given |= found.declaration.get("quick", {})  # for a kind that is slow to learn
    learning = {"corpus": corpus} if found.declaration.get("learns") else {}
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

    from genotok.analysis.scores import write_table
    from genotok.sequences import intervals
    from genotok.sequences.genome import pack_fasta
    from genotok.tokenization import inspection
    from genotok.tokenization.base import Corpus

    if out:
        refuse_overlap(out, [fasta, *(Path(name.rpartition(":")[2]) for name in tokenizers or [])])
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
