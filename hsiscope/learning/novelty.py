"""Noticing spectra unlike any that a model was trained on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.cube import Values

_FAMILIAR_QUANTILE = 0.995
# New patients stray further than the ones that were trained on.
_ALLOWANCE = 1.5
_RIDGE = 0.02


@dataclass(frozen=True)
class Novelty:
    """An ellipsoid around the training spectra of tissue, scaled so that its surface is at 1."""

    centre: Values
    whitening: Values

    @classmethod
    def fit(cls, samples: Values) -> "Novelty":
        """`samples` is (sample, component), with components of about unit variance."""
        centre = samples.mean(axis=0)
        offsets = samples - centre
        covariance = offsets.T @ offsets / len(offsets) + _RIDGE * np.eye(len(centre))
        whitening = np.linalg.inv(np.linalg.cholesky(covariance))
        usual = np.quantile(np.linalg.norm(offsets @ whitening.T, axis=1), _FAMILIAR_QUANTILE)
        return cls(centre, (whitening / (_ALLOWANCE * max(usual, 1))).astype(np.float32))

    def is_unfamiliar(self, planes: Values) -> NDArray[np.bool_]:
        """For (component, row, col), which cells lie outside."""
        scaled = np.tensordot(self.whitening, planes - self.centre[:, None, None], 1)
        return np.asarray(~(np.einsum("krc,krc->rc", scaled, scaled) <= 1))
