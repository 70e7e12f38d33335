"""How much each band adds to the colour that a person would see."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.wavelengths import interpolation_matrix

_GRID_NM = np.arange(380.0, 781.0)
_DAYLIGHT_K = 6504.0
_SECOND_RADIATION_CONSTANT_NM_K = 1.4388e7
_NEEDED_NM = (480.0, 630.0)
_WIDEST_GAP_NM = 60.0

# The CIE 1931 2 degree observer as fitted by Wyman, Sloan and Shirley (JCGT 2:1, 2013).
# Each lobe is (height, centre, width below the centre, width above it), in nm.
_OBSERVER_LOBES = (
    ((1.056, 599.8, 37.9, 31.0), (0.362, 442.0, 16.0, 26.7), (-0.065, 501.1, 20.4, 26.2)),
    ((0.821, 568.8, 46.9, 40.5), (0.286, 530.9, 16.3, 31.1)),
    ((1.217, 437.0, 11.8, 36.0), (0.681, 459.0, 26.0, 13.8)),
)
# IEC 61966-2-1, with X, Y and Z taken relative to the D65 white point.
RELATIVE_XYZ_TO_SRGB = np.array(
    [[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]]
) * [0.95047, 1.0, 1.08883]


def covers_visible(wavelengths_nm: Sequence[float]) -> bool:
    """Whether the bands reach from blue to red closely enough to give true colour."""
    blue_nm, red_nm = _NEEDED_NM
    ordered = np.sort(wavelengths_nm)
    gaps_nm = np.diff(ordered)[(ordered[1:] > blue_nm) & (ordered[:-1] < red_nm)]
    return bool(ordered[0] <= blue_nm and ordered[-1] >= red_nm and gaps_nm.max() <= _WIDEST_GAP_NM)


def xyz_weights(wavelengths_nm: Sequence[float]) -> NDArray[np.float64]:
    """Weights (3, band) from reflectance to X, Y and Z in daylight, relative to white.

    Beyond the bands present the spectrum is taken to stay at its end values, as CIE 15 advises.
    """
    daylight = _GRID_NM**-5 / np.expm1(_SECOND_RADIATION_CONSTANT_NM_K / (_GRID_NM * _DAYLIGHT_K))
    observer = np.array([sum(_lobe(*lobe) for lobe in lobes) for lobes in _OBSERVER_LOBES])
    weights = (observer * daylight) @ interpolation_matrix(wavelengths_nm, _GRID_NM.tolist())
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def srgb_encode(linear: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def _lobe(height: float, centre_nm: float, below_nm: float, above_nm: float) -> NDArray[np.float64]:
    width_nm = np.where(centre_nm > _GRID_NM, below_nm, above_nm)
    return np.asarray(height * np.exp(-0.5 * ((_GRID_NM - centre_nm) / width_nm) ** 2))
