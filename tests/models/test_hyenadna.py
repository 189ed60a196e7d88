import numpy as np
import published_ssm
import pytest
import torch
from ssm_checks import (
    adopted,
    assert_ignores_batch_mates,
    assert_ignores_padding,
    assert_logits_of_c,
    trained_on_motif,
)

import genotok
from genotok.errors import InputError
from genotok.models.architectures.hyenadna import causal_convolution
from genotok.models.checkpoints import count_parameters

FILTER = "hyena.backbone.layers.1.mixer.filter_fn."


def test_parameter_count_of_the_recipe():
    assert count_parameters(genotok.build_model("hyenadna", vocab_size=16)) == 3_277_568
    assert count_parameters(adopted("hyenadna", *published_ssm.hyenadna(256, 4))) == 3_277_568


@pytest.mark.parametrize("length", [1, 2, 3, 16, 17, 101, 257])
def test_the_fft_never_wraps_around(length):
    x, taps = np.random.default_rng(0).normal(size=(2, length))
    ours = causal_convolution(torch.tensor(x)[None, None], torch.tensor(taps)[None])
    np.testing.assert_allclose(ours[0, 0], np.convolve(x, taps)[:length], atol=1e-10)


def test_published_weights_give_the_logits_of_the_hub_code():
    expected = [0.10711, 0.20436, -0.13088, 0.27125, 0.17976, 0.00628]
    assert_logits_of_c(adopted("hyenadna", *published_ssm.hyenadna()), expected)


def test_an_untied_head_and_repeated_frequencies_load():
    config, tensors = published_ssm.hyenadna()
    tensors["lm_head.weight"] = head = torch.randn(16, 16)
    tensors[FILTER + "implicit_filter.3.freq"] = tensors[FILTER + "implicit_filter.1.freq"]
    torch.testing.assert_close(
        adopted("hyenadna", config, tensors).token_logits(torch.eye(16)), head.T
    )


def test_any_missing_or_unexpected_tensor_is_refused():
    config, tensors = published_ssm.hyenadna(layers=1)
    for name in tensors:
        with pytest.raises(InputError, match="1 missing"):
            adopted("hyenadna", config, {key: tensors[key] for key in tensors if key != name})
    with pytest.raises(InputError, match=r"1 unexpected \(score.weight"):
        adopted("hyenadna", config, tensors | {"score.weight": torch.zeros(2, 16)})
    with pytest.raises(InputError, match="sets hyena_order to 3"):
        adopted("hyenadna", config | {"hyena_order": 3}, tensors)


def test_padding_and_later_tokens_change_nothing():
    assert_ignores_padding(backbone := adopted("hyenadna", *published_ssm.hyenadna()))
    ids = torch.randint(12, (1, 131))
    torch.testing.assert_close(backbone(ids[:, :130])[:, :9], backbone(ids[:, :9]))
    with pytest.raises(ValueError, match="context of 130"):
        backbone(ids)


def test_filters_keep_their_precision_and_are_not_decayed():
    backbone = genotok.build_model("hyenadna", vocab_size=9, width=16, layers=1)
    long_filter = backbone.layers[0].mixer.long_filter
    exact = long_filter(20)
    with torch.autocast("cpu", torch.bfloat16):
        assert torch.equal(long_filter(20), exact)
        assert backbone(torch.randint(9, (2, 20)), torch.tensor([20, 3])).isfinite().all()
    decayed = {n.split(".")[-2] for n, p in backbone.named_parameters() if backbone.decays(n, p)}
    assert decayed == {"in_proj", "short_filter", "out_proj", "fc1", "fc2"}


def test_pretrains_and_learns_a_motif(tmp_path):
    entry = {"architecture": "hyenadna", "width": 32, "layers": 2, "context": 66}
    model, mcc = trained_on_motif(tmp_path, entry, train=2000, epochs=5, learning_rate=3e-3)
    assert mcc > 0.8
    assert_ignores_batch_mates(model)  # two of them need windows
