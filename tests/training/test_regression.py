"""A study that mixes a regression with classes, each task from one file."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import pearsonr, spearmanr
from sklearn.metrics import average_precision_score, recall_score
from support import MOTIF, motif_rows, plan_of, run_jobs, tiny_config, train_study, write_rows

import genotok
from genotok import files
from genotok.errors import InputError
from genotok.inference.explain import explain
from genotok.inference.predict import predict
from genotok.stats.scores import read_user_scores
from genotok.tasks.types.regression import Regression
from genotok.training.objectives.supervised import Classifier

MODELS = ["a_scratch", "b_scratch", "kmer_baseline"]
OUTPUTS = [
    "table2",
    "table4",
    "figure2",
    "figure3",
    "mcc_by_task",
    "correlation_by_task",
    "by_class",
]


def config_of(folder, **changes):
    rng = np.random.default_rng(0)
    rows = motif_rows(300, rng)
    levels = [(s, 5000 + 40 * (s.count("G") / len(s)) + 30 * label) for s, label in rows]
    write_rows(folder / "level.csv", levels)
    write_rows(folder / "kind.csv", [(s + "N", ["NA", "None"][label]) for s, label in rows[:100]])
    return tiny_config(
        folder,
        tasks={
            "level": {"file": str(folder / "level.csv"), "regression": True},
            "kind": {"file": str(folder / "kind.csv")},
        },
        models={"kmer_baseline": {"k": 5, "penalty": [0.1, 1]}},
        study={"models": MODELS, "tasks": ["level", "kind"], "outputs": OUTPUTS} | changes,
        finetune={"epochs": 5},
    )


@pytest.fixture(scope="module")
def layout(tmp_path_factory):
    return run_jobs(plan_of(config_of(tmp_path_factory.mktemp("mixed"))))


def tsv(path):
    return pd.read_csv(path, sep="\t", keep_default_na=False, na_values={"spearman": "NA"})


def saved(layout, row):
    return pd.read_parquet(layout.predictions(row.model, row.task)).query(f"seed == {row.seed}")


def test_regression_learns_in_the_labels_units_and_is_scored_as_scipy_does(layout):
    for row in tsv(layout.metrics).query("task == 'level'").itertuples():
        pair = saved(layout, row)[["label", "predicted"]].to_numpy().T
        assert (row.metric, row.mcc) == ("spearman", "NA")
        assert row.score == row.spearman == pytest.approx(spearmanr(*pair).statistic)
        assert float(row.pearson) == pytest.approx(pearsonr(*pair).statistic)
        if row.model != "b_scratch":
            assert np.mean((pair[0] - pair[1]) ** 2) < 0.7 * pair[0].var()


def test_labels_are_standardised_on_training_rows_only(tmp_path):
    config = config_of(tmp_path, models=["a_scratch"], tasks=["level"], seeds=1)
    rows = [("ACGT", n + at, split) for n, split in [(0, "train"), (50, "dev"), (90, "test")]
            for at in (1, 3)]  # fmt: skip
    pd.DataFrame(rows, columns=["seq", "label", "split"]).to_csv(tmp_path / "level.csv")
    record = files.read_record(train_study(config).finetuned("a_scratch", "level") / "model.json")
    assert record["units"] == {"mean": 2, "deviation": 1}


def test_recall_and_auprc_are_those_of_scikit_learn(layout):
    table = tsv(layout.tsv("by_class")).set_index(["model", "class"])
    for model, runs in tsv(layout.metrics).query("task == 'kind'").groupby("model"):
        each = []
        for row in runs.itertuples():
            run, classes = saved(layout, row), ["NA", "None"]
            areas = [average_precision_score(run["label"] == c, run[f"p({c})"]) for c in classes]
            each.append([recall_score(run["label"], run["predicted"], average=None), areas])
            ours = float(row.macro_recall), float(row.macro_auprc)
            assert ours == pytest.approx(np.mean(each[-1], axis=1))
        np.testing.assert_allclose(table.loc[model, ["recall", "auprc"]].T, np.mean(each, axis=0))


def test_different_metrics_are_never_pooled(layout):
    assert tsv(layout.tsv("table4"))["n_tasks"].tolist() == [1, 1]
    assert read_user_scores(layout.metrics)["category"].nunique() == 2
    assert {*tsv(layout.tsv("mcc_by_task"))["task"]} == {"kind"}
    assert {*tsv(layout.tsv("correlation_by_task"))["task"]} == {"level"}
    assert "Mean Spearman over 1 task" in layout.verdict.read_text()
    assert "unknown bases in kind (100 of " in layout.report.read_text()


@pytest.mark.parametrize("model", ["a_scratch", "kmer_baseline"])
def test_a_saved_regression_predicts_and_explains(layout, model):
    folder = layout.finetuned(model, "level")
    sequences = pd.read_parquet(layout.task("level") / "test.parquet")["sequence"].tolist()
    seed = files.read_record(layout.search(model, "level"))["kept_seed"]
    wanted = pd.read_parquet(layout.predictions(model, "level")).query(f"seed == {seed}")
    (table,), predictor = predict(folder, sequences), genotok.load_model(folder)
    np.testing.assert_allclose(table["predicted"], wanted["predicted"], atol=1e-3)
    (effects,) = explain(predictor, [sequence := f"CATCATCATC{MOTIF}CATCATCATC"])
    before, after = predictor([sequence, sequence[:14] + "C" + sequence[15:]])
    assert effects["to_C"][14] == pytest.approx(after - before, abs=1e-3)
    with pytest.raises(InputError, match="gives no probabilities"):
        predictor.predict_proba(sequences)


def test_an_exported_regression_gives_the_labels_units(layout, tmp_path, monkeypatch):
    from genotok.inference.export import export

    export(layout.finetuned("a_scratch", "level"), tmp_path / "out")
    monkeypatch.chdir(tmp_path / "out")
    names = {}
    exec((tmp_path / "out/README.md").read_text().split("```")[1].removeprefix("python"), names)
    (ours,) = genotok.load_model(layout.finetuned("a_scratch", "level"))([names["sequence"]])
    assert names["logits"].item() == pytest.approx(ours, abs=0.01)


def test_the_report_doubts_counts_taken_as_classes_and_leaked_sequences(tmp_path):
    config = config_of(tmp_path, models=["kmer_baseline"], tasks=["motif"], outputs=["table2"])
    rows = motif_rows(24, np.random.default_rng(0))
    rows = [(sequence, (at // 2) ** 2) for at, (sequence, _) in enumerate(rows)]
    for split in ("train", "dev", "test"):
        write_rows(tmp_path / f"motif/{split}.csv", rows)
    report = run_jobs(plan_of(config)).report.read_text()
    assert "motif (12 classes)" in report and "motif (100.0%)" in report


def test_a_model_that_cannot_regress_is_refused_before_any_job(tmp_path):
    config = config_of(tmp_path, models=["guess"])
    config["models"]["guess"] = {"architecture": "commonest"}
    with pytest.raises(InputError, match=r"models\.guess: it cannot take a regression task"):
        plan_of(config)


@pytest.mark.parametrize("stranded", [True, False])
def test_only_the_training_rows_of_an_unstranded_task_are_flipped(tmp_path, monkeypatch, stranded):
    config = config_of(tmp_path, models=["a_scratch"], tasks=["kind"], seeds=1)
    config["tasks"]["kind"]["stranded"], config["finetune"]["epochs"] = stranded, 1
    seen, forward = {True: set(), False: set()}, Classifier.forward

    def watched(self, batch):
        for ids, real in zip(batch.ids, batch.chosen, strict=True):
            letters = "".join(self.tokenizer.vocabulary[i] for i in ids[real])
            seen[self.training].add(letters.replace("[UNK]", "N"))
        return forward(self, batch)

    monkeypatch.setattr(Classifier, "forward", watched)
    train_study(config)
    given_rows = {*pd.read_csv(tmp_path / "kind.csv")["sequence"]}
    assert seen[False] and seen[False] <= given_rows
    assert (seen[True] <= given_rows) == stranded


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 6)), min_size=2, max_size=30))
def test_scores_treat_ties_as_their_oracles_do(rows):
    labels, predicted = np.array([(0, 0), (1, 1), *rows], float).T
    assert Regression.score(labels, predicted) == pytest.approx(spearmanr(labels, predicted)[0])
    assert Regression.score(labels, predicted * 0) == 0
