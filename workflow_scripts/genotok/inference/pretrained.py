"""A backbone that has not been fine-tuned, ready to be used."""

from pathlib import Path

from genotok.models import checkpoints
from genotok.models.backbone import Backbone
from genotok.tokenization.base import Tokenizer
from genotok.training.framing import Framing


def load_pretrained(folder: Path) -> tuple[Backbone, Tokenizer, Framing]:
    backbone, tokenizer = checkpoints.load_backbone(folder)
    return backbone, tokenizer, Framing(backbone.opening, backbone.closing, backbone.context)
