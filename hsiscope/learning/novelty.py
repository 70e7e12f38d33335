"""Noticing spectra unlike any that a model was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hsiscope.core.cube import Values
from hsiscope.learning.encoding import Encoder

# A ripple of this size in each band, from noise or a drifting lamp, is never strange.
_RIPPLE = 0.03
_LEAST_LIMIT = 3.5
_LEVEL_QUANTILE = 0.99
_ROUNDS = 10
# Of a class. Anything rarer is blood or glare, and must not get an ellipsoid of its own.
_RAREST_KIND = 0.05


class Limits(NamedTuple):
    """Attributes:
    kinds: The most ellipsoids that one class may have.
    trimmed: The share of its oddest samples that is set aside.
    quantile, allowance: A new cell may lie so many times further out than this share of them.
    beyond: In the logarithm, how much paler or darker than nearly all of them it may be.
    """

    kinds: int
    trimmed: float
    quantile: float
    allowance: float
    beyond: float


#: Blood and glare get labelled as the tissue beneath them, and would otherwise become familiar.
STRICT = Limits(kinds=3, trimmed=0.05, quantile=0.96, allowance=1.2, beyond=0.25)
LENIENT = Limits(kinds=1, trimmed=0.0, quantile=0.995, allowance=1.5, beyond=0.7)


@dataclass(frozen=True, eq=False)
class Novelty:
    """Ellipsoids around encoded training spectra, scaled so that their surfaces are at 1.

    One class holds several kinds of tissue, such as fat among the normal, and each kind has an
    ellipsoid. With so many axes they are too roomy to catch a usual shape at a strange level, such
    as gauze or black ink. So `levels` also limits how pale the darkest bands may be, and how dark
    the palest. The first axis of each array is the kind.
    """

    centre: Values
    whitening: Values
    levels: Values

    @classmethod
    def fit(cls, classes: Sequence[Values], encoder: Encoder, limits: Limits) -> Novelty:
        """Each class is (component, sample)."""
        blank = np.zeros((len(encoder.centre), 1), np.float32)
        kinds = [
            kind
            for samples in [each for each in classes if each.size] or [blank]
            for kind in _kinds_in(samples, encoder, limits)
        ]
        return cls(*(np.array(part, np.float32) for part in zip(*kinds, strict=True)))

    def strangeness(self, samples: Values, enough: float) -> Values:
        """Above 1 outside the limits. A value under `enough` may not be the least there is."""
        least = np.full(samples.shape[1], np.inf, np.float32)
        left = np.arange(len(least))
        for centre, whitening, levels in zip(self.centre, self.whitening, self.levels, strict=True):
            offsets = samples - centre[:, None]
            strangeness = np.maximum(_lengths(whitening @ offsets), (levels @ offsets).max(axis=0))
            least[left] = np.fmin(least[left], strangeness)
            is_left = ~(strangeness < enough)
            left, samples = left[is_left], samples.compress(is_left, axis=1)
        return least


def _kinds_in(samples: Values, encoder: Encoder, limits: Limits) -> list[tuple[Values, ...]]:
    """A mixture of Gaussians with trimming (García-Escudero et al. 2008), commonest first."""
    floor = _RIPPLE**2 * encoder.projection.astype(float) @ encoder.projection.T
    ranks = samples[0].argsort().argsort()
    members = [ranks * limits.kinds // len(ranks) == kind for kind in range(limits.kinds)]
    for _ in range(_ROUNDS if limits.trimmed else 1):
        members = sorted((m for m in members if m.mean() >= _RAREST_KIND), key=lambda m: -m.sum())
        fitted = [samples[:, each] for each in members]
        centres = [each.mean(axis=1) for each in fitted]
        whitenings = [
            np.linalg.inv(np.linalg.cholesky(np.cov(each, bias=True) + floor)).astype(np.float32)
            for each in fitted
        ]
        distances = np.array(
            [_lengths(w @ (samples - c[:, None])) for c, w in zip(centres, whitenings, strict=True)]
        )
        peaks = np.log([each.shape[1] for each in fitted]) + np.linalg.slogdet(whitenings)[1]
        likelihoods = peaks[:, None] - distances**2 / 2
        best = likelihoods.max(axis=0)
        is_kept = best >= np.quantile(best, limits.trimmed)
        members = [is_kept & (each == best) for each in likelihoods]
    reach = float(np.quantile(distances.min(axis=0), limits.quantile))
    limit = limits.allowance * max(reach, _LEAST_LIMIT)
    return [
        (centre, whitening / limit, _levels(each, encoder, limits.beyond))
        for each, centre, whitening in zip(fitted, centres, whitenings, strict=True)
    ]


def _levels(samples: Values, encoder: Encoder, beyond: float) -> Values:
    centre, decoding = samples.mean(axis=1), np.linalg.pinv(encoder.projection)
    by_level = np.argsort(decoding @ (centre + encoder.centre))
    quarter = len(by_level) // 4 + 1
    levels = np.array([decoding[by_level[:quarter]], -decoding[by_level[-quarter:]]]).mean(axis=1)
    furthest = np.quantile(levels @ (samples - centre[:, None]), _LEVEL_QUANTILE, axis=1)
    return np.asarray(levels / (furthest.clip(0) + beyond)[:, None])


def _lengths(vectors: Values) -> Values:
    return np.asarray(np.sqrt(np.einsum("ks,ks->s", vectors, vectors)))
