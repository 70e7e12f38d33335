"""How the default recipe's maps differ from one patient to the next."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.cube import Values

FEWEST_BLOCKS = 5
#: With fewer, nothing is known of how patients differ.
FEWEST_PATIENTS = 3

# Each as a multiple of the spread that was seen between patients.
_OFFSET_SPREAD, _PIECE_SPREAD = 1.05, 0.1
_MAP_JITTER = 0.05
_DENSE_LABELS = 0.8


@dataclass(frozen=True, eq=False)
class Piece:
    """`planes` holds `maps` maps, then whether each block is usable, then each class's share."""

    patient: int
    planes: Values
    maps: int
    is_reference: bool

    @property
    def usable(self) -> Values:
        usable: Values = self.planes[self.maps]
        return usable

    @property
    def shares(self) -> Values:
        return self.planes[self.maps + 1 :]

    @property
    def is_sparsely_labelled(self) -> bool:
        return bool(0 < (self.shares * self.usable).sum() < _DENSE_LABELS * self.usable.sum())


class PatientSpread:
    """A patient's mean for a class is the class's own, plus their offset and tumor contrast.

    A patient's look is a (map, 1 + class) matrix. Multiplied by a piece's planes after its maps,
    it gives the maps that would be expected there.
    """

    def __init__(
        self, pieces: Mapping[int, Sequence[Piece]], is_malignant: NDArray[np.bool_]
    ) -> None:
        self._is_malignant = is_malignant
        totals = np.array([sum(map(_class_totals, own)) for own in pieces.values()])
        has = (totals[..., -1:] >= FEWEST_BLOCKS).astype(np.float32)
        means = totals[..., :-1] / np.maximum(totals[..., -1:], 1)
        self._class_means = _mean(means, has, axis=0)
        departures = has * (means - self._class_means)
        tumor, normal = has * is_malignant[:, None], has * ~is_malignant[:, None]
        offsets = _mean(departures, has, axis=1)
        contrasts = _mean(departures, tumor, axis=1) - _mean(departures, normal, axis=1)
        contrasts *= tumor.any(axis=1) & normal.any(axis=1)
        if any(each.is_sparsely_labelled for own in pieces.values() for each in own):
            contrasts[:] = 0  # Moving them would draw the labels' outlines on the maps.
        if len(pieces) < FEWEST_PATIENTS:
            offsets[:] = contrasts[:] = 0
        self._offsets, self._contrasts = offsets, contrasts
        looks = map(self._look, offsets, contrasts, strict=True)
        self.looks = dict(zip(pieces, looks, strict=True))

    def draw_look(self, rng: np.random.Generator) -> Values:
        """Of a new patient."""
        return self._look(_OFFSET_SPREAD * _draw(self._offsets, rng), _draw(self._contrasts, rng))

    def jitter(self, rng: np.random.Generator) -> Values:
        """How much two pieces of one patient differ, beyond what the real ones do."""
        noise = _MAP_JITTER * rng.standard_normal(self._offsets.shape[1], np.float32)
        return np.asarray(_PIECE_SPREAD * _draw(self._offsets, rng) + noise)

    def _look(self, offset: Values, contrast: Values) -> Values:
        by_class = self._class_means.T + np.outer(contrast, self._is_malignant)
        return np.column_stack([offset - contrast / 2, by_class])


def _class_totals(piece: Piece) -> Values:
    """(class, map + 1): each map's sum over a class, and then the number of blocks summed."""
    return np.tensordot(piece.shares, piece.planes[: piece.maps + 1], ((1, 2), (1, 2)))


def _mean(values: Values, weights: Values, axis: int) -> Values:
    return np.asarray((values * weights).sum(axis) / np.maximum(weights.sum(axis), 1), np.float32)


def _draw(departures: Values, rng: np.random.Generator) -> Values:
    """From the Gaussian that has their covariance."""
    weights = rng.standard_normal(len(departures), np.float32)
    return np.asarray(weights @ departures / np.float32(np.sqrt(len(departures))))
