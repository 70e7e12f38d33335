"""Training batches in which no patient, and no specimen, looks the same twice."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, special

from hsiscope.core.cube import Values
from hsiscope.learning.classifiers.base import turned, window
from hsiscope.learning.classifiers.patient_spread import FEWEST_BLOCKS, PatientSpread, Piece
from hsiscope.learning.model_card import ModelCard

#: In blocks. A batch has more crops or fewer, to make the area of as many of the middle size.
_SIDES = (48, 64, 96)
_BORDER = 2
# The shares of crops that are changed in each way.
_CUT, _ENLARGED, _BLENDED, _GRAFTED = 0.2, 0.5, 0.75, 0.35
_ENLARGING_PIECES = 3
# The shares of patients who have a normal reference, and of those references that are tumor.
_REFERRED, _MISTAKEN = 0.5, 0.04
_STENCILS, _STENCIL_SIDE = 96, 128
_ANCHORS = 500


class _Anchors(NamedTuple):
    """The (row, col) of some of a piece's blocks of one class, and the corners of all of it."""

    piece: Piece
    kind: int
    cells: NDArray[np.intp]
    first: NDArray[np.intp]
    last: NDArray[np.intp]


class VirtualPatients:
    """Specimens put together from real pieces, in the look of a patient who is drawn at random.

    It takes each patient's own look out of their pieces' planes, in place. What is left is
    texture, which any patient's piece can lend to any other's.
    """

    def __init__(self, pieces: Sequence[Piece], card: ModelCard) -> None:
        roles = np.array([card.classes[index].role for index in card.tissue_indices])
        self.is_malignant, self._is_benign = roles == "malignant", roles == "benign"
        self._maps, self._takes_normal = pieces[0].maps, card.takes_normal
        counts = np.sum([piece.shares.sum(axis=(1, 2)) for piece in pieces], axis=0)
        self.class_weights: Values = np.maximum(counts, 1) ** np.float32(-0.5)
        labelled = {piece.patient for piece in pieces if piece.shares.any()}
        self._pieces = {n: [p for p in pieces if p.patient == n] for n in sorted(labelled)}
        self._spread = PatientSpread(self._pieces, self.is_malignant)
        self._choices: list[list[_Anchors]] = []
        self._donors: dict[int, list[_Anchors]] = defaultdict(list)
        self._normals: dict[Piece, Values | None] = {}
        for patient, own in self._pieces.items():
            self._choices.append([anchors for piece in own for anchors in _anchors(piece)])
            for anchors in self._choices[-1]:
                self._donors[anchors.kind].append(anchors)
            for piece in own:
                self._dress(piece.planes, -self._spread.looks[patient])
                self._normals[piece] = self._normal_of(piece)

    def batch(self, size: int, rng: np.random.Generator) -> tuple[Values, ...]:
        """The network's four inputs and the class shares. Crops come in pairs from one patient."""
        side = _pick(_SIDES, rng)
        crops, normals = [], []
        for _ in range(max(round(size / 2 * (_SIDES[1] / side) ** 2), 1)):
            choices, look = _pick(self._choices, rng), self._spread.draw_look(rng)
            is_referred = self._takes_normal and rng.random() < _REFERRED
            for _ in range(2):
                # So pieces with more classes are drawn more often, as are rare classes within one.
                anchors = _pick(choices, rng)
                crops.append(self._specimen(anchors, side, rng))
                self._dress(crops[-1], look)
                crops[-1][: self._maps] += self._spread.jitter(rng)[:, None, None]
                normals.append(self._reference(anchors.piece, look, rng) if is_referred else None)
        planes, blank = np.stack(crops), np.zeros(self._maps, np.float32)
        return (
            planes[:, : self._maps],
            planes[:, self._maps : self._maps + 1],
            np.array([blank if each is None else each for each in normals]),
            np.array([each is not None for each in normals], np.float32),
            planes[:, self._maps + 1 :],
        )

    def _dress(self, planes: Values, look: Values) -> None:
        planes[: self._maps] += np.tensordot(look, planes[self._maps :], 1)

    def _specimen(self, anchors: _Anchors, side: int, rng: np.random.Generator) -> Values:
        crop, maps = _crop(anchors, side, rng), self._maps

        def donor(kind: int) -> Values:
            return _crop(_pick(self._donors[kind], rng), side, rng)

        if rng.random() < _CUT:
            # A specimen may be all tumor, even if the lab has scanned none that is.
            crop[maps:] *= crop[maps + 1 + anchors.kind] == 1
        if rng.random() < _ENLARGED:
            # It may be far larger than the pieces, and a seam in it is no sign of tumor.
            for _ in range(_ENLARGING_PIECES):
                more = np.roll(donor(anchors.kind), rng.integers(side, size=2).tolist(), (1, 2))
                is_free = ~crop[maps:].any(axis=0)
                np.copyto(crop, more, where=is_free & (more[maps + 1 + anchors.kind] == 1))
        if rng.random() < _BLENDED:
            # Two textures of a class make a third, as rough as either and never seen before.
            other, angle = donor(anchors.kind), rng.uniform(0, np.pi / 2)
            is_alike = other[maps] * (crop[maps + 1 :] * other[maps + 1 :]).sum(axis=0)
            angles = np.float32(angle) * is_alike
            crop[:maps] = np.cos(angles) * crop[:maps] + np.sin(angles) * other[:maps]
        if rng.random() < _GRAFTED:
            others = [kind for kind in self._donors if kind != anchors.kind]
            graft = donor(_pick(others or [anchors.kind], rng))
            crop += (graft - crop) * (_stencil(side, rng) * graft[maps] * crop[maps])
        return crop

    def _reference(self, piece: Piece, look: Values, rng: np.random.Generator) -> Values | None:
        """Normal tissue from another of the patient's pieces, or failing that from this one.

        Now and then it is tumor, so the network learns to believe the specimen over it.
        """
        others = [self._normals[each] for each in self._pieces[piece.patient] if each is not piece]
        known = [each for each in others if each is not None]
        normal = _pick(known, rng) if known else self._normals[piece]
        if normal is None:
            return None
        profile = normal.copy()
        if rng.random() < _MISTAKEN:
            profile[self._maps + 1 :] += self.is_malignant / self.is_malignant.sum()
            profile[self._maps + 1 :] -= self._is_benign / max(self._is_benign.sum(), 1)
        self._dress(profile, look)
        return profile[: self._maps] + self._spread.jitter(rng) * (1 if known else 3)

    def _normal_of(self, piece: Piece) -> Values | None:
        """Each plane's mean over the normal tissue."""
        weights = piece.usable
        if piece.shares.any() or not piece.is_reference:
            weights = weights * piece.shares[self._is_benign].sum(axis=0)
        if weights.sum() < FEWEST_BLOCKS:
            return None
        return np.asarray(np.tensordot(piece.planes, weights, 2) / weights.sum())


