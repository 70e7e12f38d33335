"""Noticing spectra unlike any that a model was trained on."""

from dataclasses import dataclass

import numpy as np

from hsiscope.core.cube import Values
from hsiscope.learning.encoding import Encoder

# A ripple of this size in each band, from noise or a drifting lamp, is never strange.
_RIPPLE = 0.04
# (quantile of the training cells, and how many times further than that a new cell may lie)
_STRICT, _LENIENT = (0.97, 1.2), (0.995, 1.5)
_TRIMMED_QUANTILE, _TRIMMINGS = 0.95, 4
# In the logarithm: how much paler or darker than nearly all the training cells a new one may be.
_BEYOND_STRICT, _BEYOND_LENIENT = 0.25, 0.7
_LEVEL_QUANTILE = 0.99
_LEAST_LIMIT = 3.5


@dataclass(frozen=True, eq=False)
class Novelty:
    """An ellipsoid around encoded training spectra, scaled so that its surface is at 1.

    With so many axes it is too roomy to catch a usual shape at a strange level, such as gauze or
    black ink. So `levels` also limits how pale the darkest bands may be, and how dark the palest.
    """

    centre: Values
    whitening: Values
    levels: Values

    @classmethod
    def fit(cls, samples: Values, encoder: Encoder, strict: bool) -> "Novelty":
        """`samples` is (component, sample).

        A `strict` fit sets the oddest samples aside, because blood and glare get labelled as the
        tissue beneath them and would otherwise become familiar.
        """
        floor = _RIPPLE**2 * encoder.projection.astype(float) @ encoder.projection.T
        kept = samples = samples if samples.size else np.zeros((len(samples), 1), np.float32)
        for _ in range(_TRIMMINGS if strict else 1):
            centre = kept.mean(axis=1)
            covariance = np.atleast_2d(np.cov(kept, bias=True)) + floor
            whitening = np.linalg.inv(np.linalg.cholesky(covariance))
            distances = np.linalg.norm(whitening @ (samples - centre[:, None]), axis=0)
            kept = samples[:, distances <= np.quantile(distances, _TRIMMED_QUANTILE)]
        quantile, allowance = _STRICT if strict else _LENIENT
        limit = allowance * max(np.quantile(distances, quantile), _LEAST_LIMIT)

        decoding = np.linalg.pinv(encoder.projection)
        by_level = np.argsort(decoding @ (centre + encoder.centre))
        quarter = len(by_level) // 4 + 1
        levels = np.array([decoding[by_level[:quarter]], -decoding[by_level[-quarter:]]]).mean(1)
        furthest = np.quantile(levels @ (kept - centre[:, None]), _LEVEL_QUANTILE, axis=1)
        levels /= (furthest.clip(0) + (_BEYOND_STRICT if strict else _BEYOND_LENIENT))[:, None]
        return cls(centre, (whitening / limit).astype(np.float32), levels)

    def strangeness(self, samples: Values) -> Values:
        """Above 1 outside the limits."""
        offsets = samples - self.centre[:, None]
        scaled = self.whitening @ offsets
        distances = np.sqrt(np.einsum("ks,ks->s", scaled, scaled))
        return np.asarray(np.maximum(distances, (self.levels @ offsets).max(axis=0)))
