"""Training batches in which no patient looks the same twice."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, special

from hsiscope.core.cube import Values
from hsiscope.learning.classifiers.base import turned, window
from hsiscope.learning.model_card import ModelCard

_CROP = 48
# Each as a multiple of the spread that was seen between patients.
_OFFSET_SPREAD, _PIECE_SPREAD, _CONTRAST_SPREAD = 1.05, 0.1, 1.0
_MAP_JITTER = 0.05
_GRAFTED_SHARE = 0.7
_GRAFT_TRIES = 5
_REFERRED_SHARE = 0.45
_FEWEST_PATIENTS = 3
_FEWEST_BLOCKS = 5
_DENSE_LABELS = 0.8
_STENCILS, _STENCIL_BLUR, _RAGGED = 512, 12, 0.4
_ANCHORS = 500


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

    @cached_property
    def is_densely_labelled(self) -> bool:
        return bool((self.shares * self.usable).sum() >= _DENSE_LABELS * self.usable.sum())

    def total(self, classes: NDArray[np.bool_]) -> Values:
        """Each map's sum over some classes, and then the number of blocks summed."""
        return np.tensordot(self.planes[: self.maps + 1], self.shares[classes].sum(axis=0), 2)


class VirtualPatients:
    """Crops of real pieces, moved to a patient drawn from the spread of the real ones.

    A crop loses its patient's own offset and tumor contrast and gets random ones. Most have a
    patch from another piece grafted in, which makes new borders.
    """

    def __init__(self, pieces: Sequence[Piece], card: ModelCard) -> None:
        roles = np.array([card.classes[index].role for index in card.tissue_indices])
        self.is_malignant, self._is_benign = roles == "malignant", roles == "benign"
        self._maps, self._takes_normal = pieces[0].maps, card.takes_normal
        self._pieces: dict[int, list[Piece]] = defaultdict(list)
        for piece in pieces:
            self._pieces[piece.patient].append(piece)
        choices = {
            patient: [anchors for piece in own for anchors in _anchors(piece)]
            for patient, own in self._pieces.items()
        }
        self._patients = [patient for patient, own in choices.items() if own]
        self._choices = [choices[patient] for patient in self._patients]
        counts = np.sum([piece.shares.sum(axis=(1, 2)) for piece in pieces], axis=0)
        self.class_weights: Values = np.maximum(counts, 1) ** np.float32(-0.5)
        self._normals = {piece: self._normal_of(piece) for piece in pieces}
        self._offsets, self._contrasts = self._differences()
        if not all(each.piece.is_densely_labelled for own in self._choices for each in own):
            self._contrasts[:] = 0  # Moving them would draw the labels' outlines on the maps.
        self._stencils = _stencils()

    def batch(self, size: int, rng: np.random.Generator) -> tuple[Values, ...]:
        """The network's four inputs and the class shares. Crops come in pairs from one patient."""
        crops, normals, referred = [], [], []
        for number in rng.integers(len(self._patients), size=size // 2):
            offset = self._draw(self._offsets, rng) * _OFFSET_SPREAD
            contrast = self._draw(self._contrasts, rng) * _CONTRAST_SPREAD
            is_referred = self._takes_normal and rng.random() < _REFERRED_SHARE
            for _ in range(2):
                anchors = self._choose(number, rng)
                crop = self._crop(number, anchors, rng)
                if rng.random() < _GRAFTED_SHARE:
                    self._graft(crop, anchors.kind, rng)
                self._move(crop, offset + self._jitter(rng), contrast)
                crops.append(crop)
                normal = self._reference_for(anchors.piece, rng) if is_referred else None
                referred.append(normal is not None)
                moved = offset - self._offsets[number] - (contrast - self._contrasts[number]) / 2
                normals.append(moved if normal is None else normal + moved + self._jitter(rng))
        planes = np.stack(crops)
        return (
            planes[:, : self._maps],
            planes[:, self._maps : self._maps + 1],
            np.array(normals, np.float32),
            np.array(referred, np.float32),
            planes[:, self._maps + 1 :],
        )

    def _choose(self, number: int, rng: np.random.Generator) -> "_Anchors":
        """Pieces with more classes are drawn more often, and so are rare classes within one."""
        return self._choices[number][rng.integers(len(self._choices[number]))]

    def _crop(self, number: int, anchors: "_Anchors", rng: np.random.Generator) -> Values:
        """Of a patient, moved to where an average patient's would lie."""
        piece, _, cells = anchors
        corner = cells[rng.integers(len(cells))] - rng.integers(_CROP // 6, _CROP * 5 // 6, 2)
        top, left = np.clip(corner, -4, np.maximum(np.array(piece.usable.shape) - _CROP + 4, 0))
        crop = turned(window(piece.planes, top, left, _CROP), int(rng.integers(8))).copy()
        self._move(crop, -self._offsets[number], -self._contrasts[number])
        return crop

    def _move(self, crop: Values, offset: Values, contrast: Values) -> None:
        crop[: self._maps] += offset[:, None, None] + contrast[:, None, None] * (
            self._tumor(crop) - 0.5
        )

    def _tumor(self, crop: Values) -> Values:
        return np.asarray(crop[self._maps + 1 :][self.is_malignant].sum(axis=0))

    def _graft(self, crop: Values, kind: int, rng: np.random.Generator) -> None:
        """Patch in tissue from any patient, if possible of another class."""
        for number in rng.integers(len(self._patients), size=_GRAFT_TRIES):
            if (anchors := self._choose(number, rng)).kind != kind:
                break
        graft = self._crop(number, anchors, rng)
        stencil = turned(self._stencils[rng.integers(len(self._stencils))], int(rng.integers(8)))
        share = stencil * graft[self._maps] * crop[self._maps]
        graft -= crop
        graft *= share
        crop += graft

    def _reference_for(self, piece: Piece, rng: np.random.Generator) -> Values | None:
        """Normal tissue from another of the patient's pieces, or failing that from this one."""
        others = [self._normals[each] for each in self._pieces[piece.patient] if each is not piece]
        known = [each for each in others if each is not None]
        if known:
            return known[rng.integers(len(known))]
        own = self._normals[piece]
        return None if own is None else own + 3 * self._jitter(rng)

    def _normal_of(self, piece: Piece) -> Values | None:
        total = piece.total(self._is_benign)
        if piece.is_reference and not piece.shares.any():
            total = piece.planes[: self._maps + 1].sum(axis=(1, 2))
        return total[:-1] / total[-1] if total[-1] >= _FEWEST_BLOCKS else None

    def _differences(self) -> tuple[Values, Values]:
        """(patient, map) departures from the average: of all tissue, and of tumor from normal."""
        totals = np.array(
            [
                [
                    sum(p.total(one) for p in self._pieces[n])
                    for one in np.eye(len(self._is_benign), dtype=bool)
                ]
                for n in self._patients
            ]
        )
        has = (totals[..., -1:] >= _FEWEST_BLOCKS).astype(np.float32)
        means = totals[..., :-1] / np.maximum(totals[..., -1:], 1)
        departures = has * (means - _mean(means, has, axis=0))
        offsets = _mean(departures, has, axis=1)
        tumor, normal = has * self.is_malignant[:, None], has * ~self.is_malignant[:, None]
        contrasts = _mean(departures, tumor, axis=1) - _mean(departures, normal, axis=1)
        contrasts *= tumor.any(axis=1) & normal.any(axis=1)
        if len(self._patients) < _FEWEST_PATIENTS:
            return 0 * offsets, 0 * contrasts
        return offsets, contrasts

    @staticmethod
    def _draw(departures: Values, rng: np.random.Generator) -> Values:
        """From the Gaussian that has their covariance."""
        weights = rng.standard_normal(len(departures), np.float32)
        return np.asarray(weights @ departures / np.float32(np.sqrt(len(departures))))

    def _jitter(self, rng: np.random.Generator) -> Values:
        """How much two pieces of one patient differ, beyond what the real ones do."""
        noise = _MAP_JITTER * rng.standard_normal(self._maps, np.float32)
        return np.asarray(_PIECE_SPREAD * self._draw(self._offsets, rng) + noise)


def _mean(values: Values, weights: Values, axis: int) -> Values:
    return np.asarray((values * weights).sum(axis) / np.maximum(weights.sum(axis), 1), np.float32)


class _Anchors(NamedTuple):
    """The (row, col) of some of a piece's blocks of one class."""

    piece: Piece
    kind: int
    cells: NDArray[np.intp]


def _anchors(piece: Piece) -> list[_Anchors]:
    found = (np.argwhere(share > 0) for share in piece.shares)
    return [
        _Anchors(piece, kind, cells[:: len(cells) // _ANCHORS + 1].copy())
        for kind, cells in enumerate(found)
        if len(cells)
    ]


@cache
def _stencils() -> Values:
    """Soft masks with ragged outlines, from small islands to half of a crop."""
    rng = np.random.default_rng(0)

    def waves(blur: float) -> Values:
        noise = rng.standard_normal((_STENCILS, _CROP, _CROP), np.float32)
        smooth: Values = ndimage.gaussian_filter(noise, (0, blur, blur))
        return np.asarray(smooth / smooth.std())

    level = waves(_STENCIL_BLUR) + rng.uniform(0.1, _RAGGED, (_STENCILS, 1, 1)) * waves(1.5)
    level -= rng.uniform(-0.3, 1.2, (_STENCILS, 1, 1))
    return np.asarray(special.expit(10 * level), np.float32)
