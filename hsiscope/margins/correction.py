"""A pathologist's changes to a predicted outline."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw
from pydantic import BaseModel, ConfigDict

from hsiscope.core.labels import LabelImage
from hsiscope.core.prediction import Prediction
from hsiscope.margins.orientation import Point
from hsiscope.margins.tissue_map import Mask, TissueMap


class Loop(BaseModel):
    """A region drawn round, and what it is."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    points: tuple[Point, ...]
    is_tumor: bool

    def mask(self, shape: tuple[int, ...]) -> Mask:
        image = Image.new("1", (shape[1], shape[0]))
        ImageDraw.Draw(image).polygon([(round(col), round(row)) for row, col in self.points], 1)
        return np.asarray(image)


def redrawn(labels: LabelImage, tumor: Mask, specimen: Mask, loop: Loop) -> LabelImage:
    """The outline on show, `tumor`, changed by one loop. A loop never moves the specimen's edge."""
    codes = labels.codes.copy()
    malignant = [each.code for each in labels.classes if each.role == "malignant"]
    background = [each.code for each in labels.classes if each.role == "background"]
    benign = [
        each.code for role in ("benign", "other") for each in labels.classes if each.role == role
    ]
    drawn = loop.mask(codes.shape) & specimen & ~np.isin(codes, background)
    is_tumor, was_tumor = np.where(drawn, loop.is_tumor, tumor), np.isin(codes, malignant)
    codes[~is_tumor & (was_tumor | (drawn & (codes == 0)))] = benign[0]
    codes[is_tumor & ~was_tumor] = malignant[0]
    return replace(labels, codes=codes)


def corrected_map(prediction: Prediction, labels: LabelImage, loops: Sequence[Loop]) -> TissueMap:
    """Tumor is what the labels say. The model's doubt stays wherever nobody has drawn."""
    tissue_map = TissueMap.of_prediction(prediction, labels)
    assert tissue_map.malignancy is not None
    for loop in loops:
        tissue_map.malignancy[loop.mask(labels.codes.shape)] = 0
    tissue_map.malignancy[tissue_map.tumor] = 1
    return replace(tissue_map, is_settled=True)
