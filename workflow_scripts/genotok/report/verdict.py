"""The answer in words: which tokenizer won on which tasks, by how much, and how sure that is."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import pandas as pd

from genotok.stats import comparisons, effort
from genotok.stats.comparisons import compared, of_pair, outcome_in_words, scope_label, signed
from genotok.stats.intervals import A_WINS, B_WINS, NO_DIFFERENCE, TOO_LITTLE, Pair
from genotok.stats.results import MOST_NAMED, Results, counted, heading, listed, spelled

NO_CONTROLS = (
    "This comparison has no controls, so it does not show that any model beats counting k-mers, or "
    "that pretraining helps. `controls: true` adds them."
)
_AS_VERB = {A_WINS: "won", B_WINS: "lost", NO_DIFFERENCE: "was level", TOO_LITTLE: TOO_LITTLE}

UNEQUAL_SIZE = 1.5  # times the parameters, for a headline to say so


@dataclass
class Finding:
    headline: str
    details: list[str]  # a line for each case, which may be many
    remarks: list[str] = field(default_factory=list)

    def shown(self, most: int) -> list[str]:
        """The lines that are seen without asking."""
        return (self.details if len(self.details) <= most else []) + self.remarks


def _named(results: Results, rows: pd.DataFrame) -> str:
    return listed([scope_label(results, row) for row in rows.itertuples()], MOST_NAMED)


def _out_of(count: int, tasks: int) -> str:
    return "the one task" if tasks == 1 else f"{count} of {counted(tasks, 'task')}"


def _largest_first(rows: pd.DataFrame, outcome: str) -> pd.DataFrame:
    return rows[rows["outcome"] == outcome].sort_values("mean_diff", key=abs, ascending=False)


def _result(row: Any, a: str, b: str) -> str:
    """A winner's margin is given from its side; any other difference is `a` minus `b`."""
    words = outcome_in_words(row, a, b)
    if row.outcome in (A_WINS, B_WINS):
        rounded = partial(comparisons.rounded, metric=row.metric)
        low, high = map(rounded, sorted([abs(row.ci_low), abs(row.ci_high)]))
        worse, better = map(rounded, sorted([row.mean_a, row.mean_b]))
        return (
            f"{words} by {rounded(abs(row.mean_diff))} {spelled(row.metric)} "
            f"({better} against {worse}; interval {low} to {high})"
        )
    interval = "no interval" if pd.isna(row.ci_low) else f"interval {comparisons.ends(row)}"
    return f"{words} ({a} minus {b} {signed(row.mean_diff, row.metric)}; {interval})"


def _is_of_checkpoints(results: Results, pair: Pair) -> bool:
    """Whether either model starts from the same pretrained weights for every seed."""
    plan, models = comparisons.design(results), results.experiment.models
    return any(models[model].has_backbone and plan.checkpoints_used(model) == 1 for model in pair)


def _contenders(results: Results, pair: Pair) -> tuple[str, str]:
    """The tokenizers' names if the result is about them, otherwise the models'."""
    experiment = results.experiment
    first, second = (experiment.models[model] for model in pair)
    alike = first.tokenizer and second.tokenizer and not experiment.differences(*pair)
    if alike and not _is_of_checkpoints(results, pair):
        a, b = (experiment.tokenizers[str(each.tokenizer)].label for each in (first, second))
        if a != b:
            return a, b
    return first.label, second.label


