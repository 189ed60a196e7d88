"""The k-mer baseline's search and the verdict's interval, beside scikit-learn and scipy."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import bootstrap
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from timing import Row, pieces_of, side_by_side

from genotok.sequences.alphabet import to_bases
from genotok.stats.jackknife import Run, gap
from genotok.tasks.task import Examples
from genotok.tasks.types.base import BLOCKS
from genotok.tasks.types.classification import Classification
from genotok.training.baselines import kmer_linear
from genotok.training.predictors import Fit

GRID = [{"k": k, "penalty": penalty} for k in (4, 6) for penalty in (0.1, 1.0, 10.0)]
SEEDS, EXAMPLES = 10, 6000


def _our_search(sequences: list[str], labels: np.ndarray) -> None:
    train = Examples(to_bases(sequences), labels, Classification(["0", "1"]))
    learner = kmer_linear.Learner(None, None)
    for setting in GRID:
        learner.fit(Fit(train, train, setting, 1, Path(), lambda *_: None))


def _their_search(sequences: list[str], labels: np.ndarray) -> None:
    counts = {}
    for setting in GRID:
        if (k := setting["k"]) not in counts:
            counter = TfidfVectorizer(analyzer="char", ngram_range=(k, k), use_idf=False)
            counts[k] = counter.fit_transform(sequences)
        LogisticRegression(C=1 / setting["penalty"], max_iter=300).fit(counts[k], labels)


def _bootstrap(a: list[Run], b: list[Run]) -> None:
    def difference(rows: np.ndarray) -> float:
        scores = [Classification.score(run.label[rows], run.predicted[rows]) for run in (*a, *b)]
        return float(np.mean(scores[:SEEDS]) - np.mean(scores[SEEDS:]))

    bootstrap([a[0].example], difference, n_resamples=BLOCKS, method="basic", vectorized=False)


def rows(fasta: Path, scratch: Path) -> Iterator[Row]:
    rng, sequences = np.random.default_rng(0), pieces_of(fasta, scratch, 200, 2_000_000)
    labels = np.array([("TGACTC" in each) != (rng.random() < 0.2) for each in sequences], int)
    searches = {"genotok": _our_search, "scikit-learn": _their_search}
    yield side_by_side(
        f"Search of `kmer_baseline`, {len(GRID)} settings, 2 Mb",
        {name: partial(search, sequences, labels) for name, search in searches.items()},
        3,
    )
    truth = rng.integers(2, size=EXAMPLES)
    a, b = (
        [
            Run(np.arange(EXAMPLES), truth, truth ^ (rng.random(EXAMPLES) < 0.2))
            for _ in range(SEEDS)
        ]
        for _ in "ab"
    )
    ours = partial(gap, a, b, Classification)
    yield side_by_side(
        f"A task's interval, {SEEDS} seeds x {EXAMPLES:,} examples",
        {"genotok": ours, "scipy's bootstrap": partial(_bootstrap, a, b)},
        3,
        f"{BLOCKS} replicates each",
    )