def _pick[Item](items: Sequence[Item], rng: np.random.Generator) -> Item:
    return items[int(rng.integers(len(items)))]


def _anchors(piece: Piece) -> list[_Anchors]:
    whole = np.argwhere(piece.planes[piece.maps :].any(axis=0))
    found = (np.argwhere(share > 0) for share in piece.shares)
    return [
        _Anchors(
            piece, kind, cells[:: len(cells) // _ANCHORS + 1].copy(), whole.min(0), whole.max(0)
        )
        for kind, cells in enumerate(found)
        if len(cells)
    ]


def _crop(anchors: _Anchors, side: int, rng: np.random.Generator) -> Values:
    """Around one of the anchors, with as much of the piece as will fit."""
    cell = anchors.cells[rng.integers(len(anchors.cells))]
    corner = cell - rng.integers(side // 6, side * 5 // 6, 2)
    ends = anchors.first - _BORDER, anchors.last + 1 + _BORDER - side
    top, left = np.minimum(np.maximum(corner, np.minimum(*ends)), np.maximum(*ends))
    return turned(window(anchors.piece.planes, top, left, side), int(rng.integers(8))).copy()


def _stencil(side: int, rng: np.random.Generator) -> Values:
    top, left = rng.integers(_STENCIL_SIDE - side + 1, size=2).tolist()
    return turned(window(_pick(_stencils(), rng), top, left, side), int(rng.integers(8)))


@cache
def _stencils() -> list[Values]:
    """Soft masks with ragged outlines, from small islands to most of a crop."""
    rng = np.random.default_rng(0)

    def waves(blur: float) -> Values:
        noise = rng.standard_normal((_STENCIL_SIDE, _STENCIL_SIDE), np.float32)
        smooth: Values = ndimage.gaussian_filter(noise, blur, mode="wrap")
        return np.asarray((smooth - smooth.mean()) / smooth.std())

    def stencil(blur: float) -> Values:
        inside = blur * (waves(blur) - rng.uniform(-0.3, 1.5)) + rng.uniform(1, 5) * waves(2)
        return np.asarray(special.expit(0.8 * inside))

    return [stencil(rng.uniform(12, 30)) for _ in range(_STENCILS)]
