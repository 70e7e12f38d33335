"""Specular glare: light that came off the wet surface and says nothing of the tissue."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from hsiscope.core.cube import Values

# Blood keeps tissue dark over this range, while glare is as bright there as anywhere.
_DARK_RANGE_NM = (440.0, 585.0)
_LEAST_EXCESS = 0.15
_LEAST_LEVEL = 0.35
_WIDEST_CELLS = 15


def glare_weights(wavelengths_nm: Sequence[float]) -> Values:
    """Weights over the bands for the image that `glare_mask` takes. All zero if none will do."""
    inside = np.array([_DARK_RANGE_NM[0] <= each <= _DARK_RANGE_NM[1] for each in wavelengths_nm])
    return np.asarray(inside / max(inside.sum(), 1), np.float32)


def glare_mask(blue_green: Values) -> NDArray[np.bool_]:
    """Small spots much brighter than what surrounds them, in reflectance at about 0.1 mm a cell.

    A wide bright area, such as a white cloth under the specimen, is not glare.
    """
    level = np.nan_to_num(blue_green, nan=1.0)
    surroundings = ndimage.grey_opening(level, _WIDEST_CELLS)
    return np.asarray((level > _LEAST_LEVEL) & (level > surroundings + _LEAST_EXCESS))
