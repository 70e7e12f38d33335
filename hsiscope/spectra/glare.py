"""Specular glare: light that came off the wet surface and says nothing of the tissue."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from hsiscope.core.cube import Values
from hsiscope.spectra.binning import cells_in
from hsiscope.spectra.colorimetry import covers_visible, xyz_weights

# Blood keeps tissue dark over this range, while glare is as bright there as anywhere.
_DARK_RANGE_NM = (440.0, 585.0)
_LEAST_EXCESS = 0.15
_LEAST_LEVEL = 0.35
_WIDEST_MM = 1.5
_FEWEST_CELLS = 5


def glare_weights(wavelengths_nm: Sequence[float]) -> Values:
    """Weights over the bands for the image that `glare_mask` takes. All zero if none will do."""
    inside = np.array([_DARK_RANGE_NM[0] <= each <= _DARK_RANGE_NM[1] for each in wavelengths_nm])
    return np.asarray(inside / max(int(inside.sum()), 1), np.float32)


def glare_mask(blue_green: Values, cell_mm: float | None = None) -> NDArray[np.bool_]:
    """Small spots much brighter than what surrounds them, in an image of reflectance.

    A wide bright area, such as a white cloth under the specimen, is not glare.
    """
    widest = max(cells_in(_WIDEST_MM, cell_mm), _FEWEST_CELLS)
    level = np.nan_to_num(blue_green, nan=1.0)
    surroundings = ndimage.grey_opening(level, widest)
    return np.asarray((level > _LEAST_LEVEL) & (level > surroundings + _LEAST_EXCESS))


def glare_by_threshold(
    reflectance: Values, wavelengths_nm: Sequence[float], threshold: float
) -> NDArray[np.bool_]:
    """Halicek's rule: pixels of (band, row, col) whose grey level, as luminance, is too high.

    Without the visible range there is no grey level, and so no glare.
    """
    if not covers_visible(wavelengths_nm):
        return np.zeros(reflectance.shape[1:], bool)
    luminance = xyz_weights(wavelengths_nm)[1].astype(np.float32)
    return np.asarray(np.tensordot(luminance, reflectance, 1) > threshold)
