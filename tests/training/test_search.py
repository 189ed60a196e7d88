import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import matthews_corrcoef
from support import (
    dna,
    motif_rows,
    plan_of,
    run_jobs,
    tiny_config,
    train_study,
    write_motif_task,
    write_rows,
)

import genotok
from genotok import files
from genotok.errors import DivergedError
from genotok.training import loop
from genotok.training.recipes import at_edge

BOTH_LEARNERS = {"models": ["a_scratch", "kmer_baseline"]}
SMALL_BASELINE = {"kmer_baseline": {"k": [2, 5], "penalty": [0.1, 1]}}


@pytest.fixture
def trainings(monkeypatch):
    """Counts the runs of the training loop."""
    calls, train = [], loop.train_together
    monkeypatch.setattr(loop, "train_together", lambda runs: calls.extend(runs) or train(runs))
    return calls


def test_test_labels_change_no_setting_or_checkpoint(tmp_path):
    outcomes = []
    for shuffled in (False, True):
        (folder := tmp_path / str(shuffled)).mkdir()
        grid = {"learning_rate": [1e-4, 3e-3, 3e-2], "batch_size": [16, 48]}
        config = tiny_config(folder, study=BOTH_LEARNERS, models=SMALL_BASELINE, finetune=grid)
        (folder / "motif/dev.csv").unlink()
        test = pd.read_csv(folder / "motif/test.csv")
        if shuffled:
            test["label"] = np.random.default_rng(0).permutation(test["label"])
        test.to_csv(folder / "motif/test.csv", index=False)
        layout = train_study(config)
        outcomes.append(
            [
                (
                    [
                        files.read_record(layout.search(model, "motif"))[k]
                        for k in ("tried", "chosen")
                    ],
                    files.checksum(layout.finetuned(model, "motif")),
                    pd.read_parquet(layout.predictions(model, "motif"))["predicted"].tolist(),
                )
                for model in BOTH_LEARNERS["models"]
            ]
        )
    assert outcomes[0] == outcomes[1]


def test_learns_a_motif_and_scores_a_sorted_file_as_scikit_learn_does(tmp_path):
    config = tiny_config(
        tmp_path, study={"models": ["a", "kmer_baseline"], "seeds": 1}, models=SMALL_BASELINE
    )
    config["finetune"]["epochs"] = 6
    write_motif_task(tmp_path / "motif", {"train": 600, "dev": 60})
    rows = sorted(motif_rows(200, np.random.default_rng(1)), key=lambda row: row[1])
    write_rows(tmp_path / "motif/test.csv", rows)
    layout = train_study(config)
    run_jobs(plan_of(config), "score", "metrics")
    sequences, labels = zip(*rows, strict=True)
    for row in pd.read_csv(layout.metrics, sep="\t").itertuples():
        saved = pd.read_parquet(layout.predictions(row.model, "motif"))
        assert saved["label"].tolist() == list(labels)
        assert row.mcc == pytest.approx(matthews_corrcoef(labels, saved["predicted"]))
        assert row.mcc > 0.8
        model = genotok.load_model(layout.finetuned(row.model, "motif"))
        assert model.predict(sequences) == saved["predicted"].astype(str).tolist()
        np.testing.assert_allclose(
            model.predict_proba(sequences, any_length=True)[:, 1], saved["p(1)"], atol=1e-6
        )


def test_a_sequence_scores_the_same_alone_as_with_longer_ones(tmp_path):
    layout = train_study(tiny_config(tmp_path, study={"seeds": 1}))
    rng = np.random.default_rng(0)
    sequences = [dna(length, rng) for length in (300, 1, 9, 40, 77)]
    for name in "ab":
        model = genotok.load_model(layout.finetuned(name, "motif"))
        alone = np.concatenate(
            [model.predict_proba([sequence], any_length=True) for sequence in sequences]
        )
        np.testing.assert_allclose(
            model.predict_proba(sequences, any_length=True), alone, atol=1e-6
        )


def test_divergence_loses_a_search_and_otherwise_fails_the_job(tmp_path):
    config = tiny_config(tmp_path, study={"models": ["a_scratch"]})
    config["finetune"]["learning_rate"] = [1e30, 1e-2]
    search = files.read_record(train_study(config).search("a_scratch", "motif"))
    assert search["chosen"]["learning_rate"] == 1e-2
    assert "not finite" in search["tried"][0]["diverged"]
    for rates in ([1e30], [1e30, 1e31]):
        config["finetune"]["learning_rate"], config["study"]["name"] = rates, "failing"
        with pytest.raises(DivergedError, match="a_scratch on motif"):
            train_study(config)
        assert not plan_of(config).layout.predictions("a_scratch", "motif").exists()


def test_no_run_is_made_twice(tmp_path, trainings):
    config = tiny_config(
        tmp_path, study={"models": ["a"]}, finetune={"learning_rate": [1e-3, 1e-2]}
    )
    before = pd.read_parquet(train_study(config).predictions("a", "motif"))
    assert len(trainings) == 1 + 2 + 1  # pretraining, the search, the second seed
    config["study"] |= {"name": "another", "seeds": 3}
    after = pd.read_parquet(train_study(config).predictions("a", "motif"))
    assert len(trainings) == 5
    pd.testing.assert_frame_equal(after[after["seed"] < 3], before)
    assert after.groupby("seed")["p_label"].sum().nunique() == 3
    assert len(list(tmp_path.glob("work/*/model"))) == 2  # the backbone and the best seed


def test_weights_trained_again_are_published_with_their_own_predictions(tmp_path, monkeypatch):
    """On a GPU the second training differs a little; here it is made to."""
    config = tiny_config(tmp_path, study={"models": ["a_scratch"], "seeds": 1})
    train_study(config)
    shutil.rmtree(next(tmp_path.glob("work/*/model")))
    monkeypatch.setattr(loop, "learning_rate", lambda *_: 3e-2)
    layout = train_study(config)
    model = genotok.load_model(layout.finetuned("a_scratch", "motif"))
    fresh = model.predict_proba(
        pd.read_csv(tmp_path / "motif/test.csv")["sequence"], any_length=True
    )[:, 1]
    saved = pd.read_parquet(layout.predictions("a_scratch", "motif"))
    np.testing.assert_allclose(fresh, saved["p(1)"], atol=1e-6)


def test_edges_of_a_grid():
    grid = {"low": [1, 2, 3], "middle": [1, 2, 3], "pair": [1, 2]}
    assert at_edge({"low": 1, "middle": 2, "pair": 2}, grid) == ["low"]
