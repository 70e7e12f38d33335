"""From lamp to photoelectrons: spectrum, drift, the filter's passband and quantum efficiency."""

import math
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

type Lamp = Literal["xenon", "halogen"]
type Spectrum = NDArray[np.float64]

FWHM_AT_550_NM = 7.0
DRIFT_PERIODS_S = (97.0, 613.0)

_TEMPERATURE_K: dict[Lamp, float] = {"xenon": 6000.0, "halogen": 3200.0}
# Centre in nm, and height over the continuum.
_XENON_LINES = ((467.0, 0.3), (764.0, 0.2), (825.0, 1.3), (882.0, 1.5), (916.0, 1.0), (980.0, 0.9))
_LINE_SIGMA_NM = 4.0
_SECOND_RADIATION_CONSTANT_NM_K = 1.4388e7
_TRANSMISSION = ((400, 450, 500, 550, 600, 700, 1100), (0.02, 0.06, 0.17, 0.26, 0.31, 0.34, 0.22))
# A Sony ICX285 CCD up to 900 nm, and extrapolated beyond.
_QUANTUM_EFFICIENCY = (
    (400, 450, 500, 600, 700, 800, 900, 1000, 1100),
    (0.55, 0.68, 0.68, 0.48, 0.28, 0.14, 0.05, 0.015, 0.002),
)
# As bright as it can be while 10 ms on a white tile saturates no band.
_PHOTONS_PER_NM_S = 1.35e6


def fwhm_nm(wavelength_nm: float) -> float:
    """A liquid-crystal filter's passband is constant in wavenumber, so it widens to the red."""
    return FWHM_AT_550_NM * (wavelength_nm / 550) ** 2


def passband(wavelength_nm: float) -> tuple[Spectrum, Spectrum]:
    """Wavelengths across the Gaussian passband, and their weights, which sum to 1."""
    offsets = np.linspace(-1.5, 1.5, 31)
    weights = 0.5 ** (4 * offsets**2)
    return wavelength_nm + offsets * fwhm_nm(wavelength_nm), weights / weights.sum()


def lamp_photons(lamp: Lamp, wavelengths_nm: Spectrum) -> Spectrum:
    """Photons per nm, relative to the continuum at 650 nm."""
    scale_nm = _SECOND_RADIATION_CONSTANT_NM_K / _TEMPERATURE_K[lamp]
    photons: Spectrum = (
        (650 / wavelengths_nm) ** 4
        * math.expm1(scale_nm / 650)
        / np.expm1(scale_nm / wavelengths_nm)
    )
    if lamp == "xenon":
        for centre_nm, height in _XENON_LINES:
            photons *= 1 + height * np.exp(
                -0.5 * ((wavelengths_nm - centre_nm) / _LINE_SIGMA_NM) ** 2
            )
    return photons


def lamp_level(time_s: float, drift: float) -> float:
    """The lamp's output over its mean. `drift` is the furthest that it strays."""
    waves = [math.sin(math.tau * time_s / period_s) for period_s in DRIFT_PERIODS_S]
    return 1 + drift * sum(waves) / len(waves)


@lru_cache(maxsize=2048)
def electrons_per_s(lamp: Lamp, wavelength_nm: float) -> float:
    """What a pixel on the optical axis collects from a perfect white."""
    wavelengths_nm, weights = passband(wavelength_nm)
    detected = (
        lamp_photons(lamp, wavelengths_nm)
        * np.interp(wavelengths_nm, *_TRANSMISSION)
        * np.interp(wavelengths_nm, *_QUANTUM_EFFICIENCY)
    )
    return _PHOTONS_PER_NM_S * fwhm_nm(wavelength_nm) * float(weights @ detected)
