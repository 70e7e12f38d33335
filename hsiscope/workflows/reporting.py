"""The surgeon's report: a page for each face, as PDF, PNG and JSON. It shows the ids."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from hsiscope.core.errors import InputError
from hsiscope.core.notices import RESEARCH_USE
from hsiscope.core.progress import Progress, silent
from hsiscope.formats.files import require_new, writing
from hsiscope.margins.drawing import draw_margins, hatching_rgba
from hsiscope.margins.report_page import Page, save_page
from hsiscope.margins.wording import SCOPE, distance_rows, explanation, headline
from hsiscope.spectra.picture import Picture, pseudo_rgb
from hsiscope.study.entries import id_key
from hsiscope.study.study import Study, require_outside_studies
from hsiscope.workflows.margin_cases import Case, Source, measure, record_margins, source_of
from hsiscope.workflows.margin_summary import Summary, face_text, summarise
from hsiscope.workflows.opening import open_file
from hsiscope.workflows.viewing import load_for_viewing

_MOST_VIEWS_LISTED = 8


def report_paths(pdf: Path) -> list[Path]:
    return [pdf.with_suffix(".json"), pdf.with_suffix(".png"), pdf]


def report_name(source: Source) -> str:
    """The ids, made safe for any file system, and then the scan's own id, which is unique."""
    scan = source.scan
    ids = [*vars(scan.subject).values(), scan.id] if scan else [source.path.name.split(".")[0]]
    return "_".join(
        ["margins", *(re.sub(r"\W+", "-", each)[: 22 if each is ids[-1] else 16] for each in ids)]
    )


