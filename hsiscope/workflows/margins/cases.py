"""Measuring the margins of a scan or a label file, and deciding whether to give a verdict."""

import math
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from hsiscope.core.errors import InputError
from hsiscope.core.labels import Classes
from hsiscope.core.notices import NORMAL_SET_ASIDE
from hsiscope.core.prediction import Prediction
from hsiscope.margins.correction import Loop, corrected_map, redrawn
from hsiscope.margins.figures import margins_to_json
from hsiscope.margins.measuring import measure_margins
from hsiscope.margins.orientation import same_name
from hsiscope.margins.outline import Outline, trace_outline
from hsiscope.margins.result import Finding, Margins
from hsiscope.margins.tissue_map import TissueMap
from hsiscope.study.entries import ScanEntry
from hsiscope.workflows.files.opening import OpenOptions, open_file
from hsiscope.workflows.files.viewing import Shown
from hsiscope.workflows.margins.notes import MarginNotes, Review
from hsiscope.workflows.margins.sources import Source, source_of, source_of_file

_LEAST_AUC, GOOD_AUC = 0.6, 0.9


@dataclass(frozen=True, eq=False)
class Case:
    """A source with its notes and its margins. `threshold` is None at the model's own."""

    source: Source
    notes: MarginNotes
    threshold: float | None
    margins: Margins
    tissue_map: TissueMap | None = field(default=None, repr=False)
    outline: Outline | None = field(default=None, repr=False)

    @property
    def face(self) -> str:
        scan = self.source.scan
        return self.notes.orientation.face or (scan.subject.face if scan else "")

    @property
    def outline_id(self) -> int | None:
        tumor = self.margins.tumor
        return None if tumor is None else zlib.crc32(np.packbits(tumor).tobytes())

    @property
    def review(self) -> Review | None:
        """A correction, or the confirmation of this very outline."""
        review = self.notes.review
        return (
            review if review and (review.labels or review.outline_id == self.outline_id) else None
        )

    @property
    def changed_threshold(self) -> float | None:
        """The one at which the outline was found or corrected, if it is not the model's own."""
        review = self.notes.review
        return review.threshold if review and review.labels else self.threshold

    @property
    def caveats(self) -> list[str]:
        """Everything that qualifies the result."""
        source, notes, threshold = self.source, self.notes, self.changed_threshold
        caveats = list(self.margins.caveats)
        if threshold is not None and source.prediction:
            own = source.prediction.threshold
            caveats.insert(0, f"Threshold changed to {threshold:.2f} from the model's {own:.2f}.")
        size_um = source.pixel_size_um
        own_um = source.prediction.pixel_size_um if source.prediction else None
        if size_um and own_um and not math.isclose(size_um, own_um, rel_tol=1e-3):
            caveats.insert(0, f"Pixel size changed to {size_um:g} µm from {own_um:g} µm.")
        if source.scan and source.scan.is_trashed:
            caveats.append("This scan is in the trash.")
        if source.quality and source.quality.verdict == "doubtful":
            caveats.append("The scan's quality is doubtful.")
        if source.prediction and (auc := source.prediction.validated_figure("mean_auc")) < GOOD_AUC:
            caveats.append(f"The model is weak: AUC {auc:.2f} on held-out patients.")
        if source.prediction and source.prediction.overcalls:
            share = 1 - source.prediction.validated_figure("specificity")
            caveats.append(f"The model called {share:.0%} of held-out normal tissue tumor.")
        if source.prediction and source.prediction.normal_set_aside:
            caveats.append(NORMAL_SET_ASIDE)
        if notes.orientation.looks_mirrored(notes.details.side):
            caveats.append("The directions are a mirror image of this face. Check them.")
        return caveats

    @property
    def review_text(self) -> str:
        review = self.review
        if review is None:
            return ""
        verb = "corrected" if review.labels else "confirmed"
        if review.at is None:  # a de-identified export keeps no date
            return f"Outline {verb}." if review.name else "The correction is not saved yet."
        return f"Outline {verb} by {review.name}, {review.at.astimezone():%Y-%m-%d %H:%M}."

    def to_json(self, *, with_names: bool, with_pieces: bool = True) -> dict[str, Any]:
        prediction, review, threshold = self.source.prediction, self.review, self.changed_threshold
        values = margins_to_json(self.margins, with_names=with_names)
        if not with_pieces:
            del values["pieces"]
        return values | {
            "caveats": self.caveats,
            "simulated": self.source.simulated,
            "pixel_size_um": self.source.pixel_size_um,
            "threshold": threshold or (prediction.threshold if prediction else None),
            "threshold_changed": threshold is not None,
            "outline": ("corrected" if review.labels else "confirmed")
            if review
            else ("predicted" if prediction else "labelled"),
        }

    def with_loop(self, loop: Loop) -> Review:
        """The correction so far with one more loop, yet to be signed."""
        prediction, tumor, review = self.source.prediction, self.margins.tumor, self.notes.review
        if prediction is None or self.outline is None or tumor is None:
            raise InputError("There is no measured outline to correct.")
        earlier = review if review and review.labels else Review(threshold=self.threshold)
        labels = redrawn(earlier.labels or prediction.labels, tumor, self.outline.inside, loop)
        return Review(threshold=earlier.threshold, labels=labels, loops=(*earlier.loops, loop))


