"""A paper's printed values beside ours under both protocols, as tables, plots and one page."""

from functools import partial
from pathlib import Path

import pandas as pd

from genotok import files
from genotok.errors import InputError
from genotok.papers import printed
from genotok.papers.agreement import agreement
from genotok.papers.tables import CRITERIA, NUMBER_HEADER, named, shown, stressed
from genotok.report.figures.style import save_figure
from genotok.report.page import Section, embedded, page
from genotok.report.tables.render import Table, save_table
from genotok.report.verdict import Finding
from genotok.settings.design import PROTOCOLS
from genotok.stats.results import heading

PAPERS = {"lindsey": "Lindsey et al.", "hybrid": "the hybrid paper"}
CAVEAT = PROTOCOLS["published"].caveat.replace("Protocol: published. It", "The published protocol")
Frames = dict[str, pd.DataFrame]  # by protocol


def _read(studies: dict[str, Path], table: str) -> Frames | None:
    paths = {protocol: root / "tables" / f"{table}.tsv" for protocol, root in studies.items()}
    if not all(map(Path.exists, paths.values())):
        return None
    return {protocol: pd.read_csv(path, sep="\t") for protocol, path in paths.items()}


def _joined(frames: Frames, shared: list[str], own: list[str]) -> pd.DataFrame:
    """Both protocols' tables have the same rows, since both list all that the paper prints."""
    columns = [frame[own].add_suffix(f"_{protocol}") for protocol, frame in frames.items()]
    return pd.concat([next(iter(frames.values()))[shared], *columns], axis=1)


def _numbers(frames: Frames) -> Table:
    rows = [
        [
            *named(each[0]),
            shown(each[0].quantity, each[0].printed),
            *(stressed(row.status, shown(row.quantity, row.ours)) for row in each),
        ]
        for each in zip(*(frame.itertuples() for frame in frames.values()), strict=True)
    ]
    return Table(
        _joined(frames, [*printed.KEY, "printed", "tolerance"], ["ours", "status", "why_not"]),
        [*NUMBER_HEADER, "Printed", *map(heading, frames)],
        rows,
        f"A bold value is outside its tolerance, and a dash was not tested. {CRITERIA}",
        text_columns=len(NUMBER_HEADER),
    )


def _claims(frames: Frames) -> Table:
    rows = [
        [
            each[0].statement,
            each[0].criterion,
            *(stressed(row.status, f"{heading(row.status)}: {row.evidence}") for row in each),
        ]
        for each in zip(*(frame.itertuples() for frame in frames.values()), strict=True)
    ]
    header = ["Claim", "Criterion", *map(heading, frames)]
    data = _joined(frames, ["claim", "section", "statement", "criterion"], ["status", "evidence"])
    return Table(data, header, rows, CRITERIA, text_columns=len(header))


def _section(paper: str, numbers: Frames, claims: Frames, folder: Path) -> Section:
    who, outputs = PAPERS[paper], []
    for name, title, table in [
        (f"claims_{paper}", f"The claims of {who}", _claims(claims)),
        (f"numbers_{paper}", f"Each number of {who}", _numbers(numbers)),
    ]:
        tsv, caption = folder / "tables" / f"{name}.tsv", folder / "captions" / f"{name}.json"
        save_table(table, title, CAVEAT, tsv, tsv.with_suffix(".tex"), caption)
        outputs.append(embedded(caption))
    png = folder / "figures" / f"agreement_{paper}.png"
    caption = caption.with_stem(png.stem)
    draw = partial(agreement, numbers)
    save_figure(draw, f"Ours against {who}", CAVEAT, png, png.with_suffix(".pdf"), caption)
    outputs.insert(1, embedded(caption, png))
    findings = [
        Finding(
            f"{heading(who)}, under the {protocol} protocol:",
            [
                f"Of {len(frames[protocol])} {what}, {printed.tally(frames[protocol]['status'])}."
                for what, frames in {"claims": claims, "printed numbers": numbers}.items()
            ],
        )
        for protocol in numbers
    ]
    return Section(heading(who), findings, [], outputs)


def write_side_by_side(studies: dict[str, Path], folder: Path) -> list[Section]:
    """From the finished study of each protocol, for each paper that both were set against."""
    sections = []
    for paper in PAPERS:
        numbers, claims = (_read(studies, f"{what}_{paper}") for what in ("numbers", "claims"))
        if numbers and claims:
            sections.append(_section(paper, numbers, claims, folder))
    if not sections:
        raise InputError(
            "the two studies share no table of ours against a paper; list numbers_lindsey and "
            "claims_lindsey among their outputs"
        )
    sources = " and ".join(study.name for study in studies.values())
    footer = f"from the studies {sources}. {CAVEAT}"
    title = "Printed, published and controlled"
    files.write_text(folder / "report.html", page(title, sections, footer))
    return sections
