"""Noticing spectra unlike any that a model was trained on."""

from dataclasses import dataclass

import numpy as np

from hsiscope.core.cube import Values
from hsiscope.learning.encoding import Encoder
from hsiscope.learning.features import Mask

# A ripple of this size in each band, from noise or a drifting lamp, is never strange.
_RIPPLE = 0.02
# (quantile of the training cells, and how many times further than that a new cell may lie)
_STRICT, _LENIENT = (0.97, 1.35), (0.995, 1.5)
_TRIMMED_QUANTILE = 0.97


@dataclass(frozen=True, eq=False)
class Novelty:
    """An ellipsoid around encoded training spectra, scaled so that its surface is at 1."""

    centre: Values
    whitening: Values

    @classmethod
    def fit(cls, samples: Values, encoder: Encoder, strict: bool) -> "Novelty":
        """`samples` is (component, sample).

        A `strict` fit sets the oddest samples aside, because blood and glare get labelled as the
        tissue beneath them and would otherwise become familiar.
        """
        floor = _RIPPLE**2 * encoder.projection.astype(float) @ encoder.projection.T
        kept = samples = samples if samples.size else np.zeros((len(samples), 1), np.float32)
        for _ in range(4 if strict else 1):
            centre = kept.mean(axis=1)
            covariance = np.atleast_2d(np.cov(kept, bias=True)) + floor
            whitening = np.linalg.inv(np.linalg.cholesky(covariance))
            distances = np.linalg.norm(whitening @ (samples - centre[:, None]), axis=0)
            kept = samples[:, distances <= np.quantile(distances, _TRIMMED_QUANTILE)]
        quantile, allowance = _STRICT if strict else _LENIENT
        limit = allowance * max(np.quantile(distances, quantile), np.sqrt(len(samples)) / 2, 3.5)
        return cls(centre, (whitening / limit).astype(np.float32))

    def is_unfamiliar(self, samples: Values) -> Mask:
        scaled = self.whitening @ (samples - self.centre[:, None])
        return np.asarray(~(np.einsum("ks,ks->s", scaled, scaled) <= 1))
