"""The verdict on a finished scan: saturation, glare, signal to noise and movement."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.cube import Cube, StoredCube, Values
from hsiscope.spectra.binning import binned_plane
from hsiscope.spectra.displacement import edge_spectrum
from hsiscope.spectra.glare import glare_mask, glare_weights
from hsiscope.spectra.movement import Movement, track_movement

type Verdict = Literal["good", "doubtful", "bad"]

# Each measure's (doubtful, bad) level.
_SATURATED = (0.02, 0.10)
_GLARE = (0.10, 0.30)
_SIGNAL_TO_NOISE = (8.0, 3.0)
_MOVEMENT_PX = (4.0, 12.0)

_CELLS_ACROSS = 256
_SAMPLED_ROWS = 64
_CHECKPOINTS = 7
_NOISE_SAMPLES = 3000
_FEWEST_PIXELS_TO_TRACK = 32
_TILE_TOLERANCE = 0.15
# Even at haemoglobin's edge, tissue's spectrum bends gently over this distance.
_SMOOTH_OVER_NM = 6.0
_LARGEST_JUMP = 1.25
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
    def from_json(cls, values: dict[str, Any]) -> Quality:
        return cls(**{**values, "problems": tuple(values["problems"])})


class Judge:
    """Judges from a sample: some rows of every band, and the whole of a few bands.

    During a sweep, `look_at` each band as it arrives, and little is left for `verdict` to do.
    """

    def __init__(self, raw: StoredCube, reflectance: Cube) -> None:
        bands, rows, cols = reflectance.shape
        self._raw, self._cube = raw, reflectance
        self._rows = slice(None, None, max(rows // _SAMPLED_ROWS, 1))
        self._cell_px = max(min(rows, cols) // _CELLS_ACROSS, 1)
        self._checkpoints = sorted({round(b) for b in np.linspace(0, bands - 1, _CHECKPOINTS)})
        self._samples: dict[int, Values] = {}
        self._planes: dict[int, Values] = {}
        self._edges: dict[int, NDArray[np.complex64]] = {}
        self._clipped = np.zeros((len(range(rows)[self._rows]), cols), bool)
        self._can_track = min(rows, cols) >= _FEWEST_PIXELS_TO_TRACK

    def look_at(self, band: int) -> None:
        if band not in self._samples:
            self._samples[band] = self._cube.read(slice(band, band + 1), self._rows)[0]
            saturation = self._raw.info.saturation_counts or np.inf
            self._clipped |= self._raw.stored[band, self._rows] >= saturation
            if self._can_track and band in self._checkpoints:
                self._edges_of(band)

    def verdict(self) -> Quality:
        for band in range(self._cube.shape[0]):
            self.look_at(band)
        samples = [self._samples[band] for band in sorted(self._samples)]
        is_specimen = self._clipped | (np.fmax.reduce(samples[::-8]) > _DARKEST_SPECIMEN)
        if is_specimen.mean() < 0.002:
            problem = "The field is dark or empty. Check the specimen, the lamp and the shutter."
            return Quality("bad", 0.0, 0.0, 0.0, None, (problem,))
        if np.mean(np.abs(np.mean(samples[::8], axis=0) - 1) < _TILE_TOLERANCE) > 0.999:
            problem = "The field holds only the white tile. Put the specimen in its place."
            return Quality("bad", 0.0, 0.0, 0.0, None, (problem,))
        wavelengths_nm = self._cube.info.wavelengths_nm or ()
        weights = glare_weights([wavelengths_nm[band] for band in self._checkpoints])
        blue_green = [
            w * self._plane(b) for b, w in zip(self._checkpoints, weights, strict=True) if w
        ]
        glare = glare_mask(np.sum(blue_green, axis=0)).mean() if blue_green else 0
        places = np.flatnonzero(is_specimen)
        places = places[:: max(len(places) // _NOISE_SAMPLES, 1)]
        signals, noises = np.array([_signal_and_noise(each.ravel(), places) for each in samples]).T
        ratios = (signals / noises).tolist()
        worst = int(np.argmin(ratios))
        movement = Movement(None)
        if self._can_track:
            movement = track_movement(self._edges_of, self._checkpoints, wavelengths_nm)
        return _weigh(
            saturated_share=float(self._clipped.sum() / is_specimen.sum()),
            glare_share=float(min(glare / is_specimen.mean(), 1)),
            signal_to_noise=ratios[worst],
            noisiest_nm=wavelengths_nm[worst],
            movement_px=movement.furthest and movement.furthest * self._cell_px,
            break_nm=movement.break_nm,
            jump_nm=_jump_nm(signals, wavelengths_nm),
        )

    def _plane(self, band: int) -> Values:
        if band not in self._planes:
            self._planes[band] = binned_plane(self._cube.band(band), self._cell_px)
        return self._planes[band]

    def _edges_of(self, band: int) -> NDArray[np.complex64]:
        if band not in self._edges:
            self._edges[band] = edge_spectrum(self._plane(band))
        return self._edges[band]


def judge_scan(raw: StoredCube, reflectance: Cube) -> Quality:
    return Judge(raw, reflectance).verdict()


def _weigh(
    saturated_share: float,
    glare_share: float,
    signal_to_noise: float,
    noisiest_nm: float,
    movement_px: float | None,
    break_nm: float | None,
    jump_nm: float | None,
) -> Quality:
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
            sum(signal_to_noise < level for level in _SIGNAL_TO_NOISE),
            f"Signal to noise is only {signal_to_noise:.1f} at {noisiest_nm:g} nm. "
            "Check the lamp, or average more frames.",
        ),
        (
            _severity(movement_px or 0, _MOVEMENT_PX),
            f"The image moved by {movement_px or 0:.0f} pixels during the sweep. Steady the "
            "specimen, or measure the rig's band shift.",
        ),
        (
            2 * bool(break_nm),
            f"The picture changes abruptly at {break_nm or 0:g} nm, as if the specimen "
            "was disturbed. Scan it again.",
        ),
        (
            2 * bool(jump_nm),
            f"The light jumps at {jump_nm or 0:g} nm, as no tissue does. Check the lamp and the "
            "filter head, and capture the references again.",
        ),
    ]
    findings.sort(key=lambda finding: -finding[0])
    verdicts: tuple[Verdict, ...] = ("good", "doubtful", "bad")
    problems = tuple(text for severity, text in findings if severity)
    return Quality(
        verdicts[findings[0][0]],
        saturated_share,
        glare_share,
        signal_to_noise,
        movement_px,
        problems,
    )


def _severity(value: float, levels: tuple[float, float]) -> int:
    return sum(value > level for level in levels)


def _jump_nm(signals: NDArray[np.float64], wavelengths_nm: Sequence[float]) -> float | None:
    """Where one step between close bands is unlike the steps on both sides of it."""
    steps = np.diff(np.log(np.maximum(signals, 1e-3)))
    is_close = np.abs(np.diff(wavelengths_nm)) <= _SMOOTH_OVER_NM
    before, at, after = steps[:-2], steps[1:-1], steps[2:]
    excess = np.maximum(at - np.maximum(before, after), np.minimum(before, after) - at)
    excess *= is_close[:-2] & is_close[1:-1] & is_close[2:]
    is_jump = excess.max(initial=0) > np.log(_LARGEST_JUMP)
    return wavelengths_nm[int(excess.argmax()) + 2] if is_jump else None


def _signal_and_noise(values: Values, places: NDArray[np.intp]) -> tuple[float, float]:
    """Second differences along a row cancel smooth texture and leave six times the variance."""
    before, at, after = (values.take(places + step, mode="clip") for step in (-1, 0, 1))
    bends = np.abs(before - 2 * at + after)
    usable = np.isfinite(bends)
    if not usable.any():
        return 0.0, 1.0
    noise = float(np.median(bends[usable])) / (0.6745 * 6**0.5)
    return max(float(np.median(at[usable])), 0), max(noise, 1e-6)
