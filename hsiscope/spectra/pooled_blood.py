"""Shallow pools of blood, whose spectra are too like a bloody patient's tissue to seem strange."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from hsiscope.core.cube import Values
from hsiscope.spectra.binning import cells_in, expand_cells
from hsiscope.spectra.gaps import filled_from_nearest
from hsiscope.spectra.glare import glare_weights

#: In the logarithm: the least by which a pool is redder than the tissue round it.
LEAST_EXCESS = 0.5

_RED_NM = (600.0, 760.0)
_SURROUND_STEP_MM, _SURROUND_STEPS = 0.4, 11
# A vessel is narrower.
_NARROWEST_CELLS = 3
_FRINGE_SHARE, _FRINGE_CELLS = 0.7, 2


def redness_weights(wavelengths_nm: Sequence[float]) -> Values:
    """Weights on a log spectrum that give red over blue-green. All zero without either."""
    dark = glare_weights(wavelengths_nm)
    is_red = np.array([_RED_NM[0] <= each <= _RED_NM[1] for each in wavelengths_nm])
    if not (dark.any() and is_red.any()):
        return np.zeros_like(dark)
    return np.asarray(is_red / is_red.sum() - dark, np.float32)


def pool_mask(
    redness: Values, tissue: NDArray[np.bool_], excess: float, cell_mm: float | None
) -> NDArray[np.bool_]:
    """Spots of `tissue` that are redder by `excess` than most of what lies within 2 mm."""
    step = cells_in(_SURROUND_STEP_MM, cell_mm)
    coarse = filled_from_nearest(redness[::step, ::step], ~tissue[::step, ::step])
    usual = ndimage.median_filter(coarse, _SURROUND_STEPS)
    above = (redness - expand_cells(usual, step, (tissue.shape[0], tissue.shape[1]))) * tissue
    cores = ndimage.grey_opening(above > excess, _NARROWEST_CELLS)
    fringe = above > _FRINGE_SHARE * excess
    return np.asarray(ndimage.binary_dilation(cores, np.ones((3, 3)), _FRINGE_CELLS, fringe))
