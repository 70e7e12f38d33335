"""Spectra as a few whitened principal components of their logarithm."""

import math
from dataclasses import dataclass

import numpy as np

from hsiscope.core.cube import Values

_COMPONENTS = 32
_KNEE_OF_BRIGHT = 0.02


def soft_log(values: Values, knee: float) -> Values:
    """The logarithm above `knee`, which stays finite at and below zero."""
    scaled = values * np.float32(1 / knee)
    np.arcsinh(scaled, out=scaled)
    return scaled


def knee_for(spectra: Values) -> float:
    """A small fraction of a bright value, whatever units the spectra are in."""
    return _KNEE_OF_BRIGHT * float(np.quantile(np.abs(spectra), 0.98)) or 1.0


@dataclass(frozen=True, eq=False)
class Encoder:
    """`projection @ soft_log(spectrum, knee) - centre`."""

    projection: Values
    centre: Values
    knee: float

    @classmethod
    def fit(cls, spectra: Values) -> Encoder:
        """`spectra` is (band, sample)."""
        knee = knee_for(spectra)
        logs = soft_log(spectra, knee)
        variances, directions = np.linalg.eigh(np.atleast_2d(np.cov(logs)))
        variances, directions = variances[::-1][:_COMPONENTS], directions[:, ::-1][:, :_COMPONENTS]
        projection = (directions / np.sqrt(np.abs(variances) + 1e-6 * variances[0] + 1e-8)).T
        centre = projection @ logs.mean(axis=1)
        return cls(projection.astype(np.float32), centre.astype(np.float32), knee)

    def encode(self, values: Values) -> Values:
        """(band, ...) to (component, ...)."""
        flat = soft_log(values.reshape(len(values), math.prod(values.shape[1:])), self.knee)
        planes: Values = self.projection @ flat
        planes -= self.centre[:, None]
        return planes.reshape(len(planes), *values.shape[1:])
