"""Models that the first release stored, and what it answered with them."""

import numpy as np
import pandas as pd
import pytest
from support import SHARED, needs_shared

from genotok import embed, predict

STORED = SHARED / "format1"
pytestmark = needs_shared


@pytest.mark.parametrize("name", ["hybrid", "kmer_baseline", "mamba_bpe", "mamba_char"])
def test_a_fine_tuned_model_predicts_as_it_did(name):
    ours = pd.concat(predict(STORED / "models" / name, STORED / "sequences.csv"))
    theirs = pd.read_csv(STORED / "models" / f"{name}.tsv", sep="\t", dtype={"name": str})
    pd.testing.assert_frame_equal(ours, theirs, check_dtype=False, atol=1e-4)


def test_a_pretrained_model_embeds_as_it_did():
    ours = pd.concat(embed(STORED / "models/mamba_char_pretrained", STORED / "sequences.csv"))
    theirs = np.load(STORED / "models/mamba_char_pretrained.npy")
    np.testing.assert_allclose(ours.iloc[:, 1:], theirs, atol=1e-4)
