"""Whether each claim of a paper holds here, by the criteria in `resources/published/claims.tsv`."""

import math
from collections.abc import Callable
from typing import Any

import pandas as pd

from genotok.papers.lindsey import jaspar
from genotok.papers.printed import NOT_TESTED, Paper, UnlikeError
from genotok.sequences.formats.jaspar import read_consensuses

HOLDS, FAILS = "holds", "does not hold"
Outcome = tuple[bool, str]  # and the evidence


def _names(cell: object) -> list[str]:
    return cell.split(",") if isinstance(cell, str) else []


def _gap(paper: Paper, claim: Any, tasks: list[str]) -> tuple[float, str]:
    """How far the model is ahead of the best of its rivals, or of zero if it has none."""
    own = paper.mean(claim.model, tasks)
    rivals = {rival: paper.mean(rival, tasks) for rival in _names(claim.against)}
    if not rivals:
        return own, f"{own:.3f}"
    best = max(rivals, key=rivals.__getitem__)
    return own - rivals[best], f"{own:.3f} against {rivals[best]:.3f} for {paper.label(best)}"


def _leads(paper: Paper, claim: Any, tasks: list[str]) -> Outcome:
    gap, evidence = _gap(paper, claim, tasks)
    return gap > claim.limit, evidence


def _near(paper: Paper, claim: Any, tasks: list[str]) -> Outcome:
    gap, evidence = _gap(paper, claim, tasks)
    return abs(gap) <= claim.limit, evidence


def _paired(paper: Paper, claim: Any, tasks: list[str]) -> Outcome:
    test = paper.test(claim.model, claim.against, tasks)
    if math.isnan(test.p):
        raise UnlikeError("the seeds do not differ")
    evidence = f"difference {test.mean_diff:+.3f}, p = {test.p:.2g}"
    if not math.isnan(test.get("p_tasks", math.nan)):
        evidence += f" (over tasks, {test.p_tasks:.2g})"
    differs = test.p < claim.limit
    return (differs and test.mean_diff > 0 if claim.test == "wins" else not differs), evidence


def _few_motifs(paper: Paper, claim: Any) -> Outcome:
    paper.require_model(claim.model)
    results = paper.results
    tokenizer = str(results.experiment.models[claim.model].tokenizer)
    if (tokens := jaspar.bpe_vocabulary(results.file("tokenizers", tokenizer))) is None:
        raise UnlikeError(f"{paper.label(claim.model)} does not use BPE")
    found = len(jaspar.matches(tokens, read_consensuses(results.file("references", "jaspar"))))
    share = found / len(tokens)
    return share < claim.limit, f"{found} of {len(tokens):,} tokens ({share:.2%})"


_TESTS: dict[str, Callable[[Paper, Any, list[str]], Outcome]] = {
    "leads": _leads,
    "near": _near,
    "wins": _paired,
    "ties": _paired,
}
_CRITERIA = {
    "leads": "lead > {:g}",
    "near": "within {:g}",
    "wins": "ahead, with p < {:.2g}",
    "ties": "p of {:.2g} or more",
    "few_motifs": "share < {:.0%}",
}


def _judged(paper: Paper, claim: Any) -> Outcome:
    """A claim about several groups of tasks must hold in each."""
    if claim.test == "few_motifs":
        return _few_motifs(paper, claim)
    models, groups = [claim.model, *_names(claim.against)], _names(claim.groups)
    outcomes = [
        _TESTS[claim.test](paper, claim, paper.require(models, group, claim.seeds))
        for group in groups
    ]
    evidence = [
        f"{paper.label(group)}: {words}" if len(groups) > 1 else words
        for group, (_, words) in zip(groups, outcomes, strict=True)
    ]
    return all(holds for holds, _ in outcomes), "; ".join(evidence)


def claims(paper: Paper) -> pd.DataFrame:
    rows = []
    for claim in paper.table("claims").itertuples():
        try:
            holds, evidence = _judged(paper, claim)
            status = HOLDS if holds else FAILS
        except UnlikeError as why:
            status, evidence = NOT_TESTED, str(why)
        criterion = _CRITERIA[claim.test].format(claim.limit)
        rows.append((claim.claim, claim.section, claim.statement, criterion, status, evidence))
    columns = ["claim", "section", "statement", "criterion", "status", "evidence"]
    return pd.DataFrame(rows, columns=columns)
