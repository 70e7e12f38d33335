"""Sweeping a specimen into a study."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from hsiscope.acquisition.conditions import conditions_of
from hsiscope.acquisition.devices import CameraMode
from hsiscope.acquisition.rig import frame_shape, region_of
from hsiscope.acquisition.runner import Band, SweepRunner
from hsiscope.core.cube import CubeInfo
from hsiscope.core.errors import DeviceError, HsiscopeError, InputError
from hsiscope.core.labels import LabelImage
from hsiscope.formats.scan_file import ScanWriter
from hsiscope.study.entries import ReferenceEntry, ScanEntry, Subject
from hsiscope.study.study import Study
from hsiscope.workflows.files.opening import open_file
from hsiscope.workflows.scans.references import planned_info, usable_references


@dataclass(frozen=True)
class Committed:
    """News that a band is in the scan's file, where any process may now read it."""

    scan: ScanEntry
    index: int
    #: `time.perf_counter()` when it came off the camera.
    read_at_s: float


@dataclass(frozen=True)
class Recorded:
    scan: ScanEntry
    sweep_s: float


def record_scan(
    runner: SweepRunner,
    study: Study,
    subject: Subject,
    *,
    calibrated: bool = True,
    truth: LabelImage | None = None,
    on_band: Callable[[Committed], None] | None = None,
) -> Recorded:
    """Sweep into a new scan, and return once it is safely on disk.

    If the sweep stops early, the bands taken are kept as an incomplete scan and the error says
    so. `truth` is a phantom's full-sensor labels, to be saved with it.
    """
    rig, protocol = runner.rig, runner.protocol
    study.require_takes(rig.simulated)
    conditions = conditions_of(runner)
    lifetime_h = rig.settings.reference_lifetime_h
    references = usable_references(study, conditions, lifetime_h) if calibrated else None
    info = _planned_scan(runner, references)
    scan_id, path = study.new_scan_path()
    beside = [references.dark, references.white] if references else []
    extras = {
        "role": "scan",
        "conditions": conditions,
        "frames": protocol.frames,
        "references": [each.relative_to(path.parent, walk_up=True).as_posix() for each in beside],
    }

    def keep(band: Band) -> None:
        if references and info.exposures_ms:
            _require_exposure(runner, band, info.exposures_ms[band.index])
        writer.append(band.counts, band.wavelength_nm, band.exposure_ms)
        if on_band:
            on_band(Committed(scan, band.index, band.read_at_s))
        writer.flush_if_due()

    writer = ScanWriter(path, runner.shape, info, extras)
    try:
        with writer:
            scan = study.start_scan(
                scan_id,
                path,
                subject,
                references.id if references else None,
                runner.shape[0],
                rig.simulated,
            )
            sweep_s = runner.sweep(info.exposures_ms, protocol.frames, keep)
    except BaseException as error:
        kept = writer.bands_committed
        # On a full disk even this may fail. The file's own ledger still says what it holds.
        with suppress(HsiscopeError):
            study.end_scan(scan_id, kept)
        fate = f"{kept} of {runner.shape[0]} bands were kept as an incomplete scan."
        fate = "The scan is complete." if writer.complete else fate
        if not kept:
            with suppress(OSError):
                path.unlink()
        elif isinstance(error, HsiscopeError):
            error.args = (f"{error} {fate}",)
        else:
            error.add_note(fate)
        raise
    study.end_scan(scan_id, writer.bands_committed)
    if truth:
        study.add_labels(scan_id, _as_imaged(truth, runner.mode), source="simulator")
    return Recorded(study.scan(scan_id), sweep_s)


def settle_interrupted(study: Study, scan: ScanEntry) -> None:
    """Record how far a scan got, after the process that was writing it has been killed."""
    if study.scan(scan.id).bands is None:
        try:
            study.end_scan(scan.id, open_file(scan.path).raw.shape[0])
        except InputError:
            study.end_scan(scan.id, 0)


def _planned_scan(runner: SweepRunner, references: ReferenceEntry | None) -> CubeInfo:
    protocol, info = runner.protocol, planned_info(runner)
    if references:
        white = open_file(references.white).raw.info
        return replace(info, wavelengths_nm=white.wavelengths_nm, exposures_ms=white.exposures_ms)
    if protocol.exposure_ms is None:
        raise InputError(
            "An uncalibrated sweep has no white to set its exposures on. Give a fixed exposure."
        )
    return replace(info, exposures_ms=(protocol.exposure_ms,) * runner.shape[0])


def _require_exposure(runner: SweepRunner, band: Band, white_ms: float) -> None:
    if not math.isclose(band.exposure_ms, white_ms, rel_tol=0.02):
        raise DeviceError(
            f"{runner.rig.camera.name}: it exposed for {band.exposure_ms:g} ms at "
            f"{band.wavelength_nm:g} nm, where the references had {white_ms:g} ms. "
            "Capture the references again."
        )


def _as_imaged(truth: LabelImage, mode: CameraMode) -> LabelImage:
    """Sensor-sized labels as the camera's region and binning see them."""
    region, step = region_of(mode), mode.binning
    rows, cols = frame_shape(mode)
    codes = truth.codes[region.top + step // 2 :: step, region.left + step // 2 :: step]
    return LabelImage(codes[:rows, :cols].copy(), truth.classes)
