"""A cross-validation's table and its self-contained report."""

import base64
import csv
import io
from collections.abc import Callable
from importlib.resources import files

import jinja2

from hsiscope.core.notices import RESEARCH_USE
from hsiscope.learning.evaluation import BOUNDARIES_MM, FALSE_RATES
from hsiscope.learning.findings import FIGURES, Findings
from hsiscope.learning.plots import roc_plot
from hsiscope.learning.splits import Group
from hsiscope.margins.scores import figure_text

type Namer = Callable[[Group], str]


def table_csv(findings: Findings, name_of: Namer) -> str:
    """One line for each patient, method, level, class and distance from the boundary."""
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    table.writerow(["patient", "method", "level", "class", "boundary_mm", *FIGURES, "simulated"])
    for method, groups in findings.rows.items():
        for group, rows in sorted(groups.items()):
            for row in rows:
                words = [name_of(group), method, row.level, row.kind.removeprefix("class ")]
                numbers = [row.boundary_mm, *(getattr(row, name) for name in FIGURES)]
                cells = ["" if each is None else f"{each:.5g}" for each in numbers]
                table.writerow([*map(_inert, words), *cells, int(findings.simulated)])
    return text.getvalue()


def curves_png(findings: Findings) -> bytes:
    curves = {method: findings.curves(method) for method in findings.rows}
    title = f"ROC curves of held-out {'simulated ' * findings.simulated}patients"
    return roc_plot(FALSE_RATES, curves, title)


def report_html(findings: Findings, name_of: Namer, curves: bytes) -> str:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {"figure": figure_text, "base64": lambda b: base64.b64encode(b).decode()}
    template = files("hsiscope_resources").joinpath("crossval.html").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        findings=findings,
        name_of=name_of,
        curves=curves,
        boundaries_mm=BOUNDARIES_MM,
        notice=RESEARCH_USE,
    )


def _inert(text: str) -> str:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
