import re

import numpy as np
import pandas as pd
import pytest
from studies import finish, movable_study
from support import plan_of, run_jobs, tiny_config, train_study

from genotok.errors import InputError

LABEL = r"<b>50% & $x_1$ \bad"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A study in which `a` is nearly right and `b` always says 0."""
    folder = tmp_path_factory.mktemp("report")
    config = tiny_config(folder, study={"seeds": 4}, tasks={"motif": {"label": LABEL}})
    layout = train_study(config)
    for model in "ab":
        saved = pd.read_parquet(layout.predictions(model, "motif"))
        nearly = np.where(saved["example"] < saved["seed"], 1 - saved["label"], saved["label"])
        saved.assign(predicted=nearly if model == "a" else 0).to_parquet(
            layout.predictions(model, "motif")
        )
    run_jobs(plan_of(config), "audit", "score", "metrics", "table", "figure", "report")
    return config, layout


def test_opens_with_the_answer_and_flags_a_collapsed_run(study):
    page = study[1].report.read_text()
    opening = page[: page.index("<img")]
    assert "For these checkpoints, a beat b on the one task" in opening
    margin = pd.read_csv(study[1].tsv("table3"), sep="\t")["mean_diff"].item()
    assert f"a won by {margin:.3f} MCC" in opening
    assert re.search(r"a, with characters: [\d,]+ parameters; [\d,]+ bases seen in \d+ s", opening)
    assert "`controls: true` adds them" in opening
    assert re.search(r"b predicted one class only on .* \(seed 1, 2, 3, 4\)", opening)


def test_is_self_contained(study):
    links = re.findall(r'(?:src|href)="(.)', study[1].report.read_text())
    assert set(links) == {"d", "#"}  # data: and anchors


def test_labels_stay_text(study):
    assert "<b>" not in study[1].report.read_text()
    latex = study[1].tex("table3").read_text()
    assert r"\textless{}b\textgreater{}50\% \& \$x\_1\$ \textbackslash{}bad" in latex


def test_table2_is_the_mean_of_the_metrics(study):
    table = pd.read_csv(study[1].tsv("table2"), sep="\t", index_col="row")
    means = pd.read_csv(study[1].metrics, sep="\t").groupby("model")["mcc"].mean()
    assert table.loc["overall", ["a", "b"]].tolist() == pytest.approx(means.tolist())


def test_a_missing_seed_is_an_error(study):
    config = study[0] | {"study": study[0]["study"] | {"seeds": 5}}
    with pytest.raises(InputError, match="no predictions for seed 5"):
        run_jobs(plan_of(config), "score")


def test_controls_checkpoints_and_validation_reach_the_verdict_and_the_methods(tmp_path):
    asked = {"controls": True, "pretrain_seeds": 2, "evaluate": "validation"}
    config = movable_study(
        tmp_path,
        study=asked | {"outputs": ["controls"]},
        models={"kmer_baseline": {"k": 3, "penalty": 1}},
        finetune={"epochs": 1},
    )
    finish(tmp_path, config)
    root = tmp_path / "results/tiny"
    verdict, methods = (
        " ".join((root / name).read_text().split()) for name in ("verdict.txt", "methods.txt")
    )
    assert "these checkpoints" not in verdict and "a failed to beat k-mer counts" in verdict
    for text in (verdict, methods):
        assert "validation examples (the same for both models), 2 fine-tuning seeds and pre" in text
    shown = pd.read_csv(root / "tables/controls.tsv", sep="\t").query("level == 'task'")
    means = pd.read_csv(root / "metrics.tsv", sep="\t").groupby("model")["score"].mean()
    assert shown["model_b"].tolist() == ["kmer_baseline", "a_scratch", "kmer_baseline", "b_scratch"]
    expected = means[shown["model_a"]].to_numpy() - means[shown["model_b"]].to_numpy()
    assert shown["mean_diff"].tolist() == pytest.approx(expected)
