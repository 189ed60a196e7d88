"""A vector for each sequence: the mean of the last layer's states over its real tokens."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd
from torch import Tensor, nn

from genotok import files
from genotok.errors import InputError
from genotok.inference.predict import Model
from genotok.inference.streams import Source, read_batches
from genotok.models.backbone import mean_over
from genotok.training.device import best_device, token_budget, within_memory
from genotok.training.finetune import NetworkPredictor, load_pretrained, restore
from genotok.training.objectives.supervised import Classifier
from genotok.training.predictors import Predictor


class _Mean(nn.Module):
    def forward(self, hidden: Tensor, pooled: Tensor) -> Tensor:
        return mean_over(hidden, pooled)


def _embedder(model: Model) -> Classifier:
    """The backbone with a mean in place of a head, so long sequences get the same windows."""
    if not isinstance(model, Predictor):
        folder = Path(model)
        record = files.read_record(folder / "model.json")
        if "framing" in record:
            return _embedder(restore(folder))
        if "tokenizer" not in record:
            raise InputError("holds a baseline, which has no embeddings", folder)
        backbone, tokenizer, framing = load_pretrained(folder)
    elif isinstance(model, NetworkPredictor):
        tuned = model.model
        backbone, tokenizer, framing = tuned.backbone, tuned.tokenizer, tuned.framing
    else:
        raise InputError("a baseline has no embeddings")
    embedder = Classifier(backbone, tokenizer, framing, outputs=1)
    embedder.head = _Mean()
    return embedder.to(best_device()).eval()


def embed(model: Model, source: Source, column: str | None = None) -> Iterator[pd.DataFrame]:
    """Tables of `name`, `e0`, `e1`, ..., batch by batch in the order of the input.

    `model` is a pretrained or fine-tuned network; `source` a FASTA file, a table or strings.
    """
    embedder = _embedder(model)
    for batch in read_batches(source, column):
        work = partial(embedder.outputs, batch.bases)
        vectors = within_memory(work, token_budget(embedder.backbone)).numpy()
        table = pd.DataFrame(vectors).add_prefix("e")
        table.insert(0, "name", batch.names)
        yield table
