"""Linear discriminants that allow for how patients differ.

Each patient's mean for each class is taken as a class effect plus that patient's offset. Noise
within a patient and offsets between patients are then two covariances, and weighing the second
more gives a discriminant that is less sharp but reads the same in a new patient.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

type Matrix = NDArray[np.float64]

_RIDGE = 1e-3
# Keeps offsets defined where a patient has a single class.
_OFFSET_SHRINKAGE = 0.05
_CELLS_FOR_FULL_WEIGHT = 50


def linear_discriminant(
    kinds: Sequence[NDArray[np.float32]], ridge: float
) -> tuple[Matrix, Matrix]:
    """Plain LDA of each class's (feature, sample): weights (class, feature), and biases."""
    counts = np.array([each.shape[1] for each in kinds])
    means = np.array([each.sum(axis=1, dtype=float) / max(each.shape[1], 1) for each in kinds])
    total = max(counts.sum(), 1)
    centre = counts @ means / total
    residuals = np.hstack([each - mean[:, None] for each, mean in zip(kinds, means, strict=True)])
    pooled = residuals @ residuals.T / total + ridge * np.eye(len(residuals))
    weights = np.linalg.solve(pooled, (means - centre).T).T * (counts > 0)[:, None]
    return weights, np.log(counts / total + 1e-9) - np.sum(weights * (means + centre) / 2, axis=1)


@dataclass(frozen=True, eq=False)
class Moments:
    """Of the features of one class in one patient."""

    patient: int
    kind: int
    count: int
    mean: Matrix
    covariance: Matrix


def moments_of(cells: Iterable[tuple[int, int, NDArray[np.float32]]]) -> list[Moments]:
    """Pool (patient, class, features as (feature, cell)) by patient and class."""
    totals: dict[tuple[int, int], tuple[int, Matrix, Matrix]] = {}
    for patient, kind, features in cells:
        if features.size:
            exact = features.astype(float)
            count, sums, products = totals.get((patient, kind), (0, np.zeros(1), np.zeros(1)))
            totals[patient, kind] = (
                count + exact.shape[1],
                sums + exact.sum(axis=1),
                products + exact @ exact.T,
            )
    return [
        Moments(*key, count, sums / count, products / count - np.outer(sums, sums) / count**2)
        for key, (count, sums, products) in totals.items()
    ]


@dataclass(frozen=True, eq=False)
class Variation:
    """Attributes:
    centre: (feature,), midway between the classes in an average patient.
    effects: (class, feature), each class's departure from it.
    within: The covariance that remains inside one patient.
    between: The covariance of patients' offsets.
    """

    centre: Matrix
    effects: Matrix
    within: Matrix
    between: Matrix

    @classmethod
    def fit(cls, moments: Sequence[Moments], classes: int) -> Variation:
        _, patients = np.unique([each.patient for each in moments], return_inverse=True)
        kinds = np.array([each.kind for each in moments])
        means = np.array([each.mean for each in moments])
        weights = np.minimum([each.count / _CELLS_FOR_FULL_WEIGHT for each in moments], 1)
        overall = np.average(means, axis=0, weights=weights)
        design = np.hstack([np.eye(classes)[kinds], np.eye(patients.max() + 1)[patients]])
        penalty = np.diag([1e-6] * classes + [_OFFSET_SHRINKAGE] * (patients.max() + 1))
        weighted = design.T * weights
        solution = np.linalg.solve(weighted @ design + penalty, weighted @ (means - overall))
        effects, offsets = solution[:classes], solution[classes:]
        residuals = means - overall - design @ solution
        within = np.average([each.covariance for each in moments], axis=0, weights=weights)
        within += residuals.T * weights @ residuals / weights.sum()
        middle = effects.mean(axis=0)
        return cls(overall + middle, effects - middle, within, offsets.T @ offsets / len(offsets))

    def spread(self, between_weight: float, features: Sequence[int]) -> Matrix:
        chosen = np.ix_(features, features)
        covariance = self.within[chosen] + between_weight * self.between[chosen]
        return np.asarray(covariance + _RIDGE * np.eye(len(features)))

    def directions(self, between_weight: float, features: Sequence[int]) -> Matrix:
        """(class, feature) weights on `features` alone, each of unit spread within a patient."""
        solved = np.linalg.solve(self.spread(between_weight, features), self.effects[:, features].T)
        variances = np.einsum("fc,fg,gc->c", solved, self.spread(0, features), solved)
        weights = np.zeros_like(self.effects)
        weights[:, features] = (solved / np.sqrt(variances + 1e-12)).T
        return weights
