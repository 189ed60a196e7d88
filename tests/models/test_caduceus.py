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
from support import dna, plan_of, tiny_config

import genotok
from genotok.errors import InputError
from genotok.models.architectures.caduceus import complement_ids
from genotok.models.checkpoints import count_parameters

both_variants = pytest.mark.parametrize("variant", ["ps", "ph"])
ORIGINAL_LOGITS = {
    "ps": [-1.96087, -0.96357, -1.72596, -1.39393, 0.58319, -0.7911],
    "ph": [-0.04797, -0.08292, 1.00372, -0.08519, -0.53136, -0.64123],
}


@both_variants
def test_parameter_count_of_the_recipe(variant):
    assert count_parameters(genotok.build_model("caduceus", 16, variant=variant)) == 1_934_592


@both_variants
@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_published_weights_give_the_logits_of_the_original_code(monkeypatch, variant, backend):
    monkeypatch.setenv("GENOTOK_BACKEND", backend)
    backbone = adopted("caduceus", *published_ssm.caduceus(variant))
    assert_logits_of_c(backbone, ORIGINAL_LOGITS[variant])
    assert_ignores_padding(backbone)


@both_variants
def test_any_missing_or_unexpected_tensor_is_refused(variant):
    config, tensors = published_ssm.caduceus(variant, layers=1)
    for name in tensors.keys() - {"lm_head.complement_map"}:  # which is only a copy
        with pytest.raises(InputError, match="1 missing"):
            adopted("caduceus", config, {key: tensors[key] for key in tensors if key != name})
    with pytest.raises(InputError, match=r"1 unexpected \(score.weight"):
        adopted("caduceus", config, tensors | {"score.weight": torch.zeros(2, 16)})
    with pytest.raises(InputError, match="sets bidirectional_strategy"):
        adopted("caduceus", config | {"bidirectional_strategy": "ew_multiply"}, tensors)


@both_variants
def test_tied_tensors_may_be_present_if_they_are_equal(variant):
    config, tensors = published_ssm.caduceus(variant)
    name = next(name for name in tensors if name.endswith("in_proj.weight"))
    adopted("caduceus", config, tensors | {name.replace("fwd", "rev"): tensors[name]})
    with pytest.raises(InputError, match="should be a copy"):
        adopted("caduceus", config, tensors | {name.replace("fwd", "rev"): -tensors[name]})


@pytest.mark.parametrize("layers", [1, 2])
def test_ps_mirrors_its_states_and_token_logits_in_a_padded_batch(layers):
    backbone = genotok.build_model("caduceus", vocab_size=9, width=16, layers=layers)
    complement = torch.tensor([0, 1, 2, 3, 4, 8, 7, 6, 5])
    ids = torch.randint(9, (3, 40))
    ids[2, :25] = complement[ids[0, :25]].flip(0)
    given, _, other = backbone(ids, torch.tensor([25, 40, 25]))[:, :25]
    torch.testing.assert_close(given, other.flip(0, 1))
    logits = backbone.token_logits
    torch.testing.assert_close(logits(given), logits(other).flip(0)[:, complement])


def test_complements_come_from_the_vocabulary():
    released = ["[CLS]", "[SEP]", "[BOS]", "[MASK]", "[PAD]", "[RESERVED]", "[UNK]", *"ACGTN"]
    assert complement_ids(released, 16).tolist() == published_ssm.COMPLEMENTS
    with pytest.raises(InputError, match="AC has none"):
        complement_ids([*"ACGT", "AC"], 5)


def test_a_tokenizer_without_complements_is_refused_when_planning(tmp_path):
    with pytest.raises(InputError, match="needs a complement for each token"):
        plan_of(tiny_config(tmp_path, models={"b": {"architecture": "caduceus"}}))


@both_variants
def test_pretrains_learns_a_motif_and_is_blind_to_strand(tmp_path, variant):
    entry = {"architecture": "caduceus", "variant": variant, "width": 16, "layers": 1}
    model, mcc = trained_on_motif(tmp_path, entry, train=1000, epochs=6)
    assert mcc > 0.8
    assert_ignores_batch_mates(model)
    rng = np.random.default_rng(0)
    given = ["C" + dna(length, rng, "ACGTN") for length in (0, 1, 30, 31, 200)]
    other = [sequence[::-1].translate(str.maketrans("ACGT", "TGCA")) for sequence in given]
    np.testing.assert_allclose(
        *np.log([model.predict_proba(s, any_length=True) for s in (given, other)]), atol=1e-5
    )
