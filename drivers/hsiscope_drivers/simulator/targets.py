"""Calibration targets of known reflectance."""

import math
from dataclasses import dataclass

import numpy as np

from hsiscope.acquisition.devices import Region, Target
from hsiscope_drivers.simulator.scene import (
    PX_PER_MM,
    STAGE_REFLECTANCE,
    WHOLE_SENSOR,
    Image,
    overlap,
)

WHITE_REFLECTANCE = 0.99


@dataclass(frozen=True)
class Patch:
    """A rectangle of one reflectance: `base`, plus a broad Gaussian peak if it has a colour."""

    name: str
    region: Region
    base: float
    peak: float = 0.0
    peak_nm: float = 550.0
    sigma_nm: float = 60.0

    def reflectance(self, wavelength_nm: float) -> float:
        distance = (wavelength_nm - self.peak_nm) / self.sigma_nm
        return self.base + self.peak * math.exp(-0.5 * distance**2)


@dataclass(frozen=True)
class Card:
    """Patches on a grey ground that has no end."""

    ground: float
    patches: tuple[Patch, ...] = ()

    def reflectance(self, wavelength_nm: float, window: Region = WHOLE_SENSOR) -> Image:
        image = np.full((window.rows, window.cols), self.ground, np.float32)
        for patch in self.patches:
            image[overlap(window, patch.region)[0]] = patch.reflectance(wavelength_nm)
        return image


def _square(row: int, col: int) -> Region:
    return Region(100 + 300 * row, 126 + 300 * col, 240, 240)


CHART_PATCHES = (
    Patch("grey 2%", _square(0, 0), 0.02),
    Patch("grey 5%", _square(0, 1), 0.05),
    Patch("grey 10%", _square(0, 2), 0.10),
    Patch("grey 20%", _square(0, 3), 0.20),
    Patch("grey 40%", _square(1, 0), 0.40),
    Patch("grey 60%", _square(1, 1), 0.60),
    Patch("grey 80%", _square(1, 2), 0.80),
    Patch("grey 95%", _square(1, 3), 0.95),
    Patch("blue", _square(2, 0), 0.06, 0.5, 450, 45),
    Patch("green", _square(2, 1), 0.06, 0.5, 530, 40),
    Patch("red", _square(2, 2), 0.05, 0.7, 700, 60),
    Patch("infrared", _square(2, 3), 0.08, 0.7, 860, 70),
)


def _tick(mm: int) -> Patch:
    rows = 440 if mm % 10 == 0 else 360 if mm % 5 == 0 else 280
    return Patch(f"{mm} mm", Region(300, 13 + round(mm * PX_PER_MM), rows, 6), 0.04)


RULER_TICKS = tuple(_tick(mm) for mm in range(35))

TARGETS: dict[Target, Card] = {
    "white": Card(WHITE_REFLECTANCE),
    "chart": Card(0.3, CHART_PATCHES),
    "ruler": Card(0.85, RULER_TICKS),
    "empty": Card(STAGE_REFLECTANCE),
}
