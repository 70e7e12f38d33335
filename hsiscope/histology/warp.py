"""The smooth deformation that takes a specimen to its section.

It is an affine map plus Gaussian bumps on a grid, fitted by Gauss-Newton steps to three kinds of
evidence: the two outlines, the landmarks, and any pattern in the tissue that both pictures show.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from hsiscope.histology.masks import Points
from hsiscope.histology.pose import Affine, apply
from hsiscope.histology.tissue import Tissue

type Matrix = NDArray[np.float64]
#: Equations `direction · displacement(point) = wanted`, as basis rows, directions and wanted
#: values, already divided by their uncertainty.
type Evidence = tuple[Matrix, Points, Matrix]

# Lengths are shares of the tissue's size.
_BUMP_WIDTH = 0.16
_USUAL_BUMP = 0.015
_USUAL_STRETCH = 0.1
_EDGE_ERROR = 0.012
_LANDMARK_ERROR = 0.004
#: For each round: how far apart outlines may be and still attract, and the blur of the pattern.
type Rounds = tuple[tuple[float, float], ...]
_BY_OUTLINE: Rounds = (*[(0.05, 0)] * 3, *[(0.025, 0)] * 3, *[(0.015, 0)] * 2)
_BY_PATTERN: Rounds = (*[(0.015, 0.03)] * 4, *[(0.01, 0.015)] * 4, *[(0.01, 0.008)] * 4)
_LOST = 0.01
_MOST_BUMPS_ACROSS = 14
# Unrelated patterns of three colours explain about this many patches' worth of each other.
_CHANCE_PATCHES = 10.0
_LEAST_EXPLAINED = 0.03
_PATTERN_STEP = 3


@dataclass(frozen=True, eq=False)
class Warp:
    """Maps (x, y) on the cube to (x, y) on the slide's picture."""

    affine: Affine
    #: The bumps' centres along x and along y, and their width, in the cube's pixels.
    knots: tuple[Matrix, Matrix]
    width_px: float
    #: (3 + bumps, 2): what each function of `basis` adds to the affine map.
    weights: Matrix

    def __call__(self, points: Points) -> Points:
        return np.asarray(apply(self.affine, points) + self.basis(points) @ self.weights)

    def basis(self, points: Points) -> Matrix:
        across, down = self._bumps(points[:, 0], 0), self._bumps(points[:, 1], 1)
        bumps = (down[:, :, None] * across[:, None]).reshape(len(points), len(self.weights) - 3)
        return np.column_stack([self._ramps(points), np.ones(len(points)), bumps])

    def field(self, shape: tuple[int, ...]) -> NDArray[np.float32]:
        """Where every pixel of the cube lands, as (2, row, col) of x and y."""
        y, x = (np.arange(0.5, size, dtype=np.float64) for size in shape)
        corners = np.array([[0.0, 0], [1, 0], [0, 1]])
        flat = apply(self.affine, corners) + self._ramps(corners) @ self.weights[:2]
        origin, (along_x, along_y) = flat[0] + self.weights[2], flat[1:] - flat[0]
        bumps = self.weights[3:].T.reshape(2, len(self.knots[1]), -1)
        field = self._bumps(y, 1) @ bumps @ self._bumps(x, 0).T
        field += (origin[:, None] + along_x[:, None] * x)[:, None]
        field += (along_y[:, None] * y)[:, :, None]
        return np.asarray(field, np.float32)

    def _bumps(self, positions: Matrix, axis: int) -> Matrix:
        return np.exp(-0.5 * ((positions[:, None] - self.knots[axis]) / self.width_px) ** 2)

    def _ramps(self, points: Points) -> Points:
        middle: Points = np.array([each.mean() for each in self.knots])
        return (points - middle) * _BUMP_WIDTH / self.width_px


