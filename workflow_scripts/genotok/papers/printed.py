"""Our results beside the numbers that a paper prints, by the tables in `resources/published/`.

Only like is compared with like. Where a study lacks or has shrunk something that a number rests on,
the number is not tested, and the reason is given.
"""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from genotok.stats import paired
from genotok.stats.results import Results, counted, heading, listed, spelled

AGREES, DIFFERS, NOT_TESTED = "agrees", "differs", "not tested"
KEY = ["source", "group", "model", "quantity"]
SIZE_TOLERANCE = 0.1  # of a model's parameters, and of a task's test examples
MAMBAS = "mamba_char", "mamba_bpe"


class UnlikeError(Exception):
    """The study is not the paper's in some way that matters; the message says how."""


class Paper:
    """A paper's tasks and models, and our scores on them."""

    def __init__(self, name: str, results: Results):
        self.name, self.results = name, results
        self.tasks = self.table("tasks").set_index("task")
        self.models = self.table("models").set_index("model")
        self._examples = results.scores.groupby("task")["examples"].min()
        self._tests: dict[tuple[str, str], tuple[pd.DataFrame, pd.DataFrame]] = {}
        self._means: dict[str, pd.DataFrame] = {}
        self._checked: set[str] = set()

    def table(self, name: str) -> pd.DataFrame:
        """This paper's rows of a table in `resources/published/`."""
        table = pd.read_csv(self.results.file("references", "published") / f"{name}.tsv", sep="\t")
        return table[table["paper"] == self.name] if "paper" in table else table

    def label(self, name: str) -> str:
        """Of a model, a task or a group of tasks, whether or not the study has it."""
        if name in self.results.experiment.tasks:
            return self.results.task_label(name)
        return str(self.models["label"].get(name, heading(spelled(name))))

    def require_model(self, model: str) -> None:
        if model in self._checked:
            return
        results, wanted, label = self.results, self.models.loc[model], self.label(model)
        if model not in results.experiment.models:
            raise UnlikeError(f"{label} was not run")
        size = min(results.parameters(model))
        if abs(size / wanted.parameters - 1) > SIZE_TOLERANCE:
            cause = f"has {size:,} parameters, not about {wanted.parameters:,.0f}"
            raise UnlikeError(f"{label} {cause}")
        if wanted.pretraining_steps > 0:
            pretrained = results.experiment.models[model].origin == "pretrained"
            steps = results.pretraining(model)["settings"]["steps"] if pretrained else 0
            if steps < wanted.pretraining_steps:
                done = f"{steps:,} of {wanted.pretraining_steps:,.0f} steps"
                raise UnlikeError(f"{label} was pretrained here for {done}")
        self._checked.add(model)

    def require(self, models: Sequence[str], group: str, seeds: int) -> list[str]:
        """The tasks of a group: a category, a benchmark, one task, or `overall`."""
        experiment = self.results.experiment
        if experiment.evaluate != "test":
            raise UnlikeError("the scores are of the validation split")
        if experiment.max_examples:
            raise UnlikeError(f"tasks were cut to {experiment.max_examples:,} examples")
        for model in models:
            self.require_model(model)
        tasks = self._members(group)
        if missing := [task for task in tasks if task not in experiment.tasks]:
            raise UnlikeError(f"the study lacks {listed(missing, 2)}")
        for task in tasks:
            ours, theirs = self._examples[task], self.tasks.at[task, "examples"]
            if abs(ours / theirs - 1) > SIZE_TOLERANCE:
                raise UnlikeError(f"{task} has {ours:,} test examples, not {theirs:,}")
        if len(experiment.seeds) < seeds:
            raise UnlikeError(f"needs {counted(seeds, 'seed')}")
        return tasks

    def _members(self, group: str) -> list[str]:
        if group.startswith("task:"):  # `enhancers` is both a category and a task
            return [group.removeprefix("task:")]
        member = self.tasks[["category", "benchmark"]].eq(group).any(axis=1) | (group == "overall")
        return list(self.tasks.index[member]) or [group]

    def mean(self, model: str, tasks: list[str], column: str = "score") -> float:
        if column not in self._means:
            self._means[column] = self.results.mean_scores(column)
        return float(self._means[column].loc[tasks, model].mean())

    def test(self, a: str, b: str, tasks: list[str]) -> Any:
        """The paired test of Lindsey et al. on one task, or pooled over a category's."""
        if (a, b) not in self._tests:
            scores = self.results.scores
            runs = scores.drop(columns="category").join(self.tasks["category"], "task", "inner")
            differences = paired.differences(runs, [(a, b)])
            self._tests[a, b] = paired.by_task(differences), paired.by_category(differences)
        by_task, by_category = self._tests[a, b]
        if len(tasks) == 1:
            return by_task.set_index("task").loc[tasks[0]]
        return by_category.set_index("category").loc[self.tasks.at[tasks[0], "category"]]


