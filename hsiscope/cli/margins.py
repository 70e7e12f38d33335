"""Commands that measure margins and report them."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hsiscope.cli.console import progress_bar, report
from hsiscope.cli.options import AsJson, ClassNames, Overwrite, given_classes
from hsiscope.core.errors import InputError
from hsiscope.core.notices import RESEARCH_USE

if TYPE_CHECKING:
    from hsiscope.workflows.margins.cases import Case

app = typer.Typer()

PixelSize = Annotated[float | None, typer.Option(help="One pixel's size at the specimen.")]
SchemeText = Annotated[
    str | None,
    typer.Option(
        "--scheme",
        metavar="LIMITS",
        help="Limits in mm, a scheme's name, or its file. Default: the study's, or 1:5.",
    ),
]
Threshold = Annotated[
    float | None,
    typer.Option(
        min=0.01, max=0.99, help="The probability that counts as tumor, if not the model's."
    ),
]


def _adjusted(case: Case, scheme: str | None, threshold: float | None) -> Case:
    from hsiscope.margins.scheme import resolve_scheme
    from hsiscope.workflows.margins.cases import measure

    if threshold is not None and (case.source.prediction is None or case.notes.correction):
        raise InputError(
            f"{case.source.title} is not a plain prediction, so leave --threshold out."
        )
    if scheme is None and threshold is None:
        return case
    notes = replace(case.notes, scheme=resolve_scheme(scheme)) if scheme else case.notes
    return measure(case.source, notes, threshold, case)


def margin_lines(case: Case) -> list[str]:
    from hsiscope.margins.wording import explanation, headline

    margins, details = case.margins, case.notes.details
    rest = [explanation(margins, details), *case.caveats, case.review_text]
    return [
        f"Margin      {headline(margins, details)}",
        *(" " * 12 + each for each in rest if each),
    ]


@app.command(rich_help_panel="Margins")
def margin(
    labels: Annotated[
        Path,
        typer.Argument(
            metavar="LABELS", help="A prediction's labels file, a label image, or a study's scan."
        ),
    ],
    classes: ClassNames = None,
    pixel_size_um: PixelSize = None,
    scheme: SchemeText = None,
    threshold: Threshold = None,
    as_json: AsJson = False,
) -> None:
    """Measure how close predicted tumor comes to the specimen's edge."""
    from hsiscope.margins.wording import distance_rows
    from hsiscope.workflows.margins.cases import measure_file

    case = measure_file(labels, given_classes(classes), pixel_size_um)
    case = _adjusted(case, scheme, threshold)
    lines = margin_lines(case) + ["            Simulated"] * case.source.simulated
    lines += [f"{label:<11} {text}" for label, text in distance_rows(case.margins)]
    report(as_json, case.to_json(with_names=True), "\n".join([*lines, RESEARCH_USE]))


@app.command("report", rich_help_panel="Margins")
def write_reports(
    source: Annotated[
        Path,
        typer.Argument(metavar="SOURCE", help="A study, one of its scans, or a labels file."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A folder, or NAME.pdf for one page.")],
    patient: Annotated[
        str | None, typer.Option(metavar="ID", help="Of a study, only these.")
    ] = None,
    specimen: Annotated[
        str | None, typer.Option(metavar="ID", help="Of a study, only this.")
    ] = None,
    classes: ClassNames = None,
    pixel_size_um: PixelSize = None,
    scheme: SchemeText = None,
    threshold: Threshold = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Write a one-page PDF for each face, with a PNG and JSON beside it. It shows the ids."""
    from hsiscope.workflows.margins.cases import measure_file
    from hsiscope.workflows.margins.reporting import report_faces, report_paths, write_report

    if source.is_dir() and (classes or pixel_size_um is not None):
        raise InputError("--classes and --pixel-size-um serve one file, not a whole study.")
    if not source.is_dir() and (patient or specimen):
        raise InputError("--patient and --specimen choose from a study, so give its folder.")
    with progress_bar() as progress:
        if source.is_dir():
            pdfs = report_faces(
                source,
                out,
                patient,
                specimen,
                lambda case: _adjusted(case, scheme, threshold),
                overwrite=overwrite,
                progress=progress,
            )
        else:
            case = measure_file(source, given_classes(classes), pixel_size_um)
            case = _adjusted(case, scheme, threshold)
            pdfs = [write_report(case, out, overwrite=overwrite, progress=progress)]
    reports = [{each.suffix[1:]: each for each in report_paths(pdf)} for pdf in pdfs]
    report(as_json, {"reports": reports}, "\n".join(map(str, pdfs)))
