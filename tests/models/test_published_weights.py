"""Published weights, through the real jobs."""

import csv
import gzip
import json
from fractions import Fraction

import numpy as np
import pytest
import torch
import transformers
from published_attention import LAYOUTS, described, entries, write_checkpoint
from safetensors.torch import load_file
from support import (
    DEMO,
    SHARED,
    needs_shared,
    plan_of,
    run_jobs,
    tiny_config,
    train_study,
    write_rows,
)

import genotok
from genotok import files
from genotok.errors import InputError
from genotok.models import checkpoints, published
from genotok.settings.kinds import kind


def study(folder, name, weights=None, **model):
    tokenizer, entry = entries(name, weights or write_checkpoint(name, folder / name))
    return tiny_config(
        folder,
        study={"models": ["net"], "seeds": 1},
        tokenizers={name: tokenizer},
        models={"net": entry | model},
        finetune={"steps": 2, "learning_rate": 1e-4, "batch_size": 8},
    )


def adopted(config):
    folder = run_jobs(plan_of(config), "tokenizer", "adopt").pretrained("net")
    blueprint, tokenizer, _ = checkpoints.open_checkpoint(folder)
    checkpoints.load_weights(backbone := blueprint.build(tokenizer), folder)
    return backbone.eval()


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_is_adopted_cut_down_and_fine_tuned(tmp_path, name):
    layout = train_study(study(tmp_path, name, keep_layers=1))
    record = files.read_record(layout.pretraining("net"))
    assert (record["options"]["layers"], record["published_layers"]) == (1, 2)
    kept = load_file(layout.pretrained("net") / "model.safetensors").values()
    assert record["parameters"] == sum(tensor.numel() for tensor in kept)
    first = [t for key, t in published.read_tensors(tmp_path / name).items() if ".1." not in key]
    assert all(any(torch.equal(ours, theirs) for theirs in first) for ours in kept)
    model = genotok.load_model(layout.finetuned("net", "motif"))
    assert np.isfinite(model.predict_proba(["ACGTNACGTACGTA", "A"], any_length=True)).all()


@pytest.mark.parametrize("name", ["dnabert_4", "grover", "nt_human_ref", "gpt_neo"])
def test_logits_match_the_published_classifier_in_transformers(tmp_path, name):
    ours = adopted(study(tmp_path, name))
    theirs = transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path / name)
    head = ours.new_head(2, 0).eval()
    their_head = [
        p
        for key, p in theirs.named_parameters()
        if key.startswith(("classifier", "score")) or "pooler" in key
    ]
    for our_weight, their_weight in zip(head.parameters(), their_head, strict=True):
        our_weight.data.copy_(their_weight)
    pad = theirs.config.pad_token_id = theirs.config.pad_token_id or 0
    lengths = torch.tensor([5, 30, 17])
    real = torch.arange(30) < lengths[:, None]
    ids = torch.randint(2, 40, (3, 30)).where(real, pad)
    ids[1, 3] = 2  # NT's <mask>
    output, hidden = theirs(ids, attention_mask=real, output_hidden_states=True), ours(ids, lengths)
    torch.testing.assert_close(hidden[real], output.hidden_states[-1][real])
    torch.testing.assert_close(head(hidden, real), output.logits)


def meta_adopt(architecture, config, shapes):
    with torch.device("meta"):
        tensors = {name: torch.empty(shape) for name, shape in shapes.items()}
        rows, options, _ = kind("architecture", architecture).load().adopt(config, tensors)
        return genotok.build_model(architecture, rows, **options)


FULL_SIZE = {  # rows, width, heads, MLP, layers; parameters; context
    "dnabert2": ((4096, 768, 12, 3072, 12), 116_477_952, None),
    "nt_v2": ((4107, 1024, 16, 4096, 29), 490_984_448, 2048),
    "bert": ((4101, 768, 12, 3072, 12), pytest.approx(89.2e6, abs=0.05e6), 512),
    "gpt_neo": ((50257, 768, 12, 3072, 12), 125_198_592, 2048),
    "esm": ((4105, 1280, 20, 5120, 24), pytest.approx(479e6, abs=0.5e6), 1000),
}


@pytest.mark.parametrize("architecture", FULL_SIZE)
def test_full_size_models_load_and_are_the_defaults(architecture):
    sizes, count, context = FULL_SIZE[architecture]
    model = meta_adopt(architecture, *described(architecture, *sizes))
    with torch.device("meta"):
        default = genotok.build_model(architecture, sizes[0])
    for each in model, default:
        assert (checkpoints.count_parameters(each), each.context) == (count, context)


@needs_shared
@pytest.mark.parametrize(
    ("architecture", "folder"),
    [("dnabert2", "dnabert2_117m"), ("nt_v2", "nt_v2_500m"), ("bert", "dnabert_6mer")],
)
def test_the_real_configs_are_accepted(architecture, folder):
    config = files.read_json(SHARED / "data" / "model_configs" / folder / "config.json")
    sizes, count, _ = FULL_SIZE[architecture]
    model = meta_adopt(architecture, config, described(architecture, *sizes)[1])
    assert checkpoints.count_parameters(model) == count