def _printed(paper: Paper) -> pd.DataFrame:
    table = paper.table(paper.name)
    if paper.name == "hybrid":
        table = table.rename(columns={"task": "group", "accuracy": "printed"})
        return table.assign(source="Section 4.5", quantity="accuracy")[[*KEY, "printed"]]
    return table.assign(source="Table " + table["table"].astype(str))[[*KEY, "printed"]]


def _ours(paper: Paper, row: Any, seeds: int) -> float:
    if row.quantity == "parameters":
        paper.require([row.model], "overall", seeds)  # the CNN's size depends on the task
        return max(paper.results.parameters(row.model))
    if row.quantity in ("mcc", "accuracy"):
        return paper.mean(row.model, paper.require([row.model], row.group, seeds), row.quantity)
    by_task = row.source == "Table 3"
    test = paper.test(*MAMBAS, paper.require(MAMBAS, "task:" * by_task + row.group, seeds))
    if row.quantity != "mean_diff" and math.isnan(test.p):
        raise UnlikeError("the seeds do not differ")
    if row.quantity == "significant":  # in the paper's family of tests, whatever the study's is
        family = len(paper.tasks) if by_task else paper.tasks["category"].nunique()
        return float(test.p < paired.ALPHA / family)
    return float(test[row.quantity])


def numbers(paper: Paper) -> pd.DataFrame:
    """A row for each printed number, with ours and whether they agree."""
    tolerances, rows = paper.table("tolerances").set_index("quantity"), []
    for row in (printed := _printed(paper)).itertuples():
        rule = tolerances.loc[row.quantity]
        tolerance = max(rule.absolute, rule.relative * abs(row.printed))
        try:
            ours = _ours(paper, row, int(rule.seeds))
        except UnlikeError as why:
            rows.append((math.nan, math.nan, tolerance, NOT_TESTED, str(why)))
            continue
        agrees = abs(ours - row.printed) <= tolerance
        if not math.isnan(rule.threshold):
            agrees = (ours < rule.threshold) == (row.printed < rule.threshold)
        rows.append((ours, ours - row.printed, tolerance, AGREES if agrees else DIFFERS, ""))
    columns = ["ours", "difference", "tolerance", "status", "why_not"]
    table = printed.join(pd.DataFrame(rows, columns=columns, index=printed.index))
    return table.assign(
        group_label=[
            paper.label(group) if source == "Table 3" or paper.name == "hybrid"
            else heading(spelled(group))
            for source, group in table[["source", "group"]].to_numpy()
        ],
        model_label=table["model"].map(paper.label, na_action="ignore"),
    )  # fmt: skip


def tally(statuses: pd.Series) -> str:
    counts = statuses.value_counts()
    order = sorted(counts.index, key=lambda status: (status == NOT_TESTED, status[0] == "d"))
    return "; ".join(f"{status}: {counts[status]}" for status in order)
