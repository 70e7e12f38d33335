"""Suggesting labels from spectra: the magic wand, and a classifier trained on a few strokes."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import pairwise_distances_argmin_min

from hsiscope.core.cube import Values
from hsiscope.core.errors import InputError
from hsiscope.core.labels import UNLABELLED, LabelImage, codes_present
from hsiscope.spectra.reduction import Overview

_CELLS_A_CLASS = 800
_TREES = 30
_BLURS_CELLS = (1.5, 5.0)
# RMS difference in log spectrum. Tissues differ by tenths, and the stage or glare by whole units.
_UNLIKE_ANY_STROKE = 0.5
_FAR = 100.0


def similar_region(
    overview: Overview, pixel: tuple[int, int], tolerance: float
) -> NDArray[np.bool_]:
    """The pixels joined to one whose log spectra are within `tolerance`, RMS, of its own."""
    row, col = (each // overview.cell_px for each in pixel)
    scores = overview.scores
    if np.isnan(scores[0, row, col]):
        raise InputError("That pixel has no valid spectrum. Click beside it.")
    distance = np.linalg.norm(scores - scores[:, row, col, None, None], axis=0)
    # Capped, so that the edge falls midway between a cell that is in and one that is far out.
    distance = np.nan_to_num(distance, nan=_FAR).clip(0, 2 * tolerance)
    within = overview.to_pixels(distance) <= tolerance
    within[pixel] = True
    parts, _ = ndimage.label(within)
    return np.asarray(parts == parts[pixel])


class QuickClassifier:
    """Extremely randomised trees on the overview's scores, plain and blurred, as in ilastik."""

    def __init__(self, overview: Overview) -> None:
        self.overview = overview
        self._is_valid = np.isfinite(overview.scores[0]).ravel()
        scores = np.nan_to_num(overview.scores)
        layers = [scores, *(ndimage.gaussian_filter(scores, (0, s, s)) for s in _BLURS_CELLS)]
        self._features = np.concatenate(layers).reshape(-1, self._is_valid.size).T.copy()

    def suggest(self, labels: LabelImage) -> LabelImage:
        """Labels for the whole cube, keeping those given. What is unlike every stroke gets none."""
        cells, codes = self._strokes(labels)
        forest = ExtraTreesClassifier(_TREES, min_samples_leaf=2, random_state=0)
        forest.set_params(class_weight="balanced").fit(self._features[cells], codes)
        votes = forest.predict_proba(self._features).T.astype(np.float32)
        plain = self._features[:, : len(self.overview.scores)]
        _, distance = pairwise_distances_argmin_min(plain, plain[cells[:: len(cells) // 400 + 1]])
        unknown = (distance > _UNLIKE_ANY_STROKE) | ~self._is_valid
        suggested = np.full(labels.codes.shape, UNLABELLED, np.uint8)
        most = self._to_pixels(unknown)
        for code, share in zip(forest.classes_, votes * ~unknown, strict=True):
            share = self._to_pixels(share)
            suggested[share > most] = code
            most = np.maximum(most, share)
        codes = np.where(labels.codes, labels.codes, suggested)
        return LabelImage(codes, labels.classes, by_model=True)

    def _strokes(self, labels: LabelImage) -> tuple[NDArray[np.intp], NDArray[np.uint8]]:
        """Some of the cells that each class touches, with their codes."""
        cell_px, width = self.overview.cell_px, self.overview.scores.shape[2]
        rng, chosen = np.random.default_rng(0), {}
        for code in codes_present(labels.codes):
            pixels = np.flatnonzero(labels.codes == code)
            pixels = rng.choice(pixels, min(len(pixels), 4 * _CELLS_A_CLASS), replace=False)
            rows, cols = np.divmod(pixels, labels.codes.shape[1])
            cells = np.unique(rows // cell_px * width + cols // cell_px)
            if (cells := cells[self._is_valid[cells]]).size:
                chosen[code] = rng.permutation(cells)[:_CELLS_A_CLASS]
        if len(chosen) < 2:
            raise InputError("Paint a few strokes of at least two classes.")
        codes = np.repeat(list(chosen), [len(each) for each in chosen.values()])
        return np.concatenate(list(chosen.values())), codes.astype(np.uint8)

    def _to_pixels(self, cells: NDArray[np.generic]) -> Values:
        return self.overview.to_pixels(
            cells.astype(np.float32).reshape(self.overview.scores[0].shape)
        )
