"""A Mamba or BERT as a folder that plain transformers loads, checked to give the same outputs.

What transformers has no class for, a head on Mamba or an LSTM on BERT, goes in `head.safetensors`,
and the model card shows the few lines that apply it.
"""

from pathlib import Path
from typing import Any

import jinja2
import torch
import transformers
from safetensors.torch import save_file
from torch import nn

from genotok import __version__, files
from genotok.errors import InputError
from genotok.models import checkpoints
from genotok.models.architectures import bert, mamba
from genotok.models.backbone import Backbone
from genotok.models.offline import offline
from genotok.models.published import Tensors
from genotok.progress import log
from genotok.tokenization.base import Tokenizer
from genotok.tokenization.kinds.hybrid import HybridTokenizer
from genotok.tokenization.pieces import PieceTokenizer
from genotok.tokenization.store import write_tokenizer
from genotok.training.finetune import load_pretrained, restore
from genotok.training.objectives.framing import Framing

TOLERANCE = 1e-3


def _under(prefix: str, module: nn.Module | None) -> Tensors:
    return {f"{prefix}.{name}": t for name, t in (module.state_dict() if module else {}).items()}


def _mamba(backbone: mamba.Mamba, head: Any, shared: dict[str, Any]) -> tuple[Any, Tensors]:
    config = transformers.MambaConfig(
        vocab_size=backbone.embeddings.num_embeddings,
        hidden_size=backbone.width,
        num_hidden_layers=len(backbone.layers),
        state_size=backbone.get_parameter("layers.0.mixer.A_log").shape[1],
        **shared,
    )
    model = transformers.MambaModel(config) if head else transformers.MambaForCausalLM(config)
    model.base_model.load_state_dict(backbone.state_dict())
    return model, _under("head", head)


def _bert(backbone: bert.Bert, head: Any, shared: dict[str, Any]) -> tuple[Any, Tensors]:
    tables, layers = backbone.bert.embeddings, backbone.bert.encoder.layer
    config = transformers.BertConfig(
        vocab_size=tables.word_embeddings.num_embeddings,
        hidden_size=tables.word_embeddings.embedding_dim,
        num_hidden_layers=len(layers),
        num_attention_heads=layers[0].head_shape[0],
        intermediate_size=layers[0].intermediate.dense.out_features,
        max_position_embeddings=tables.position_embeddings.num_embeddings,
        hidden_dropout_prob=backbone.dropout,
        attention_probs_dropout_prob=layers[0].attention_dropout,
        layer_norm_eps=bert.NORM_EPSILON,
        **shared,
    )
    encoder = backbone.bert.state_dict()
    if backbone.lstm:
        model = transformers.BertModel(config, add_pooling_layer=False)
        model.load_state_dict(encoder)
        reader = _under("head", head) if head else _under("predictions", backbone.predictions)
        return model, _under("lstm", backbone.lstm) | reader
    if head:
        model = transformers.BertForSequenceClassification(config)
        model.bert.load_state_dict(encoder | _under("pooler.dense", head.dense))
        model.classifier.load_state_dict(head.out_proj.state_dict())
        return model, {}
    model = transformers.BertForMaskedLM(config)
    model.bert.load_state_dict(encoder)
    transform = backbone.predictions.state_dict()
    model.cls.predictions.bias.data.copy_(transform.pop("bias"))
    model.cls.predictions.transform.load_state_dict(transform)
    return model, {}


@torch.no_grad()
def _difference(folder: Path, loader: Any, backbone: Backbone, head: Any, rows: int) -> float:
    """Between our outputs and those of the saved model, as transformers loads it."""
    ids = torch.randint(rows, (2, 4), generator=torch.Generator().manual_seed(0))
    has_lstm = getattr(backbone, "lstm", None) is not None
    options = {"add_pooling_layer": False} if has_lstm else {}
    theirs = loader.from_pretrained(folder, **options).eval()(ids)
    ours = backbone.encode(ids) if has_lstm else backbone(ids)  # type: ignore[operator]
    if "logits" in theirs:
        ours = head(ours, ids >= 0) if head else backbone.token_logits(ours)
    return float((ours - theirs[0]).abs().max())


@torch.no_grad()
def _fold_in(head: nn.Module, mean: float = 0, deviation: float = 1) -> None:
    """Make the last layer give the labels' own units, if they have any."""
    *_, last = (layer for layer in head.modules() if isinstance(layer, nn.Linear))
    last.weight.mul_(deviation)
    last.bias.mul_(deviation).add_(mean)


def _load(folder: Path) -> tuple[Backbone, nn.Module | None, Tokenizer, Framing, dict[str, Any]]:
    record = files.read_record(folder / "model.json")
    if record["architecture"] not in ("mamba", "bert"):
        cause = f"transformers has no class for our {record['architecture']}; mamba and bert export"
        raise InputError(cause, folder)
    if "framing" in record:
        model = restore(folder).model.cpu()
        _fold_in(model.head, **record.get("units", {}))
        if model.framing.pool_padding:
            raise InputError("was trained to pool over padding, unlike transformers", folder)
        return model.backbone, model.head, model.tokenizer, model.framing, record
    backbone, tokenizer, framing = load_pretrained(folder)
    return backbone, None, tokenizer, framing, record


@offline()
def export(model: Path | str, out: Path | str) -> None:
    """Write a pretrained or fine-tuned model's folder to `out`, with a model card."""
    out = Path(out)
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError("already exists; give a new or an empty folder", out)
    backbone, head, tokenizer, framing, record = _load(Path(model))
    special = {"pad": tokenizer.pad, "bos": tokenizer.cls, "eos": tokenizer.sep}
    shared: dict[str, Any] = {f"{role}_token_id": at for role, at in special.items()}
    if head:
        names = dict(enumerate(record["classes"] or ["value"]))
        shared |= {"id2label": names, "label2id": {name: at for at, name in names.items()}}
    convert: Any = _mamba if isinstance(backbone, mamba.Mamba) else _bert
    converted, extra = convert(backbone, head, shared)
    transformers.logging.disable_progress_bar()
    with files.whole_folder(out) as draft:
        converted.save_pretrained(draft)
        write_tokenizer(tokenizer, draft, closing=framing.closing)
        if extra:
            tensors = {name: tensor.clone().contiguous() for name, tensor in extra.items()}
            save_file(tensors, draft / "head.safetensors")
        difference = _difference(draft, type(converted), backbone, head, tokenizer.vocab_size)
        scale = max(1, sum(map(abs, record.get("units", {}).values())))
        if not difference <= TOLERANCE * scale:
            raise InputError(f"transformers' outputs differ from ours by {difference:.1e}", model)
        source = Path(__file__).with_name("model_card.md").read_text(encoding="utf-8")
        template = jinja2.Template(source, trim_blocks=True, undefined=jinja2.StrictUndefined)
        card = template.render(
            record=record,
            loader=type(converted).__name__,
            tuned=head is not None,
            tokenizer=tokenizer,
            k=tokenizer.k if isinstance(tokenizer, HybridTokenizer) else None,
            cut=tokenizer.cut if isinstance(tokenizer, PieceTokenizer) else None,
            cuts_ends=framing.cuts,
            limit=framing.limit,
            parameters=sum(map(checkpoints.count_parameters, filter(None, [backbone, head]))),
            version=__version__,
        )
        files.write_text(draft / "README.md", card + "\n")
    log.info(f"Wrote {out}; transformers' outputs match to {difference:.0e}")
