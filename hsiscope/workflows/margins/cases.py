"""Measuring the margins of a scan or a label file, and deciding whether to give a verdict."""

import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from hsiscope.core.errors import InputError
from hsiscope.core.labels import Classes, LabelImage
from hsiscope.core.prediction import Prediction
from hsiscope.formats import tiff_stack
from hsiscope.formats.annotations import read_annotations
from hsiscope.formats.label_image import read_label_notes, read_labels_and_info
from hsiscope.formats.prediction_files import prediction_paths, read_prediction
from hsiscope.margins.correction import Loop, corrected_map, redrawn
from hsiscope.margins.figures import margins_to_json
from hsiscope.margins.measuring import measure_margins
from hsiscope.margins.orientation import same_name
from hsiscope.margins.outline import Outline, trace_outline
from hsiscope.margins.result import Finding, Margins
from hsiscope.margins.tissue_map import TissueMap
from hsiscope.spectra.quality import Quality
from hsiscope.study.entries import ScanEntry
from hsiscope.study.study import Study
from hsiscope.workflows.files.carried_notes import notes_from_json
from hsiscope.workflows.files.opening import OpenOptions, open_file
from hsiscope.workflows.files.viewing import Shown, load_for_viewing
from hsiscope.workflows.margins.notes import MarginNotes, Review, load_notes

_PIXEL_SIZES_UM = (0.1, 10_000)


@dataclass(frozen=True, eq=False)
class Source:
    """What a margin is measured from: a prediction, or else plain labels."""

    path: Path
    pixel_size_um: float | None
    simulated: bool
    prediction: Prediction | None = None
    labels: LabelImage | None = None
    study: Study | None = None
    scan: ScanEntry | None = None
    quality: Quality | None = None
    is_complete: bool = True
    #: The notes that came in an export, which has no study to keep them.
    carried_notes: MarginNotes = field(default_factory=MarginNotes)

    @property
    def title(self) -> str:
        return self.scan.subject.describe() if self.scan else self.path.name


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
    def caveats(self) -> list[str]:
        """Everything that qualifies the result."""
        source, notes, review = self.source, self.notes, self.review
        caveats = list(self.margins.caveats)
        threshold = review.threshold if review and review.labels else self.threshold
        if threshold is not None and source.prediction:
            own = source.prediction.threshold
            caveats.insert(0, f"Threshold changed to {threshold:.2f} from the model's {own:.2f}.")
        if source.quality and source.quality.verdict == "doubtful":
            caveats.append("The scan's quality is doubtful.")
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
        prediction, review = self.source.prediction, self.review
        values = margins_to_json(self.margins, with_names=with_names)
        if not with_pieces:
            del values["pieces"]
        threshold = review.threshold if review and review.labels else self.threshold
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
    if notes is None:
        study, scan = source.study, source.scan
        notes = load_notes(study, scan) if study and scan else source.carried_notes
    prediction = source.prediction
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


def source_of(shown: Shown) -> Source:
    """A calibrated cube whose quality is not on record yet is judged here."""
    info, scan = shown.opened.cube.info, shown.scan
    quality = shown.judged() if shown.prediction else shown.quality
    return Source(
        shown.path,
        info.pixel_size_um,
        info.simulated or bool(shown.prediction and shown.prediction.simulated),
        shown.prediction,
        study=Study.holding(shown.path) if scan else None,
        scan=scan,
        quality=quality,
        is_complete=info.complete,
        carried_notes=notes_from_json(
            shown.exported_notes.get("margin_notes"), shown.exported_correction
        ),
    )


def measure_file(
    path: Path, classes: Classes | None = None, pixel_size_um: float | None = None
) -> Case:
    """Measure a scan in a study, an export, a saved prediction, or a plain label image."""
    _require_plausible(pixel_size_um)
    study, options = Study.holding(path), OpenOptions(pixel_size_um=pixel_size_um)
    if (study and study.scan_at(path)) or _is_export_with_prediction(path):
        case = measure(source_of(load_for_viewing(path, options)))
    else:
        source = _read_source(path, classes, pixel_size_um)
        notes = MarginNotes()
        owners = [each for each in study.scans() if each.id == path.parent.name] if study else []
        if study and owners:
            opened = open_file(owners[0].path, replace(options, pixel_size_um=source.pixel_size_um))
            source = replace(
                source_of(Shown(opened, options, owners[0], prediction=source.prediction)),
                labels=source.labels,
            )
            notes = replace(load_notes(study, owners[0]), review=None)
        case = measure(source, notes)
    if case.source.pixel_size_um is None:
        raise InputError(
            f"{path.name} does not give its pixel size, so nothing can be measured in millimetres.",
            "Give it with --pixel-size-um.",
        )
    return case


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


def _require_plausible(pixel_size_um: float | None) -> None:
    least_um, most_um = _PIXEL_SIZES_UM
    if pixel_size_um is not None and not least_um <= pixel_size_um <= most_um:
        raise InputError(
            f"The pixel size must be from {least_um:g} to {most_um:g} µm, not {pixel_size_um:g}.",
            "Give it with --pixel-size-um.",
        )


def _is_export_with_prediction(path: Path) -> bool:
    return path.suffix.lower() in tiff_stack.SUFFIXES and bool(read_annotations(path).prediction)


def _read_source(path: Path, classes: Classes | None, pixel_size_um: float | None) -> Source:
    labels, info = read_labels_and_info(path, classes)
    size_um = pixel_size_um or info.pixel_size_um
    _require_plausible(size_um)
    if path.suffix.lower() in tiff_stack.SUFFIXES and "prediction" in read_label_notes(path):
        if missing := [each.name for each in prediction_paths(path) if not each.is_file()]:
            raise InputError(
                f"{path.name} is a prediction, and its doubtful tissue is told by "
                f"{' and '.join(missing)}. Put all three files of the prediction side by side."
            )
        prediction = replace(read_prediction(path), labels=labels)
        quality = Quality.from_json(prediction.scan_quality) if prediction.scan_quality else None
        return Source(path, size_um, info.simulated, prediction, quality=quality)
    if not any(each.role == "malignant" for each in labels.classes):
        raise InputError(
            f"None of the classes of {path.name} is known to be malignant.",
            "Say which is, as in --classes 1=background,2=normal,3=sarcoma:malignant.",
        )
    return Source(path, size_um, info.simulated, labels=labels)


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
        sites = (prediction.model_facts.get("site"), notes.details.site)
        if quality and quality.verdict == "bad":
            return " ".join(["The scan's quality is bad.", *quality.problems[:1]])
        if not any(each.role == "malignant" for each in prediction.labels.classes):
            return "The model has no malignant class, so it gives no verdict on tumor."
        if not prediction.validated:
            return "The model was not validated on other patients, so it gives no verdict on tumor."
        if sites[0] and sites[1] and not same_name(sites[0], sites[1]):
            return "The model is for another site than this specimen's, so it gives no verdict."
    if source.pixel_size_um is None:
        return "The pixel size is unknown, so nothing can be measured in millimetres."
    return None
