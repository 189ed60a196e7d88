"""What the report says of made-up predictions whose truth is known."""

import re

import numpy as np
import pandas as pd
import pytest
from support import results_of
from synthetic import experiment, make_outputs, write_results

from genotok import files
from genotok.errors import InputError
from genotok.papers import printed as papers
from genotok.report.verdict import findings
from genotok.stats.comparisons import compared

PAIR = "mamba_char", "mamba_bpe"
TWIN, COUNTS = "cnn", "markov"  # made-up results have only the papers' names
# Examples, and the MCC of each of PAIR, of TWIN and of COUNTS.
TASKS = {
    "splice_sites_donors": (3000, [0.8, 0.4, 0.3, 0.95]),
    "splice_sites_acceptors": (3000, [0.8, 0.5, 0.3, 0.95]),
    "h2afz": (6000, [0.5, 0.5, 0.3, 0.95]),
    "enhancers": (60, [0.5, 0.56, 0.3, 0.95]),
}
OUTPUTS = ["intervals", "forest", "controls", "table2", "mcc_by_task", "figure2", "table3"]


def made_up(root, checkpoints=1, **changes):
    models = [*PAIR, TWIN, COUNTS]
    controls = {model: [COUNTS, TWIN] for model in PAIR}
    study = experiment(models=models, tasks=TASKS, controls=controls, **changes)
    for model, facts in study.models.items():
        update = {"checkpoints": checkpoints} if model in PAIR else {"control": True}
        study.models[model] = facts.model_copy(update=update)
    rng = np.random.default_rng(0)
    means = {(m, t): s for t, (_, own) in TASKS.items() for m, s in zip(models, own, strict=True)}
    layout = write_results(root, study, means)
    for task, (examples, scores) in TASKS.items():
        label, difficulty = rng.integers(2, size=examples), rng.random(examples)
        for model, score in zip(models, scores, strict=True):
            right = (
                difficulty + rng.normal(0, 0.002, (len(study.seeds), examples)) < (1 + score) / 2
            )
            runs = [
                pd.DataFrame({"seed": seed, "example": range(examples), "label": label}).assign(
                    predicted=np.where(own, label, 1 - label)
                )
                for seed, own in zip(study.seeds, right, strict=True)
            ]
            pd.concat(runs).to_parquet(layout.predictions(model, task))
    return results_of(layout, study)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    results = made_up(tmp_path_factory.mktemp("verdict"), evaluate="validation")
    make_outputs(results.layout, results.experiment, OUTPUTS)
    return results


def said(results):
    return " ".join(results.layout.verdict.read_text().split())


def test_tells_a_win_from_no_difference_from_too_little_data(study):
    assert "For these checkpoints, Mamba-char beat Mamba-bpe on 2 of 4 tasks" in said(study)
    assert "h2afz: no difference above 0.02 MCC" in said(study)
    assert "enhancers: too little data to say" in said(study)
    table = pd.read_csv(study.layout.tsv("intervals"), sep="\t", index_col=["level", "name"])
    row = table.loc["task", "splice_sites_donors"]
    assert row.ci_low < 0.4 < row.ci_high
    assert f"interval {row.ci_low:.3f} to {row.ci_high:.3f}" in said(study)


def test_only_repeated_pretraining_speaks_of_tokenizers(tmp_path):
    (first, *_) = findings(made_up(tmp_path, checkpoints=3))
    assert first.headline.startswith("Characters beat blocked 6-mers on 2 of 4 tasks")
    assert "10 fine-tuning seeds and pretraining runs" in first.remarks[-1]
    assert "10 billion bases seen in 2.5 h" in first.remarks[-2]


@pytest.mark.parametrize(("size", "is_told"), [(1_200, False), (24_000, True)])
def test_a_headline_tells_of_a_vocabulary_that_makes_a_model_larger(
    study, monkeypatch, size, is_told
):
    monkeypatch.setattr(type(study), "parameters", lambda _, m: [size if m == PAIR[1] else 1_000])
    headline = findings(study)[1].headline  # after the warning about validation data
    assert headline.endswith("Mamba-bpe has 24.0 times the parameters.") == is_told


def test_says_who_failed_to_beat_a_control(study):
    counts, twin = map(study.model_label, (COUNTS, TWIN))
    assert f"Mamba-char failed to beat {counts}. Mamba-bpe failed to beat {counts}." in said(study)
    assert f"Mamba-char beat {twin}: won on" in said(study)
    table = pd.read_csv(study.layout.tsv("controls"), sep="\t")
    assert {*table["family"]} == {4 * 6}  # four tasks, one category of two, and overall


@pytest.mark.parametrize(
    ("task", "control", "ending", "detail"),
    [
        ("enhancers", PAIR[1], ", for want of data.", "too little data"),
        ("h2afz", PAIR[1], ".", "was level"),
        ("h2afz", COUNTS, ".", "lost"),
    ],
)
def test_blames_the_data_only_if_nothing_was_decided(study, task, control, ending, detail):
    changes = {"tasks": {task: study.experiment.tasks[task]}, "controls": {PAIR[0]: [control]}}
    found = findings(results_of(study.layout, study.experiment.model_copy(update=changes)))
    failure = f"Mamba-char failed to beat {study.model_label(control)}"
    (finding,) = (each for each in found if each.headline == failure + ending)
    assert finding.details[0].startswith(f"{failure}: {detail} on the one task;")


@pytest.mark.parametrize("name", ["table2", "mcc_by_task"])
def test_a_control_is_set_apart_and_is_never_the_best(study, name):
    shown = files.read_record(study.layout.caption(name))
    assert ["(control)" in label for label in shown["header"]] == [False] * 3 + [True] * 2
    for row in shown["rows"][1:]:
        assert any(bold for _, bold in row[:3]) and not any(bold for _, bold in row[3:])


def test_validation_scores_are_never_called_test_scores(study):
    captions = [files.read_record(study.layout.caption(name))["caption"] for name in OUTPUTS]
    for text in [said(study), *captions]:
        assert "validation" in text.lower()
        assert not re.search(r"test (MCC|examples|split|set)", text, re.IGNORECASE)
    with pytest.raises(papers.UnlikeError, match="validation"):
        papers.Paper("lindsey", study).require(PAIR, "h2afz", 1)


def test_rows_are_paired_by_example_and_other_labels_are_refused(tmp_path):
    results = made_up(tmp_path, seeds=[1, 2])
    before, path = compared(results, [PAIR]), results.layout.predictions(PAIR[1], "enhancers")
    saved = pd.read_parquet(path).sample(frac=1, random_state=0)
    saved.to_parquet(path)
    pd.testing.assert_frame_equal(compared(results, [PAIR]), before)
    saved.assign(label=saved["predicted"]).to_parquet(path)
    with pytest.raises(InputError, match="cannot be paired"):
        compared(results, [PAIR])
