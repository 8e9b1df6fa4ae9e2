"""The report: one HTML file that needs no network, with its figures also saved for a manuscript."""

import base64
import io
import re
from dataclasses import dataclass
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup, escape

from slidetrial import bundle, layout
from slidetrial.files import file_name, replacing, write_text
from slidetrial.report.blocks import Figure, Section
from slidetrial.report.outputs import Outputs, pick
from slidetrial.report.sections import (
    agreement,
    audit,
    controls,
    gallery,
    localisation,
    methods,
    monitoring,
    performance,
    readers,
    slides,
    stability,
    testsets,
    training,
)
from slidetrial.report.summary import CHECKS, STATUS_WORDS, summarise

SECTIONS = (
    performance,
    readers,
    localisation,
    gallery,
    *stability.SECTIONS,
    controls,
    monitoring,
    training,
    testsets,
    slides,
    audit,
    agreement,
    methods,
)
SVG_UNITS_PER_INCH = 108


@dataclass(frozen=True)
class Part:
    """A section with its findings, and the address and width of each of its figures."""

    section: Section
    findings: pd.DataFrame
    images: dict[int, tuple[str, int]]


def write_report(outputs: Outputs, provenance: dict[str, Any]) -> None:
    parts = [_part(module.section(outputs), outputs) for module in SECTIONS]
    parts = [part for part in parts if part.section.result]
    if readers.leads(outputs):
        parts.sort(key=lambda part: part.section.stage != "readers")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(bundle.PACKAGE / "report" / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.filters["keys"] = _with_keys
    environment.filters["kind"] = lambda block: type(block).__name__
    page = environment.get_template("report.html").render(
        study=outputs.study,
        summary=summarise(outputs),
        parts=parts,
        provenance=provenance,
        checks=CHECKS,
        words=STATUS_WORDS,
    )
    write_text(layout.REPORT, page)


def _part(section: Section, outputs: Outputs) -> Part:
    folder = layout.RESULTS / section.stage / "figures"
    figures = {n: block for n, block in enumerate(section.blocks) if isinstance(block, Figure)}
    names = {n: file_name(figure.name) for n, figure in figures.items()}
    for stale in (*folder.glob("*.svg"), *folder.glob("*.pdf")):
        if stale.stem not in names.values():
            stale.unlink()
    images = {}
    for n, figure in figures.items():
        svg = io.StringIO()
        figure.drawing.savefig(svg, format="svg", metadata={"Date": None, "Creator": None, "Type": None})
        write_text(folder / f"{names[n]}.svg", svg.getvalue())
        figure.drawing.set_layout_engine(None)  # It is laid out now; this spares the PDF a second pass.
        with replacing(folder / f"{names[n]}.pdf") as temporary:
            figure.drawing.savefig(temporary, metadata={"CreationDate": None})
        address = "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue().encode()).decode()
        images[n] = address, round(figure.drawing.get_figwidth() * SVG_UNITS_PER_INCH)
    findings = pick(outputs.findings, stage=section.stage)
    return Part(section, findings[findings["check"] != "criterion"], images)


def _with_keys(text: str) -> Markup:
    """Text in which `a key` is set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(text))))
