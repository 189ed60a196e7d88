"""ESM with learned positions, in transformers' own class: the first Nucleotide Transformers."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from genotok.models import attention, published
from genotok.models.backbone import Backbone
from genotok.models.offline import offline
from genotok.tokenization.base import Tokenizer

with offline():
    from transformers import EsmConfig, EsmModel

DECLARATION = {
    "objective": "masked",
    "options": {
        "width": {"default": 1280, "min": 1},
        "layers": {"default": 24, "min": 1},
        "heads": {"default": 20, "min": 1},
        "positions": {"default": 1000, "min": 4},
        "mlp": {"default": None, "type": "int", "min": 1},  # 4 x width unless given
        "token_dropout": {"default": True},  # zero the masked tokens, and rescale the others
    },
}
NORM_EPSILON = 1e-12
NO_TOKEN = -1


class Esm(Backbone):
    def __init__(
        self,
        vocab_size: int,
        width: int,
        layers: int,
        heads: int,
        positions: int,
        mlp: int | None,
        token_dropout: bool,
    ):
        super().__init__()
        attention.head_width(width, heads)
        self.width, self.context = width, positions
        config = EsmConfig(
            vocab_size=vocab_size,
            hidden_size=width,
            num_hidden_layers=layers,
            num_attention_heads=heads,
            intermediate_size=mlp or 4 * width,
            max_position_embeddings=positions + published.ESM_FIRST_POSITION,
            hidden_dropout_prob=0.0,
            attention_probs_dropout_prob=0.0,
            layer_norm_eps=NORM_EPSILON,
            position_embedding_type="absolute",
            emb_layer_norm_before=False,
            token_dropout=token_dropout,
            pad_token_id=None,  # the mask hides padding, whatever its id
            attn_implementation="sdpa",
        )
        self.esm = EsmModel(config, add_pooling_layer=False)
        self.esm.embeddings.mask_token_id = NO_TOKEN
        del self.esm.contact_head  # for proteins
        # Its hook for rotary checkpoints makes a cycle, which would keep each seed's weights alive.
        self.esm._load_state_dict_pre_hooks.clear()

    def attach(self, tokenizer: Tokenizer) -> None:
        self.esm.embeddings.mask_token_id = NO_TOKEN if tokenizer.mask is None else tokenizer.mask

    def forward(self, ids: Tensor, lengths: Tensor | None = None) -> Tensor:
        places = torch.arange(ids.shape[1], device=ids.device) + published.ESM_FIRST_POSITION
        real = attention.real_positions(ids, lengths)
        hidden: Tensor = self.esm(
            input_ids=ids, attention_mask=real, position_ids=places[None]
        ).last_hidden_state
        return hidden

    def token_logits(self, hidden: Tensor) -> Tensor:
        return F.linear(hidden, self.esm.embeddings.word_embeddings.weight)

    def new_head(self, outputs: int, positions: int) -> nn.Module:
        return attention.FirstTokenHead(self.width, outputs, dropout=0.0)


build = Esm


def adopt(config: dict[str, Any], tensors: published.Tensors) -> published.Adopted:
    published.expect(
        config,
        position_embedding_type="absolute",
        pad_token_id=published.ESM_FIRST_POSITION - 1,
        layer_norm_eps=NORM_EPSILON,
        hidden_dropout_prob=0,
        attention_probs_dropout_prob=0,
    )
    options = published.esm_options(config)
    options |= published.settings(config, token_dropout="token_dropout")
    state = published.renamed(tensors, {}, unused=published.ESM_UNUSED)
    return published.checked("esm", published.vocab_size(config), options, state)
