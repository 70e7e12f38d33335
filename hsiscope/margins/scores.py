"""How well a prediction agrees with the truth.

Unlabelled truth is never scored. Tissue that was not assessed, or was called background, counts
as wrong, so declining cannot raise a score.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from hsiscope.core.errors import InputError
from hsiscope.core.labels import MAX_CODE, UNLABELLED, LabelImage, Role
from hsiscope.spectra.gaps import filled_from_nearest

type Mask = NDArray[np.bool_]
type Rates = NDArray[np.float64]

TISSUE_ROLES: tuple[Role, ...] = ("benign", "malignant", "other")


@dataclass(frozen=True)
class Scores:
    """Of one class against the rest of the tissue. None where there is nothing to divide by.

    Attributes:
        dice: Unlike the other rates, it counts the class predicted on background too.
        hd95_mm: Infinite if the class was missed, or found where there is none.
        hd95_matched_mm: The same without predicted regions that touch no true one, as Ma scores.
        missed: The class is there, and not one pixel of it was found.
    """

    accuracy: float | None
    sensitivity: float | None
    specificity: float | None
    dice: float | None
    hd95_mm: float | None
    hd95_matched_mm: float | None
    missed: bool


@dataclass(frozen=True)
class LabelScores:
    """`tumor` joins the malignant classes, and is None if the truth names none.

    `accuracy` is the share of tissue given its very class.
    """

    accuracy: float | None
    not_assessed: float | None
    tumor: Scores | None
    classes: dict[str, Scores]


@dataclass(frozen=True)
class Counts:
    """Pixels of tissue: how many of the class and of the rest there are, and how many of each
    were called right. `called` is every labelled pixel that was given the class."""

    positives: int = 0
    negatives: int = 0
    found: int = 0
    cleared: int = 0
    called: int = 0

    def __add__(self, other: Counts) -> Counts:
        return Counts(*(mine + vars(other)[name] for name, mine in vars(self).items()))

    def scores(self, hd95_mm: float | None = None, hd95_matched_mm: float | None = None) -> Scores:
        return Scores(
            accuracy=ratio(self.found + self.cleared, self.positives + self.negatives),
            sensitivity=ratio(self.found, self.positives),
            specificity=ratio(self.cleared, self.negatives),
            dice=ratio(2 * self.found, self.positives + self.called),
            hd95_mm=hd95_mm,
            hd95_matched_mm=hd95_matched_mm,
            missed=self.positives > 0 and self.found == 0,
        )


class Comparison:
    """A prediction beside its truth, less a rim of `edge_mm` inside the tissue's outline."""

    def __init__(
        self,
        predicted: LabelImage,
        truth: LabelImage,
        pixel_size_um: float | None = None,
        edge_mm: float = 0.0,
    ) -> None:
        _require_comparable(predicted, truth)
        self._predicted, self._truth, self._pixel_size_um = predicted, truth, pixel_size_um
        self.scored = truth.codes != UNLABELLED
        if edge_mm:
            if pixel_size_um is None:
                raise InputError(
                    "Leaving out an edge needs the pixel size.", "Give --pixel-size-um."
                )
            background = having(truth.codes, codes_of(truth, "background"))
            self.scored &= distance_px(background) > edge_mm * 1000 / pixel_size_um + 1e-6
        self.tissue = self.scored & having(truth.codes, codes_of(truth, *TISSUE_ROLES))
        self._called_tissue = having(predicted.codes, codes_of(predicted, *TISSUE_ROLES))

    def counts(self, codes: list[int], within: Mask | None = None) -> Counts:
        is_true, is_called = having(self._truth.codes, codes), having(self._predicted.codes, codes)
        scored = self.scored if within is None else self.scored & within
        positive, negative = self.tissue & scored & is_true, self.tissue & scored & ~is_true
        cleared = negative & self._called_tissue & ~is_called
        masks = (positive, negative, positive & is_called, cleared, scored & is_called)
        return Counts(*(int(np.count_nonzero(mask)) for mask in masks))

    def hd95_mm(self, codes: list[int]) -> tuple[float | None, float | None]:
        """With and without false-positive regions."""
        if self._pixel_size_um is None:
            return None, None
        truth = having(self._truth.codes, codes) & self.scored
        called = having(_without_gaps(self._predicted.codes), codes) & self.scored
        if not (truth.any() or called.any()):
            return None, None
        regions, count = ndimage.label(called, np.ones((3, 3)))
        touches = np.bincount(regions[truth], minlength=count + 1) > 0
        matched = touches[regions] & called
        whole = hd95_px(called, truth) * self._pixel_size_um / 1000
        if not truth.any():
            return whole, None
        is_same = np.array_equal(matched, called)
        return whole, whole if is_same else hd95_px(matched, truth) * self._pixel_size_um / 1000


