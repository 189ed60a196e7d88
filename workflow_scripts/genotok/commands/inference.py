"""`genotok predict`, `embed`, `explain` and `export`: using a trained model."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from genotok.destinations import claim_folder, in_the_way
from genotok.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

Model = Annotated[Path, typer.Option(help="A folder under finetuned/ in a study's results.")]
AnyModel = Annotated[Path, typer.Option(help="A folder under pretrained/ or finetuned/.")]
Input = Annotated[Path, typer.Option("--input", help="FASTA, or a table with a sequence column.")]
Column = Annotated[str | None, typer.Option(help="The table's column of sequences.")]
AnyLength = Annotated[
    bool, typer.Option("--any-length", help="Also take lengths far from those in training.")
]


def predict(
    model: Model,
    source: Input,
    out: Annotated[Path, typer.Option(help="A .tsv, .csv or .parquet file.")],
    column: Column = None,
    any_length: AnyLength = False,
) -> None:
    """Predict a label for each sequence."""
    from genotok.inference.output import write_stream
    from genotok.inference.predict import predict

    if out.suffix == ".npy":
        raise InputError("an array cannot hold labels; ask for .tsv, .csv or .parquet", out)
    write_stream(predict(model, source, column, any_length), out, source, model)


def embed(
    model: AnyModel,
    source: Input,
    out: Annotated[Path, typer.Option(help="A .npy, .tsv, .csv or .parquet file.")],
    column: Column = None,
) -> None:
    """Give a vector for each sequence."""
    from genotok.inference.embed import embed
    from genotok.inference.output import write_stream

    write_stream(embed(model, source, column), out, source, model)


def explain(
    model: Model,
    source: Input,
    out: Annotated[Path, typer.Option(help="The folder for effects.tsv and the figures.")],
    column: Column = None,
    label: Annotated[str | None, typer.Option(help="The class; by default the predicted.")] = None,
    figures: Annotated[int, typer.Option(min=0, help="Draw the first so many sequences.")] = 20,
    any_length: AnyLength = False,
) -> None:
    """Change each base in turn, and show how much the prediction rests on it."""
    from genotok import files
    from genotok.inference.explain import explain
    from genotok.inference.output import write_stream
    from genotok.report.figures.explanation import draw_explanation
    from genotok.report.figures.style import styled

    earlier = {*claim_folder(out, [source, model], r"effects\.tsv|\d+_.*\.png")}
    for picture in (file for file in sorted(earlier) if file.suffix == ".png"):
        if b"Software\0genotok" not in picture.read_bytes():
            raise in_the_way(picture)

    def drawn() -> Iterator["pd.DataFrame"]:
        for number, table in enumerate(explain(model, source, column, label, any_length), start=1):
            if number <= figures:
                name = re.sub(r"[^\w.-]+", "_", table["name"].iloc[0])[:60]
                with styled(), files.whole(path := out / f"{number}_{name}.png") as draft:
                    draw_explanation(table).savefig(
                        draft, dpi=200, metadata={"Software": "genotok"}
                    )
                earlier.discard(path)
            yield table

    write_stream(drawn(), out / "effects.tsv")
    for figure in earlier - {out / "effects.tsv"}:  # of other sequences
        figure.unlink()


def export(model: AnyModel, out: Annotated[Path, typer.Option(help="An empty folder.")]) -> None:
    """Write a Mamba or BERT, with its tokenizer and a model card, for plain transformers."""
    from genotok.inference.export import export

    export(model, out)
