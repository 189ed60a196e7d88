"""Predicting and explaining with a Mamba, beside transformers with the same weights."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
import transformers
from timing import Row, pieces_of, side_by_side

import genotok
from genotok.models.checkpoints import Blueprint
from genotok.tasks.types.classification import Classification
from genotok.tokenization.kinds.char import CharTokenizer
from genotok.training.finetune import NetworkPredictor
from genotok.training.objectives.framing import Framing
from genotok.training.objectives.supervised import Classifier

SHAPE = {"width": 64, "layers": 2, "states": 16}
PEER_BATCH = 64


@torch.no_grad()
def _theirs(model: torch.nn.Module, head: torch.nn.Linear, sequences: list[str]) -> np.ndarray:
    ids = torch.from_numpy(np.stack(CharTokenizer().encode(sequences))).long()
    means = [model(part, use_cache=False)[0].mean(1) for part in ids.split(PEER_BATCH)]
    return (torch.cat(means) @ head.weight.T + head.bias).softmax(1).numpy()


def _mutants(sequence: str) -> list[str]:
    return [
        sequence[:at] + base + sequence[at + 1 :]
        for at, old in enumerate(sequence)
        for base in "ACGT".replace(old, "")
    ]


def rows(fasta: Path, scratch: Path) -> Iterator[Row]:
    transformers.logging.set_verbosity_error()
    tokenizer = CharTokenizer()
    blueprint = Blueprint("mamba", SHAPE, tokenizer.vocab_size)
    model = Classifier(blueprint.build(tokenizer), tokenizer, Framing(False, False), 2).eval()
    ours = NetworkPredictor(model, blueprint, Classification(["no", "yes"]))
    config = transformers.MambaConfig(
        vocab_size=tokenizer.vocab_size, hidden_size=SHAPE["width"], num_hidden_layers=2
    )
    peer = transformers.MambaModel(config).eval()
    peer.load_state_dict(model.backbone.state_dict())
    theirs = partial(_theirs, peer, model.head)
    for count, length in [(500, 100), (10, 4000)]:
        pieces = pieces_of(fasta, scratch, length, 2 * count * length)
        pieces = [piece for piece in pieces if len(piece) == length][:count]
        error = abs(ours.predict_proba(pieces) - theirs(pieces)).max()
        contenders = {
            "genotok": lambda pieces=pieces: list(genotok.predict(ours, pieces)),
            "transformers": partial(theirs, pieces),
        }
        what = f"`predict`, Mamba 64 x 2, {count} x {length:,} bases"
        yield side_by_side(what, contenders, 3, f"the same to {error:.0e}")
    sequence = pieces[0][:150]
    contenders = {
        "genotok": lambda: list(genotok.explain(ours, [sequence])),
        "transformers": lambda: theirs(_mutants(sequence)),
    }
    yield side_by_side("`explain`, the same, 150 bases", contenders, 3)
