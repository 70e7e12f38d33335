"""Blood content and its oxygenation, fitted to reflectance.

Tissue is taken as a thick slab, R = exp(-7.8 / sqrt(3 (1 + scattering / absorption))), with the
scattering of an average soft tissue (Jacques, Phys. Med. Biol. 58:R37, 2013). That turns
reflectance into absorption, which is fitted by least squares as oxygenated and deoxygenated blood,
a grey absorber and a melanin-like one.
"""

from collections.abc import Sequence

import numpy as np

from hsiscope.core.cube import Values
from hsiscope.core.errors import InputError
from hsiscope_resources import TISSUE_ABSORPTION

# Below this range the carotene of fat, and bilirubin, absorb too.
_FITTED_NM = (520.0, 650.0)
# The two peaks of oxygenated blood, and the dip between them, must all be sampled.
_NEEDED_NM = (530.0, 590.0)
_WIDEST_GAP_NM = 15.0
_LEAST_BANDS = 8
_PASSBAND_NM = 10.0
_SCATTERING_PER_CM, _SCATTER_POWER = 18.9, 1.286
_PATH_IN_DEPTHS = 7.8
_LEAST_STANDARD_ERRORS = 5.0


class BloodFit:
    """The fit for one list of wavelengths. `bands` are those that it uses."""

    def __init__(self, wavelengths_nm: Sequence[float], usable: Sequence[int]) -> None:
        low_nm, high_nm = _FITTED_NM
        self.bands = [band for band in usable if low_nm <= wavelengths_nm[band] <= high_nm]
        fitted_nm = np.array([wavelengths_nm[band] for band in self.bands])
        gaps_nm = np.diff(np.sort(np.clip([*fitted_nm, *_NEEDED_NM], *_NEEDED_NM)))
        if len(self.bands) < _LEAST_BANDS or gaps_nm.max() > _WIDEST_GAP_NM:
            raise InputError(
                f"Haemoglobin needs {_LEAST_BANDS} bands between {low_nm:g} and {high_nm:g} nm, at "
                f"most {_WIDEST_GAP_NM:g} nm apart from {_NEEDED_NM[0]:g} to {_NEEDED_NM[1]:g} nm."
            )
        rows = [
            line for line in TISSUE_ABSORPTION.read_text("utf-8").split("\n") if line[:1].isdigit()
        ]
        table_nm, *blood = np.loadtxt(rows, delimiter=",", usecols=(0, 1, 2), unpack=True)
        fine_nm = np.arange(low_nm - 30, high_nm + 30)
        passbands = 0.5 ** ((2 * (fine_nm - fitted_nm[:, None]) / _PASSBAND_NM) ** 2)
        passbands /= passbands.sum(axis=1, keepdims=True)
        absorbers = [passbands @ np.interp(fine_nm, table_nm, each) for each in blood]
        design = np.column_stack([*absorbers, np.ones(len(fitted_nm)), (fitted_nm / 500) ** -3])
        self._design, self._solve = design, np.linalg.pinv(design)
        self._scattering_per_cm = _SCATTERING_PER_CM * (fitted_nm / 500) ** -_SCATTER_POWER

    def __call__(self, reflectance: Values) -> Values:
        """From (band, n) to (2, n): blood as a percentage of volume, and its oxygenation in
        percent. Both are NaN where blood does not stand out from the fit's own error."""
        absorbed = (3 * (np.log(reflectance.clip(1e-3, 0.98)) / _PATH_IN_DEPTHS) ** 2).clip(0, 0.9)
        absorption = absorbed / (1 - absorbed) * self._scattering_per_cm[:, None]
        amounts = self._solve @ absorption
        misfit = np.linalg.norm(absorption - self._design @ amounts, axis=0)
        error = misfit / np.sqrt(len(self.bands) - 4) * np.linalg.norm(self._solve[:2].sum(axis=0))
        blood = amounts[0] + amounts[1]
        blood[~(blood > _LEAST_STANDARD_ERRORS * error + 1e-5)] = np.nan
        return np.asarray(100 * np.stack([blood, (amounts[0] / blood).clip(0, 1)]), np.float32)
