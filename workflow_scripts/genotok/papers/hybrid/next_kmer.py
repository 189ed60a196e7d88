"""Accuracy on next-k-mer tasks, with intervals that allow for both the test set and the seeds.

Neighbouring examples often lie in one repeat, so they are not independent. The test set, which is
in genome order, is therefore cut into blocks, and blocks are the units.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from genotok import files
from genotok.errors import InputError
from genotok.report.tables.render import Table, fixed
from genotok.stats import comparisons
from genotok.stats.comparisons import compared
from genotok.stats.intervals import added, critical_t
from genotok.stats.jackknife import Variance
from genotok.stats.paired import ALPHA
from genotok.stats.results import Results, heading
from genotok.tasks.types.next_kmer import STRETCHES

STRATA = {"all": "All", "repeat": "In repeats", "unique": "Outside repeats"}
SEEN_MARKS = {"no": "", "yes": "†", "unknown": "?"}


def interval_note(results: Results) -> str:
    """What a caption must say about the intervals of `accuracies`."""
    return (
        f"95% intervals allow for variation between stretches of the {results.split} set and "
        "between fine-tuning seeds, but not between pretraining runs."
    )


def next_kmer_tasks(results: Results) -> dict[str, dict[str, Any]]:
    """Each next-k-mer task with what its source said of it, by k."""
    records = {t: files.read_record(results.file("tasks", t) / "task.json") for t in results.tasks}
    found = {task: r["facts"] for task, r in records.items() if "next_kmer" in r["facts"]}
    if not found:
        raise InputError(f"{results.experiment.name} has no next_kmer task for this output to show")
    return dict(sorted(found.items(), key=lambda item: item[1]["next_kmer"]))


def standard_error(values: np.ndarray) -> tuple[float, float]:
    """That of the mean of `values` [seeds, examples], and the t that makes it a 95% margin."""
    deviations = values - values.mean()
    blocks = np.array_split(deviations.mean(0), min(STRETCHES, values.shape[1]))
    sums = np.array([block.sum() for block in blocks]) / values.shape[1]
    shares = [each for each in (sums, deviations.mean(1) / len(values)) if len(each) > 1]
    parts = [Variance(each @ each * len(each) / (len(each) - 1), len(each) - 1) for each in shares]
    if sum(part.value for part in parts) < 1e-24:
        return 0.0, critical_t(np.inf, ALPHA)
    variance, freedom = added(parts)
    return float(np.sqrt(variance)), critical_t(freedom, ALPHA)


def accuracy_interval(right: np.ndarray) -> tuple[float, float]:
    """Wilson's, for the number of independent examples that would vary as much as these do."""
    (error, t), p, n = standard_error(right), right.mean(), right.shape[1]
    spread = t * t / (min(n, p * (1 - p) / error**2) if error else n)
    centre, margin = p + spread / 2, np.sqrt(spread * (p * (1 - p) + spread / 4))
    return max(0.0, (centre - margin) / (1 + spread)), min(1.0, (centre + margin) / (1 + spread))


def _right(results: Results, model: str, task: str) -> np.ndarray:
    """[seeds, examples]: 1 where the prediction was right."""
    return np.array([run["label"] == run["predicted"] for run in results.runs(model, task)], float)


def _strata(results: Results, task: str) -> Iterator[tuple[str, np.ndarray]]:
    """Repeats are known only where the genome is soft-masked."""
    test = pd.read_parquet(results.file("tasks", task) / "test.parquet", columns=["in_repeat"])
    in_repeat = test["in_repeat"].to_numpy()
    yield "all", np.ones_like(in_repeat)
    if in_repeat.any() and not in_repeat.all():
        yield from {"repeat": in_repeat, "unique": ~in_repeat}.items()


def learned_from(results: Results, model: str) -> str:
    facts = results.experiment.models[model]
    if facts.origin == "published":
        return "published weights, then the task"
    if facts.genome is None:
        return "the task's examples"
    return facts.genome + (", then the task" if facts.origin == "pretrained" else "")


def saw_test_sequence(results: Results, model: str, task_facts: dict[str, Any]) -> str:
    """Whether a model or its tokenizer met the test sequence before fine-tuning."""
    facts = results.experiment.models[model]
    if facts.origin == "published":
        return "yes"  # each was pretrained on a whole human genome
    names = [
        facts.genome,
        facts.tokenizer and results.experiment.tokenizers[facts.tokenizer].genome,
    ]
    records = (results.file("genomes", name) / "genome.json" for name in names if name)
    genomes = {files.read_record(path)["checksum"] for path in records}
    if task_facts["genome"] in genomes and not task_facts["unseen"]:
        return "yes"
    return "unknown" if genomes - {task_facts["genome"]} else "no"


