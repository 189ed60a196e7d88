"""Scores by category, by task and by class."""

import pandas as pd

from genotok.report.tables.render import Table, best_in_bold, fixed, parameters
from genotok.stats.results import Results, heading, spelled
from genotok.tasks.types.classification import class_scores

_BESIDE = {
    "mcc": (
        "macro_mcc",
        "With three or more classes, the macro average of one-against-rest MCCs is in brackets.",
    ),
    "spearman": ("pearson", "The correlation is Spearman's, with Pearson's in brackets."),
}
MOST_SHOWN = 10  # classes of one task
_COLUMNS = ["task", "model", "class", "examples", "recall", "auprc"]


def summary(results: Results) -> pd.DataFrame:
    """Indexed by `row`, `row_type` and `metric`, with a column for each model."""
    means, tasks = results.mean_scores(), results.experiment.tasks
    metrics = [tasks[task].metric for task in means.index]
    groups = {
        "category": [tasks[task].category for task in means.index],
        "benchmark": [tasks[task].benchmark for task in means.index],
        "overall": ["overall"] * len(means),
    }
    parts = {
        kind: means.groupby([pd.Index(names), pd.Index(metrics)], sort=False).mean()
        for kind, names in groups.items()
    }
    return pd.concat(parts, names=["row_type", "row", "metric"]).swaplevel(0, 1)


def table2(results: Results) -> Table:
    """Table 2 of Lindsey et al.: mean scores by category and by benchmark."""
    means = summary(results)
    sizes = [max(results.parameters(model)) for model in results.models]
    rows = [["Parameters", *map(parameters, sizes)]]
    for (name, kind, metric), values in means.iterrows():
        label = heading(spelled(name)) + (" (benchmark)" if kind == "benchmark" else "")
        label += f", {spelled(metric)}" if len(results.tasks_by_metric) > 1 else ""
        rows.append([label, *best_in_bold(values, apart=results.controls)])
    means.loc[("parameters", "size", "parameters"), :] = sizes
    return Table(
        means.reset_index(),
        ["", *map(results.column_label, results.models)],
        rows,
        f"{results.scored}, averaged over seeds and then over tasks, each task counting once. "
        f"The best in each row{results.controls_apart} is bold. Parameters "
        "include the largest classifier head.",
    )


def per_task_table(results: Results, metric: str) -> Table:
    """Mean and standard deviation of `metric`, with that of a second score where it differs."""
    beside, caption = _BESIDE.get(metric, (None, ""))
    header = ["Task", *map(results.column_label, results.models)]
    if not (tasks := results.tasks_with(metric)):
        empty = pd.DataFrame(columns=["task", "model", "n", metric, "sd"])
        return Table(empty, header, [], "No task of this study has this score.")
    runs = results.scores[results.scores["task"].isin(tasks)].groupby(["task", "model"], sort=False)
    data = runs.agg(n=("seed", "size"), **{metric: (metric, "mean"), "sd": (metric, "std")})
    data[beside or metric] = runs[beside or metric].mean()
    rows, several = [], len(results.experiment.seeds) > 1
    for task in tasks:
        own = data.loc[task].loc[results.models]
        cells = [
            fixed(mean) + f" ± {fixed(sd)}" * several for mean, sd in own[[metric, "sd"]].to_numpy()
        ]
        if beside and (own[beside] - own[metric]).abs().max() > 1e-9:
            cells = [f"{cell} ({fixed(v)})" for cell, v in zip(cells, own[beside], strict=True)]
        rows.append([results.task_label(task), *best_in_bold(own[metric], cells, results.controls)])
    seeds = f"Mean ± standard deviation over {results.seeds}" if several else "One seed"
    best = f"the best{results.controls_apart}"
    caption = f"{seeds}, on the {results.split} split; {best} is bold. {caption}".strip()
    return Table(data.reset_index(), header, rows, caption)


def _mean_over_seeds(results: Results, model: str, task: str) -> pd.DataFrame:
    each = pd.concat(map(class_scores, results.runs(model, task)))
    means = each.groupby("class", as_index=False).mean().astype({"class": str, "examples": int})
    return means.assign(task=task, model=model)[_COLUMNS]


def by_class(results: Results) -> Table:
    """Recall and AUPRC for each class, which show what a score over all classes can hide."""
    data, rows = [], []
    for task in results.tasks_with("mcc"):
        data += (own := [_mean_over_seeds(results, model, task) for model in results.models])
        for at in sorted(own[0].nlargest(MOST_SHOWN, "examples").index):
            name, examples = own[0].loc[at, ["class", "examples"]]
            cells = ["{} ({})".format(*map(fixed, m.loc[at, ["recall", "auprc"]])) for m in own]
            rows.append([results.task_label(task), name, f"{examples:,}", *cells])
    return Table(
        pd.concat(data) if data else pd.DataFrame(columns=_COLUMNS),
        ["Task", "Class", "Examples", *map(results.column_label, results.models)],
        rows,
        f"{heading(results.split)} recall, with the AUPRC of the class against the rest in "
        f"brackets: means over {results.seeds}. By chance, AUPRC is the class's share of the "
        f"examples. A task's {MOST_SHOWN} largest classes are shown; the TSV has all.",
        text_columns=2,
    )