class WarpFitter:
    """Fits warps between one cube and one slide, keeping what does not depend on landmarks."""

    def __init__(self, cube: Tissue, slide: Tissue) -> None:
        self._cube, self._slide = cube, slide
        self._patterns: dict[float, tuple[Matrix, Matrix]] = {}

    def fit(self, affine: Affine, landmarks: Points, *, by_shape: bool = True) -> Warp:
        """`landmarks` is (n, 4): x and y on the slide's picture, then on the cube."""
        return self._fit(affine, landmarks, _BY_OUTLINE + _BY_PATTERN if by_shape else ((0, 0),))

    def misfit(self, affine: Affine) -> float:
        """The mean gap between the outlines after bending one to the other, as a share of the
        tissue's size. Bending mends a true pose's coarse misfit, but not a false one's details."""
        warp = self._fit(affine, np.zeros((0, 4)), _BY_OUTLINE)
        _, target, offsets = self._pair_edges(warp)
        offsets /= self._slide.size_px
        across = np.abs(np.einsum("ij,ij->i", offsets, self._slide.edge[1][target]))
        gaps = np.maximum(across, np.linalg.norm(offsets, axis=1) - 0.8 * _LOST)
        return float(np.minimum(gaps, _LOST).mean())

    def _fit(self, affine: Affine, landmarks: Points, rounds: Rounds) -> Warp:
        cube, unit = self._cube, self._slide.size_px
        extent = np.vstack([cube.inside, landmarks[:, 2:]])
        width_px = max(
            _BUMP_WIDTH * cube.size_px, np.ptp(extent, axis=0).max() / _MOST_BUMPS_ACROSS
        )
        across, down = (
            np.arange(low - width_px / 2, high + width_px, width_px)
            for low, high in zip(extent.min(axis=0), extent.max(axis=0), strict=True)
        )
        usual = unit * np.r_[[_USUAL_STRETCH] * 3, [_USUAL_BUMP] * (len(across) * len(down))]
        warp = Warp(affine, (across, down), width_px, np.zeros((len(usual), 2)))
        stiffness = np.tile(usual**-2, 2)
        for reach, blur in rounds:
            evidence = [self._at_landmarks(warp, landmarks)]
            if reach:
                evidence.append(self._at_edge(warp, reach))
            if blur:
                evidence += self._in_pattern(warp, blur)
            basis, directions, wanted = map(np.concatenate, zip(*evidence, strict=True))
            design = np.hstack([basis * directions[:, :1], basis * directions[:, 1:]])
            step = np.linalg.solve(
                design.T @ design + np.diag(stiffness),
                design.T @ wanted - stiffness * warp.weights.T.ravel(),
            )
            warp = replace(warp, weights=warp.weights + step.reshape(2, -1).T)
        return warp

    def _at_landmarks(self, warp: Warp, landmarks: Points) -> Evidence:
        error_px = _LANDMARK_ERROR * self._slide.size_px
        wanted = (landmarks[:, :2] - warp(landmarks[:, 2:])).ravel() / error_px
        directions = np.tile(np.eye(2), (len(landmarks), 1)) / error_px
        return warp.basis(landmarks[:, 2:]).repeat(2, axis=0), directions, wanted

    def _at_edge(self, warp: Warp, reach: float) -> Evidence:
        """A tear's sides and a lost piece's edge face the wrong way or lie too far off to count."""
        (points, own_normals), normals = self._cube.edge, self._slide.edge[1]
        (source, target, offsets), unit = self._pair_edges(warp), self._slide.size_px
        turned = own_normals @ np.linalg.pinv(warp.affine[:2]).T
        turned /= np.linalg.norm(turned, axis=1)[:, None].clip(1e-9)
        facing = np.einsum("ij,ij->i", turned[source], normals[target]).clip(0) ** 2
        closeness = 1 / (1 + (np.linalg.norm(offsets, axis=1) / (reach * unit)) ** 2)
        trust = facing * closeness / (_EDGE_ERROR * unit)
        wanted = np.einsum("ij,ij->i", offsets, normals[target]) * trust
        return warp.basis(points)[source], normals[target] * trust[:, None], wanted

    def _pair_edges(self, warp: Warp) -> tuple[NDArray[np.intp], NDArray[np.intp], Points]:
        """Each point of either outline with the other's nearest: both indices, and the offset."""
        moved, targets = warp(self._cube.edge[0]), self._slide.edge[0]
        source = np.r_[: len(moved), KDTree(moved).query(targets)[1]]
        target = np.r_[self._slide.edge_tree.query(moved)[1], : len(targets)]
        return source, target, targets[target] - moved[source]

    def _in_pattern(self, warp: Warp, blur: float) -> list[Evidence]:
        """Stain and reflectance share no scale, so each colour of the slide is compared with the
        mixture of the cube's colours that predicts it best."""
        if blur not in self._patterns:
            own, other = _pattern(self._cube, blur), _pattern(self._slide, blur)
            gradients = np.stack(np.gradient(other, axis=(2, 1))) / np.float64(self._slide.cell_px)
            sampled = own[:, *self._samples.T].T
            self._patterns[blur] = sampled, np.concatenate([other, *gradients])
        own, other = self._patterns[blur]
        points = self._cube.to_points(self._samples)
        at = np.rint(self._slide.to_cells(warp(points))).astype(int)
        found = other[:, *at.clip(0, np.subtract(other.shape[1:], 1)).T].T
        valid = np.isfinite(found).all(axis=1) & np.isfinite(own).all(axis=1)
        if valid.sum() < 200:
            return []
        own, (colours, *slopes) = own[valid], np.split(found[valid], 3, axis=1)
        spread, axes = np.linalg.eigh(colours.T @ colours / len(colours))
        whiten = axes / np.sqrt(spread + 1e-3 * spread[-1] + 1e-9)
        predicted = own @ np.linalg.lstsq(own, colours @ whiten)[0]
        explained, mixes = np.linalg.eigh(predicted.T @ predicted / len(predicted))
        # Neighbouring samples within one blur repeat each other.
        repeats = max(4 * np.pi * (blur * self._cube.size_px / self._cube.cell_px) ** 2, 1)
        by_chance = _CHANCE_PATCHES * repeats / (len(own) * _PATTERN_STEP**2)
        basis, evidence = warp.basis(points[valid]), []
        for share, mix in zip(explained, mixes.T, strict=True):
            if share > max(by_chance, _LEAST_EXPLAINED):
                wanted = (predicted - colours @ whiten) @ mix
                noise = wanted.std() + 0.05
                trust = _PATTERN_STEP / np.sqrt(repeats * (noise**2 + wanted**2 / 4))
                directions = np.column_stack([each @ whiten @ mix for each in slopes])
                evidence.append((basis, directions * trust[:, None], wanted * trust))
        return evidence

    @cached_property
    def _samples(self) -> NDArray[np.intp]:
        return _PATTERN_STEP * np.argwhere(self._cube.cells[::_PATTERN_STEP, ::_PATTERN_STEP])


def _pattern(tissue: Tissue, blur: float) -> Matrix:
    """(colour, row, col) of log colour over the cells, band-passed. NaN near the edge and tears."""
    step, sigma = tissue.cell_px, blur * tissue.size_px / tissue.cell_px
    sampled = np.s_[step // 2 :: step, step // 2 :: step]
    solid = ndimage.binary_erosion(tissue.mask[sampled] & tissue.cells, iterations=2)
    rows, cols = ndimage.find_objects(tissue.cells.astype(np.uint8))[0]
    colours = np.stack(
        [ndimage.uniform_filter(each, step)[sampled] for each in np.moveaxis(tissue.picture, 2, 0)]
    )
    layers = np.concatenate([np.log(colours + 8.0) * solid, solid[None]])[:, rows, cols]
    fine, coarse = (
        ndimage.gaussian_filter(layers, (0, width, width), mode="constant", truncate=3)
        for width in (sigma, 4 * sigma)
    )
    pattern = np.full(colours.shape, np.nan)
    passed = fine[:3] / fine[3].clip(1e-6) - coarse[:3] / coarse[3].clip(1e-6)
    pattern[:, rows, cols] = np.where(fine[3] > 0.7, passed, np.nan)
    return pattern
