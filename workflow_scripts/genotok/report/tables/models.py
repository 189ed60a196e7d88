"""The models: their sizes, their pretraining and what their searches chose."""

from itertools import product
from statistics import fmean
from typing import Any

import pandas as pd

from genotok.progress import duration
from genotok.report.tables.render import Table, fixed, parameters
from genotok.stats.effort import measured
from genotok.stats.results import Results, spelled

_NOT_PRETRAINED = {"published": "published weights", "scratch": "none", "baseline": "none"}


def _cells(results: Results, row: dict[str, Any]) -> list[str]:
    sizes = dict.fromkeys(map(parameters, (row["parameters_least"], row["parameters"])))
    tokenizer = results.experiment.tokenizers.get(row["tokenizer"])
    pretraining = [_NOT_PRETRAINED.get(row["origin"], ""), "-"]
    if row["origin"] == "pretrained":
        pretraining = [
            f"{row['genome']}, {row['pretraining_window']:,}-base windows",
            f"{duration(row['pretraining_seconds'])}, {row['pretraining_device']}",
        ]
    return [
        results.column_label(row["model"]),
        row["architecture"],
        tokenizer.label if tokenizer else "-",
        *pretraining,
        f"{duration(row['finetuning_seconds'])}, {row['finetuning_device']}",
        " to ".join(sizes),
    ]


def table1(results: Results) -> Table:
    """Table 1 of Lindsey et al.: the models, with sizes and times as they were measured."""
    data = [measured(results, model) for model in results.models]
    header = ["Model", "Architecture", "Tokenizer", "Pretraining", "Pretraining time"]
    return Table(
        pd.DataFrame(data).convert_dtypes(),
        [*header, "Fine-tuning time", "Parameters"],
        [_cells(results, row) for row in data],
        "All measured in this study. Fine-tuning time is for one seed on every task. Neither time "
        "counts the search for settings. Parameters include the classifier head, and are a range "
        "where they depend on the task.",
        text_columns=6,
    )


def chosen_settings(results: Results) -> Table:
    """What each search chose."""
    data, rows = [], []
    for model, task in product(results.models, results.tasks):
        search = results.search(model, task)
        chosen, edges, kept = search["chosen"], search["at_edge"], search["kept_seed"]
        tried, on = len(search["tried"]) or 1, search["selected_on"] if search["tried"] else "fixed"
        score = fmean(run["validation"] for run in search["runs"])
        facts = {"model": model, "task": task, "settings_tried": tried, "selected_on": on}
        facts |= {"validation_score": score, "at_edge": ",".join(edges), "kept_seed": kept}
        data.append(facts | chosen)
        words = (f"{spelled(key)} {value}{'*' * (key in edges)}" for key, value in chosen.items())
        names = [results.model_label(model), results.task_label(task), ", ".join(words)]
        rows.append([*names, on, str(tried), fixed(score), str(kept)])
    return Table(
        pd.DataFrame(data),
        ["Model", "Task", "Setting", "Chosen on", "Tried", "Validation score", "Seed kept"],
        rows,
        "* At the edge of the grid. The weights of the seed that was best on validation are in "
        "finetuned/<model>/<task>/.",
        text_columns=4,
    )


def pretraining(results: Results) -> Table:
    """What pretraining reached."""
    data, rows = [], []
    for model, facts in results.experiment.models.items():
        record = results.pretraining(model)
        kept = {key: record[key] for key in ("learning_rate", "bases_seen", "seconds", "device")}
        bits = record["test"].get("bits_per_base")
        is_exact = results.experiment.tokenizers[str(facts.tokenizer)].kind == "char"
        bound = bits is not None and not is_exact
        data.append({"model": model, "genome": facts.genome, "bits_per_base": bits} | kept)
        data[-1]["upper_bound"] = bound
        took = f"{duration(kept['seconds'])}, {kept['device']}"
        numbers = "at most " * bound + fixed(bits), f"{kept['bases_seen']:,}"
        rows.append([facts.label, str(facts.genome), *numbers, f"{kept['learning_rate']:g}", took])
    return Table(
        pd.DataFrame(data),
        ["Model", "Genome", "Bits per base", "Bases seen", "Learning rate", "Time"],
        rows,
        "Bits per base are measured on the same test regions of a genome for every tokenizer; 2 is "
        "chance. Only characters give an exact figure, since other tokenizers waste probability on "
        "spellings that they never use. Masked models have none.",
        text_columns=2,
    )