def _headline(results: Results, by_task: pd.DataFrame, a: str, b: str) -> str:
    tasks, sides = len(by_task), {A_WINS: (a, b), B_WINS: (b, a)}
    wins = sorted((_largest_first(by_task, side) for side in sides), key=lambda rows: -len(rows))
    sentences = [
        "{} beat {}".format(*sides[rows["outcome"].iloc[0]])
        + f" on {_out_of(len(rows), tasks)}: {_named(results, rows)}."
        for rows in wins
        if len(rows)
    ] or [f"neither {a} nor {b} clearly won{' on any task' * (tasks > 1)}."]
    for metric, rows in by_task[by_task["outcome"] == NO_DIFFERENCE].groupby("metric"):
        level = comparisons.no_difference(str(metric))
        sentences.append(f"there is {level} on {_out_of(len(rows), tasks)}.")
    if undecided := (by_task["outcome"] == TOO_LITTLE).sum():
        sentences.append(f"there is too little data to say on {_out_of(undecided, tasks)}.")
    return " ".join([sentences[0], *map(heading, sentences[1:])])


def _beyond_tasks(results: Results, rows: pd.DataFrame, a: str, b: str) -> list[str]:
    """By category and overall. A group of one task has nothing to add to that task's line."""
    units = " (tasks as units)" * (results.experiment.category_units == "tasks")
    groups = rows[rows["tasks"] > 1]
    said: dict[str, list[str]] = {}
    for row in groups[groups["level"] == "category"].itertuples():
        margin = f"{spelled(row.name)} ({signed(row.mean_diff, row.metric)})"
        said.setdefault(outcome_in_words(row, a, b), []).append(margin)
    each = [f"{words} for {listed(names, MOST_NAMED)}" for words, names in said.items()]
    lines = [f"By category{units}, {a} minus {b}: {'; '.join(each)}."] if each else []
    return lines + [
        f"{scope_label(results, row)}{units}: {_result(row, a, b)}."
        for row in groups[groups["level"] == "overall"].itertuples()
    ]


def _comparison(results: Results, pair: Pair, rows: pd.DataFrame) -> Finding:
    (a, b), by_task = _contenders(results, pair), rows[rows["level"] == "task"]
    headline, remarks = _headline(results, by_task, a, b), _beyond_tasks(results, rows, a, b)
    if _is_of_checkpoints(results, pair):
        headline = f"For these checkpoints, {headline}"
    if differences := results.experiment.differences(*pair):
        headline += f" They also differ in {listed(differences)}, so this is no test of tokenizers."
    elif not any(results.experiment.models[model].baseline for model in pair):
        sizes = [max(results.parameters(model)) for model in pair]
        if (ratio := max(sizes) / min(sizes)) >= UNEQUAL_SIZE:
            larger = results.experiment.models[pair[sizes[1] > sizes[0]]].label
            headline += f" With its vocabulary, {larger} has {ratio:.1f} times the parameters."
    details = [
        f"{scope_label(results, row)}: {_result(row, a, b)}."
        for outcome in (A_WINS, B_WINS, NO_DIFFERENCE, TOO_LITTLE)
        for row in _largest_first(by_task, outcome).itertuples()
    ]
    costs = [effort.in_words(results, model) for model in pair]
    return Finding(heading(headline), details, remarks + costs)


def _comparisons(results: Results) -> list[Finding]:
    if not (pairs := results.experiment.compare):
        return []
    table = compared(results, pairs)
    found = [_comparison(results, pair, of_pair(table, pair)) for pair in pairs]
    found[-1].remarks.append(comparisons.method(results, pairs))
    if any(_is_of_checkpoints(results, pair) for pair in pairs):
        found[-1].remarks.append(
            "A verdict on “these checkpoints” is not one on their tokenizers: pretraining was not "
            "repeated, and another run of it might change the answer. `pretrain_seeds` repeats it."
        )
    return found


def _beats(rows: pd.DataFrame) -> bool:
    """Whether the first of a pair won overall, or won on most tasks and lost on none."""
    by_task, overall = (rows.loc[rows["level"] == each, "outcome"] for each in ("task", "overall"))
    on_most = (by_task == A_WINS).mean() > 0.5 and not (by_task == B_WINS).any()
    return bool(on_most or (overall == A_WINS).all())


