"""The verdict's intervals against plain recomputation, textbook cases and simulation."""

from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import accuracy_score, matthews_corrcoef
from support import ROOT

from genotok.stats import intervals as verdicts
from genotok.stats.comparisons import scored_by
from genotok.stats.intervals import Design, intervals, margin, outcome
from genotok.stats.jackknife import Gap, Run, Variance, gap

ORACLES = {
    "mcc": matthews_corrcoef,
    "accuracy": accuracy_score,
    "spearman": lambda x, y: stats.spearmanr(x, y).statistic,
}
PAIR, MCC = ("a", "b"), scored_by("mcc")


def noisy(label, right, rng):
    guess = np.where(rng.random(len(label)) < right, label, rng.permutation(label))
    return Run(np.arange(len(label)), label, guess)


def rows_of(differences, checkpoints=1, units=True, error=1e-9):
    """The intervals of one category, from differences by task and seed."""
    differences = np.array(differences, float)
    tasks = {f"t{at}": ("all", "mcc") for at in range(len(differences))}
    seeds = range(1, differences.shape[1] + 1)
    design = Design(seeds, {"a": checkpoints, "b": 1}, tasks, dict.fromkeys(tasks, MCC), units)
    gaps = [Gap(each, 0 * each, Variance(error**2, 255)) for each in differences]
    return {row.name: row for row in intervals(design, {PAIR: dict(zip(tasks, gaps, strict=True))})}


@pytest.mark.parametrize("metric", ORACLES)
@pytest.mark.parametrize("classes", [2, 7])
def test_leaving_out_a_block_is_scoring_the_rest(metric, classes):
    rng = np.random.default_rng(classes)
    run, block = noisy(rng.integers(classes, size=90), 0.6, rng), rng.integers(6, size=90)
    expected = [ORACLES[metric](run.label[block != b], run.predicted[block != b]) for b in range(6)]
    found = scored_by(metric).without_each_block(run.label, run.predicted, block, 6)
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["mcc", "spearman"])
def test_the_error_over_examples_is_the_bootstraps_even_if_sorted_by_label(metric):
    rng = np.random.default_rng(0)
    label = np.sort(rng.integers(3, size=2000))
    a, b = noisy(label, 0.8, rng), noisy(label, 0.6, rng)
    a = a._replace(predicted=np.where(label == 0, 0, a.predicted))  # one class is the easier
    draws, score = rng.integers(2000, size=(150, 2000)), ORACLES[metric]
    redrawn = [score(label[d], a.predicted[d]) - score(label[d], b.predicted[d]) for d in draws]
    found = gap([a] * 3, [b] * 3, scored_by(metric))  # seeds that cannot differ add no certainty
    assert found.over_examples.value**0.5 == pytest.approx(np.std(redrawn), rel=0.15)


def test_next_kmers_are_left_out_by_the_stretch():
    rng = np.random.default_rng(0)
    label, right = rng.integers(4096, size=100_000), np.repeat(rng.random(50) < 0.5, 2000)
    a, b = (Run(np.arange(100_000), label, label + wrong) for wrong in (~right, 1))
    error = gap([a], [b], scored_by("accuracy")).over_examples.value ** 0.5
    assert error == pytest.approx(stats.sem(right[::2000]))


def test_identical_predictions_are_no_difference_only_on_many_examples():
    rng, design = (
        np.random.default_rng(0),
        Design([1, 2], {"a": 1, "b": 1}, {"t": ("c", "mcc")}, {"t": MCC}, True),
    )
    for examples, expected in {40: verdicts.TOO_LITTLE, 4000: verdicts.NO_DIFFERENCE}.items():
        runs = [noisy(rng.integers(2, size=examples), 0.7, rng)] * 2
        assert intervals(design, {PAIR: {"t": gap(runs, runs, MCC)}})[0].outcome == expected


def test_with_endless_examples_it_is_the_t_interval_over_seeds_or_checkpoints():
    values = np.random.default_rng(0).normal(0.1, 0.05, 9)
    for checkpoints, units in {1: values, 3: values.reshape(3, 3).mean(0)}.items():
        row = rows_of([values], checkpoints)["t0"]
        expected = stats.ttest_1samp(units, 0).confidence_interval()
        assert (row.ci_low, row.ci_high) == pytest.approx(expected)


def test_a_checkpoints_luck_does_not_average_out_over_tasks():
    luck = np.resize([0.0, 0.1, 0.2], 10)  # ten seeds take turns at three checkpoints
    rows = rows_of([luck] * 20, checkpoints=3)
    assert rows["overall"].se_runs == pytest.approx(rows["t0"].se_runs)
    assert rows["overall"].mean_diff == pytest.approx(0.09)
    assert rows["overall"].outcome == verdicts.TOO_LITTLE
    assert rows_of([luck] * 20)["overall"].se_runs < rows["overall"].se_runs / 2


def test_tasks_as_units_speak_of_other_tasks():
    means = np.array([0.3, 0.05, 0.1])
    steady = np.repeat(means[:, None], 4, axis=1)
    row = rows_of(steady)["all"]
    expected = stats.ttest_1samp(means, 0).confidence_interval(1 - 0.05 / 4)
    assert row.family == 4 and (row.ci_low, row.ci_high) == pytest.approx(expected)
    assert row.outcome == verdicts.TOO_LITTLE
    assert rows_of(steady, units=False)["all"].outcome == verdicts.A_WINS


def test_one_seed_wins_no_task_but_may_win_over_many():
    rows = rows_of(np.linspace(0.2, 0.3, 10)[:, None], error=0.01)
    assert rows["t0"].ci_low > 0 and rows["t0"].outcome == verdicts.TOO_LITTLE
    assert rows["overall"].outcome == verdicts.A_WINS


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (0.001, 0.01, "a wins"),
        (-0.3, -0.1, "b wins"),
        (-0.02, 0.015, "no difference"),
        (-0.001, 0.021, "too little data"),
        (np.nan, np.nan, "too little data"),
    ],
)
def test_three_outcomes(low, high, expected):
    assert outcome(low, high, MCC.negligible) == expected


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.floats(1e-8, 1), st.floats(0, 1), st.integers(1, 9), st.integers(1, 300))
def test_a_margin_holds_each_sources_own_and_grows_with_the_family(examples, runs, freedom, family):
    parts = Variance(examples, 238), [Variance(runs, freedom)]
    half = margin(*parts, family) * (1 + 1e-9)
    assert half >= stats.t.isf(0.025, freedom) * runs**0.5
    assert half >= stats.t.isf(0.025 / family, 238) * examples**0.5
    assert half < margin(*parts, family + 1)


@pytest.fixture
def simulation(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return import_module("null_verdicts")


@pytest.mark.parametrize(
    "name", ["3 seeds", "10 seeds", "10 seeds, 3 checkpoints, shared luck 0.08"]
)
def test_with_no_true_difference_a_winner_is_rare(simulation, name):
    rates = simulation.rates(simulation.WORLDS[name], studies=150)
    assert rates["any_winner"] <= 0.05 < rates["any_winner_seeds_only"]


def test_a_real_difference_is_found(simulation):
    world = replace(simulation.WORLDS["10 seeds"], gain=0.25)
    assert simulation.rates(world, studies=15)["tasks_won"] > 0.9
