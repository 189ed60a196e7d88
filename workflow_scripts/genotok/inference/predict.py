"""Predictions for new sequences."""

from collections.abc import Iterator
from functools import partial
from os import PathLike
from pathlib import Path

import pandas as pd

from genotok.inference.streams import Source, read_batches
from genotok.progress import log
from genotok.training.predictors import Predictor, load_model, output_table

Model = Predictor | str | PathLike[str]


def as_predictor(model: Model) -> Predictor:
    predictor = model if isinstance(model, Predictor) else load_model(Path(model))
    if not predictor.lengths:
        log.warning("This model does not say what lengths it was trained on; give it only such")
    return predictor


def predict(
    model: Model, source: Source, column: str | None = None, any_length: bool = False
) -> Iterator[pd.DataFrame]:
    """Tables of `name`, `predicted` and any probabilities, batch by batch in input order.

    `model` is a fine-tuned model or its folder; `source` a FASTA file, a table or strings.
    """
    predictor = as_predictor(model)
    fault_of = partial(predictor.fault_of, any_length=any_length)
    for batch in read_batches(source, column, fault_of=fault_of):
        yield output_table(predictor, batch.bases).add_column(0, "name", [batch.names]).to_pandas()
