import numpy as np
import pytest
from statsmodels.api import OLS
from statsmodels.stats.proportion import proportion_confint

from genotok.papers.hybrid.next_kmer import accuracy_interval, standard_error
from genotok.tasks.types.next_kmer import STRETCHES


def test_one_seed_gives_the_clustered_error_of_statsmodels():
    values = np.random.default_rng(0).random((1, 20 * STRETCHES))
    groups = {"groups": np.arange(values.size) // 20}
    fitted = OLS(values[0], np.ones(values.size)).fit("pinv", "cluster", groups, use_t=True)
    error, t = standard_error(values)
    assert values.mean() + np.array([-t, t]) * error == pytest.approx(fitted.conf_int()[0])


def test_no_right_answer_gives_wilsons_interval():
    expected = proportion_confint(0, 200, method="wilson")
    assert accuracy_interval(np.zeros((2, 200))) == pytest.approx(expected)


def test_intervals_cover_when_neighbours_and_seeds_vary():
    rng, covered, naive = np.random.default_rng(0), [], []
    for _ in range(400):
        stretches = np.repeat(rng.choice([0.05, 0.35], 200), 20)
        right = rng.random((3, 4000)) < stretches + rng.normal(0, 0.01, (3, 1))
        low, high = accuracy_interval(right.astype(float))
        covered.append(low < 0.2 < high)
        naive.append(abs(right.mean() - 0.2) < 1.96 * np.sqrt(0.16 / 4000))
    assert 0.92 < np.mean(covered) < 0.99 and np.mean(naive) < 0.8
