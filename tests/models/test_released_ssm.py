import numpy as np
import published_ssm
import pytest
from ssm_checks import assert_ignores_batch_mates
from support import tiny_config, train_study

import genotok

TOKENIZER = {"kind": "published", "style": "hyena", "resolution": "nucleotide", "complements": True}


@pytest.mark.parametrize("name", published_ssm.CHECKPOINTS)
def test_a_released_folder_is_adopted_shortened_and_fine_tuned(tmp_path, name):
    entry = {
        "architecture": name.partition("_")[0],
        "weights": str(published_ssm.write_checkpoint(name, tmp_path / name)),
        "tokenizer": "released",
        "keep_layers": 1,
    }
    study = {"models": ["m"], "seeds": 1}
    config = tiny_config(tmp_path, study=study, models={"m": entry})
    config["tokenizers"]["released"] = TOKENIZER
    model = genotok.load_model(train_study(config).finetuned("m", "motif"))
    assert len(model.model.backbone.layers) == 1
    assert_ignores_batch_mates(model)
    given, other = model.predict_proba(["GATTACANCC", "GGNTGTAATC"], any_length=True)
    assert np.allclose(given, other, atol=1e-6) == name.startswith("caduceus")
