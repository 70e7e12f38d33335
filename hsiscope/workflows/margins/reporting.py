"""The surgeon's report: a page for each face, as PDF, PNG and JSON. It shows the ids."""

import json
import multiprocessing
import re
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

from hsiscope.core.errors import InputError
from hsiscope.core.progress import Progress, silent
from hsiscope.formats.files import plain_stem, require_new, writing
from hsiscope.margins.page import Page
from hsiscope.spectra.picture import Picture
from hsiscope.study.entries import id_key
from hsiscope.study.folder import require_outside_studies
from hsiscope.study.study import Study
from hsiscope.workflows.files.viewing import load_for_viewing
from hsiscope.workflows.margins.cases import Case, measure, record_margins
from hsiscope.workflows.margins.report_contents import report_contents
from hsiscope.workflows.margins.sources import Source, source_of
from hsiscope.workflows.margins.summary import summarise


def report_paths(pdf: Path) -> list[Path]:
    return [pdf.with_suffix(".json"), pdf.with_suffix(".png"), pdf]


def report_name(source: Source) -> str:
    """The ids and the scan's own, which is unique, or else the file's name.

    It is safe on any file system: with its prefix, it is never a name that Windows reserves.
    """
    if scan := source.scan:
        parts = [*(each[:16] for each in vars(scan.subject).values()), scan.id]
    else:
        parts = [plain_stem(source.path).removesuffix(".labels")]
    return "_".join(["margins", *(re.sub(r"\W+", "-", each) for each in parts)])


def write_report(
    case: Case,
    out: Path,
    picture: Picture | None = None,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
    save: Callable[[Page, Path, Path], None] = Page.save,
) -> Path:
    """`out` is the PDF, or the folder for it. A scan's picture is made if it is not given."""
    pdf = _pdf_path(case.source, out)
    _require_free([pdf], overwrite)
    page, values = report_contents(case, picture, progress)
    with writing(*report_paths(pdf), overwrite=overwrite) as (json_draft, png_draft, pdf_draft):
        progress("Drawing the page", 0.5)
        json_draft.write_text(json.dumps(values, indent=1, ensure_ascii=False), encoding="utf-8")
        save(page, pdf_draft, png_draft)
        progress("Drawing the page", 1)
    record_margins(case)
    return pdf


def save_in_own_process(page: Page, pdf: Path, png: Path) -> None:
    """Drawing holds the interpreter's lock for long enough to stall a window."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        pool.submit(page.save, pdf, png).result()


def report_faces(
    folder: Path,
    out: Path,
    patient: str | None,
    specimen: str | None,
    adjust: Callable[[Case], Case],
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> list[Path]:
    """Report each face in a study. Of several views of a face, the page pictures the closest."""
    study = Study(folder)
    specimens = {
        each.subject.specimen_key: each
        for each in study.scans()
        if id_key(each.subject.patient) == id_key(patient or each.subject.patient)
        and id_key(each.subject.specimen) == id_key(specimen or each.subject.specimen)
    }
    if not specimens:
        raise InputError(f"The study {folder} has no such scan.", "Check --patient and --specimen.")

    def measured(path: Path) -> Case:
        case = measure(source_of(load_for_viewing(path)))
        return adjust(case) if case.source.prediction else case

    pages: dict[Path, Path] = {}
    for done, scan in enumerate(specimens.values()):
        progress("Measuring", done / len(specimens))
        case = measured(scan.path)
        summary = summarise(case)
        assert summary
        for view in {id_key(each.face): each for each in summary.views[::-1]}.values():
            pages[view.scan.path] = _pdf_path(replace(case.source, scan=view.scan), out)
    if len(set(pages.values())) < len(pages):
        raise InputError(
            f"There are {len(pages)} faces to report, so give a folder, not {out.name}."
        )
    _require_free(list(pages.values()), overwrite)
    for done, (path, pdf) in enumerate(pages.items()):
        progress("Reporting", done / len(pages))
        write_report(measured(path), pdf, overwrite=overwrite)
    return list(pages.values())


def _pdf_path(source: Source, out: Path) -> Path:
    if out.suffix.lower() in (".png", ".json"):
        raise InputError(
            f"Give a folder, or {out.stem}.pdf, which gets its PNG and JSON beside it."
        )
    return out if out.suffix.lower() == ".pdf" else out / f"{report_name(source)}.pdf"


def _require_free(pdfs: list[Path], overwrite: bool) -> None:
    paths = [path for pdf in pdfs for path in report_paths(pdf)]
    require_outside_studies(paths)
    require_new(paths, overwrite)
