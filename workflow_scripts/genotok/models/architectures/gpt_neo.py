"""GPT-Neo (Black et al. 2021), in transformers' own class: a causal model of English text.

Layers attend in turn to everything before them and to the last `local_window` tokens.
"""

from typing import Any

import torch.nn.functional as F
from torch import Tensor, nn

from genotok.errors import InputError
from genotok.models import attention, published
from genotok.models.backbone import Backbone
from genotok.models.offline import offline

with offline():
    from transformers import GPTNeoConfig, GPTNeoModel

DECLARATION = {
    "objective": "next_token",
    "options": {
        "width": {"default": 768, "min": 1},
        "layers": {"default": 12, "min": 1},
        "heads": {"default": 12, "min": 1},
        "positions": {"default": 2048, "min": 2},
        "mlp": {"default": None, "type": "int", "min": 1},  # 4 x width unless given
        "local_window": {"default": 256, "min": 1},
    },
}
NORM_EPSILON = 1e-5


def _reach(layers: int) -> list[str]:
    return [("global", "local")[layer % 2] for layer in range(layers)]


class GptNeo(Backbone):
    def __init__(
        self,
        vocab_size: int,
        width: int,
        layers: int,
        heads: int,
        positions: int,
        mlp: int | None,
        local_window: int,
    ):
        super().__init__()
        attention.head_width(width, heads)
        self.width, self.context = width, positions
        config = GPTNeoConfig(
            vocab_size=vocab_size,
            hidden_size=width,
            num_layers=layers,
            num_heads=heads,
            intermediate_size=mlp,
            max_position_embeddings=positions,
            attention_types=[[_reach(layers), 1]],
            window_size=local_window,
            layer_norm_epsilon=NORM_EPSILON,
            bos_token_id=None,
            eos_token_id=None,
            use_cache=False,
        )
        self.transformer = GPTNeoModel(config)

    def forward(self, ids: Tensor, lengths: Tensor | None = None) -> Tensor:
        # No mask: a token sees only those before it, and padding lies after.
        hidden: Tensor = self.transformer(input_ids=ids).last_hidden_state
        return hidden

    def token_logits(self, hidden: Tensor) -> Tensor:
        return F.linear(hidden, self.transformer.wte.weight)

    def new_head(self, outputs: int, positions: int) -> nn.Module:
        return attention.LastTokenHead(self.width, outputs, bias=False)

    def decays(self, name: str, parameter: Tensor) -> bool:
        return super().decays(name, parameter) and not name.endswith(("wte.weight", "wpe.weight"))


build = GptNeo


def adopt(config: dict[str, Any], tensors: published.Tensors) -> published.Adopted:
    published.expect(
        config,
        activation_function="gelu_new",
        layer_norm_epsilon=NORM_EPSILON,
        attention_dropout=0,
        embed_dropout=0,
        resid_dropout=0,
    )
    options = published.settings(
        config,
        width="hidden_size",
        layers="num_layers",
        heads="num_heads",
        positions="max_position_embeddings",
        local_window="window_size",
    )
    options["mlp"] = config.get("intermediate_size")
    pattern = published.settings(config, pattern="attention_types")["pattern"]
    if GPTNeoConfig.expand_attention_types_params(pattern) != _reach(options["layers"]):
        raise InputError("config.json: only layers that are global and local in turn are built")
    state = published.renamed(
        tensors, {}, unused=r"lm_head\.weight|.*\.attn\.attention\.(bias|masked_bias)"
    )
    return published.checked("gpt_neo", published.vocab_size(config), options, state)
