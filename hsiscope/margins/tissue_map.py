"""What is known of each pixel, whether it came from a model or from a plain label image."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from hsiscope.core.labels import UNLABELLED, LabelClass, LabelImage
from hsiscope.core.prediction import REASON_TEXT, Prediction, malignancy

type Mask = NDArray[np.bool_]

_NOT_TISSUE = re.compile(
    r"\b(blood|clot|cloth|gauze|glare|ink|instrument|marker|metal|ruler|specular|suture|swab|tag"
    r"|unassessed|unknown|unlabell?ed)\b(?! *vessel)"
)


@dataclass(frozen=True, eq=False)
class TissueMap:
    """Every array is (row, col). A pixel is `tissue`, `unassessed`, or else background.

    Attributes:
        tumor: As labelled.
        uncertain: Tissue of a class that is neither benign nor malignant.
        why_unassessed: How many pixels each reason accounts for.
        malignancy: The probability of tumor, if a model gave one, and `threshold` its own.
        overcalls: As `Prediction.overcalls`.
        is_settled: A person has drawn `tumor`, so `malignancy` tells only of doubt.
    """

    tissue: Mask
    tumor: Mask
    unassessed: Mask
    uncertain: Mask
    why_unassessed: dict[str, int]
    malignancy: NDArray[np.float32] | None = None
    threshold: float | None = None
    overcalls: bool = False
    is_settled: bool = False

    @classmethod
    def of_labels(cls, labels: LabelImage) -> Self:
        classes = labels.classes
        matter = [each for each in classes if _is_foreign(each)]
        others = [each for each in classes if each.role == "other" and each not in matter]
        benign, malignant, background = (
            [each for each in classes if each.role == role]
            for role in ("benign", "malignant", "background")
        )
        if len(others) == 1 and not benign:  # the one class beside tumor, under any name
            benign, others = others, []
        unknown = {each.name: labels.codes == each.code for each in matter}
        unknown["not labelled"] = is_blank = labels.codes == UNLABELLED
        if not background:  # then the blank round the specimen is its background
            is_blank &= ndimage.binary_fill_holes(~is_blank)
        return cls(
            tissue=_holding(labels, [each.code for each in (*benign, *malignant, *others)]),
            tumor=_holding(labels, [each.code for each in malignant]),
            unassessed=np.logical_or.reduce(list(unknown.values())),
            uncertain=_holding(labels, [each.code for each in others]),
            why_unassessed=_counts(unknown),
        )

    @classmethod
    def of_prediction(cls, prediction: Prediction, labels: LabelImage | None = None) -> Self:
        """`labels` are a person's correction, which takes the place of the model's decision."""
        labels = labels or prediction.labels
        plain, is_blank = cls.of_labels(labels), labels.codes == UNLABELLED
        reasons = prediction.reasons[is_blank]
        why = _counts({text: reasons == reason for reason, text in REASON_TEXT.items()})
        why |= plain.why_unassessed
        why.pop("not labelled", None)
        return cls(
            plain.tissue,
            plain.tumor,
            plain.unassessed | is_blank,
            np.zeros_like(is_blank),
            why,
            malignancy(prediction.probabilities, prediction.labels.classes),
            prediction.threshold,
            prediction.overcalls,
        )


def _is_foreign(each: LabelClass) -> bool:
    words = each.name.lower().replace("_", " ")
    return each.role == "other" and bool(_NOT_TISSUE.search(words))


def _holding(labels: LabelImage, codes: list[int]) -> Mask:
    mask = np.zeros(labels.codes.shape, bool)
    for code in codes:
        mask |= labels.codes == code
    return mask


def _counts(masks: dict[str, Mask]) -> dict[str, int]:
    return {name: int(np.count_nonzero(mask)) for name, mask in masks.items() if mask.any()}
