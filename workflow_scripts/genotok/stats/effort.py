"""What each model cost, as it was measured."""

from statistics import fmean
from typing import Any

from genotok.progress import duration
from genotok.stats.results import Results, listed


def finetuning_seconds(results: Results, model: str, tasks: list[str]) -> float:
    """For one seed on every task."""
    return sum(fmean(run["seconds"] for run in results.search(model, t)["runs"]) for t in tasks)


def measured(results: Results, model: str) -> dict[str, Any]:
    facts, sizes = results.experiment.models[model], results.parameters(model)
    record = results.pretraining(model) if facts.has_backbone else {}
    runs = [run for task in results.tasks for run in results.search(model, task)["runs"]]
    return {
        "model": model,
        "architecture": facts.architecture,
        "tokenizer": facts.tokenizer,
        "origin": facts.origin,
        "parameters": max(sizes),
        "parameters_least": min(sizes),
        "parameters_pretrained": record.get("parameters"),
        "genome": facts.genome,
        "pretraining_window": record.get("settings", {}).get("window"),
        "pretraining_bases": record.get("bases_seen"),
        "pretraining_seconds": record.get("seconds"),
        "pretraining_device": record.get("device"),
        "finetuning_seconds": finetuning_seconds(results, model, results.tasks),
        "finetuning_device": ", ".join(sorted({run["device"] for run in runs})),
    }


def _short(count: float) -> str:
    """To three figures."""
    for unit, size in {"trillion": 1e12, "billion": 1e9, "million": 1e6}.items():
        if count >= 0.9995 * size:
            return f"{count / size:.3g} {unit}"
    return f"{count:,}"


def in_words(results: Results, model: str) -> str:
    """Its parameters, the bases that it saw, and its compute."""
    row = measured(results, model)
    pretraining = "published weights" if row["origin"] == "published" else "no pretraining"
    if row["origin"] == "pretrained":
        bases, took = _short(row["pretraining_bases"]), duration(row["pretraining_seconds"])
        pretraining = f"{bases} bases seen in {took} of pretraining"
    elif row["genome"]:
        pretraining = f"learned from {row['genome']}"
    size = "up to " * (row["parameters_least"] < row["parameters"]) + _short(row["parameters"])
    tokenizer = results.experiment.tokenizers.get(row["tokenizer"])
    who = results.model_label(model) + (f", with {tokenizer.label}" if tokenizer else "")
    devices = sorted({row["finetuning_device"], row["pretraining_device"]} - {None})
    return (
        f"{who}: {size} parameters; {pretraining}; "
        f"{duration(row['finetuning_seconds'])} a seed on the tasks ({listed(devices)})."
    )
