"""What a model made of a cube."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.labels import LabelImage


class Reason(IntEnum):
    """Why a pixel was not assessed. The numbers are stored in files."""

    ASSESSED = 0
    INVALID = 1
    GLARE = 2
    UNFAMILIAR = 3


REASON_TEXT = {
    Reason.INVALID: "saturated or no valid reading",
    Reason.GLARE: "glare",
    Reason.UNFAMILIAR: "unlike the training data",
}


@dataclass(frozen=True, eq=False)
class Prediction:
    """Every array is at the cube's own size.

    Attributes:
        labels: The decision, with code 0 exactly where `reasons` is not `ASSESSED`.
        probabilities: float32 (class, row, col) by ascending code, given for every pixel.
        reasons: uint8 (row, col) of `Reason`.
        threshold: The summed probability of malignant classes at which tissue is called tumor.
            None if the model has no such class.
        model_id: Identifies the model's weights.
        validated: Whether the model was scored on patients it did not train on.
        model_facts: What margins and reports need of the model's card, as JSON: `recipe`, `site`,
            `training_patients` and `validation`.
        own_normal: Whether the patient's known-normal tissue served as a reference.
        is_of_bad_scan: Carries a study's verdict on the scan to a prediction saved outside it.
    """

    labels: LabelImage
    probabilities: NDArray[np.float32]
    reasons: NDArray[np.uint8]
    threshold: float | None
    model_id: str
    validated: bool
    simulated: bool
    pixel_size_um: float | None
    model_facts: dict[str, Any] = field(default_factory=dict)
    own_normal: bool = False
    is_of_bad_scan: bool = False

    @property
    def tissue(self) -> NDArray[np.bool_]:
        """Pixels more likely something than background, whether or not they were assessed."""
        is_background = [each.role == "background" for each in self.labels.classes]
        return np.asarray(self.probabilities[is_background].sum(axis=0) < 0.5)
