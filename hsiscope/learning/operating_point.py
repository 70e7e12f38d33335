"""Calibration, threshold and validation figures, all from held-out training patients."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

from hsiscope.core.cube import Values
from hsiscope.learning.model_card import ENOUGH_PATIENTS, OperatingPoint, Validation
from hsiscope.margins.scores import auc

_ODDS_LIMIT = 20.0
# Calibration may soften or sharpen a model, but never turn it round.
_SLOPES = (0.05, 1.5)
_LOWEST_THRESHOLD = 0.02
_PRIOR_PATIENTS = 0.02
_HANDFUL, _LEAST_TRUST = 5, 0.01


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The labelled tissue cells of patients who are scored together.

    Attributes:
        patients: How many they are.
        scores: (class, cell). For a model that finds tumor, one row: its log odds.
        truth: Of the same shape.
    """

    patients: int
    scores: Values
    truth: NDArray[np.bool_]

    def auc(self) -> float | None:
        each = [auc(*pair) for pair in zip(self.scores, self.truth, strict=True)]
        known = [value for value in each if value is not None]
        return float(np.mean(known)) if known else None


def settle(held_out: Sequence[HeldOut], sensitivity: float, tumor_patients: int) -> OperatingPoint:
    """Platt scaling in which each patient and each class counts equally, and then the highest
    threshold, up to even odds, that reaches `sensitivity`.

    Most missed tumor belongs to the odd patient whose tumor is faint, and a handful of patients
    seldom includes one. So with few `tumor_patients` in the cohort, less of theirs may be missed,
    until half of the normal tissue is called tumor.
    """
    tumor, normal = (_pooled(held_out, wanted) for wanted in (True, False))
    if tumor is None or normal is None:
        return OperatingPoint()

    def cost(line: NDArray[np.float64]) -> float:
        slope, intercept = line
        fit = sum(
            weights @ np.logaddexp(0, sign * (slope * odds + intercept))
            for sign, (odds, weights) in ((-1, tumor), (1, normal))
        )
        return float(fit + _PRIOR_PATIENTS / len(held_out) * ((slope - 1) ** 2 + intercept**2))

    slope, intercept = optimize.minimize(cost, [1.0, 0.0], bounds=[_SLOPES, (None, None)]).x
    trust = float(np.interp(tumor_patients, (_HANDFUL, ENOUGH_PATIENTS), (_LEAST_TRUST, 1)))
    cautious = max(_quantile(*tumor, trust * (1 - sensitivity)), _quantile(*normal, 0.5))
    cut = min(_quantile(*tumor, 1 - sensitivity), cautious)
    threshold = np.clip(special.expit(slope * cut + intercept), _LOWEST_THRESHOLD, 0.5)
    return OperatingPoint(slope=slope, intercept=intercept, threshold=threshold)


def validate(held_out: Sequence[HeldOut], point: OperatingPoint | None) -> Validation | None:
    """None if no held-out patient has two classes to tell apart."""
    scored = [(each, value) for each in held_out if (value := each.auc()) is not None]
    if not scored:
        return None
    rates = {}
    for name, wanted in (("sensitivity", True), ("specificity", False)):
        if point and (pooled := _pooled(held_out, wanted)):
            is_called = special.expit(point.slope * pooled[0] + point.intercept) >= point.threshold
            rates[name] = min(float(pooled[1] @ (is_called == wanted)), 1.0)
    aucs = [value for _, value in scored]
    patients = sum(each.patients for each, _ in scored)
    return Validation(
        patients=patients, mean_auc=sum(aucs) / len(aucs), worst_auc=min(aucs), **rates
    )


def _quantile(odds: NDArray[np.float64], weights: NDArray[np.float64], share: float) -> float:
    return float(np.quantile(odds, share, weights=weights, method="inverted_cdf"))


def _pooled(
    held_out: Sequence[HeldOut], is_tumor: bool
) -> tuple[NDArray[np.float64], NDArray[np.float64]] | None:
    """One class's log odds, with weights that sum to 1 and are equal for each patient."""
    found = [odds for each in held_out if (odds := each.scores[each.truth == is_tumor]).size]
    if not found:
        return None
    weights = np.concatenate([np.full(odds.size, 1 / odds.size / len(found)) for odds in found])
    return np.concatenate(found).astype(float).clip(-_ODDS_LIMIT, _ODDS_LIMIT), weights
