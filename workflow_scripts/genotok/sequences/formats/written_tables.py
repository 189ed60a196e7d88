"""Tables that people will open in a spreadsheet, where a user's text must stay text."""

from pathlib import Path

import pandas as pd

from genotok import files

# Signs alone, as in the classes + and -/-, are no formula, and nor is a number.
_FORMULA = r"(?s)^(?=[\t\r]|=.|[@+-].*\w)(?![+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$)"


def as_spreadsheet_text(table: pd.DataFrame) -> pd.DataFrame:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    return table.replace(_FORMULA, "'", regex=True)


def write_table(table: pd.DataFrame, path: Path) -> None:
    with files.whole(path) as draft:
        as_spreadsheet_text(table).to_csv(draft, sep="\t", index=False, na_rep="NA")