def accuracies(results: Results, tasks: dict[str, dict[str, Any]]) -> pd.DataFrame:
    """A row for each task, model and stratum."""
    rows = []
    for task, facts in tasks.items():
        strata = dict(_strata(results, task))
        for model in results.experiment.models:
            right = _right(results, model, task)
            about = {
                "learned_from": learned_from(results, model),
                "saw_test_sequence": saw_test_sequence(results, model, facts),
            }
            for stratum, inside in strata.items():
                low, high = accuracy_interval(part := right[:, inside])
                rows.append(
                    {"task": task, "model": model, "stratum": stratum, "examples": part.shape[1]}
                    | {"accuracy": part.mean(), "ci_low": low, "ci_high": high}
                    | about
                )
    return pd.DataFrame(rows)


def differences(results: Results, tasks: dict[str, dict[str, Any]]) -> pd.DataFrame:
    """A row for each task, compared pair and stratum. Those of `all` are the verdict's."""
    strata, parts = {task: dict(_strata(results, task)) for task in tasks}, []
    for stratum in STRATA:
        if only := {task: own[stratum] for task, own in strata.items() if stratum in own}:
            rows = compared(results, results.experiment.compare, only)
            rows = rows[(rows["level"] == "task") & rows["name"].isin(only)]
            parts.append(rows.assign(task=rows["name"], stratum=stratum))
    columns = ["task", "model_a", "model_b", "stratum", "mean_diff", "ci_low", "ci_high"]
    table = pd.concat(parts).sort_index(kind="stable")[columns]
    return table.sort_values("task", key=lambda each: each.map([*tasks].index), kind="stable")


def warnings_for(table: pd.DataFrame, tasks: dict[str, dict[str, Any]], split: str) -> str:
    """What a caption must say about a table of `accuracies`."""
    seen = set(table["saw_test_sequence"])
    sentences = {
        f"† Saw the {split} sequence before fine-tuning.": "yes" in seen,
        f"? Learned from another genome, which may hold the {split} sequence.": "unknown" in seen,
        f"Windows were split at random, so {split} labels may lie inside training inputs.": any(
            facts["split"] == "random" for facts in tasks.values()
        ),
    }
    return " ".join(sentence for sentence, holds in sentences.items() if holds)


def by_stratum(
    data: pd.DataFrame, keys: list[str], column: str, sign: str = ""
) -> tuple[list[str], dict[tuple[str, ...], list[str]]]:
    """The names of the strata, and for each key a percentage with its interval in each of them."""
    strata, cells = [name for name in STRATA if name in set(data["stratum"])], {}
    for key, rows in data.groupby(keys, sort=False):
        figures = 100 * rows.set_index("stratum")[[column, "ci_low", "ci_high"]].reindex(strata)
        cells[key] = [
            "{} ({} to {})".format(*(fixed(value, 2, sign) for value in row))
            for row in figures.to_numpy()
        ]
    return [STRATA[name] for name in strata], cells


def _learned_from(results: Results, model: str, task: str) -> str:
    words = learned_from(results, model)
    order = results.search(model, task)["chosen"].get("order")
    return words if order is None else f"{words}; order {order}"


def next_kmer_accuracy(results: Results) -> Table:
    """With intervals, inside and outside repeats, and what each model had seen."""
    tasks = next_kmer_tasks(results)
    data = accuracies(results, tasks)
    header, cells = by_stratum(data, ["task", "model", "saw_test_sequence"], "accuracy")
    rows = [
        [
            results.task_label(task),
            results.column_label(model) + SEEN_MARKS[seen],
            _learned_from(results, model, task),
            *shown,
        ]
        for (task, model, seen), shown in cells.items()
    ]
    caption = f"{heading(results.split)} accuracy in percent. {interval_note(results)}"
    if len(header) > 1:
        caption += " An example is in a repeat if the first base of its label is soft-masked."
    caption = f"{caption} {warnings_for(data, tasks, results.split)}".strip()
    return Table(data, ["Task", "Model", "Learned from", *header], rows, caption, text_columns=3)


def next_kmer_differences(results: Results) -> Table:
    """The compared models on next-k-mer tasks, paired example by example."""
    data = differences(results, next_kmer_tasks(results))
    header, cells = by_stratum(data, ["task", "model_a", "model_b"], "mean_diff", sign="+")
    rows = [
        [results.task_label(task), results.pair_label(a, b), *shown]
        for (task, a, b), shown in cells.items()
    ]
    method = comparisons.method(results, results.experiment.compare)
    caption = (
        f"Percentage points of {results.split} accuracy, with the verdict's intervals. {method}"
    )
    if len(header) > 1:
        caption += " Each column is corrected by itself, and the verdict rests on the first."
    return Table(data, ["Task", "Pair", *header], rows, caption, text_columns=2)
