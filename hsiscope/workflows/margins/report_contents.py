"""What the surgeon's report says about one scan."""

import math
from datetime import datetime
from importlib.metadata import version
from typing import Any

import numpy as np

from hsiscope.core.notices import RESEARCH_USE
from hsiscope.core.progress import Progress
from hsiscope.margins.drawing import draw_margins, hatching_rgba
from hsiscope.margins.page import Page
from hsiscope.margins.wording import SCOPE, distance_rows, explanation, headline
from hsiscope.spectra.picture import Picture, PseudoRgb, pseudo_rgb
from hsiscope.workflows.margins.cases import Case
from hsiscope.workflows.margins.summary import Summary, face_text, summarise

_MOST_VIEWS_LISTED = 8


def report_contents(
    case: Case, picture: Picture | None, progress: Progress
) -> tuple[Page, dict[str, Any]]:
    """The page, and the same as JSON."""
    summary = summarise(case, progress)
    source, margins, details = case.source, case.margins, case.notes.details
    facts = _facts(case, summary)
    site = " ".join(filter(None, [details.side, details.site])) or "Site not recorded"
    is_false_colour = source.cube and not PseudoRgb(source.cube).is_true_colour
    look = "in false colour" if is_false_colour else "as the camera saw it"
    seen = [face_text(case.face)] * bool(case.face) + [f"{look}, not mirrored"]
    caveats = (summary.caveats_on(source.scan) if summary and source.scan else []) + case.caveats
    page = Page(
        title=source.title,
        subtitle=" · ".join([site[0].upper() + site[1:], *seen]),
        simulated=source.simulated,
        headline=headline(margins, details),
        explanation=explanation(margins, details),
        caveats=caveats,
        rows=[*distance_rows(margins), *_rows(case, summary, facts)],
        picture=_picture(case, progress) if picture is None else picture,
        hatching=hatching_rgba(case.tissue_map) if case.tissue_map else None,
        pixel_size_um=source.pixel_size_um,
        margins=margins,
        drawing=draw_margins(margins, case.tissue_map),
        orientation=case.notes.orientation,
    )
    words = {"headline": page.headline, "caveats": caveats}
    return page, case.to_json(with_names=True) | words | facts


def _picture(case: Case, progress: Progress) -> Picture | None:
    """Of a label file with no cube, the shape of the tissue."""
    if case.source.cube:
        return pseudo_rgb(case.source.cube, progress)[0]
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
        "model": prediction
        and {
            "id": prediction.model_id,
            "own_normal": prediction.own_normal,
            **prediction.model_facts,
        },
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
        else f"Taken {math.ceil(age_min)} min before the scan.",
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
    parts += ["with the patient's own normal tissue as a reference"] * prediction.own_normal
    if prediction.threshold is not None:
        parts.append(f"threshold {prediction.threshold:.2f}")
    scored = facts.get("validation")
    if not scored:
        return ", ".join(parts) + (". Validated." if prediction.validated else ". Not validated.")
    figures = [
        f"{label} {scored[key]:.3f}"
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
