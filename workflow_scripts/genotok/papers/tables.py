"""What the tables of our results against a paper's share."""

import math
from typing import Any

from genotok.papers import claims, printed
from genotok.report.tables.render import Bold, Table, fixed, parameters
from genotok.stats.results import Results, spelled

_QUANTITIES = {"mean_diff": "characters minus BPE", "significant": "significant (†)"}
NUMBER_HEADER = ["Source", "Row", "Number"]
CRITERIA = "docs/methods/reproduction.md gives the criteria, which were fixed beforehand."


def named(row: Any) -> list[str]:
    """The cells under `NUMBER_HEADER`."""
    what = _QUANTITIES.get(row.quantity, spelled(row.quantity))
    whose = f"{row.model_label}, " if isinstance(row.model_label, str) else ""
    return [row.source, row.group_label, whose + what]


def shown(quantity: str, value: float) -> str:
    if math.isnan(value):
        return "-"
    if quantity == "parameters":
        return parameters(int(value))
    if quantity == "significant":
        return "yes" if value else "no"
    return f"{value:.2%}" if quantity == "accuracy" else fixed(value)


def stressed(status: str, cell: str | None = None) -> str:
    """Bold where we part from the paper."""
    return Bold(cell or status) if status in (printed.DIFFERS, claims.FAILS) else cell or status


def numbers_table(results: Results, paper: str) -> Table:
    data = printed.numbers(printed.Paper(paper, results))
    rows = [
        [
            *named(row),
            stressed(row.status) if not row.why_not else f"{row.status}: {row.why_not}",
            shown(row.quantity, row.printed),
            stressed(row.status, shown(row.quantity, row.ours)),
        ]
        for row in data.itertuples()
    ]
    caption = f"Of {len(data)} printed numbers, {printed.tally(data['status'])}. {CRITERIA}"
    header = [*NUMBER_HEADER, "Status", "Printed", "Ours"]
    return Table(data, header, rows, caption, text_columns=4)


def claims_table(results: Results, paper: str) -> Table:
    data = claims.claims(printed.Paper(paper, results))
    rows = [[r.statement, r.criterion, stressed(r.status), r.evidence] for r in data.itertuples()]
    caption = f"Of {len(data)} claims, {printed.tally(data['status'])}. {CRITERIA}"
    return Table(data, ["Claim", "Criterion", "Status", "Evidence"], rows, caption, text_columns=4)
