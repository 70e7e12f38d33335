"""Measuring a rig's pixel size on a ruler, and its band-to-band image shift on a target."""

import numpy as np
from numpy.typing import NDArray

from hsiscope.acquisition.devices import Frame
from hsiscope.acquisition.runner import Band, SweepRunner
from hsiscope.core.errors import CalibrationError
from hsiscope.core.progress import Progress, silent
from hsiscope.spectra.displacement import displacement_px, edge_spectrum
from hsiscope.spectra.ruler import tick_step_px

_CROP_PX = 640
_ANCHOR_NM = 550.0


def photograph_ruler(runner: SweepRunner) -> Frame:
    rig, wavelengths_nm = runner.rig, runner.protocol.wavelengths_nm
    rig.have_placed("ruler", "Lay a ruler flat under the camera, at the height of a specimen.")
    return runner.still(min(wavelengths_nm, key=lambda each: abs(each - _ANCHOR_NM)))


def measure_pixel_size_um(runner: SweepRunner, tick_mm: float = 1.0) -> float:
    """One unbinned pixel's size, from a ruler whose finest ticks are `tick_mm` apart."""
    step_px = float(np.linalg.norm(tick_step_px(photograph_ruler(runner))))
    return round(1000 * tick_mm / (step_px * runner.mode.binning), 3)


def measure_band_shifts(
    runner: SweepRunner, progress: Progress = silent
) -> tuple[tuple[float, float, float], ...]:
    """Rows of (nm, down, right) in unbinned pixels, relative to the band nearest 550 nm."""
    runner.rig.have_placed("chart", "Lay a still target with sharp edges under the camera.")
    wavelengths_nm = runner.protocol.wavelengths_nm
    crops: list[Frame] = []

    def keep(band: Band) -> None:
        top, left = (max((size - _CROP_PX) // 2, 0) for size in band.counts.shape)
        crops.append(band.counts[top : top + _CROP_PX, left : left + _CROP_PX].copy())
        progress("Sweeping the target", len(crops) / len(wavelengths_nm))

    runner.sweep(None, 1, keep)
    anchor = edge_spectrum(crops[int(np.argmin(np.abs(np.subtract(wavelengths_nm, _ANCHOR_NM))))])
    rows = []
    for wavelength_nm, crop in zip(wavelengths_nm, crops, strict=True):
        shift: NDArray[np.float64] | None = displacement_px(anchor, edge_spectrum(crop))
        if shift is None:
            raise CalibrationError(
                f"The target shows too little detail at {wavelength_nm:g} nm. Use one with sharp "
                "edges in every band, such as a laser print, and focus on it."
            )
        down, right = (np.round(shift * runner.mode.binning, 2) + 0.0).tolist()
        rows.append((wavelength_nm, down, right))
        progress("Measuring", len(rows) / len(crops))
    return tuple(rows)


def describe_shifts(shifts: tuple[tuple[float, float, float], ...]) -> str:
    wavelength_nm, down, right = max(shifts, key=lambda row: np.hypot(row[1], row[2]))
    return f"The image shifts by up to {np.hypot(down, right):.1f} pixels, at {wavelength_nm:g} nm."
