"""Label images drawn from formulas, whose distances are known without measuring them."""

import math

import numpy as np

from hsiscope.core.labels import STANDARD_CLASSES, LabelImage
from hsiscope.core.prediction import Prediction, Reason
from hsiscope.margins.measuring import measure_margins
from hsiscope.margins.outline import trace_outline
from hsiscope.margins.tissue_map import TissueMap
from hsiscope.workflows.files.opening import open_file

UNASSESSED, BACKGROUND, NORMAL, TUMOR = range(4)


class Field:
    """A square field. Shapes are placed in mm from its middle, x right and y up, and then turned
    clockwise."""

    def __init__(self, pixel_um=50.0, turn_deg=0.0, side_mm=30.0):
        self.pixel_mm = pixel_um / 1000
        self.size = round(side_mm / self.pixel_mm)
        axis = (np.arange(self.size) - (self.size - 1) / 2) * self.pixel_mm
        right, up = np.meshgrid(axis, -axis)
        self._cos, self._sin = math.cos(math.radians(turn_deg)), math.sin(math.radians(turn_deg))
        self.x, self.y = right * self._cos - up * self._sin, right * self._sin + up * self._cos
        self.codes = np.full(self.x.shape, BACKGROUND, np.uint8)
        self.malignancy = np.zeros(self.x.shape, np.float32)

    def at(self, x, y):
        """The (row, col) of a place."""
        right, up = x * self._cos + y * self._sin, y * self._cos - x * self._sin
        return (self.size - 1) / 2 - up / self.pixel_mm, (self.size - 1) / 2 + right / self.pixel_mm

    def paint(self, mask, code, malignancy=None):
        self.codes[mask] = code
        self.malignancy[mask] = float(code == TUMOR) if malignancy is None else malignancy
        return self

    def disc(self, code, radius, x=0.0, y=0.0, malignancy=None):
        return self.paint(np.hypot(self.x - x, self.y - y) <= radius, code, malignancy)

    def box(self, code, left, right, bottom, top):
        return self.paint(
            (self.x > left) & (self.x < right) & (self.y > bottom) & (self.y < top), code
        )

    @property
    def labels(self):
        return LabelImage(self.codes, STANDARD_CLASSES)

    def prediction(self, **changes):
        tissue = self.codes != BACKGROUND
        planes = [~tissue, tissue * (1 - self.malignancy), tissue * self.malignancy]
        values = {
            "labels": self.labels,
            "probabilities": np.array(planes, np.float32),
            "reasons": np.where(self.codes == UNASSESSED, Reason.GLARE, 0).astype(np.uint8),
            "threshold": 0.5,
            "model_id": "drawn",
            "validated": True,
            "simulated": True,
            "pixel_size_um": self.pixel_mm * 1000,
        }
        return Prediction(**values | changes)

    def measure(self, *, predicted=False, **options):
        tissue_map = (
            TissueMap.of_prediction(self.prediction())
            if predicted
            else TissueMap.of_labels(self.labels)
        )
        return measure_margins(tissue_map, trace_outline(tissue_map, self.pixel_mm), **options)


def predict_by_hand(study, scan, gap_mm=2.55):
    """Give a scan at 100 µm a prediction whose tumor is `gap_mm` from the right-hand edge."""
    rows = open_file(scan.path).cube.shape[1]
    field = Field(100, side_mm=rows / 10).disc(NORMAL, 5).disc(TUMOR, 1.5, 3.5 - gap_mm)
    facts = {"validation": {"patients": 8, "mean_auc": 0.91}}
    study.add_prediction(scan.id, field.prediction(model_facts=facts))
    return field
