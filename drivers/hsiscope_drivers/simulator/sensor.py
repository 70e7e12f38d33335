"""The CCD: its fixed pattern, its noise and its converter."""

from functools import cache

import numpy as np

from hsiscope.acquisition.devices import Frame, Region
from hsiscope_drivers.simulator.scene import SENSOR_SHAPE, Image, slices_of

FULL_SCALE_COUNTS = 65535
OFFSET_COUNTS = 400.0
#: At gain 1, so that a full well of 18,000 electrons about fills the converter.
COUNTS_PER_ELECTRON = 3.6
READ_NOISE_ELECTRONS = 6.0
DARK_ELECTRONS_PER_S = 10.0
HOT_PIXEL_COUNT = 150
HOT_ELECTRONS_PER_S = (1000.0, 10000.0)
CORNER_FALLOFF = 0.25
RESPONSE_SPREAD = 0.008

_PIXEL_COUNT = SENSOR_SHAPE[0] * SENSOR_SHAPE[1]


class Sensor:
    """One chip behind one lens. `seed` fixes its pattern; `noise` drives all that is temporal."""

    def __init__(self, seed: int, noise: np.random.Generator) -> None:
        pattern = np.random.default_rng(seed)
        #: Each pixel's sensitivity, with vignetting, relative to the optical axis.
        self.response = vignetting()
        self.response *= 1 + RESPONSE_SPREAD * pattern.standard_normal(SENSOR_SHAPE, np.float32)
        self.dark_electrons_per_s = np.full(SENSOR_SHAPE, DARK_ELECTRONS_PER_S, np.float32)
        hot = pattern.choice(_PIXEL_COUNT, HOT_PIXEL_COUNT, replace=False)
        self.dark_electrons_per_s.flat[hot] = pattern.uniform(*HOT_ELECTRONS_PER_S, hot.size)
        self._noise = noise
        self._bank = _noise_bank()
        self._bank_start = 0

    def read_out(
        self, light: Image, exposure_s: float, region: Region, binning: int, gain: float
    ) -> Frame:
        """Digitise an exposure. `light`, in electrons before the response, is overwritten."""
        where = slices_of(region)
        charge = light
        charge *= self.response[where]
        scratch = self.dark_electrons_per_s[where] * np.float32(exposure_s)
        charge += scratch
        if binning > 1:
            charge = _binned(charge, binning)
            scratch = np.empty_like(charge)
        noise = np.add(charge, READ_NOISE_ELECTRONS**2, out=scratch)
        np.sqrt(noise, out=noise)
        noise *= self._deviates(charge.size).reshape(charge.shape)
        charge += noise
        charge *= COUNTS_PER_ELECTRON * gain
        charge += OFFSET_COUNTS + 0.5  # The cast below truncates.
        return np.clip(charge, 0, FULL_SCALE_COUNTS, out=charge).astype(np.uint16)

    def _deviates(self, count: int) -> Image:
        # The step is never a whole turn, so consecutive frames never share their noise.
        step = int(self._noise.integers(1, _PIXEL_COUNT))
        self._bank_start = (self._bank_start + step) % _PIXEL_COUNT
        return self._bank[self._bank_start : self._bank_start + count]


def vignetting() -> Image:
    """Brightness over the sensor, falling with the square of the distance from its middle."""
    down, across = (np.arange(size, dtype=np.float32) - (size - 1) / 2 for size in SENSOR_SHAPE)
    squared = down[:, None] ** 2 + across**2
    falloff: Image = 1 - CORNER_FALLOFF * squared / squared[0, 0]
    return falloff


@cache
def _noise_bank() -> Image:
    """Drawing a frame's noise afresh would take longer than the rest of the frame."""
    return np.random.default_rng(0xCCD).standard_normal(2 * _PIXEL_COUNT, np.float32)


def _binned(charge: Image, binning: int) -> Image:
    """Charge is summed on the chip, so a bin pays for read noise once."""
    rows, cols = (size // binning for size in charge.shape)
    lines = charge[: rows * binning].reshape(rows, binning, -1).sum(axis=1)
    bins = np.zeros((rows, cols), np.float32)
    for first in range(binning):
        bins += lines[:, first : cols * binning : binning]
    return bins
