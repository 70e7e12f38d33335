"""Finding the spacing of a ruler's ticks in a picture of it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage, optimize

from hsiscope.core.errors import CalibrationError

_FEWEST_TICKS = 8
_LEAST_PROMINENCE = 25.0


def tick_step_px(frame: NDArray[Any]) -> NDArray[np.float64]:
    """The (down, right) step from one of the finest ticks to the next, at any rotation."""
    image = frame.astype(np.float32)
    image -= ndimage.uniform_filter(image, max(min(image.shape) // _FEWEST_TICKS, 3))
    image *= np.outer(*map(np.hanning, image.shape))
    strength = np.abs(fft.fft2(image))
    down, right = np.meshgrid(*map(fft.fftfreq, image.shape), indexing="ij")
    frequency = np.hypot(down, right)
    # Ticks repeat, so their peak is narrow along its own direction. A lone edge gives a ridge.
    beside = np.maximum(*(_along(strength, down, right, bins) for bins in (-4, 4)))
    is_peak = (strength == ndimage.maximum_filter(strength, 5, mode="wrap")) & (
        (frequency * max(image.shape) >= _FEWEST_TICKS) & (strength > _LEAST_PROMINENCE * beside)
    )
    if not is_peak.any() or strength[is_peak].max() < 0.1 * strength.max():
        raise CalibrationError(
            f"No ruler was found. Lay one flat in the field, in focus at the specimen's height, "
            f"with at least {_FEWEST_TICKS} ticks showing."
        )
    # Thin ticks have harmonics nearly as strong as the spacing itself, but at higher frequencies.
    is_strong = is_peak & (strength > 0.6 * strength[is_peak].max())
    first = np.argmin(np.where(is_strong, frequency, np.inf))
    rows, cols = (np.arange(size) for size in image.shape)

    def weakness(at: NDArray[np.float64]) -> float:
        waves = np.exp(-2j * np.pi * at[0] * rows), np.exp(-2j * np.pi * at[1] * cols)
        return -float(abs(waves[0] @ (image @ waves[1].real + 1j * (image @ waves[1].imag))))

    start = np.array([down.flat[first], right.flat[first]])
    simplex = start + np.array([[0, 0], [0.5, 0], [0, 0.5]]) / image.shape
    options = {"initial_simplex": simplex, "xatol": 1e-7, "fatol": np.inf}
    best = optimize.minimize(weakness, start, method="Nelder-Mead", options=options).x
    return np.asarray(best / (best @ best))


def _along(
    strength: NDArray[Any], down: NDArray[Any], right: NDArray[Any], bins: int
) -> NDArray[Any]:
    """`strength` a few bins further from, or nearer to, zero frequency."""
    at = np.array([down * strength.shape[0], right * strength.shape[1]])
    at *= 1 + bins / np.maximum(np.hypot(*at), 1)
    rows, cols = np.round(at).astype(int)
    return np.asarray(strength[rows % strength.shape[0], cols % strength.shape[1]])
