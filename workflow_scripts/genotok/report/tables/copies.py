"""Copies in the scored data, and scores without them."""

import pandas as pd

from genotok.leakage.columns import KINDS
from genotok.report.tables.render import Table, best_in_bold, fixed
from genotok.stats.leakage import Audit, percent
from genotok.stats.results import Results, heading, spelled


def leakage(results: Results) -> Table:
    """How many of each task's test sequences a model may have met before."""
    audit, split = Audit(results), results.split
    numbers = ["examples", *KINDS, *["validation_only"] * (split == "test")]
    shares = [audit.counts["share"], *map(audit.shares_in, audit.genomes)]
    header = [*(heading(spelled(name)) for name in numbers), "Any copy"]
    rows = []
    for task in results.tasks:
        counts = (f"{audit.counts.at[task, name]:,}" for name in numbers)
        rows.append([results.task_label(task), *counts, *(percent(each[task]) for each in shares)])
    caption = (
        f"{heading(split)} sequences by their closest copy in the training split, on either "
        f"strand. A shifted copy shares a stretch of the sequence, {audit.window}, base for base; "
        f"a near copy shares one at {100 * audit.settings.identity:g}% identity or more."
    )
    if split == "test":
        caption += " Validation only: a copy of any kind is in the dev split, and none in train."
    if audit.genomes:
        caption += " In a genome: such a stretch lies base for base in its training regions."
    header = ["Task", *header, *(f"In {genome}" for genome in audit.genomes)]
    return Table(audit.counts.reset_index(), header, rows, caption)


def scores_without_copies(results: Results) -> Table:
    """Each model's score on the test sequences that are no copies, beside its score on all."""
    audit, data, rows = Audit(results), [], []
    for task in results.tasks:
        examples, copies = (int(audit.counts.at[task, name]) for name in ("examples", "copies"))
        metric = results.experiment.tasks[task].metric
        facts = {"metric": metric, "examples": examples, "copies": copies}
        own = pd.DataFrame(
            {"task": task, "model": model, **facts, **audit.scores(model, task)}
            for model in results.models
        )
        cells = [f"{fixed(a)} ({fixed(b)})" for a, b in own[["without_copies", "score"]].to_numpy()]
        kept = f"{examples - copies:,} of {examples:,}"
        cells = best_in_bold(own.set_index("model")["without_copies"], cells, results.controls)
        rows.append([results.task_label(task), kept, *cells])
        data.append(own)
    return Table(
        pd.concat(data),
        ["Task", "Examples kept", *map(results.column_label, results.models)],
        rows,
        f"Test {results.metric} without the sequences that are copies of training or validation "
        f"ones ({audit.rule}), and in brackets with them: means over {results.seeds}; the "
        f"best{results.controls_apart} is bold. Leaving copies out can also change the balance of "
        "the labels. A dash means that no two different labels are left.",
    )