def write_report(
    case: Case,
    out: Path,
    picture: Picture | None = None,
    *,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Path:
    """`out` is the PDF, or the folder for it. A scan's picture is made if it is not given."""
    pdf = _pdf_path(case.source, out)
    _require_free([pdf], overwrite)
    _write(case, summarise(case, progress), pdf, picture, overwrite, progress)
    return pdf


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
        (id_key(each.subject.patient), id_key(each.subject.specimen)): each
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
        case = measured(path)
        _write(case, summarise(case), pdf, None, overwrite, silent)
    return list(pages.values())


def _pdf_path(source: Source, out: Path) -> Path:
    return out if out.suffix.lower() == ".pdf" else out / f"{report_name(source)}.pdf"


def _require_free(pdfs: list[Path], overwrite: bool) -> None:
    paths = [path for pdf in pdfs for path in report_paths(pdf)]
    require_outside_studies(paths)
    require_new(paths, overwrite)


def _write(
    case: Case,
    summary: Summary | None,
    pdf: Path,
    picture: Picture | None,
    overwrite: bool,
    progress: Progress,
) -> None:
    source, margins, details = case.source, case.margins, case.notes.details
    facts = _facts(case, summary)
    site = " ".join(filter(None, [details.side, details.site])) or "Site not recorded"
    seen = [face_text(case.face)] * bool(case.face) + ["as the camera saw it, not mirrored"]
    page = Page(
        title=source.title,
        subtitle=" · ".join([site[0].upper() + site[1:], *seen]),
        simulated=source.simulated,
        headline=headline(margins, details),
        explanation=explanation(margins, details),
        caveats=case.caveats,
        rows=[*distance_rows(margins), *_rows(case, summary, facts)],
        picture=_picture(case, progress) if picture is None else picture,
        hatching=hatching_rgba(case.tissue_map) if case.tissue_map else None,
        pixel_size_um=source.pixel_size_um,
        margins=margins,
        drawing=draw_margins(margins, case.tissue_map),
        orientation=case.notes.orientation,
    )
    values = {**case.to_json(with_names=True), "headline": page.headline, **facts}
    with writing(*report_paths(pdf), overwrite=overwrite) as (json_draft, png_draft, pdf_draft):
        progress("Drawing the page", 0.5)
        json_draft.write_text(json.dumps(values, indent=1, ensure_ascii=False), encoding="utf-8")
        save_page(page, pdf_draft, png_draft)
        progress("Drawing the page", 1)
    record_margins(case)


def _picture(case: Case, progress: Progress) -> Picture | None:
    """Of a label file with no scan, the shape of the tissue."""
    if case.source.scan:
        return pseudo_rgb(open_file(case.source.scan.path).cube, progress)[0]
    return np.where(case.tissue_map.tissue, 95, 13).astype(np.uint8) if case.tissue_map else None


def _facts(case: Case, summary: Summary | None) -> dict[str, Any]:
    source, review = case.source, case.review
    scan, prediction = source.scan, source.prediction
    pairs = source.study.references() if source.study and scan else []
    taken_at = next(
        (each.taken_at for each in pairs if scan and each.id == scan.references_id), None
    )
    return {
        "subject": scan and vars(scan.subject),
        "scan": scan and scan.id,
        "scanned_at": scan and scan.taken_at.isoformat(),
        "operator": scan and scan.operator,
        "reference_age_min": (scan.taken_at - taken_at).total_seconds() / 60
        if scan and taken_at
        else None,
        "quality": source.quality and source.quality.to_json(),
        "model": prediction and {"id": prediction.model_id, **prediction.model_facts},
        "specimen_details": case.notes.details.model_dump(),
        "orientation": case.notes.orientation.model_dump(),
        "review": {"name": review.name, "at": review.at.isoformat()}
        if review and review.at
        else None,
        "specimen": summary and summary.to_json(),
        "reported_at": datetime.now().astimezone().isoformat(timespec="seconds"),
        "hsiscope": version("hsiscope"),
        "notice": f"{SCOPE} {RESEARCH_USE}",
    }


def _rows(case: Case, summary: Summary | None, facts: dict[str, Any]) -> list[tuple[str, str]]:
    source, notes, age_min = case.source, case.notes, facts["reference_age_min"]
    scan, quality = source.scan, source.quality
    views = summary.views[:_MOST_VIEWS_LISTED] if summary and len(summary.views) > 1 else ()
    markers = ", ".join(each.name for each in notes.orientation.markers)
    inks = ", ".join(f"{ink}: {marked}" for ink, marked in notes.details.inks.items())
    rows = {
        "Specimen": " ".join(summary.sentences()) if summary else "",
        "Its scans": "; ".join(f"{face_text(each.face)}: {each.headline}" for each in views),
        "Markers": markers,
        "Ink key": inks,
        "Outline": case.review_text
        or ("As predicted; not reviewed." if source.prediction else "From a label image."),
        "Scan quality": " ".join([f"{quality.verdict.capitalize()}.", *quality.problems])
        if quality
        else "Not judged.",
        "References": "None on record."
        if age_min is None
        else f"Taken {age_min:.0f} min before the scan.",
        "Model": _model_text(case),
        "Scanned": f"{_when(scan.taken_at)} by {scan.operator}; scan {scan.id}" if scan else "",
        "Reported": f"{_when(datetime.now())} with hsiscope {facts['hsiscope']}",
    }
    if not (source.prediction or source.labels):
        del rows["Outline"]
    return [(label, text) for label, text in rows.items() if text]


def _model_text(case: Case) -> str:
    prediction = case.source.prediction
    if prediction is None:
        return ""
    facts = prediction.model_facts
    parts = [" ".join(filter(None, [facts.get("recipe"), prediction.model_id[:12]]))]
    parts.append(f"for {facts['site']}" if facts.get("site") else "for no stated site")
    if prediction.threshold is not None:
        parts.append(f"threshold {prediction.threshold:.2f}")
    scored = facts.get("validation")
    if not scored:
        return ", ".join(parts) + (". Validated." if prediction.validated else ". Not validated.")
    figures = [
        f"{label} {scored[key]:.2f}"
        for key, label in (
            ("mean_auc", "mean AUC"),
            ("worst_auc", "worst AUC"),
            ("sensitivity", "sensitivity"),
            ("specificity", "specificity"),
        )
        if scored.get(key) is not None
    ]
    whom = f"{scored['patients']} held-out{' phantom' * prediction.simulated} patient"
    return f"{', '.join(parts)}. On {whom}{'s' * (scored['patients'] != 1)}: {', '.join(figures)}."


def _when(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M (UTC%z)}"