def _against_control(results: Results, pair: Pair, rows: pd.DataFrame) -> str:
    by_task, overall = (rows[rows["level"] == level] for level in ("task", "overall"))
    model, control = map(results.model_label, pair)
    if len(by_task) == 1:
        parts = [f"{_AS_VERB[by_task['outcome'].iloc[0]]} on the one task"]
    else:
        parts = [f"won on {_out_of((by_task['outcome'] == A_WINS).sum(), len(by_task))}"]
        for outcome in (B_WINS, NO_DIFFERENCE, TOO_LITTLE):
            if len(own := _largest_first(by_task, outcome)):
                which = f" ({_named(results, own)})" * (outcome == B_WINS)
                parts.append(f"{_AS_VERB[outcome]} on {len(own)}{which}")
    means = listed(
        [f"{signed(r.mean_diff, r.metric)} {spelled(r.metric)}" for r in overall.itertuples()]
    )
    verb = "beat" if _beats(rows) else "failed to beat"
    return f"{model} {verb} {control}: {'; '.join(parts)}; mean difference {means}."


def _controls(results: Results) -> Finding:
    if not (pairs := results.control_pairs):
        return Finding(NO_CONTROLS, [])
    table, lines = compared(results, pairs), []
    unbeaten: dict[tuple[str, bool], list[str]] = {}
    for model, control in pairs:
        rows = of_pair(table, (model, control))
        lines.append(_against_control(results, (model, control), rows))
        if not _beats(rows):
            undecided = not rows["outcome"].isin([B_WINS, NO_DIFFERENCE]).any()
            unbeaten.setdefault((model, undecided), []).append(results.model_label(control))
    failures = [
        f"{results.model_label(model)} failed to beat {' or '.join(controls)}"
        f"{', for want of data' * undecided}."
        for (model, undecided), controls in unbeaten.items()
    ]
    rule = (
        "To beat a control is to win overall, or to win on most tasks and lose on none. A model "
        "fails for want of data if it lost nowhere and was level nowhere. These intervals are a "
        f"family of their own, of {table['family'].iloc[0]:,}."
    )
    if any(_is_of_checkpoints(results, pair) for pair in pairs):
        rule += " Where pretraining was not repeated, they speak of these checkpoints."
    return Finding(" ".join(failures) or "Every model beat its controls.", lines, [rule])


def _ranking(results: Results, metric: str) -> Finding:
    means = results.mean_scores().loc[results.tasks_by_metric[metric]]
    overall = means.mean().sort_values(ascending=False, kind="stable")
    each = {model: f"{results.model_label(model)} {score:.3f}" for model, score in overall.items()}
    controls = [each.pop(model) for model in overall.index if model in results.controls]
    details = [f"Controls: {listed(controls)}."] if controls else []
    baselines = [m for m in results.models if results.experiment.models[m].origin == "baseline"]
    networks = means.drop(columns=baselines)
    for baseline in baselines if networks.size else []:
        unbeaten = means.index[means[baseline] >= networks.max(axis=1)]
        if tasks := [results.task_label(task) for task in unbeaten]:
            label = results.model_label(baseline)
            details.append(f"On average no network beat {label} on {listed(tasks, MOST_NAMED)}.")
    split = "validation " * (results.split == "validation")
    subject = f"Mean {split}{spelled(metric)} over {counted(len(means), 'task')}"
    return Finding(f"{subject}: {listed([*each.values()])}.", details)


def findings(results: Results) -> list[Finding]:
    rankings = [_ranking(results, metric) for metric in results.tasks_by_metric]
    found = [*_comparisons(results), _controls(results), *rankings]
    paired = {model for pair in results.experiment.compare for model in pair}
    if others := [effort.in_words(results, m) for m in results.models if m not in paired]:
        found.append(Finding(f"What the {'other ' * bool(paired)}models cost:", others))
    if results.split == "validation":
        warning = (
            "This verdict is on validation data. Whatever was chosen by these scores, by the "
            "search or by you, is flattered by them: do not publish it as a result."
        )
        found.insert(0, Finding(warning, []))
    return found
