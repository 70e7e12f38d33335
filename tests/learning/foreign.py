"""Things that are not tissue, laid on a phantom's reflectance. No model is trained on any of them.

The spectra are assumed shapes, not measurements. Each function takes the wavelengths and the
(band, pixel) spectra underneath, and returns what is seen instead.
"""

import numpy as np
from scipy.special import expit

from hsiscope_drivers.simulator.light import electrons_per_s
from hsiscope_drivers.simulator.optics import OpticalMaps


def _peak(nm, centre_nm, width_nm):
    return np.exp(-0.5 * ((nm - centre_nm) / width_nm) ** 2)


def _ink(spectrum):
    """A wet coat, through which a tenth of the tissue still shows."""
    return lambda nm, under, rng: 0.9 * spectrum(nm)[:, None] + 0.1 * under


def _gauze(nm, under, rng):
    cover = rng.uniform(0.6, 1, under.shape[1])
    return cover * (0.8 - 0.1 * _peak(nm, 420, 50))[:, None] + (1 - cover) * under


def _steel(nm, under, rng):
    return np.outer(0.5 + 0.1 * (nm - 450) / 450, rng.uniform(0.3, 0.9) * np.ones(under.shape[1]))


def _blood(nm, under, rng):
    """A layer of whole blood, too deep to see through."""
    oxygenation = rng.uniform(0.6, 0.98)
    absorbers = np.array([oxygenation, 1 - oxygenation, 0.8, 0, 0, 0], np.float32) / 20
    one = np.ones(1, np.float32)
    layer = OpticalMaps(absorbers[:, None], one, 0.92 * one, 0.01 * one)
    return np.array([layer.reflectance(float(each)) for each in nm]) * np.ones_like(under)


def _glare(nm, under, rng):
    return under + rng.uniform(0.3, 0.6, under.shape[1])


COVERS = {
    "black ink": _ink(lambda nm: 0.025 + 0 * nm),
    "blue ink": _ink(lambda nm: 0.03 + 0.25 * _peak(nm, 460, 35) + 0.3 * expit((nm - 800) / 30)),
    "green ink": _ink(lambda nm: 0.03 + 0.25 * _peak(nm, 520, 30) + 0.3 * expit((nm - 830) / 25)),
    "yellow ink": _ink(lambda nm: 0.05 + 0.65 * expit((nm - 510) / 12)),
    "red ink": _ink(lambda nm: 0.04 + 0.6 * expit((nm - 605) / 10)),
    "gauze": _gauze,
    "steel": _steel,
    "deep blood": _blood,
    "wide glare": _glare,
}


def _solid(spectrum):
    return lambda nm, under, rng: np.outer(spectrum(nm), rng.uniform(0.85, 1, under.shape[1]))


def _stain(absorbance):
    """A thin dye, which darkens the tissue that it lies on."""
    return lambda nm, under, rng: under * np.exp(-absorbance(nm))[:, None]


#: No limit was ever tuned with these in view. Keep it so.
UNTUNED_COVERS = {
    "orange ink": _ink(lambda nm: 0.05 + 0.62 * expit((nm - 570) / 12)),
    "violet marker": _stain(lambda nm: 2.5 * _peak(nm, 585, 45)),
    "methylene blue": _stain(lambda nm: 2.2 * _peak(nm, 664, 25) + 1.3 * _peak(nm, 610, 30)),
    "iodine": _stain(lambda nm: 3 * np.exp((450 - nm) / 70)),
    "char": _solid(lambda nm: 0.03 + 0.1 * ((nm - 450) / 450) ** 2),
    "cork": _solid(lambda nm: 0.08 + 0.5 * expit((nm - 660) / 90)),
    "blue glove": _solid(lambda nm: 0.1 + 0.4 * _peak(nm, 470, 45) + 0.5 * expit((nm - 770) / 25)),
    "green drape": _solid(
        lambda nm: 0.06 + 0.2 * _peak(nm, 510, 40) + 0.5 * expit((nm - 720) / 20)
    ),
    "white paper": _solid(lambda nm: 0.85 + 0 * nm),
}
ALL_COVERS = COVERS | UNTUNED_COVERS


def covered(kind, reflectance, wavelengths_nm, where, rng):
    """A copy of (band, row, col) with the pixels `where` under a cover, and the camera's noise."""
    seen = ALL_COVERS[kind](np.asarray(wavelengths_nm), np.nan_to_num(reflectance[:, where]), rng)
    result = reflectance.copy()
    result[:, where] = rng.normal(seen, np.sqrt(np.abs(seen) / 11_000))
    return result


def under_halogen(reflectance, wavelengths_nm):
    """As it would read with a white taken under xenon, and the brightness matched."""
    ratio = np.array(
        [electrons_per_s("halogen", nm) / electrons_per_s("xenon", nm) for nm in wavelengths_nm]
    )
    return reflectance * (ratio / ratio.mean()).astype(np.float32)[:, None, None]


def disc(shape, row, col, radius_px):
    rows, cols = np.indices(shape)
    return np.hypot(rows - row, cols - col) <= radius_px
