import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from support import SHARED, genotok, needs_shared

from genotok.errors import InputError
from genotok.sequences.formats.written_tables import write_table
from genotok.stats import paired
from genotok.stats.scores import read_user_scores


def random_scores(seed, seeds=4):
    runs = pd.MultiIndex.from_product(
        [["a", "b"], list("uvwx"), range(seeds)], names=["model", "task", "seed"]
    )
    scores = runs.to_frame(index=False)
    scores["category"] = np.where(scores["task"] == "x", "single", "several")
    scores["score"] = np.random.default_rng(seed).random(len(scores))
    return scores


@given(st.integers(0, 999), st.integers(2, 8))
def test_matches_scipy_whatever_the_order_of_rows(seed, seeds):
    scores = random_scores(seed, seeds)
    a, b = scores["score"].to_numpy().reshape(2, 4, seeds)
    differences = paired.differences(scores.sample(frac=1, random_state=seed), [("a", "b")])
    ours, theirs = paired.by_task(differences).sort_values("task"), stats.ttest_rel(a, b, axis=1)
    expected = [theirs.statistic, theirs.pvalue, *theirs.confidence_interval()]
    np.testing.assert_allclose(ours[["t", "p", "ci_low", "ci_high"]].T, expected)
    np.testing.assert_allclose(ours["p_bonferroni"], np.minimum(4 * theirs.pvalue, 1))
    categories = paired.by_category(differences).set_index("category")
    pooled = stats.ttest_rel(a[:3].ravel(), b[:3].ravel())
    over_tasks = stats.ttest_rel(a[:3].mean(1), b[:3].mean(1))
    np.testing.assert_allclose(
        categories.loc["several", ["t", "p", "t_tasks", "p_tasks"]].astype(float),
        [*pooled, *over_tasks],
    )
    assert np.isnan(categories.loc["single", "p_tasks"])


def test_differences_that_never_vary_are_not_called_certain():
    scores = random_scores(0).assign(score=lambda rows: (rows["model"] == "a") * 0.1)
    assert not paired.by_task(paired.differences(scores, [("a", "b")]))["significant"].any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.iloc[:-1], "b has no score on x for seed 3"),
        (lambda rows: rows.iloc[4:], "a has no score on u for seed 0"),
        (lambda rows: rows.iloc[[*range(32), 0]], "line 34: a on u, seed 0, is also on line 2"),
        (lambda rows: rows.assign(score=np.nan), "line 2: the score 'NA' is not a finite number"),
        (lambda rows: rows.replace("b", "bb"), "unknown model 'b'; the nearest valid one is 'bb'"),
        (lambda rows: rows.assign(category=rows["model"]), "task 'u' is in both"),
        (lambda rows: rows.drop(columns="seed"), "line 1: the header has no column 'seed'"),
    ],
)
def test_nothing_is_dropped_in_silence(tmp_path, change, message):
    write_table(change(random_scores(0)), tmp_path / "m.tsv")
    with pytest.raises(InputError, match=message):
        paired.differences(read_user_scores(tmp_path / "m.tsv"), [("a", "b")])


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    write_table(pd.DataFrame({"task": ["=1+1", "-a", "-1"], "t": [-1.5] * 3}), tmp_path / "t.tsv")
    assert (tmp_path / "t.tsv").read_text().split()[2:] == [
        "'=1+1",
        "-1.5",
        "'-a",
        "-1.5",
        "-1",
        "-1.5",
    ]


@needs_shared
@pytest.mark.parametrize(("number", "key", "digits"), [(3, "task", 3), (4, "category", 4)])
def test_the_command_reproduces_the_printed_tables(tmp_path, number, key, digits):
    pairs = pd.read_csv(SHARED / "reference/lindsey_mamba_pairs.tsv", sep="\t")
    pairs = pairs[pairs["in_table3"]] if number == 3 else pairs
    scores = pairs.melt(["task", "category", "seed"], ["char_mcc", "bpe_mcc"], "model", "score")
    scores.to_csv(tmp_path / "m.tsv", sep="\t", index=False)
    genotok(
        "compare",
        "--metrics",
        tmp_path / "m.tsv",
        "--models",
        "char_mcc",
        "bpe_mcc",
        "--out",
        tmp_path,
    )
    printed = pd.read_csv(SHARED / f"reference/lindsey_table{number}.tsv", sep="\t", index_col=key)
    ours = pd.read_csv(tmp_path / f"by_{key}.tsv", sep="\t", index_col=key).loc[printed.index]
    assert len(ours) == {3: 44, 4: 9}[number]
    np.testing.assert_allclose(
        ours[["t", "p", "mean_diff"]],
        printed[["t_stat", "p_value", "mean_diff"]],
        atol=0.51 * 10**-digits,
    )
    assert ours["significant"].tolist() == printed["bonferroni"].tolist()
