"""A table as TSV for programs, and as LaTeX and cells of the report for people."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from genotok import files
from genotok.sequences.formats.written_tables import write_table

_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]"}  # after \\, a bracket would open an option
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "†": r"\dag{}",
        "±": r"$\pm$",
        "\n": " ",
    }
)
_MINUS = re.compile(r"(?<!\w)-(?=\d)")
_LONG_TABLE_ROWS = 48
_WRAPPED_CHARACTERS = 30
_LINE_CHARACTERS = 125  # in small type, across a page with margins of an inch


class Bold(str):
    """A cell to stress."""


@dataclass
class Table:
    data: pd.DataFrame  # full precision, with names rather than labels
    header: list[str]
    rows: list[list[str]]
    caption: str
    text_columns: int = 1  # these come first and align left


def fixed(value: float | None, digits: int = 3, sign: str = "") -> str:
    return "-" if value is None or math.isnan(value) else f"{value:{sign}.{digits}f}"


def p_value(p: float, significant: bool, digits: int) -> str:
    """With the stars and dagger of Lindsey et al."""
    stars = "*" * sum(p < level for level in (0.05, 0.01, 0.001))
    shown = f"<{10**-digits:.{digits}f}" if p < 10**-digits else fixed(p, digits)
    return shown + stars + "†" * bool(significant)


def parameters(count: int) -> str:
    if count < 1000:
        return str(count)
    if count >= 1e8:
        return f"{count / 1e6:.0f}M"
    return f"{count / 1e6:.1f}M" if count >= 999_500 else f"{count / 1e3:.0f}K"


def best_in_bold(
    values: pd.Series, cells: list[str] | None = None, apart: Collection[str] = ()
) -> list[str]:
    """Those that are `apart` do not compete."""
    best = values.mask(values.index.isin(apart))
    pairs = zip(best, cells or map(fixed, values), strict=True)
    return [Bold(cell) if value == best.max() else cell for value, cell in pairs]


def _columns(table: Table) -> str:
    """Columns of long text share a part of the line, and wrap."""
    widths = [max(map(len, column)) for column in zip(table.header, *table.rows, strict=True)]
    align = ["l"] * table.text_columns + ["r"] * (len(widths) - table.text_columns)
    long = [at for at in range(table.text_columns) if widths[at] > _WRAPPED_CHARACTERS]
    short = sum(width + 3 for at, width in enumerate(widths) if at not in long)
    room = max(0.2, 1 - (short + 3 * len(long)) / _LINE_CHARACTERS)
    for at in long:
        align[at] = rf">{{\raggedright\arraybackslash}}p{{{room / len(long):.2f}\linewidth}}"
    return "".join(align)


def _latex(table: Table, title: str, caveat: str) -> str:
    def line(cells: list[str]) -> str:
        plain = [(_MINUS.sub("$-$", c.translate(_LATEX)), isinstance(c, Bold)) for c in cells]
        return " & ".join(rf"\textbf{{{text}}}" if bold else text for text, bold in plain) + r" \\"

    name = re.sub(r"^Table \d+\. ", "", title).removesuffix(".")  # LaTeX numbers it
    caption = rf"\caption{{{f'{name}. {table.caption} {caveat}'.strip().translate(_LATEX)}}}"
    head = [r"\toprule", line(table.header), r"\midrule"]
    body, columns = [*map(line, table.rows), r"\bottomrule"], _columns(table)
    if len(table.rows) > _LONG_TABLE_ROWS:
        start = [
            r"{\scriptsize\setlength{\tabcolsep}{3pt}",
            rf"\begin{{longtable}}{{{columns}}}",
            caption + r" \\",
        ]
        lines = [*start, *head, r"\endfirsthead", *head, r"\endhead", *body, r"\end{longtable}}"]
    else:
        box = r"\adjustbox{max width=\linewidth, max totalheight=0.85\textheight}{\scriptsize"
        tabular = [rf"\begin{{tabular}}{{{columns}}}", *head, *body, r"\end{tabular}}"]
        lines = [r"\begin{table}", r"\centering", caption, box, *tabular, r"\end{table}"]
    return "\n".join([r"% Needs \usepackage{adjustbox,array,booktabs,longtable}", *lines, ""])


def save_table(table: Table, title: str, caveat: str, tsv: Path, tex: Path, caption: Path) -> None:
    write_table(table.data, tsv)
    files.write_text(tex, _latex(table, title, caveat))
    record = {
        "title": title,
        "caption": f"{table.caption} {caveat}".strip(),
        "header": table.header,
        "rows": [[(cell, isinstance(cell, Bold)) for cell in row] for row in table.rows],
        "text_columns": table.text_columns,
    }
    files.write_record(caption, record)
