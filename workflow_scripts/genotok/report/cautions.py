"""Whatever should make a reader doubt a number: a line for each kind of doubt, then its cases."""

import re
from collections.abc import Callable
from functools import partial
from itertools import product

from genotok.report.verdict import Finding
from genotok.stats import leakage
from genotok.stats.results import MOST_NAMED, Results, counted, listed, spelled

# What went wrong with a model on a task: None if nothing, else any particulars.
Check = Callable[[Results, str, str], str | None]
_UNKNOWN = "N and other IUPAC codes were read as unknown bases in"
_COUNTS = "Labels that look like counts were taken as classes, for want of `regression: true`, in"


def _collapsed(answer: str, results: Results, model: str, task: str) -> str | None:
    if results.task_type(task).answer != answer:
        return None
    runs = results.scores[results.scores["classes_predicted"] == 1]
    seeds = runs.loc[(runs["model"] == model) & (runs["task"] == task), "seed"]
    return f"seed {', '.join(map(str, seeds))}" if len(seeds) else None


def _diverged(results: Results, model: str, task: str) -> str | None:
    tried = results.search(model, task)["tried"]
    count = sum("diverged" in each for each in tried)
    return f"{count} of {len(tried)}" if count else None


def _at_edge(results: Results, model: str, task: str) -> str | None:
    return listed([*map(spelled, results.search(model, task)["at_edge"])]) or None


def _too_long(how: str, results: Results, model: str, task: str) -> str | None:
    search = results.search(model, task)
    most = max(run[how] for run in search["runs"])
    return f"{most:,} of {search['test_examples']:,}" if most else None


_CHECKS: dict[str, Check] = {
    "predicted one class only": partial(_collapsed, "class"),
    "predicted one value only": partial(_collapsed, "value"),
    "lost the ends of long {split} sequences": partial(_too_long, "cut"),
    "read long {split} sequences in windows": partial(_too_long, "windowed"),
    "diverged at some searched settings, which lost,": _diverged,
    "did best at the edge of the grid, and might do better beyond it,": _at_edge,
}


def _caution(results: Results, what: str, check: Check) -> list[Finding]:
    what = what.format(split=results.split)
    cases: dict[str, list[str]] = {}
    for model, task in product(results.models, results.tasks):
        if particulars := check(results, model, task):
            case = f"{results.task_label(task)} ({particulars})"
            cases.setdefault(results.model_label(model), []).append(case)
    if sum(map(len, cases.values())) <= MOST_NAMED:
        return [Finding(f"{who} {what} on {listed(tasks)}.", []) for who, tasks in cases.items()]
    where = f"the one task: {listed([*cases])}"
    if len(results.tasks) > 1:
        each = [f"{who} on {len(tasks)}" for who, tasks in cases.items()]
        where = f"some of {len(results.tasks)} tasks: {listed(each)}"
    details = [f"{who}: {listed(tasks)}." for who, tasks in cases.items()]
    return [Finding(f"{counted(len(cases), 'model')} {what} on {where}.", details)]


def _look_like_counts(classes: list[str]) -> bool:
    """Many whole numbers that are not simply the classes' serial numbers."""
    if len(classes) <= 10 or not all(re.fullmatch(r"-?\d+(\.0*)?", name) for name in classes):
        return False
    return max(map(float, classes)) - min(map(float, classes)) >= len(classes)


def _data_cautions(results: Results) -> list[Finding]:
    counts: dict[str, list[str]] = {_UNKNOWN: [], _COUNTS: []}
    for task in results.tasks:
        label, splits = results.task_label(task), results.search(results.models[0], task)["splits"]
        unknown, bases = (sum(s[k] for s in splits.values()) for k in ("unknown_bases", "bases"))
        if unknown:
            counts[_UNKNOWN].append(f"{label} ({unknown:,} of {bases:,})")
        if _look_like_counts(classes := [*splits["train"]["class_counts"]]):
            counts[_COUNTS].append(f"{label} ({len(classes):,} classes)")
    return [
        Finding(f"{what} {listed(cases, MOST_NAMED)}.", cases * (len(cases) > MOST_NAMED + 1))
        for what, cases in counts.items()
        if cases
    ]


def cautions(results: Results) -> list[Finding]:
    experiment = results.experiment
    opening = [*experiment.unmatched, *experiment.skipped]
    if most := experiment.max_examples:
        opening.insert(0, f"Every split was cut to at most {most:,} examples, as for a rehearsal.")
    at_edge = [
        facts.label
        for model, facts in experiment.models.items()
        if facts.origin == "pretrained" and results.pretraining(model)["at_edge"]
    ]
    closing = [f"The best pretraining rate was at the edge of the sweep for {listed(at_edge)}."]
    closing = closing if at_edge else []
    noted: dict[str, list[str]] = {}
    for facts in experiment.models.values():
        if facts.note:
            noted.setdefault(facts.note, []).append(facts.label)
    closing += [f"{listed(labels)}: {note}" for note, labels in noted.items()]
    return [
        *(Finding(note, []) for note in opening),
        *(Finding(note, []) for note in leakage.sentences(results)),
        *_data_cautions(results),
        *(found for what, check in _CHECKS.items() for found in _caution(results, what, check)),
        *(Finding(note, []) for note in closing),
    ]
