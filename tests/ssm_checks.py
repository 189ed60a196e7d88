"""What the tests of the CNN, HyenaDNA and Caduceus share."""

import numpy as np
import pandas as pd
import torch
from support import dna, score_of, tiny_config, train_study, write_motif_task

import genotok
from genotok.settings.kinds import kind

# GATTACANCCGTAGGCTTAAC in the released vocabulary
RELEASED_IDS = torch.tensor([[9, 7, 10, 10, 7, 8, 7, 11, 8, 8, 9, 10, 7, 9, 9, 8, 10, 10, 7, 7, 8]])


def trained_on_motif(folder, entry, train=600, lengths=(24, 40), **finetune):
    """A model from the real jobs, and its MCC on the test set."""
    models = {"m": {"tokenizer": "char", "genome": "tiny"} | entry}
    study = {"models": ["m"], "seeds": 1}
    config = tiny_config(folder, study=study, models=models, finetune=finetune)
    write_motif_task(folder / "motif", {"train": train, "dev": 60, "test": 200}, lengths=lengths)
    layout = train_study(config)
    saved = pd.read_parquet(layout.predictions("m", "motif"))
    score = score_of(saved, "mcc")
    return genotok.load_model(layout.finetuned("m", "motif")), score


def assert_ignores_batch_mates(model):
    rng = np.random.default_rng(0)
    sequences = [dna(length, rng, "ACGTN") for length in (300, 1, 9, 40, 77, 30, 30)]
    alone = np.concatenate(
        [model.predict_proba([sequence], any_length=True) for sequence in sequences]
    )
    together = model.predict_proba(sequences, any_length=True)
    np.testing.assert_allclose(np.log(together), np.log(alone), atol=1e-4)


def assert_ignores_padding(backbone):
    ids, lengths = torch.randint(9, (4, 30)), torch.tensor([7, 30, 0, 1])
    for row, together in enumerate(backbone.eval()(ids, lengths)):
        assert not together[lengths[row] :].any()
        if length := lengths[row]:
            alone = backbone(ids[row : row + 1, :length])[0]
            torch.testing.assert_close(together[:length], alone, atol=2e-5, rtol=0)


def adopted(architecture, config, tensors):
    rows, options, state = kind("architecture", architecture).load().adopt(config, tensors)
    backbone = genotok.build_model(architecture, rows, **options)
    backbone.load_state_dict(state, strict=True)
    return backbone.eval()


def assert_logits_of_c(backbone, expected):
    """`expected` is from the publisher's own code, at every fourth of `RELEASED_IDS`."""
    logits = backbone.token_logits(backbone(RELEASED_IDS))[0, ::4, 8]
    torch.testing.assert_close(logits, torch.tensor(expected), atol=3e-5, rtol=0)
