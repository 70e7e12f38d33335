"""What people have recorded about a scan's margins, kept in its study as revisions."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from pydantic import BaseModel

from hsiscope.core.labels import LabelImage
from hsiscope.formats.files import require_version
from hsiscope.formats.label_image import read_labels
from hsiscope.formats.toml_settings import validated
from hsiscope.margins.correction import Loop
from hsiscope.margins.orientation import Orientation, SpecimenDetails
from hsiscope.margins.scheme import DEFAULT_SCHEME, Scheme, read_scheme, write_scheme
from hsiscope.study.entries import Note, ScanEntry, Subject
from hsiscope.study.specimen_notes import SPECIMEN_TOPIC, specimen_note
from hsiscope.study.study import CORRECTED, Study

FORMAT_VERSION = 1
SCHEME_FILE = "margin-scheme.toml"

_WITHDRAWN = "correction withdrawn"


@dataclass(frozen=True, eq=False)
class Review:
    """A pathologist's word on the outline: a correction if it has `labels`, else a confirmation.

    Attributes:
        name: Empty while a correction is still being drawn.
        outline_id: Identifies the outline that was confirmed.
        threshold: The one at which it was drawn, if not the model's own.
    """

    name: str = ""
    at: datetime | None = None
    outline_id: int | None = None
    threshold: float | None = None
    labels: LabelImage | None = None
    loops: tuple[Loop, ...] = ()


@dataclass(frozen=True)
class MarginNotes:
    scheme: Scheme = DEFAULT_SCHEME
    details: SpecimenDetails = field(default_factory=SpecimenDetails)
    orientation: Orientation = field(default_factory=Orientation)
    review: Review | None = None

    @property
    def correction(self) -> LabelImage | None:
        return self.review.labels if self.review else None

    @property
    def has_draft(self) -> bool:
        return self.review is not None and not self.review.name


def scans_of_specimen(study: Study, scan: ScanEntry) -> list[ScanEntry]:
    """Every face and view, oldest first."""
    key = scan.subject.specimen_key
    return [each for each in study.scans() if each.subject.specimen_key == key]


def load_notes(study: Study, scan: ScanEntry) -> MarginNotes:
    scheme_path = study.folder / SCHEME_FILE
    return MarginNotes(
        read_scheme(scheme_path) if scheme_path.exists() else DEFAULT_SCHEME,
        load_details(study, scan.subject),
        validated(Orientation, _latest(study.notes(scan.id, "orientation"))),
        _load_review(study, scan),
    )


def load_details(study: Study, subject: Subject) -> SpecimenDetails:
    return validated(SpecimenDetails, _unwrapped(specimen_note(study.journal.query, subject)))


def save_notes(study: Study, scan: ScanEntry, before: MarginNotes, after: MarginNotes) -> None:
    """Add a revision for whatever has changed. A correction is saved only once it has a name."""
    if after.scheme != before.scheme:
        study.journal.require_writable()
        write_scheme(after.scheme, study.folder / SCHEME_FILE)
    if after.details != before.details:
        earlier = specimen_note(study.journal.query, scan.subject)
        revision = earlier["revision"] + 1 if earlier else 1
        _add(study, scan, SPECIMEN_TOPIC, after.details, revision=revision)
    if after.orientation != before.orientation:
        _add(study, scan, "orientation", after.orientation)
    if after.review is not before.review and not after.has_draft:
        _save_review(study, scan, after.review)


def signed(review: Review, name: str) -> Review:
    return replace(review, name=" ".join(name.split()), at=datetime.now().astimezone())


class _StoredReview(BaseModel):
    name: str = ""
    outline_id: int | None = None
    threshold: float | None = None
    labels_file: str | None = None
    loops: tuple[Loop, ...] = ()


def _save_review(study: Study, scan: ScanEntry, review: Review | None) -> None:
    """None withdraws the last one, which stays in the study's history."""
    stored = _StoredReview.model_validate(review or {}, from_attributes=True)
    if review and review.labels:
        stored.labels_file = study.add_correction(scan.id, review.labels).name
    # Release 0.1.0 made a correction the labels of a scan that had none. This one supersedes it.
    if (in_force := study.revision_in_force(scan.id)) and in_force.source == CORRECTED:
        labels = read_labels(in_force.path)
        study.add_labels(scan.id, LabelImage(labels.codes * 0, labels.classes), _WITHDRAWN)
    _add(study, scan, "outline review", stored)


def _load_review(study: Study, scan: ScanEntry) -> Review | None:
    notes = study.notes(scan.id, "outline review")
    stored = validated(_StoredReview, _latest(notes))
    if not stored.name:
        return None
    paths = {each.path.name: each.path for each in study.label_revisions(scan.id)}
    labels = read_labels(paths[stored.labels_file]) if stored.labels_file else None
    at = notes[-1].saved_at
    return Review(stored.name, at, stored.outline_id, stored.threshold, labels, stored.loops)


def _add(study: Study, scan: ScanEntry, topic: str, value: BaseModel, **more: int) -> None:
    note = {"version": FORMAT_VERSION, **more, "value": value.model_dump(mode="json")}
    study.add_note(scan.id, topic, note)


def _latest(notes: list[Note]) -> dict[str, Any]:
    return _unwrapped(notes[-1].value if notes else None)


def _unwrapped(note: dict[str, Any] | None) -> dict[str, Any]:
    if note is None:
        return {}
    require_version(note["version"], FORMAT_VERSION)
    return dict(note["value"])
