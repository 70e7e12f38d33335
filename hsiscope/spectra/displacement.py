"""How far one band's image lies from another's."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

_LEAST_LIKENESS = 0.4


def edge_spectrum(plane: NDArray[Any]) -> NDArray[np.complex64]:
    """An image prepared for `displacement_px`.

    Contrast changes and even reverses between bands, but edges stay where they are. The median
    removes hot pixels, which are fixed to the sensor and would vote for no shift at all.
    """
    values = np.nan_to_num(plane.astype(np.float32), nan=0.0)
    values = np.median([values[:-2], values[1:-1], values[2:]], axis=0)
    edges = np.sqrt(ndimage.gaussian_gradient_magnitude(values, 1.5))
    edges -= ndimage.uniform_filter(edges, 15)
    edges *= np.outer(*(_flat_top(size) for size in edges.shape))
    edges /= np.linalg.norm(edges) or 1
    return np.asarray(fft.fft2(edges))


def displacement_px(
    fixed: NDArray[np.complex64], moved: NDArray[np.complex64]
) -> NDArray[np.float64] | None:
    """How far (down, right) `moved` lies from `fixed`, or None if they share too little detail."""
    likeness = fft.ifft2(moved * fixed.conj()).real
    peak = np.unravel_index(likeness.argmax(), likeness.shape)
    if likeness[peak] < _LEAST_LIKENESS:
        return None
    shift = []
    for line, at in ((likeness[:, peak[1]], peak[0]), (likeness[peak[0]], peak[1])):
        before, top, after = line.take([at - 1, at, at + 1], mode="wrap")
        vertex = 0.5 * (before - after) / (before - 2 * top + after or 1)
        shift.append((at + vertex + len(line) / 2) % len(line) - len(line) / 2)
    return np.array(shift, float)


def _flat_top(size: int) -> NDArray[np.float32]:
    """Fades the borders, which the Fourier transform would join to each other."""
    from_edge = np.minimum(np.arange(size), np.arange(size)[::-1]) / (0.1 * size)
    return np.asarray(np.clip(from_edge, 0, 1), np.float32)
