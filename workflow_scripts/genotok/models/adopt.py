"""Loading published weights, strictly, into our own class."""

from pathlib import Path
from typing import Any

from genotok import files
from genotok.errors import InputError
from genotok.models import checkpoints, published
from genotok.models.build import check_backbone, unfilled
from genotok.progress import log
from genotok.settings.kinds import kind
from genotok.settings.paths import LISTING
from genotok.tokenization.base import Tokenizer
from genotok.tokenization.kinds import file
from genotok.tokenization.store import tokenizer_checksum

ROW_MULTIPLE = 8  # some publishers pad their token table to this


def _came_with(folder: Path, tokenizer: Tokenizer) -> bool:
    if not (folder / "tokenizer.json").exists():
        return False
    theirs = file.train(str(folder), as_published=True)
    return tokenizer_checksum(theirs) == tokenizer_checksum(tokenizer)


def _check_fit(folder: Path, tokenizer: Tokenizer, rows: int) -> None:
    tokens = tokenizer.vocab_size
    # A tokenizer that is known to be the weights' own may leave any number of rows spare.
    is_theirs = tokenizer.kind == "file" and _came_with(folder, tokenizer)
    if rows < tokens or not (is_theirs or rows in (tokens, tokens + -tokens % ROW_MULTIPLE)):
        raise InputError(
            f"these weights are for {rows:,} tokens, and the model's tokenizer has "
            f"{tokens:,}; use the one that was published with them"
        )
    # Our 6-mers, for one, are DNABERT's tokens in another order.
    if not (is_theirs or tokenizer.kind == "published"):
        raise InputError(
            "the model's tokenizer numbers its tokens in its own way; published weights "
            "need one of kind 'published', or their own folder's as a 'file' with `as_published`"
        )


def adopt(
    name: str,
    folder: Path,
    tokenizer: Tokenizer,
    given: dict[str, Any],
    keep_layers: int | None,
    out: Path,
) -> dict[str, Any]:
    """Write a backbone to `out`, and give its record. Options `given` must be the weights'."""
    architecture = kind("architecture", name)
    module = architecture.load()
    if not (hasattr(module, "adopt") or hasattr(module, "adopt_folder")):
        raise InputError(f"{name!r} cannot load published weights", folder)
    if not folder.is_dir():
        raise InputError("expected a folder with config.json and the weights", folder)
    try:
        if hasattr(module, "adopt_folder"):
            rows, options, state = module.adopt_folder(folder, tokenizer)
        else:
            config = files.read_json(folder / "config.json")
            rows, options, state = module.adopt(config, published.read_tensors(folder))
        _check_fit(folder, tokenizer, rows)
    except InputError as error:
        is_placed = str(error).startswith(str(folder))
        raise InputError(str(error), None if is_placed else folder) from None
    options = architecture.options(options)
    for key in (key for key in given if given[key] != options[key]):
        cause = f"these weights have {key} {options[key]}, not {given[key]}; leave that setting out"
        raise InputError(cause, folder)
    layers = options["layers"]
    options["layers"] = min(layers, keep_layers or layers)
    blueprint = checkpoints.Blueprint(name, options, rows)
    with unfilled():
        backbone = blueprint.build(tokenizer)
    if options["layers"] < layers:
        state = {name: state[name] for name in backbone.state_dict()}
    backbone.load_state_dict(state, strict=True)
    del state
    if hasattr(module, "adopt_folder"):
        check_backbone(backbone, rows, name)
    with files.whole_folder(out) as draft:
        checkpoints.write_checkpoint(draft, backbone, blueprint, tokenizer)
    parameters = checkpoints.count_parameters(backbone)
    record = {"parameters": parameters, "options": options, "published_layers": layers}
    if (folder / LISTING).exists():
        record["commit"] = files.read_json(folder / LISTING)["sha"]
    log.info(f"Adopted {options['layers']} of {layers} layers, {parameters:,} parameters")
    return record
