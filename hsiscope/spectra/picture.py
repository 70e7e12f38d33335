"""Pictures for the screen: pseudo-RGB accumulated from bands, and single bands in grey."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.cube import Cube, Values
from hsiscope.core.progress import Progress, silent
from hsiscope.core.stream import Block, feed_cube
from hsiscope.spectra.colorimetry import (
    RELATIVE_XYZ_TO_SRGB,
    covers_visible,
    srgb_encode,
    xyz_weights,
)

#: uint8 (row, col, 3) in sRGB, or (row, col) in grey.
type Picture = NDArray[np.uint8]

_LEVELS = 4095
_ENCODED = np.round(255 * srgb_encode(np.linspace(0, 1, _LEVELS + 1))).astype(np.uint8)
_LEAST_VALID_WEIGHT = 0.1
_CHECK_PX = 4
_CHECK_GREYS = np.array([250, 205], np.uint8)


class PseudoRgb:
    """A `Sink` that builds a colour picture.

    Where the bands cover the visible range the colour is colorimetric. Otherwise it is false
    colour: red, green and blue are the means of the longest, middle and shortest third.
    """

    row_multiple = 1

    def __init__(self, cube: Cube) -> None:
        bands, rows, cols = cube.shape
        usable = np.setdiff1d(np.arange(bands), cube.bad_bands)
        usable = usable if usable.size else np.arange(bands)
        known_nm = cube.info.wavelengths_nm
        positions = np.asarray(known_nm or range(bands))[usable]
        self.is_true_colour = known_nm is not None and covers_visible(positions.tolist())
        self._weights = np.zeros((3, bands), np.float32)
        if self.is_true_colour:
            self._weights[:, usable] = xyz_weights(positions.tolist())
            self._weights[np.abs(self._weights) < 1e-5] = 0
        else:
            thirds = np.array_split(usable[np.argsort(positions)].repeat(3), 3)
            for weights, third in zip(self._weights[::-1], thirds, strict=True):
                np.add.at(weights, third, 1 / len(third))
        self._has_absolute_scale = self.is_true_colour and cube.info.kind == "reflectance"
        self._sums = np.zeros((3, rows, cols), np.float32)
        self._lost = np.zeros((3, rows, cols), np.float32)

    def add(self, block: Block) -> None:
        weights = self._weights[:, block.bands]
        if not weights.any():
            return
        if len(block.values) == 1:
            self._sums[:, block.rows] += weights[:, :, None] * block.filled
        else:
            self._sums[:, block.rows] += np.tensordot(weights, block.filled, 1)
        bands, rows, cols = block.invalid
        for lost, channel_weights in zip(self._lost[:, block.rows], weights, strict=True):
            np.add.at(lost, (rows, cols), channel_weights[bands])

    def awaits_bands_after(self, band: int) -> bool:
        """Infrared bands add nothing to a true-colour picture."""
        return bool(self._weights[:, band + 1 :].any())

    def picture(self) -> Picture:
        """The finished picture. Pixels that lack most of their bands are chequered."""
        return self._render(self._sums)

    def preview(self, latest_band: int, latest: Values) -> Picture:
        """The picture part-way through a sweep, with the latest band standing in for the rest.

        So the specimen shows at once, in grey, and gains colour as bands arrive.
        """
        pending = self._weights[:, latest_band + 1 :].sum(axis=1)
        return self._render(self._sums + pending[:, None, None] * np.nan_to_num(latest, nan=1.0))

    def _render(self, sums: Values) -> Picture:
        missing = self._lost.max(axis=0) > 1 - _LEAST_VALID_WEIGHT
        channels = sums / np.maximum(1 - self._lost, _LEAST_VALID_WEIGHT)
        if not self._has_absolute_scale:
            for channel in channels:
                _stretch(channel, missing, from_zero=self.is_true_colour)
        mixing = RELATIVE_XYZ_TO_SRGB if self.is_true_colour else np.eye(3)
        linear = channels.reshape(3, -1).T @ mixing.T.astype(np.float32)
        linear = linear.reshape(*missing.shape, 3)
        return _chequer(_quantise(linear, gamma=self.is_true_colour), missing)


def pseudo_rgb(cube: Cube, progress: Progress = silent) -> tuple[Picture, bool]:
    """A whole cube's colour picture, and whether its colours are true."""
    colour = PseudoRgb(cube)
    feed_cube(cube, [colour], progress, "Drawing")
    return colour.picture(), colour.is_true_colour


def grey_picture(plane: NDArray[Any]) -> Picture:
    """One (row, col) image, stretched to its own range. Invalid pixels are chequered."""
    missing = ~np.isfinite(plane)
    values = np.where(missing, 0, plane).astype(np.float32, copy=False)
    _stretch(values, missing, from_zero=False)
    return _chequer(_quantise(values, gamma=False), missing)


def exposure_picture(counts: NDArray[np.uint16], saturation_counts: int) -> Picture:
    """A camera frame on the sensor's own scale, with saturated pixels in magenta."""
    grey = _quantise(counts * np.float32(1 / saturation_counts), gamma=True)
    picture = np.stack([grey] * 3, axis=-1)
    picture[counts >= saturation_counts] = (255, 0, 255)
    return picture


def _stretch(plane: Values, missing: NDArray[np.bool_], *, from_zero: bool) -> None:
    """Scale in place so that all but the extremes fall between 0 and 1."""
    step = max(int(np.sqrt(plane.size) // 256), 1)
    sample = plane[::step, ::step][~missing[::step, ::step]]
    if not sample.size:
        return
    low, high = np.percentile(sample, [0.5, 99.5]).tolist()
    if from_zero or not high > low:  # a flat frame is black if zero and otherwise white
        low = 0
    if high > low:
        np.clip(plane, low, high, out=plane)
        plane -= low
        plane /= high - low


def _quantise(linear: Values, *, gamma: bool) -> Picture:
    """Turn 0..1 into bytes, using `linear` as scratch space."""
    np.clip(linear, 0, 1, out=linear)
    linear *= _LEVELS if gamma else 255
    linear += 0.5
    return _ENCODED.take(linear.astype(np.uint16)) if gamma else linear.astype(np.uint8)


def _chequer(picture: Picture, missing: NDArray[np.bool_]) -> Picture:
    """Pale squares read as glare from afar, and as "no value" from close by."""
    rows, cols = np.divmod(np.flatnonzero(missing), missing.shape[1])
    greys = _CHECK_GREYS[(rows // _CHECK_PX + cols // _CHECK_PX) % 2]
    picture[rows, cols] = greys if picture.ndim == 2 else greys[:, None]
    return picture
