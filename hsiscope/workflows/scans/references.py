"""Capturing, checking and finding dark and white references."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from hsiscope.acquisition.conditions import Conditions, conditions_of, why_unusable
from hsiscope.acquisition.reference_checks import (
    WhiteSummary,
    check_against_earlier,
    check_pair,
    check_white_band,
)
from hsiscope.acquisition.runner import Band, SweepRunner
from hsiscope.core.cube import CubeInfo
from hsiscope.core.errors import CalibrationError
from hsiscope.core.progress import Progress, silent
from hsiscope.formats.scan_file import ScanWriter
from hsiscope.study.entries import ReferenceEntry
from hsiscope.study.study import Study
from hsiscope.workflows.files.opening import open_file

_SHORTEST_BIAS_MS = 0.01


def planned_info(runner: SweepRunner) -> CubeInfo:
    """What is known of a sweep's cube before it starts."""
    settings, wavelengths_nm = runner.rig.settings, runner.protocol.wavelengths_nm
    size_um = settings.pixel_size_um
    return CubeInfo(
        wavelengths_nm=wavelengths_nm,
        band_shifts_px=settings.band_shifts_px(wavelengths_nm, runner.mode.binning),
        pixel_size_um=size_um and size_um * runner.mode.binning,
        simulated=runner.rig.simulated,
        saturation_counts=runner.saturation_counts,
    )


def capture_references(
    runner: SweepRunner,
    study: Study,
    progress: Progress = silent,
    show: Callable[[Band], None] | None = None,
) -> ReferenceEntry:
    """Take the white, which sets the exposures, then a dark at each of them.

    The pair is saved only if it passes every check. `show` is given each band of the white.
    """
    rig = runner.rig
    study.require_takes(rig.simulated)
    tile = rig.settings.tile_reflectance(runner.protocol.wavelengths_nm)
    info = replace(planned_info(runner), band_shifts_px=None)
    rig.have_placed("white", "Put the white tile under the camera so that it fills the field.")
    conditions = conditions_of(runner)
    new_id, dark_path, white_path = study.new_reference_paths()
    try:
        whites = _take_white(
            runner, white_path, replace(info, tile_reflectance=tile), progress, show
        )
        for earlier in [each for each in _on_disk(study) if each.conditions == conditions][:1]:
            check_against_earlier(whites, open_file(earlier.white).raw.info.exposures_ms or ())
        _take_dark(runner, dark_path, info, whites, progress)
    except BaseException as error:
        for path in (dark_path, white_path):
            with suppress(OSError):  # absent, or on Windows still open
                path.unlink()
        if isinstance(error, CalibrationError):
            study.refuse_references(conditions, str(error))
        raise
    return study.add_references(new_id, dark_path, white_path, conditions, rig.simulated)


def usable_references(study: Study, conditions: Conditions, lifetime_h: float) -> ReferenceEntry:
    """The newest pair that can calibrate a scan taken now under `conditions`."""
    now = datetime.now(UTC)
    pairs = _on_disk(study)
    if not pairs:
        raise CalibrationError("This study has no dark and white references yet.")
    closest = next((each for each in pairs if each.conditions == conditions), pairs[0])
    if reason := why_unusable(closest.conditions, closest.taken_at, conditions, now, lifetime_h):
        raise CalibrationError(f"The references must be captured again. {reason}")
    if study.is_in_doubt(closest):
        raise CalibrationError(
            "The references must be captured again. The last attempt was refused, so the light "
            "may have changed since the pair before it."
        )
    return closest


def _on_disk(study: Study) -> list[ReferenceEntry]:
    return [each for each in study.references() if each.dark.exists() and each.white.exists()]


def _take_white(
    runner: SweepRunner,
    path: Path,
    info: CubeInfo,
    progress: Progress,
    show: Callable[[Band], None] | None,
) -> list[WhiteSummary]:
    protocol, bands = runner.protocol, runner.shape[0]
    whites = []

    def keep(band: Band) -> None:
        if show:
            show(band)
        whites.append(check_white_band(band, runner.saturation_counts))
        writer.append(band.counts, band.wavelength_nm, band.exposure_ms)
        progress("White reference", len(whites) / bands)
        writer.flush_if_due()

    with ScanWriter(path, runner.shape, info, {"role": "white"}) as writer:
        fixed_ms = [protocol.exposure_ms] * bands if protocol.exposure_ms else None
        runner.sweep(fixed_ms, protocol.reference_frames, keep)
    return whites


def _take_dark(
    runner: SweepRunner, path: Path, info: CubeInfo, whites: list[WhiteSummary], progress: Progress
) -> None:
    bias_ms = max(runner.rig.camera.device.exposure_range_ms[0], _SHORTEST_BIAS_MS)
    exposures_ms = sorted({bias_ms, *(each.exposure_ms for each in whites)})
    darks = {}
    for exposure_ms, frame in runner.darks(exposures_ms, runner.protocol.reference_frames):
        darks[exposure_ms] = frame
        progress("Dark reference", len(darks) / len(exposures_ms))
    is_automatic = runner.protocol.exposure_ms is None
    check_pair(whites, darks, darks[bias_ms], runner.saturation_counts, is_automatic)
    # One plane for each band, repeats and all, so that any tool can calibrate from the files.
    with ScanWriter(path, runner.shape, info, {"role": "dark"}) as writer:
        for white in whites:
            writer.append(darks[white.exposure_ms], white.wavelength_nm, white.exposure_ms)
