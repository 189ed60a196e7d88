"""One self-contained page that opens with the answer."""

import base64
import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2

from genotok import __version__, files
from genotok.report.cautions import cautions
from genotok.report.verdict import Finding, findings
from genotok.stats.results import Results, counted

MOST_DETAILS = 8  # of one finding; more are folded away on the page and left out of the text


@dataclass
class Section:
    name: str
    findings: list[Finding]
    cautions: list[Finding]
    outputs: list[dict[str, Any]]


def embedded(caption: Path, figure: Path | None = None) -> dict[str, Any]:
    """A table, or a figure with its PNG, as the page holds it."""
    output = files.read_record(caption) | {"name": caption.stem}
    if figure:
        png = figure.read_bytes()
        inches = int.from_bytes(png[16:20]) / 300  # the width in a PNG's header
        output |= {"png": base64.b64encode(png).decode(), "width": round(inches * 125)}
    return output


def plain_text(sections: list[Section], caveat: str = "") -> str:
    lines = [textwrap.fill(caveat, 96)]
    for section in sections:
        for finding in section.findings:
            lines += ["", textwrap.fill(finding.headline, 96)]
            lines += [
                textwrap.fill(detail, 96, initial_indent="  - ", subsequent_indent="    ")
                for detail in finding.shown(MOST_DETAILS)
            ]
        if section.cautions:
            lines += ["", f"Read the {counted(len(section.cautions), 'caution')} in the report."]
    return "\n".join(lines).lstrip() + "\n"


def page(title: str, sections: list[Section], footer: str, caveat: str = "") -> str:
    source = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
    return template.render(
        title=title, sections=sections, footer=footer, caveat=caveat, version=__version__,
        most=MOST_DETAILS,
    )  # fmt: skip


def write_report(
    study: str, parts: list[tuple[Results, list[dict[str, Any]]]], report: Path, verdict: Path
) -> None:
    """From each experiment's results, and its figures and tables."""
    sections = [Section(r.experiment.name, findings(r), cautions(r), shown) for r, shown in parts]
    protocol, caveat = parts[0][0].experiment.protocol, parts[0][0].experiment.caveat
    footer = (
        f"under the {protocol} protocol. Every score comes from the saved predictions, through "
        "metrics.tsv."
    )
    title = f"Which tokenizer won? Study “{study}”"
    files.write_text(verdict, plain_text(sections, caveat))
    files.write_text(report, page(title, sections, footer, caveat))
