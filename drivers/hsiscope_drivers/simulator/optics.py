"""Reflectance of tissue from what it is made of.

Absorption and scattering follow Jacques, "Optical properties of biological tissues: a review",
Phys. Med. Biol. 58:R37 (2013). Each pixel reflects as a thick, uniform slab.
"""

import math
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsiscope_drivers.simulator.light import passband
from hsiscope_drivers.simulator.scene import Image
from hsiscope_resources import TISSUE_ABSORPTION

ABSORBERS = ("oxygenated blood", "deoxygenated blood", "water", "fat", "pigment", "grey")
#: The mean path of reflected light, in penetration depths.
PATH_IN_DEPTHS = 7.8


@dataclass(frozen=True, eq=False)
class OpticalMaps:
    """All that is needed to render any band. Every array ends in the same pixel axes."""

    #: The amount of each of `ABSORBERS` (first axis) over the reduced scattering at 500 nm, in cm.
    absorbers: Image
    #: Reduced scattering falls as wavelength to the power of minus this.
    scatter_power: Image
    #: Multiplies the light that comes from inside the tissue.
    shading: Image
    #: Colourless light that is added: the wet surface's, or the stage's.
    surface: Image

    def at(self, index: tuple[Any, Any]) -> OpticalMaps:
        """Some of the pixels, by a NumPy index of rows and columns."""
        return OpticalMaps(
            self.absorbers[:, index[0], index[1]],
            self.scatter_power[index],
            self.shading[index],
            self.surface[index],
        )

    def reflectance(self, wavelength_nm: float, out: Image | None = None) -> Image:
        """exp(-7.8 / sqrt(3 (1 + scattering / absorption))), shaded, plus the surface's light."""
        ratio: Image = np.einsum("k,k...->...", absorption_per_cm(wavelength_nm), self.absorbers)
        work = self.scatter_power * np.float32(math.log(500 / wavelength_nm))
        np.exp(work, out=work)
        work += ratio
        ratio /= work
        np.sqrt(ratio, out=ratio)
        ratio *= -PATH_IN_DEPTHS / math.sqrt(3)
        np.exp(ratio, out=ratio)
        ratio *= self.shading
        return np.add(ratio, self.surface, out=ratio if out is None else out)


@lru_cache(maxsize=2048)
def absorption_per_cm(wavelength_nm: float) -> Image:
    """The absorption coefficient of each of `ABSORBERS`, averaged over the filter's passband."""
    wavelengths_nm, weights = passband(wavelength_nm)
    table_nm, *columns = _measured_absorption()
    oxygenated, deoxygenated, water, fat = (
        np.interp(wavelengths_nm, table_nm, column) for column in columns
    )
    # Assumed shapes. The table's fat is purified, but a body's is yellow with carotene; and
    # bloodless tissue still absorbs, most of all in the blue.
    fat += 5.5 * np.exp(-0.5 * ((wavelengths_nm - 455) / 35) ** 2)
    pigment = np.exp((500 - wavelengths_nm) / 90)
    spectra = np.array([oxygenated, deoxygenated, water, fat, pigment, np.ones_like(water)])
    averaged: Image = (spectra @ weights).astype(np.float32)
    averaged.flags.writeable = False
    return averaged


@cache
def _measured_absorption() -> NDArray[np.float64]:
    lines = TISSUE_ABSORPTION.read_text(encoding="utf-8").splitlines()
    _header, *rows = (line for line in lines if not line.startswith("#"))
    return np.loadtxt(rows, delimiter=",", unpack=True)
