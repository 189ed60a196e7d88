"""Stock transformers models, from a folder and from a stand-in for the Hub."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from mirror import server  # noqa: F401
from own_examples import example
from safetensors.torch import load_file
from support import call_step, run_jobs
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from genotok import embed, load_model
from genotok.errors import InputError

COMMIT, MODEL = "a1" * 20, "distilbert/distilgpt2"
SHAPE = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "vocab_size": 24}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def publish(folder, family):
    """A tiny model with its head for pretraining and its tokenizer, as transformers saves them."""
    ids = {token: at for at, token in enumerate(["<s>", "<pad>", "</s>", *"ACGTN", "GT"])}
    library = Tokenizer(models.BPE(ids, [("G", "T")]))
    library.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    if family == "roberta":
        library.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
        config = transformers.RobertaConfig(
            **SHAPE, intermediate_size=8, max_position_embeddings=34
        )
        model = transformers.RobertaForMaskedLM(config)
    else:
        config = transformers.GPT2Config(**SHAPE, bos_token_id=0, eos_token_id=2)
        model = transformers.GPT2LMHeadModel(config)
    model.save_pretrained(folder)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=library, eos_token="</s>")
    tokenizer.save_pretrained(folder)
    return model.eval().base_model, tokenizer


def adopted(**settings):
    plan = example("from_hub", models={"gpt2": {"weights": "model", **settings}})
    return run_jobs(plan, "tokenizer", "adopt").pretrained("gpt2")


def fetch(plan):
    return [call_step(plan, f"download/{path}") for path in plan.subjects("download")]


@pytest.mark.parametrize(("family", "layers"), [("gpt2", 2), ("roberta", 2), ("roberta", 1)])
def test_a_folder_gives_the_states_that_transformers_does(family, layers):
    model, tokenizer = publish("model", family)
    sequences = ["ACGTTGCANNGTA", "GTA", "A" * 30]  # the last fills RoBERTa's context
    ours = next(embed(folder := adopted(keep_layers=layers), sequences)).iloc[:, 1:].to_numpy()
    for row, sequence in zip(ours, sequences, strict=True):
        with torch.no_grad():
            states = model(**tokenizer(sequence, return_tensors="pt"), output_hidden_states=True)
        real = states.hidden_states[layers][0, slice(1, -1) if family == "roberta" else slice(None)]
        np.testing.assert_allclose(row, real.mean(0), atol=1e-5)
    assert np.isfinite(next(embed(folder, ["A" * 31, "A" * 1100])).iloc[:, 1:].to_numpy()).all()


def test_the_example_fetches_one_commit_once_and_trains(server, monkeypatch):  # noqa: F811
    monkeypatch.setenv("HF_ENDPOINT", server.url)
    publish(folder := server.root / MODEL / "resolve" / COMMIT, "gpt2")
    names = [*(file.name for file in folder.iterdir()), "modeling.py", "pytorch_model.bin"]
    (listing := server.root / "api/models" / MODEL / "revision/main").parent.mkdir(parents=True)
    siblings = [{"rfilename": name} for name in names]
    listing.write_text(json.dumps({"id": MODEL, "sha": COMMIT, "siblings": siblings}))
    plan = example("from_hub")
    assert not server.requests
    (fetched,) = fetch(plan)
    assert len(fetched["downloads"]) == 5  # the listing, config, weights and the tokenizer's two
    assert all(MODEL in row["url"] for row in fetched["downloads"].values())
    assert not any("modeling.py" in path or ".bin" in path for path, _ in server.requests)
    server.requests.clear()
    shutil.rmtree(server.root)
    fetch(plan)
    layout = run_jobs(plan, "task", "tokenizer", "adopt", "finetune/gpt2")
    assert not server.requests
    assert json.loads(layout.pretraining("gpt2").read_text())["commit"] == COMMIT
    model = load_model(layout.root / "finetuned" / "gpt2" / "chr20_donors")
    assert model.predict_proba(["ACGT"], any_length=True).sum() == pytest.approx(1)
    with pytest.raises(InputError, match=r"404.*Check the name 'no/such'"):
        fetch(example("from_hub", models={"gpt2": {"weights": "hf://no/such"}}))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"models": {"gpt2": {"weights": "hf://gpt2"}}}, "expected hf://owner/name"),
        ({"models": {"gpt2": {"weights": "hf://a/../b"}}}, "expected hf://owner/name"),
        ({"models": {"gpt2": {"weights": None}}}, "needs `weights`"),
    ],
)
def test_a_bad_entry_is_refused_when_planned(changes, cause):
    with pytest.raises(InputError, match=cause):
        example("from_hub", **changes)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"auto_map": {"AutoModel": "bert_layers.BertModel"}}, "never runs; use `.*dnabert2`"),
        ({"model_type": "unheard_of"}, "no model of type 'unheard_of'"),
        ({"is_encoder_decoder": True}, "only an encoder or a decoder"),
        ({"n_layer": 3}, "the weights lack 12 tensors"),
    ],
)
def test_a_model_that_cannot_be_loaded_whole_is_refused(changes, cause):
    publish("model", "gpt2")
    (path := Path("model/config.json")).write_text(
        json.dumps(json.loads(path.read_text()) | changes)
    )
    with pytest.raises(InputError, match=cause):
        adopted()


def test_a_pickle_is_read_only_if_it_holds_tensors_alone():
    publish("model", "gpt2")
    tensors = {name: t.clone() for name, t in load_file("model/model.safetensors").items()}
    Path("model/model.safetensors").unlink()
    torch.save(tensors, "model/pytorch_model.bin")
    saved = load_file(adopted() / "model.safetensors")
    assert torch.equal(saved["model.wte.weight"], tensors["transformer.wte.weight"])
    torch.save(tensors | {"more": Path("x")}, "model/pytorch_model.bin")
    with pytest.raises(InputError, match="cannot load this as plain data"):
        adopted()


def test_another_tokenizer_is_refused():
    publish("model", "gpt2")
    with pytest.raises(InputError, match="these weights are for 24 tokens"):
        adopted(tokenizer="char")