def measure(
    source: Source,
    notes: MarginNotes | None = None,
    threshold: float | None = None,
    earlier: Case | None = None,
) -> Case:
    """With no notes, those in the source's study are used. `earlier` saves tracing it again."""
    notes, prediction = notes or source.notes(), source.prediction
    if prediction is None or prediction.threshold in (None, threshold) or notes.correction:
        threshold = None
    if earlier and earlier.source is source and earlier.notes.correction is notes.correction:
        tissue_map, outline = earlier.tissue_map, earlier.outline
    else:
        tissue_map, outline = _tissue_map(source, notes), None
    if why := _why_no_verdict(source, notes):
        tumor = tissue_map.tumor if tissue_map else None
        margins = Margins(Finding.NOT_ASSESSED, notes.scheme, why, tumor=tumor)
        return Case(source, notes, None, margins, tissue_map)
    assert tissue_map
    assert source.pixel_size_um
    outline = outline or trace_outline(tissue_map, source.pixel_size_um / 1000)
    margins = measure_margins(
        tissue_map, outline, threshold=threshold, orientation=notes.orientation, scheme=notes.scheme
    )
    return Case(source, notes, threshold, margins, tissue_map, outline)


def measure_file(
    path: Path, classes: Classes | None = None, pixel_size_um: float | None = None
) -> Case:
    """Measure a scan in a study, an export, a saved prediction, or a plain label image."""
    source = source_of_file(path, classes, pixel_size_um)
    notes = source.notes()
    if source.scan and source.scan.path != path.resolve():  # one of the scan's label files
        notes = replace(notes, review=None)
    return measure(source, notes)


def record_margins(case: Case) -> None:
    """Add the result as it stands to the history of its scan."""
    study, scan = case.source.study, case.source.scan
    if study and scan and not study.is_read_only:
        study.add_note(scan.id, "margins", case.to_json(with_names=True, with_pieces=False))


def measure_new_scan(scan: ScanEntry, prediction: Prediction | None) -> Case:
    """Measure a scan that has just been saved, and record the result."""
    case = measure(
        source_of(Shown(open_file(scan.path), OpenOptions(), scan, prediction=prediction))
    )
    record_margins(case)
    return case


def exportable_margins(shown: Shown) -> dict[str, Any] | None:
    """A cube's margins as JSON with no ids, names, dates or typed text. None if not predicted."""
    return measure(source_of(shown)).to_json(with_names=False) if shown.prediction else None


def is_for_another_site(prediction: Prediction, site: str | None) -> bool:
    own = prediction.model_facts.get("site")
    return bool(own and site and not same_name(own, site))


def _tissue_map(source: Source, notes: MarginNotes) -> TissueMap | None:
    review = notes.review
    if source.prediction and review and review.labels:
        return corrected_map(source.prediction, review.labels, review.loops)
    if source.prediction:
        return TissueMap.of_prediction(source.prediction)
    return TissueMap.of_labels(source.labels) if source.labels else None


def _why_no_verdict(source: Source, notes: MarginNotes) -> str | None:
    """These reasons go into exports, so none of them quotes what a user typed."""
    prediction, quality = source.prediction, source.quality
    if not source.is_complete:
        return "The scan is incomplete. Scan the specimen again."
    if prediction is None and source.labels is None:
        return "No model has assessed this scan."
    if prediction:
        if quality and quality.verdict == "bad":
            return " ".join(["The scan's quality is bad.", *quality.problems[:1]])
        if not any(each.role == "malignant" for each in prediction.labels.classes):
            return "The model has no malignant class, so it gives no verdict on tumor."
        if not prediction.validated:
            what = "The model's own-normal mode" if prediction.own_normal else "The model"
            return f"{what} was not validated on other patients, so it gives no verdict on tumor."
        if prediction.validated_figure("mean_auc") < _LEAST_AUC:
            return "The model did little better than chance on other patients. Train on more."
        if prediction.has_anothers_normal:
            return (
                "A scan has been moved, so the normal tissue that this one was compared with may "
                "be another patient's. Assess it again in Review."
            )
        if prediction.for_another_site or is_for_another_site(prediction, notes.details.site):
            return "The model is for another site than this specimen's, so it gives no verdict."
    if source.pixel_size_um is None:
        return "The pixel size is unknown, so nothing can be measured in millimetres."
    return None
