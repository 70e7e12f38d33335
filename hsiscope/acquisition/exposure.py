"""Choosing exposures from the frames that they give."""

import math

import numpy as np

from hsiscope.acquisition.devices import Frame

FIRST_GUESS_MS = 10.0

# Fractions of full scale. The headroom allows for lamp drift and for tissue brighter than white.
_AIM = 0.68
_ACCEPTED = (0.55, 0.80)
# Few distinct exposures mean few darks to take.
_STEPS_PER_DOUBLING = 4


def bright_level(frame: Frame, saturation_counts: int) -> float:
    """How full the brightest part of a frame is, passing over hot pixels and glints."""
    step = max(math.isqrt(frame.size) // 128, 1)
    return float(np.percentile(frame[::step, ::step], 99)) / saturation_counts


def next_exposure_ms(exposure_ms: float, level: float, limits_ms: tuple[float, float]) -> float:
    """A better exposure than the one that gave `level`, or the same if it cannot be bettered."""
    if _ACCEPTED[0] <= level <= _ACCEPTED[1]:
        return exposure_ms
    # A clipped frame does not say how much too bright it is.
    factor = 0.25 if level >= 0.99 else min(_AIM / max(level, 1e-6), 16)
    steps = round(math.log2(exposure_ms * factor) * _STEPS_PER_DOUBLING)
    wanted_ms = float(f"{2 ** (steps / _STEPS_PER_DOUBLING):.3g}")
    return min(max(wanted_ms, limits_ms[0]), limits_ms[1])
