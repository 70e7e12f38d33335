"""Scoring one held-out patient's predictions, by pixel and by Halicek's patches."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.cube import Values
from hsiscope.core.labels import LabelImage
from hsiscope.core.prediction import Prediction, Reason
from hsiscope.learning.decisions import decide, log_odds
from hsiscope.learning.model_card import ModelCard
from hsiscope.learning.patches import is_pure, pure_patches
from hsiscope.margins.scores import (
    Comparison,
    Counts,
    Mask,
    Rates,
    distance_px,
    having,
    ratio,
    roc,
)
from hsiscope.spectra.binning import cell_sums

TUMOR = "tumor"
BOUNDARIES_MM = (0.0, 1.0, 2.0)
#: The false-positive rates at which ROC curves are kept.
FALSE_RATES = np.linspace(0, 1, 201) ** 2

_LATTICE_UM = 100.0
_MOST_POINTS = 200_000

type Level = Literal["pixel", "patch"]


@dataclass(frozen=True)
class Row:
    """One class against the rest of a patient's tissue, leaving out `boundary_mm` each side of
    its border.

    Attributes:
        hd95_mm: The worst of the patient's pieces that hold a border.
        pure_sensitivity: On pieces wholly of the class. `pure_specificity` is on those without it.
        optimistic_accuracy: As in the papers, at the best threshold for this very patient.
        curve: The sensitivity at each of `FALSE_RATES`.
    """

    level: Level
    kind: str
    boundary_mm: float
    auc: float | None
    accuracy: float | None
    sensitivity: float | None
    specificity: float | None
    dice: float | None
    hd95_mm: float | None = None
    hd95_matched_mm: float | None = None
    missed: bool = False
    pure_sensitivity: float | None = None
    pure_specificity: float | None = None
    not_assessed: float | None = None
    optimistic_accuracy: float | None = None
    optimistic_sensitivity: float | None = None
    optimistic_specificity: float | None = None
    curve: Rates | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, eq=False)
class Points:
    """A scan's prediction and truth, at pixels about 0.1 mm apart or with one point a patch."""

    probabilities: Values
    predicted: LabelImage
    truth: LabelImage
    spacing_um: float | None

    @classmethod
    def of_pixels(cls, prediction: Prediction, truth: LabelImage) -> Points:
        size_um = prediction.pixel_size_um
        step = _LATTICE_UM / size_um if size_um else np.sqrt(truth.codes.size / _MOST_POINTS)
        step = int(np.clip(round(step), 1, max(min(truth.codes.shape) // 80, 1)))
        lattice = np.s_[..., step // 2 :: step, step // 2 :: step]
        return cls(
            prediction.probabilities[lattice].copy(),
            LabelImage(prediction.labels.codes[lattice].copy(), prediction.labels.classes),
            LabelImage(truth.codes[lattice].copy(), prediction.labels.classes),
            size_um and size_um * step,
        )

    @classmethod
    def of_patches(
        cls, prediction: Prediction, truth: LabelImage, card: ModelCard, side_px: int
    ) -> Points:
        """Only glare-free patches of one class, in a pure specimen, are labelled in its truth."""
        codes = [card.classes[index].code for index in card.tissue_indices]
        held = {
            index
            for index in card.tissue_indices
            if (truth.codes == card.classes[index].code).any()
        }
        glare = (prediction.reasons == Reason.GLARE) | (prediction.reasons == Reason.INVALID)
        kinds = pure_patches(truth.codes, codes, glare | (not is_pure(held, card)), side_px)
        probabilities = cell_sums(prediction.probabilities, side_px) / np.float32(side_px**2)
        true_codes = np.array([*codes, 0], np.uint8)[kinds]
        called = decide(probabilities, card.classes, prediction.threshold) * (kinds >= 0)
        predicted, true = (LabelImage(each, card.classes) for each in (called, true_codes))
        return cls(probabilities, predicted, true, None)


def score_patient(
    scans: Sequence[Points], card: ModelCard, level: Level, edge_mm: float = 0.0
) -> list[Row]:
    """Rows for tumor, if the model finds it, and for each class if there is more to say.

    ROC curves take in every labelled point of tissue, assessed or not.
    """
    has_scale = all(each.spacing_um for each in scans)
    compared = [Comparison(s.predicted, s.truth, s.spacing_um, edge_mm * has_scale) for s in scans]
    kinds = [(TUMOR, card.indices_of("malignant"))] if card.finds_tumor else []
    if not kinds or len(card.tissue_indices) > 2:
        kinds += [(f"class {card.classes[index].name}", [index]) for index in card.tissue_indices]
    rows = []
    for kind, indices in kinds:
        codes = [card.classes[index].code for index in indices]
        pieces = [
            _Piece(scan, comparison, codes, _score(scan.probabilities, card, kind, indices))
            for scan, comparison in zip(scans, compared, strict=True)
        ]
        if any(each.comparison.tissue.any() for each in pieces):
            rows += [_row(pieces, level, kind, mm) for mm in BOUNDARIES_MM[: 3 if has_scale else 1]]
    return rows


def _score(probabilities: Values, card: ModelCard, kind: str, indices: list[int]) -> Values:
    if kind == TUMOR:
        return log_odds(probabilities, card.classes)
    tissue = probabilities[card.tissue_indices].sum(axis=0)
    return np.asarray(probabilities[indices[0]] / np.maximum(tissue, 1e-30))


class _Piece:
    def __init__(self, scan: Points, comparison: Comparison, codes: list[int], score: Values):
        self.scan, self.comparison, self.codes, self.score = scan, comparison, codes, score
        self.is_true = having(scan.truth.codes, codes)
        inside, outside = comparison.tissue & self.is_true, comparison.tissue & ~self.is_true
        self.has_border = bool(inside.any() and outside.any())
        self._border_mm: NDArray[np.float64] = np.full(score.shape, np.inf)
        if self.has_border and scan.spacing_um:
            apart_px = np.where(self.is_true, distance_px(outside), distance_px(inside))
            self._border_mm = (apart_px - 0.5) * scan.spacing_um / 1000

    def beyond(self, boundary_mm: float) -> Mask:
        return self._border_mm > boundary_mm


def _row(pieces: Sequence[_Piece], level: Level, kind: str, boundary_mm: float) -> Row:
    counts = [each.comparison.counts(each.codes, each.beyond(boundary_mm)) for each in pieces]
    pure = sum((c for c, p in zip(counts, pieces, strict=True) if not p.has_border), Counts())
    masks = [each.comparison.tissue & each.beyond(boundary_mm) for each in pieces]
    pairs = list(zip(pieces, masks, strict=True))
    truth = np.concatenate([each.is_true[mask] for each, mask in pairs])
    declined = sum(np.count_nonzero(each.scan.predicted.codes[mask] == 0) for each, mask in pairs)
    distances = [p.comparison.hd95_mm(p.codes) for p in pieces if p.has_border and not boundary_mm]
    worst = [
        max(
            (d[which] for d in distances if d[which] is not None),
            default=None,
            key=lambda mm: mm or 0,
        )
        for which in (0, 1)
    ]
    area = curve = best_accuracy = best_sensitivity = best_specificity = None
    if truth.any() and not truth.all():
        false, true, _ = roc(np.concatenate([each.score[mask] for each, mask in pairs]), truth)
        area, curve = float(np.trapezoid(true, false)), np.interp(FALSE_RATES, false, true)
        best = np.argmax(true - false)
        best_sensitivity, best_specificity = float(true[best]), float(1 - false[best])
        best_accuracy = float(np.where(truth, best_sensitivity, best_specificity).mean())
    scores = vars(sum(counts, Counts()).scores(*worst))
    scores["missed"] = any(each.scores().missed for each in counts)
    return Row(
        level,
        kind,
        boundary_mm,
        area,
        **scores,
        pure_sensitivity=pure.scores().sensitivity,
        pure_specificity=pure.scores().specificity,
        not_assessed=ratio(declined, truth.size),
        optimistic_accuracy=best_accuracy,
        optimistic_sensitivity=best_sensitivity,
        optimistic_specificity=best_specificity,
        curve=curve,
    )
