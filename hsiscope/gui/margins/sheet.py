"""A measured case, made ready to draw. This is slow enough to belong on a lane."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QImage, QPainter

from hsiscope.margins.drawing import Drawing, draw_margins, hatching_rgba, probability_rgba
from hsiscope.spectra.picture import Picture
from hsiscope.workflows.margins.cases import Case
from hsiscope.workflows.margins.summary import Summary, View, summary_of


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
    bare = _image(picture).convertToFormat(QImage.Format.Format_RGB32)
    images = {"bare": bare, "hatched": bare}
    if tissue_map:
        hatching = hatching_rgba(tissue_map)
        images["hatched"] = _covered(bare, hatching)
        if case.margins.perimeter and (probability := probability_rgba(tissue_map)) is not None:
            images["probability"] = _covered(images["hatched"], probability)
    return Sheet(case, drawing, picture, images)


def _image(pixels: NDArray[np.uint8]) -> QImage:
    kinds = {1: "Format_Grayscale8", 3: "Format_RGB888", 4: "Format_RGBA8888"}
    pixels = np.ascontiguousarray(np.atleast_3d(pixels))
    rows, cols, channels = pixels.shape
    return QImage(pixels.data, cols, rows, cols * channels, QImage.Format[kinds[channels]]).copy()


def _covered(image: QImage, rgba: NDArray[np.uint8]) -> QImage:
    covered = image.copy()
    with QPainter(covered) as painter:
        painter.drawImage(0, 0, _image(rgba))
    return covered
