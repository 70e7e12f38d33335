"""A measured case, made ready to draw. This is slow enough to belong on a lane."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QImage, QPainter

from hsiscope.margins.drawing import Drawing, draw_margins, hatching_rgba, probability_rgba
from hsiscope.spectra.picture import Picture
from hsiscope.workflows.margins.cases import Case
from hsiscope.workflows.margins.summary import Summary, View, summary_of

_STRIP_PIXELS = 250_000
_FORMATS = {
    1: QImage.Format.Format_Grayscale8,
    3: QImage.Format.Format_RGB888,
    4: QImage.Format.Format_RGBA8888,
}


@dataclass(frozen=True, eq=False)
class Sheet:
    """`images` are the `bare` tissue, that `hatched`, and its `probability` map, if each exists.

    `others` are the specimen's other scans, or None until they have been measured.
    """

    case: Case
    drawing: Drawing
    picture: Picture | None
    images: dict[str, QImage] = field(default_factory=dict)
    others: tuple[View, ...] | None = None

    @property
    def summary(self) -> Summary | None:
        return None if self.others is None else summary_of(self.case, self.others)


def prepare_sheet(case: Case, picture: Picture | None, earlier: Sheet | None = None) -> Sheet:
    drawing, tissue_map = draw_margins(case.margins, case.tissue_map), case.tissue_map
    if earlier and earlier.picture is picture and earlier.case.tissue_map is tissue_map:
        return Sheet(case, drawing, picture, earlier.images)
    if picture is None:
        return Sheet(case, drawing, None)
    images = dict.fromkeys(("bare", "hatched"), _flattened(picture))
    if tissue_map:
        hatching = hatching_rgba(tissue_map)
        images["hatched"] = _flattened(picture, hatching)
        if case.margins.perimeter and (probability := probability_rgba(tissue_map)) is not None:
            images["probability"] = _flattened(picture, hatching, probability)
    return Sheet(case, drawing, picture, images)


def _flattened(*layers: NDArray[np.uint8]) -> QImage:
    """Each over the last, a strip at a time, since Qt holds the interpreter's lock as it draws."""
    rows, cols = layers[0].shape[:2]
    image, height = QImage(cols, rows, QImage.Format.Format_RGB32), _STRIP_PIXELS // cols + 1
    with QPainter(image) as painter:
        for top, layer in product(range(0, rows, height), layers):
            strip = np.ascontiguousarray(np.atleast_3d(layer[top : top + height]))
            size = (cols, len(strip), cols * strip.shape[2])
            painter.drawImage(0, top, QImage(strip.data, *size, _FORMATS[strip.shape[2]]))
    return image
