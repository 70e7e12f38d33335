"""A specimen's margins over all of its faces and views."""

import math
from dataclasses import dataclass, replace
from typing import Any

from hsiscope.core.errors import HsiscopeError
from hsiscope.core.progress import Progress, silent
from hsiscope.margins.orientation import same_name
from hsiscope.margins.result import Finding
from hsiscope.margins.wording import headline, millimetres
from hsiscope.study.entries import ScanEntry, id_key
from hsiscope.study.study import Study
from hsiscope.workflows.files.viewing import load_for_viewing
from hsiscope.workflows.margins.cases import Case, measure
from hsiscope.workflows.margins.notes import load_notes, scans_of_specimen
from hsiscope.workflows.margins.sources import source_of

_NO_VERDICT = (Finding.NOT_ASSESSED, Finding.NO_TISSUE)


@dataclass(frozen=True)
class View:
    """One scan's result, without its images."""

    scan: ScanEntry
    face: str
    status: str
    headline: str
    closest_mm: float | None = None
    lower_mm: float | None = None

    @property
    def concern(self) -> tuple[float, float, bool]:
        """Sorts the closest first, and a view with no verdict before one with no tumor."""
        closest, lower = (math.inf if mm is None else mm for mm in (self.closest_mm, self.lower_mm))
        return closest, lower, self.status not in _NO_VERDICT


@dataclass(frozen=True)
class Summary:
    """`views` has the closest first. `unscanned` are the specimen's faces that have no scan."""

    views: tuple[View, ...]
    unscanned: tuple[str, ...]

    @property
    def lower_mm(self) -> float | None:
        return min(
            (each.lower_mm for each in self.views if each.lower_mm is not None), default=None
        )

    def sentences(self) -> list[str]:
        first, count, sentences = self.views[0], len(self.views), []
        if count > 1 and first.closest_mm is not None:
            sentences.append(
                f"Closest of {count} scans: {first.headline} ({face_text(first.face)})."
            )
        if count > 1 and self.lower_mm not in (None, first.lower_mm if sentences else None):
            doubted = next(each for each in self.views if each.lower_mm == self.lower_mm)
            sentences.append(
                f"It could be {millimetres(self.lower_mm)} ({face_text(doubted.face)})."
            )
        silent_faces = [face_text(each.face) for each in self.views if each.status in _NO_VERDICT]
        if count > 1 and silent_faces:
            sentences.append(f"A scan gave no verdict: {', '.join(dict.fromkeys(silent_faces))}.")
        if self.unscanned:
            sentences.append(f"No scan is recorded of these faces: {', '.join(self.unscanned)}.")
        return sentences

    def caveats_on(self, scan: ScanEntry) -> list[str]:
        """What a reader of one view would wrongly conclude of its whole face."""
        own = next(each for each in self.views if each.scan.id == scan.id)
        others = [e for e in self.views if e is not own and id_key(e.face) == id_key(own.face)]
        least_mm = min((e.lower_mm for e in others if e.lower_mm is not None), default=math.inf)
        caveats = []
        if least_mm < (math.inf if own.lower_mm is None else own.lower_mm):
            caveats.append(f"In another view of this face it could be {millimetres(least_mm)}.")
        if any(each.status in _NO_VERDICT for each in others):
            caveats.append("Another view of this face gave no verdict.")
        return caveats

    def to_json(self) -> dict[str, Any]:
        keys = ("face", "status", "closest_mm", "lower_mm")
        return {
            "closest_mm": self.views[0].closest_mm,
            "lower_mm": self.lower_mm,
            "faces_not_scanned": self.unscanned,
            "views": [
                {"scan": each.scan.id, **{key: getattr(each, key) for key in keys}}
                for each in self.views
            ],
        }


def face_text(face: str) -> str:
    return (
        f"face {face}" if len(face) < 3 else face if "section" in face.lower() else f"{face} face"
    )


def summarise(case: Case, progress: Progress = silent) -> Summary | None:
    """With every view at this one's threshold."""
    return summary_of(case, other_views(case, progress, case.threshold))


def other_views(
    case: Case, progress: Progress = silent, threshold: float | None = None
) -> tuple[View, ...]:
    """The specimen's other scans, measured by this one's scheme and details."""
    study, scan = case.source.study, case.source.scan
    if study is None or scan is None:
        return ()
    others, views = [each for each in scans_of_specimen(study, scan) if each.id != scan.id], []
    for done, each in enumerate(others):
        progress("Measuring the other faces", done / len(others))
        views.append(_measured_view(study, each, case, threshold))
    return tuple(views)


def summary_of(case: Case, others: tuple[View, ...]) -> Summary | None:
    """None for a file that no study holds."""
    if case.source.scan is None:
        return None
    views = sorted([_view(case.source.scan, case), *others], key=lambda each: each.concern)
    unscanned = [
        face for face in case.notes.details.faces if not any(same_name(face, v.face) for v in views)
    ]
    return Summary(tuple(views), tuple(unscanned))


def _measured_view(study: Study, scan: ScanEntry, like: Case, threshold: float | None) -> View:
    try:
        notes = replace(
            load_notes(study, scan), scheme=like.notes.scheme, details=like.notes.details
        )
        return _view(scan, measure(source_of(load_for_viewing(scan.path)), notes, threshold))
    except HsiscopeError:  # one damaged scan must not hide the others
        return View(scan, scan.subject.face, Finding.NOT_ASSESSED, "Cannot be read")


def _view(scan: ScanEntry, case: Case) -> View:
    margins = case.margins
    text = headline(margins, case.notes.details) + " (changed threshold)" * bool(case.threshold)
    return View(scan, case.face, margins.status, text, margins.closest_mm, margins.lower_mm)
