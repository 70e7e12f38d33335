"""Everything there is to show of one cube."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hsiscope.core.cube import CubeInfo, StoredCube, describe_shape
from hsiscope.core.errors import InputError
from hsiscope.core.labels import LabelImage
from hsiscope.core.prediction import Prediction
from hsiscope.formats import capture, envi, tiff_stack
from hsiscope.formats.annotations import Annotations, read_annotations
from hsiscope.formats.label_image import read_labels
from hsiscope.formats.prediction_files import read_prediction
from hsiscope.spectra.picture import Picture, pseudo_rgb
from hsiscope.spectra.quality import Quality, judge_scan
from hsiscope.study.entries import ScanEntry
from hsiscope.study.lookup import filed_at
from hsiscope.study.study import Study
from hsiscope.workflows.files.opening import OpenedCube, OpenOptions, open_file

_THUMBNAIL_BANDS = 30


@dataclass(frozen=True, eq=False)
class Shown:
    """A cube with its picture, labels and prediction, as far as each exists yet."""

    opened: OpenedCube
    options: OpenOptions
    scan: ScanEntry | None = None
    picture: Picture | None = None
    is_true_colour: bool = True
    labels: LabelImage | None = None
    prediction: Prediction | None = None
    #: A prediction's labels without its probabilities, as an ENVI export carries them.
    exported_prediction: LabelImage | None = None
    #: During a sweep, how many bands may be read so far.
    bands_committed: int | None = None
    #: The margins and provenance that an export carries, as plain JSON.
    exported_notes: Mapping[str, Any] = field(default_factory=dict)
    exported_correction: LabelImage | None = None

    @property
    def path(self) -> Path:
        return self.opened.path

    def open_study(self) -> Study | None:
        """The one that holds its scan."""
        return Study.holding(self.path) if self.scan else None

    @property
    def quality(self) -> Quality | None:
        exported = self.exported_notes.get("quality")
        return self.scan.quality if self.scan else exported and Quality.from_json(exported)

    def judged(self) -> Quality | None:
        """The quality on record, or else that of a calibrated cube as it is judged now."""
        opened = self.opened
        if self.quality is None and opened.references and opened.cube.info.wavelengths_nm:
            return judge_scan(opened.raw, opened.cube)
        return self.quality

    @property
    def bands(self) -> int:
        return self.bands_committed or self.opened.cube.shape[0]

    @property
    def layers(self) -> dict[str, LabelImage]:
        predicted = self.prediction.labels if self.prediction else self.exported_prediction
        layers = {"labels": self.labels, "prediction": predicted}
        return {name: layer for name, layer in layers.items() if layer}


def load_for_viewing(path: Path, options: OpenOptions | None = None) -> Shown:
    """Open a cube with the labels and prediction that its study or its own file holds."""
    return with_annotations(open_file(path, options), options)


def with_annotations(opened: OpenedCube, options: OpenOptions | None) -> Shown:
    options = options or OpenOptions()
    if filed := filed_at(opened.path):
        scan = filed.scan
        labels = read_labels(scan.labels) if scan.labels else None
        prediction = read_prediction(scan.prediction) if scan.prediction else None
        return Shown(opened, options, scan, labels=labels, prediction=prediction)
    held = _annotations_beside(opened.files[0])
    for layer in held.layers.values():
        require_fits(layer, opened)
    return Shown(
        opened,
        options,
        labels=held.layers.get("labels"),
        prediction=held.prediction,
        exported_prediction=held.layers.get("prediction"),
        exported_notes=held.notes,
        exported_correction=held.layers.get("correction"),
    )


def thumbnail(path: Path, longest_px: int) -> Picture:
    """A small colour picture, from so few of a cube's values that its size hardly matters."""
    cube = open_file(path).cube
    bands, rows, cols = cube.shape
    some_bands = slice(None, None, max(bands // _THUMBNAIL_BANDS, 1))
    some = slice(None, None, math.ceil(max(rows, cols) / longest_px))
    wavelengths_nm = cube.info.wavelengths_nm
    info = CubeInfo(wavelengths_nm and wavelengths_nm[some_bands], kind=cube.info.kind)
    return pseudo_rgb(StoredCube(cube.read(some_bands, some, some), info))[0]


def require_fits(labels: LabelImage, opened: OpenedCube) -> None:
    if labels.codes.shape != opened.cube.shape[1:]:
        rows, cols = labels.codes.shape
        raise InputError(
            f"The labels are {rows} x {cols} pixels, but {opened.path.name} is "
            f"{describe_shape(opened.cube.shape)}."
        )


def _annotations_beside(file: Path) -> Annotations:
    suffix = file.suffix.lower()
    if suffix in (*tiff_stack.SUFFIXES, ".mat"):
        return read_annotations(file)
    if suffix != ".hdr":
        return Annotations()
    if (label_map := capture.captured_labels(file)) and envi.read_envi_classes(label_map):
        return Annotations({"labels": read_labels(label_map)})
    return Annotations({name: read_labels(each) for name, each in envi.layer_headers(file).items()})