@pytest.mark.parametrize("architecture", FULL_SIZE)
def test_loading_is_strict(architecture):
    config, shapes = described(architecture, 50)
    name = next(name for name in shapes if ".1." in name)
    for changed, cause in [
        ({key: shape for key, shape in shapes.items() if key != name}, "1 missing"),
        (shapes | {"classifier.weight": (2, 2)}, r"1 unexpected \(classifier.weight\)"),
        (shapes | {name: (7,)}, r"1 of the wrong shape .* is \[7\]"),
    ]:
        with pytest.raises(InputError, match=cause):
            meta_adopt(architecture, config, changed)


def test_a_variant_that_computes_something_else_is_refused(tmp_path):
    config, path = study(tmp_path, "grover"), tmp_path / "grover" / "config.json"
    path.write_text(json.dumps(files.read_json(path) | {"hidden_act": "relu"}))
    with pytest.raises(InputError, match=r"grover: config\.json sets hidden_act to 'relu'"):
        adopted(config)


@pytest.mark.parametrize(
    ("tokenizer", "cause"),
    [("char", "for 4,101 tokens, and the model's tokenizer has 9"), ("kmer_6", "in its own way")],
)
def test_another_tokenizer_is_refused_even_if_its_size_fits(tmp_path, tokenizer, cause):
    with pytest.raises(InputError, match=cause):
        adopted(study(tmp_path, "dnabert_6", tokenizer=tokenizer))
    assert not (tmp_path / "results" / "tiny" / "pretrained").exists()


@pytest.mark.parametrize("file", ["model.safetensors", "pytorch_model.bin"])
def test_damaged_weights_are_named(tmp_path, file):
    path = write_checkpoint("grover", tmp_path, file) / file
    for content in path.read_bytes()[:-100], b"<html>Not found</html>", b"":
        path.write_bytes(content)
        with pytest.raises(InputError, match=f"{file}: damaged"):
            published.read_tensors(tmp_path)
    path.unlink()
    with pytest.raises(InputError, match="holds neither"):
        published.read_tensors(tmp_path)


def test_a_pickle_of_other_objects_is_not_loaded(tmp_path):
    torch.save({"weight": Fraction(1, 2)}, tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match="something other than tensors"):
        published.read_tensors(tmp_path)


@pytest.mark.slow
def test_the_real_gpt_neo_fine_tunes_on_splice_donors(tmp_path):
    from huggingface_hub import snapshot_download

    try:
        weights = snapshot_download(
            "EleutherAI/gpt-neo-125m",
            revision="21def0189f5705e2521767faed922f1f15e7d7db",
            allow_patterns=["config.json", "model.safetensors", "tokenizer*.json"],
        )
    except OSError as error:
        pytest.skip(f"the model hub cannot be reached: {error}")
    config = study(tmp_path, "gpt_neo", weights)
    for split in "train", "dev", "test":
        with gzip.open(DEMO / "donors" / f"{split}.csv.gz", "rt") as handle:
            rows = [(row["sequence"], row["label"]) for row in csv.DictReader(handle)]
        rows = [row for label in "01" for row in [r for r in rows if r[1] == label][:4]]
        write_rows(tmp_path / "motif" / f"{split}.csv", rows)
    config["finetune"] |= {"steps": 4, "learning_rate": 1e-5, "keep_best": "loss"}
    ours, sequence = adopted(config), "".join(sequence for sequence, _ in rows * 2)
    ids = transformers.AutoTokenizer.from_pretrained(weights).encode(sequence)
    layout = plan_of(config).layout
    assert genotok.load_tokenizer(layout.tokenizer("gpt_neo")).encode([sequence])[0].tolist() == ids
    assert len(ids) > 256  # the local layers' window
    ids, theirs = torch.tensor([ids]), transformers.AutoModel.from_pretrained(weights)
    with torch.no_grad():
        difference = (ours(ids) - theirs(ids).last_hidden_state).abs().max()
    assert difference < 1e-4
    del ours, theirs
    run_jobs(plan_of(config), "task", "finetune")
    history = files.read_record(layout.search("net", "motif"))["runs"][0]["history"]
    print(f"Largest difference {difference:g}; training loss", [h["train_loss"] for h in history])
    assert history[-1]["train_loss"] < history[0]["train_loss"]


def test_the_scratch_twin_of_published_weights_has_their_shape_and_none_of_their_values(tmp_path):
    config = study(tmp_path, "dnabert_6", keep_layers=1)
    config["study"] |= {"models": ["net_scratch"]}
    config["finetune"] |= {"learning_rate": 1e-9}
    layout = train_study(config)
    theirs = load_file(layout.pretrained("net") / "model.safetensors")
    twin = load_file(layout.finetuned("net_scratch", "motif") / "model.safetensors")
    for name, tensor in theirs.items():
        assert twin[f"backbone.{name}"].shape == tensor.shape
        assert tensor.ndim < 2 or not torch.allclose(twin[f"backbone.{name}"], tensor, atol=1e-4)
