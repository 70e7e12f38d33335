"""What a model made of a cube."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from enum import IntEnum
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.labels import Classes, LabelImage

#: As a `normal_scan`: the reference is no scan of the study, so its filing cannot be followed.
UNFILED = ""

#: A model that did worse on held-out patients `overcalls`.
FAIR_SPECIFICITY = 0.75

_NOT_FACTS = ("labels", "probabilities", "reasons", "normal_scan", "cube_checksums")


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
        normal_set_aside: Whether one was offered, but was too like this specimen's tumor to use.
        scan_quality: The scan's `Quality` as JSON, for a prediction that is saved apart from it.
        normal_scan: The id of the reference's scan, or `UNFILED`. Release 0.1.0 recorded none.
        has_anothers_normal: Whether a study has found that the reference is another patient's.
        for_another_site: Whether its specimen was on record as from another site than the model's.
        cube_checksums: Tell the cube that it was made from, while it is in memory.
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
    scan_quality: dict[str, Any] | None = None
    normal_scan: str | None = None
    has_anothers_normal: bool = False
    normal_set_aside: bool = False
    for_another_site: bool = False
    cube_checksums: frozenset[int] = frozenset()

    def __post_init__(self) -> None:
        if not self.labels.by_model:
            object.__setattr__(self, "labels", replace(self.labels, by_model=True))

    @classmethod
    def from_facts(
        cls,
        labels: LabelImage,
        probabilities: NDArray[np.float32],
        reasons: NDArray[np.uint8],
        facts: Mapping[str, Any],
    ) -> Self:
        known = {each.name: facts[each.name] for each in fields(cls) if each.name in facts}
        return cls(labels, probabilities, reasons, **known)

    def facts(self) -> dict[str, Any]:
        """As JSON, all but its images and what would link an export to a study."""
        return {name: value for name, value in vars(self).items() if name not in _NOT_FACTS}

    def validated_figure(self, name: str) -> float:
        """One of the model's figures on held-out patients, such as `mean_auc`. NaN if unknown."""
        figure = (self.model_facts.get("validation") or {}).get(name)
        return math.nan if figure is None else float(figure)

    @property
    def overcalls(self) -> bool:
        """Whether its threshold calls so much normal tissue tumor that a call says little."""
        return self.validated_figure("specificity") < FAIR_SPECIFICITY

    @property
    def tissue(self) -> NDArray[np.bool_]:
        """Pixels more likely something than background, whether or not they were assessed."""
        return role_total(self.probabilities, self.labels.classes, "background") < 0.5


def malignancy(probabilities: NDArray[np.float32], classes: Classes) -> NDArray[np.float32]:
    """The probability of tumor, given that a pixel is not background."""
    tumor, rest = tumor_and_rest(probabilities, classes)
    return np.asarray(tumor / np.maximum(tumor + rest, np.float32(1e-30)))


def tumor_and_rest(
    probabilities: NDArray[np.float32], classes: Classes
) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    tumor = role_total(probabilities, classes, "malignant")
    return tumor, role_total(probabilities, classes, "benign", "other")


def role_total(
    probabilities: NDArray[np.float32], classes: Classes, *roles: str
) -> NDArray[np.float32]:
    """The summed probability of the classes with these roles. It may be a view of one plane."""
    planes = [p for p, each in zip(probabilities, classes, strict=True) if each.role in roles]
    if not planes:
        return np.zeros(probabilities.shape[1:], np.float32)
    return np.asarray(sum(planes[1:], start=planes[0]))
