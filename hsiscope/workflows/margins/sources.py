"""What margins are measured from: a scan, an export, a saved prediction or a label image."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

from hsiscope.core.cube import Cube, require_pixel_size
from hsiscope.core.errors import InputError
from hsiscope.core.labels import Classes, LabelImage
from hsiscope.core.prediction import Prediction
from hsiscope.formats import envi
from hsiscope.formats.annotations import ANNOTATED_SUFFIXES, read_annotations
from hsiscope.formats.label_image import read_label_file, read_label_notes
from hsiscope.formats.prediction_files import is_prediction, prediction_paths, read_prediction
from hsiscope.spectra.quality import Quality
from hsiscope.study.entries import ScanEntry
from hsiscope.study.folder import is_study
from hsiscope.study.normal_filing import normal_scan_of, with_normal_checked
from hsiscope.study.study import Study
from hsiscope.workflows.files.carried_notes import notes_from_json
from hsiscope.workflows.files.opening import OpenOptions, open_file
from hsiscope.workflows.files.viewing import Shown, load_for_viewing
from hsiscope.workflows.margins.notes import MarginNotes, load_notes


@dataclass(frozen=True, eq=False)
class Source:
    """A prediction, or else plain labels, with what is known of the scan."""

    path: Path
    pixel_size_um: float | None
    simulated: bool
    prediction: Prediction | None = None
    labels: LabelImage | None = None
    cube: Cube | None = None
    study: Study | None = None
    scan: ScanEntry | None = None
    normal_scan: ScanEntry | None = None
    quality: Quality | None = None
    is_complete: bool = True
    #: The notes that came in an export, which has no study to keep them.
    carried_notes: MarginNotes = field(default_factory=MarginNotes)

    @property
    def title(self) -> str:
        return self.scan.subject.describe() if self.scan else self.path.name

    @property
    def scans(self) -> list[ScanEntry]:
        """Its own and its reference's, as they were filed when it was checked."""
        return [each for each in (self.scan, self.normal_scan) if each]

    def notes(self) -> MarginNotes:
        return load_notes(self.study, self.scan) if self.study and self.scan else self.carried_notes


def source_of(shown: Shown) -> Source:
    """A calibrated cube whose quality is not on record yet is judged here."""
    info, scan, prediction = shown.opened.cube.info, shown.scan, shown.prediction
    quality = (shown.judged() or _quality_in(prediction)) if prediction else shown.quality
    study, normal_scan = shown.open_study(), None
    if prediction and study and scan:
        normal_scan = normal_scan_of(prediction, study)
        prediction = with_normal_checked(prediction, study, scan)
    return Source(
        shown.path,
        info.pixel_size_um,
        info.simulated or bool(prediction and prediction.simulated),
        prediction,
        cube=shown.opened.cube,
        study=study,
        scan=scan,
        normal_scan=normal_scan,
        quality=quality,
        is_complete=info.complete,
        carried_notes=notes_from_json(
            shown.exported_notes.get("margin_notes"), shown.exported_correction
        ),
    )


def notes_of(shown: Shown) -> MarginNotes:
    return source_of(replace(shown, prediction=None)).notes()


def source_of_prediction(prediction: Prediction, path: Path, pixel_size_um: float | None) -> Source:
    """Of one that is apart from its scan. A pixel size takes the place of its own."""
    size_um = prediction.pixel_size_um if pixel_size_um is None else pixel_size_um
    require_pixel_size(size_um)
    return Source(path, size_um, prediction.simulated, prediction, quality=_quality_in(prediction))


def source_of_file(path: Path, classes: Classes | None, pixel_size_um: float | None) -> Source:
    require_pixel_size(pixel_size_um)
    if is_study(path):
        raise InputError(
            f"{path} is a study. Give one of its scans.",
            "`hsiscope study list` names them, and `hsiscope report` takes a whole study.",
        )
    study = Study.holding(path)
    if (study and study.scan_at(path)) or _is_export_with_prediction(path):
        source = source_of(load_for_viewing(path, OpenOptions(pixel_size_um=pixel_size_um)))
    else:
        source = _read_label_file(path, classes, pixel_size_um)
        # A study keeps each scan's labels and results in a folder named after it.
        if study and (scan := study.find_scan(path.resolve().parent.name)):
            scan = replace(scan, prediction=path.resolve()) if source.prediction else scan
            options = OpenOptions(pixel_size_um=source.pixel_size_um)
            shown = Shown(
                open_file(scan.path, options), options, scan, prediction=source.prediction
            )
            source = replace(source_of(shown), labels=source.labels)
        elif source.prediction and read_label_notes(path).get("in_study"):
            raise _uncheckable(f"{path.name} is a prediction that was copied out of its study")
    if source.pixel_size_um is None:
        raise InputError(
            f"{path.name} does not give its pixel size, so nothing can be measured in millimetres.",
            "Give it with --pixel-size-um.",
        )
    return source


def _quality_in(prediction: Prediction) -> Quality | None:
    return Quality.from_json(prediction.scan_quality) if prediction.scan_quality else None


def _is_export_with_prediction(path: Path) -> bool:
    """One with only a prediction's labels, as ENVI holds them, is refused."""
    layers: Collection[str] = ()
    if path.suffix.lower() in ANNOTATED_SUFFIXES:
        held = read_annotations(path)
        if held.prediction:
            return True
        layers = held.layers
    elif (header_path := envi.find_header(path)) and path.suffix.lower() not in (".png", ".npy"):
        layers = envi.layer_headers(header_path)
    if "prediction" in layers:
        raise _uncheckable(f"{path.name} holds only the labels of a prediction")
    return False


def _uncheckable(what: str) -> InputError:
    return InputError(
        f"{what}, so the model, the scan's quality and the doubtful tissue cannot all be checked. "
        "Measure the scan in its study, its export as .ome.tif or .mat, or the files that "
        "`hsiscope predict` writes."
    )


def _read_label_file(path: Path, classes: Classes | None, pixel_size_um: float | None) -> Source:
    file = read_label_file(path)
    labels, size_um = file.labels(classes), pixel_size_um or file.info.pixel_size_um
    require_pixel_size(size_um)
    if is_prediction(path):
        if missing := [each.name for each in prediction_paths(path) if not each.is_file()]:
            raise InputError(
                f"{path.name} is a prediction, and its doubtful tissue is told by "
                f"{' and '.join(missing)}. Put all three files of the prediction side by side."
            )
        prediction = read_prediction(path)
        own = {each.code for each in prediction.labels.classes}  # one for each probability
        labels = replace(labels, classes=tuple(e for e in labels.classes if e.code in own))
        return source_of_prediction(replace(prediction, labels=labels), path, size_um)
    if labels.by_model:
        raise _uncheckable(f"{path.name} holds labels that came from a model")
    if not any(each.role == "malignant" for each in labels.classes):
        raise InputError(
            f"None of the classes of {path.name} is known to be malignant.",
            "Say which is, as in --classes 1=background,2=normal,3=lesion:malignant.",
        )
    if all(each.role == "malignant" for each in labels.classes):
        raise InputError(
            f"{path.name} marks only tumor, so it does not show where the specimen ends. Label "
            "the rest of the tissue too."
        )
    return Source(path, size_um, file.info.simulated, labels=labels)
