"""Finding the spacing of a ruler's ticks in a picture of it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage, optimize

from hsiscope.core.errors import CalibrationError

_FEWEST_TICKS = 8
# How far above its neighbours a peak must stand: to be considered, and to be believed.
_LEAST_NARROWNESS, _LEAST_PROMINENCE = 3.0, 12.0


def tick_step_px(frame: NDArray[Any]) -> NDArray[np.float64]:
    """The (down, right) step from one of the finest ticks to the next, at any rotation."""
    image = frame.astype(np.float32)
    image -= ndimage.uniform_filter(image, max(min(image.shape) // _FEWEST_TICKS, 3))
    image *= np.outer(*map(np.hanning, image.shape))
    strength = np.abs(fft.fft2(image))
    # Each local peak's (down, right) frequency, in cycles a pixel.
    peaks = np.nonzero(strength == ndimage.maximum_filter(strength, 5, mode="wrap"))
    at = np.array([fft.fftfreq(size)[i] for size, i in zip(image.shape, peaks, strict=True)])
    heights, frequency = strength[peaks], np.hypot(*at)
    # Ticks repeat, so their peak is narrow along its own direction. A lone edge gives a ridge.
    sides = [[_along(strength, at, side * bins) for bins in (3, 5, 7)] for side in (-1, 1)]
    beside = np.median(sides, axis=1).max(axis=0)
    is_peak = (frequency * max(image.shape) >= _FEWEST_TICKS) & (
        heights > _LEAST_NARROWNESS * beside
    )
    # Thin ticks have harmonics nearly as strong as the spacing itself, but at higher frequencies.
    is_strong = is_peak & (heights > 0.6 * heights[is_peak].max(initial=0))
    first = np.argmin(np.where(is_strong, frequency, np.inf))
    least = max(_LEAST_PROMINENCE * beside[first], 0.1 * heights.max())
    if not (is_strong.any() and heights[first] > least):
        raise CalibrationError(
            f"No ruler was found. Lay one flat in the field, in focus at the specimen's height, "
            f"with at least {_FEWEST_TICKS} ticks showing."
        )
    rows, cols = (np.arange(size) for size in image.shape)

    def weakness(cycles: NDArray[np.float64]) -> float:
        waves = np.exp(-2j * np.pi * cycles[0] * rows), np.exp(-2j * np.pi * cycles[1] * cols)
        return -float(abs(waves[0] @ (image @ waves[1].real + 1j * (image @ waves[1].imag))))

    start = at[:, first]
    simplex = start + np.array([[0, 0], [0.5, 0], [0, 0.5]]) / image.shape
    options = {"initial_simplex": simplex, "xatol": 1e-7, "fatol": np.inf}
    best = optimize.minimize(weakness, start, method="Nelder-Mead", options=options).x
    return np.asarray(best / (best @ best))


def _along(strength: NDArray[Any], frequencies: NDArray[Any], bins: int) -> NDArray[Any]:
    """`strength` a few bins further from, or nearer to, zero frequency."""
    at = (frequencies.T * strength.shape).T
    at *= 1 + bins / np.maximum(np.hypot(*at), 1)
    rows, cols = np.round(at).astype(int)
    return np.asarray(strength[rows % strength.shape[0], cols % strength.shape[1]])
