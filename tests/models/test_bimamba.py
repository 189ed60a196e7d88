import pytest
import torch
from ssm_checks import assert_ignores_batch_mates, assert_ignores_padding, trained_on_motif

import genotok
from genotok import files
from genotok.jobs.layout import Layout


def test_is_caduceus_ph_on_one_strand():
    """Whose logits are held to those of the original code."""
    shape = {"vocab_size": 40, "width": 16, "layers": 2}
    ours = genotok.build_model("bimamba", **shape)
    ph = genotok.build_model("caduceus", variant="ph", **shape)
    ours.load_state_dict(ph.state_dict(), strict=True)
    ids = torch.randint(40, (2, 30))
    assert torch.equal(ours(ids), ph(ids))
    assert not ours.averages_strands
    assert_ignores_padding(ours)


@pytest.mark.parametrize("changed", [0, 11])
def test_a_position_sees_both_sides(changed):
    backbone = genotok.build_model("bimamba", vocab_size=40, width=16, layers=1)
    ids = torch.arange(12).repeat(2, 1)
    ids[1, changed] = 30
    first, second = backbone(ids)[:, 6]
    assert not torch.equal(first, second)


def test_pretrains_on_masked_bpe_tokens_and_learns_a_motif(tmp_path):
    entry = {"architecture": "bimamba", "tokenizer": "bpe_32", "width": 16, "layers": 1}
    model, mcc = trained_on_motif(tmp_path, entry, train=1000, epochs=4)
    record = files.read_record(Layout(tmp_path / "results" / "tiny").pretraining("m"))
    assert record["objective"] == "masked"
    assert mcc > 0.7
    assert_ignores_batch_mates(model)
