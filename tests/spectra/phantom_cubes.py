"""Phantoms as cubes of reflectance, with the truth behind them."""

from functools import cache

import numpy as np

from hsiscope.acquisition.devices import Phantom
from hsiscope.core.cube import CubeInfo, StoredCube
from hsiscope_drivers.simulator.phantom import build_specimen

WAVELENGTHS_NM = tuple(map(float, range(450, 901, 5)))
_STEP_PX = 4


@cache
def phantom_cube(seed):
    """A margin piece at 100 µm a pixel, and its labels, glare, oxygenation and blood."""
    specimen = build_specimen(Phantom(seed, "margin"))
    box, absorbers = specimen.box, specimen.maps.absorbers[:2, ::_STEP_PX, ::_STEP_PX]
    rows, cols = np.mgrid[
        box.top : box.top + box.rows : _STEP_PX, box.left : box.left + box.cols : _STEP_PX
    ]
    values = np.moveaxis(specimen.spectra(rows, cols, np.array(WAVELENGTHS_NM)), 2, 0)
    values = values + np.random.default_rng(seed).normal(0, 0.003, values.shape)
    info = CubeInfo(WAVELENGTHS_NM, 25.0 * _STEP_PX, "reflectance", simulated=True)
    truth = {
        "codes": specimen.truth.labels.codes[rows, cols],
        "glare": specimen.glare[rows, cols],
        "oxygenation": 100 * absorbers[0] / absorbers.sum(axis=0),
        "blood": absorbers.sum(axis=0),
    }
    return StoredCube(values.astype(np.float32), info), truth


def strokes(codes, seed, count=3):
    """Short brush strokes at random places, each kept within its class."""
    rng, drawn = np.random.default_rng(seed), np.zeros_like(codes)
    half = max(len(codes) // 16, 2)
    for code in np.unique(codes):
        for row, col in rng.choice(np.argwhere(codes == code), count):
            window = np.s_[row : row + max(half // 3, 1), max(col - half, 0) : col + half]
            drawn[window][codes[window] == code] = code
    return drawn