def score_labels(
    predicted: LabelImage,
    truth: LabelImage,
    pixel_size_um: float | None = None,
    edge_mm: float = 0.0,
) -> LabelScores:
    """There are no distances without a pixel size."""
    comparison = Comparison(predicted, truth, pixel_size_um, edge_mm)

    def scores(codes: list[int]) -> Scores:
        return comparison.counts(codes).scores(*comparison.hd95_mm(codes))

    classes = {c.name: scores([c.code]) for c in truth.classes if c.role != "background"}
    malignant = sorted({*codes_of(truth, "malignant"), *codes_of(predicted, "malignant")})
    called, tissue = predicted.codes[comparison.tissue], truth.codes[comparison.tissue]
    return LabelScores(
        accuracy=ratio(np.count_nonzero(called == tissue), tissue.size),
        not_assessed=ratio(np.count_nonzero(called == UNLABELLED), tissue.size),
        tumor=scores(malignant) if malignant else None,
        classes=classes,
    )


def roc(scores: NDArray[Any], truth: Mask) -> tuple[Rates, Rates, Rates]:
    """False-positive rates, true-positive rates, and the falling thresholds that give them."""
    order = np.argsort(scores)[::-1]
    ranked = scores[order]
    ends = np.append(np.flatnonzero(ranked[1:] != ranked[:-1]), len(ranked) - 1)
    found = np.pad(np.cumsum(truth[order])[ends], (1, 0))
    false = np.pad(ends + 1, (1, 0)) - found
    thresholds = np.concatenate([[np.inf], ranked[ends]])
    return false / max(false[-1], 1), found / max(found[-1], 1), thresholds


def auc(scores: NDArray[Any], truth: Mask) -> float | None:
    """The area under the ROC curve. None unless both classes are there."""
    if truth.all() or not truth.any():
        return None
    false_rates, true_rates, _ = roc(scores, truth)
    return float(np.trapezoid(true_rates, false_rates))


def hd95_px(first: Mask, second: Mask) -> float:
    """The larger of the two 95th percentiles of distance from one outline to the other."""
    if not (first.any() and second.any()):
        return math.inf
    (box,) = ndimage.find_objects((first | second).astype(np.uint8))
    one, other = (mask[box] & ~ndimage.binary_erosion(mask[box]) for mask in (first, second))
    return max(float(np.percentile(distance_px(b)[a], 95)) for a, b in ((one, other), (other, one)))


def distance_px(mask: Mask) -> Rates:
    """From each pixel to the nearest one in `mask`."""
    if not mask.any():
        return np.full(mask.shape, np.inf)
    return np.asarray(ndimage.distance_transform_edt(~mask))


def codes_of(labels: LabelImage, *roles: Role) -> list[int]:
    return [each.code for each in labels.classes if each.role in roles]


def having(image: NDArray[np.uint8], codes: list[int]) -> Mask:
    return np.isin(np.arange(MAX_CODE + 1), codes).take(image)


def ratio(part: float | np.integer, whole: float) -> float | None:
    return float(part / whole) if whole else None


def figure_text(value: float | None, digits: int = 3) -> str:
    if value is None:
        return "–"
    return f"{value:.{digits}f}" if math.isfinite(value) else "failed"


def _without_gaps(codes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A speck of glare inside a tumor is not part of its outline."""
    return filled_from_nearest(codes, codes == UNLABELLED)


def _require_comparable(predicted: LabelImage, truth: LabelImage) -> None:
    if predicted.codes.shape != truth.codes.shape:
        sizes = ("{} x {}".format(*each.codes.shape) for each in (predicted, truth))
        raise InputError("The prediction is {} pixels, but the truth is {}.".format(*sizes))
    true_classes = {each.code: each for each in truth.classes}
    for each in predicted.classes:
        if (other := true_classes.get(each.code, each)).role != each.role:
            raise InputError(
                f"Code {each.code} is {each.name!r} in the prediction, but {other.name!r} in the "
                "truth. Score against labels with the classes that the model was trained on."
            )
