"""The verdict on a finished scan: saturation, glare, signal to noise and movement."""

from dataclasses import asdict, dataclass
from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.cube import Cube, StoredCube, Values
from hsiscope.spectra.binning import binned_plane
from hsiscope.spectra.glare import glare_mask, glare_weights
from hsiscope.spectra.movement import Movement, track_movement

Verdict = Literal["good", "doubtful", "bad"]

# Each measure's (doubtful, bad) level.
_SATURATED = (0.02, 0.10)
_GLARE = (0.10, 0.30)
_SIGNAL_TO_NOISE = (8.0, 3.0)
_MOVEMENT_PX = (4.0, 12.0)

_CELLS_ACROSS = 256
_SAMPLED_ROWS = 64
_MOVEMENT_STEPS = 6
_FEWEST_PIXELS_TO_TRACK = 32
_DARKEST_SPECIMEN = 0.1


@dataclass(frozen=True)
class Quality:
    """Shares are of the specimen, taken as whatever is brighter than a dark stage.

    Attributes:
        signal_to_noise: Of single pixels, in the worst band.
        movement_px: The furthest the image strayed. None if it has too little detail to tell.
        problems: What is wrong and what to do about it, worst first.
    """

    verdict: Verdict
    saturated_share: float
    glare_share: float
    signal_to_noise: float
    movement_px: float | None
    problems: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Quality":
        return cls(**{**values, "problems": tuple(values["problems"])})


def judge_scan(raw: StoredCube, reflectance: Cube) -> Quality:
    """Judge from a sample: some rows of every band, and the whole of a few bands."""
    bands, rows, cols = reflectance.shape
    wavelengths_nm = reflectance.info.wavelengths_nm or ()
    sampled = slice(None, None, max(rows // _SAMPLED_ROWS, 1))
    sample = reflectance.read(rows=sampled)
    clipped = (raw.stored[:, sampled] >= (raw.info.saturation_counts or np.inf)).any(axis=0)
    is_specimen = clipped | (np.fmax.reduce(sample[::-8]) > _DARKEST_SPECIMEN)
    if is_specimen.mean() < 0.002:
        problem = "The field is dark or empty. Check the specimen, the lamp and the shutter."
        return Quality("bad", 0.0, 0.0, 0.0, None, (problem,))

    cell_px = max(min(rows, cols) // _CELLS_ACROSS, 1)
    chosen = np.unique(np.linspace(0, bands - 1, _MOVEMENT_STEPS + 1).round().astype(int)).tolist()
    plane = cache(lambda band: binned_plane(reflectance.band(band), cell_px))
    planes = np.array([plane(band) for band in chosen])
    weights = glare_weights([wavelengths_nm[band] for band in chosen])
    glare = glare_mask(np.tensordot(weights[weights > 0], planes[weights > 0], 1))
    saturated_share = float(clipped.sum() / is_specimen.sum())
    glare_share = float(min(glare.mean() / is_specimen.mean(), 1))
    ratios = [_signal_to_noise(band, is_specimen) for band in sample]
    worst = int(np.argmin(ratios))
    can_track = min(rows, cols) >= _FEWEST_PIXELS_TO_TRACK
    movement = track_movement(plane, chosen, wavelengths_nm) if can_track else Movement(None)
    movement_px = movement.furthest and movement.furthest * cell_px

    findings = [
        (
            _severity(saturated_share, _SATURATED),
            f"{saturated_share:.0%} of the specimen is saturated. Blot it dry, or capture the "
            "references again if the lamp has changed.",
        ),
        (
            _severity(glare_share, _GLARE),
            f"Glare covers {glare_share:.0%} of the specimen. Blot it dry or tilt the light.",
        ),
        (
            sum(ratios[worst] < level for level in _SIGNAL_TO_NOISE),
            f"Signal to noise is only {ratios[worst]:.1f} at {wavelengths_nm[worst]:g} nm. "
            "Check the lamp, or average more frames.",
        ),
        (
            _severity(movement_px or 0, _MOVEMENT_PX),
            f"The image moved by {movement_px or 0:.0f} pixels during the sweep. Steady the "
            "specimen, or measure the rig's band shift.",
        ),
        (
            2 * bool(movement.break_nm),
            f"The picture changes abruptly at {movement.break_nm or 0:g} nm, as if the specimen "
            "was disturbed. Scan it again.",
        ),
    ]
    findings.sort(key=lambda finding: -finding[0])
    verdicts: tuple[Verdict, ...] = ("good", "doubtful", "bad")
    problems = tuple(text for severity, text in findings if severity)
    return Quality(
        verdicts[findings[0][0]], saturated_share, glare_share, ratios[worst], movement_px, problems
    )


def _severity(value: float, levels: tuple[float, float]) -> int:
    return sum(value > level for level in levels)


def _signal_to_noise(rows: Values, is_specimen: NDArray[np.bool_]) -> float:
    """Second differences along a row cancel smooth texture and leave six times the variance."""
    bends = np.abs(rows[:, :-2] - 2 * rows[:, 1:-1] + rows[:, 2:])
    usable = is_specimen[:, 1:-1] & np.isfinite(bends)
    if not usable.any():
        return 0.0
    step = max(np.count_nonzero(usable) // 4000, 1)
    noise = float(np.median(bends[usable][::step])) / (0.6745 * 6**0.5)
    signal = float(np.median(rows[:, 1:-1][usable][::step]))
    return float(max(signal, 0) / max(noise, 1e-6))
