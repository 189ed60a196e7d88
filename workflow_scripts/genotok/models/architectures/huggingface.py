"""Any encoder or decoder for which transformers has a class, with published weights.

No code that comes with a model is run. Its states are averaged for a task, by a fresh head.
"""

import re
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import CONFIG_MAPPING, AutoConfig, AutoModel, AutoTokenizer

from genotok import files
from genotok.errors import InputError
from genotok.models import attention, published
from genotok.models.backbone import Backbone
from genotok.models.offline import offline
from genotok.sequences.alphabet import to_strings
from genotok.tokenization.base import Tokenizer
from genotok.tokenization.checks import probes

DECLARATION = {
    "objective": None,
    "needs_weights": True,
    "options": {  # both come from the weights' config.json
        "config": {"default": None, "type": "dict"},
        "layers": {"default": None, "type": "int", "min": 1},
    },
}
_OURS = {  # by what `auto_map` names
    "bert_layers": "dnabert2",
    "modeling_esm": "nt_v2",
    "modeling_hyena": "hyenadna",
    "modeling_caduceus": "caduceus",
}
# Such keys can make transformers fetch a kernel, or read another file.
_NOT_SHAPE = r"_.*|.*_implementation|transformers_weights"


def _stock_config(said: dict[str, Any], layers: int | None = None) -> Any:
    if code := said.get("auto_map"):  # even where its type is a stock one, as DNABERT-2's is
        ours = next((name for mark, name in _OURS.items() if mark in str(code)), None)
        hint = f"use `architecture: {ours}`" if ours else "write it as an architecture of your own"
        raise InputError(f"this model needs code of its own, which genotok never runs; {hint}")
    if (name := said.get("model_type")) not in CONFIG_MAPPING:
        raise InputError(f"this version of transformers has no model of type {name!r}")
    if said.get("quantization_config"):
        raise InputError("quantized weights cannot be fine-tuned here")
    shape = {key: value for key, value in said.items() if not re.fullmatch(_NOT_SHAPE, key)}
    config = AutoConfig.for_model(**shape)
    if config.is_encoder_decoder or config.sub_configs:
        raise InputError(f"{name!r} has several parts; only an encoder or a decoder can be used")
    config.use_cache = False
    if layers and layers != config.num_hidden_layers:
        config.num_hidden_layers = layers
    return config


class Stock(Backbone):
    closing = True  # if the tokenizer has a token for it

    @offline()
    def __init__(self, vocab_size: int, config: dict[str, Any] | None, layers: int | None):
        super().__init__()
        if config is None:
            raise InputError("'huggingface' is built only from published weights")
        shape = _stock_config(config, layers)
        self.model = AutoModel.from_config(shape, trust_remote_code=False, dtype=torch.float32)
        if hasattr(self.model, "pooler"):
            self.model.pooler = None
        self.width = getattr(shape, "word_embed_proj_dim", shape.hidden_size)
        if (positions := getattr(shape, "max_position_embeddings", None) or 0) > 0:
            # RoBERTa and ESM count their positions on from the padding id.
            skipped = getattr(getattr(self.model, "embeddings", None), "padding_idx", None)
            self.context = positions - (0 if skipped is None else skipped + 1)

    def forward(self, ids: Tensor, lengths: Tensor | None = None) -> Tensor:
        real = attention.real_positions(ids, lengths)
        mask = torch.ones_like(ids) if real is None else real.long()
        hidden: Tensor = self.model(input_ids=ids, attention_mask=mask).last_hidden_state
        return hidden

    def decays(self, name: str, parameter: Tensor) -> bool:
        return super().decays(name, parameter) and not re.search(r"embed|\.w[tp]e\.", name)


build = Stock


def _check_ids(folder: Path, tokenizer: Tokenizer) -> None:
    """A tokenizer's class in transformers may add to what its tokenizer.json says."""
    theirs = AutoTokenizer.from_pretrained(folder, trust_remote_code=False, local_files_only=True)
    ours = tokenizer.add_special_tokens(tokenizer.tokenize(probes()), True, True).ids.rows()
    if theirs(to_strings(probes()), verbose=False)["input_ids"] != [row.tolist() for row in ours]:
        raise InputError(
            "transformers gives other ids than this model's tokenizer.json does; load the "
            "tokenizer there, and save it again with `save_pretrained`"
        )


@offline()
def adopt_folder(folder: Path, tokenizer: Tokenizer) -> published.Adopted:
    config = _stock_config(said := files.read_json(folder / "config.json"))
    try:
        if tokenizer.kind == "file":
            _check_ids(folder, tokenizer)
        model, report = AutoModel.from_pretrained(
            folder, config=config, dtype=torch.float32, output_loading_info=True,
            trust_remote_code=False, local_files_only=True, weights_only=True,
        )  # fmt: skip
    except InputError:
        raise
    except Exception as error:  # each format and class fails in its own way
        raise InputError(f"transformers cannot load this as plain data: {error}") from None
    # transformers would leave these random, with a warning.
    if missing := sorted(name for name in report["missing_keys"] if not name.startswith("pooler")):
        raise InputError(f"the weights lack {len(missing)} tensors, such as {missing[0]}")
    tensors = {f"model.{name}": tensor for name, tensor in model.state_dict().items()}
    state = published.renamed(tensors, {}, unused=r"model\.pooler\..*")
    rows = len(model.get_input_embeddings().weight)
    return rows, {"config": said, "layers": config.num_hidden_layers}, state
