"""The process that owns the devices. It can be killed and replaced if a vendor library hangs."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hsiscope.acquisition.conditions import conditions_of
from hsiscope.acquisition.devices import Phantom, PhantomTruth
from hsiscope.acquisition.protocol import Protocol
from hsiscope.acquisition.rig import Rig
from hsiscope.acquisition.rig_settings import RigSettings
from hsiscope.acquisition.runner import Band, SweepRunner
from hsiscope.core.cube import CubeInfo
from hsiscope.core.errors import CalibrationError, DeviceError
from hsiscope.processes.link import Link
from hsiscope.spectra.picture import Picture, exposure_picture, grey_picture
from hsiscope.spectra.sharpness import focus_score
from hsiscope.study.entries import ReferenceEntry, Subject
from hsiscope.study.folder import is_study
from hsiscope.study.study import Study
from hsiscope.workflows.scans.recording import Recorded, record_scan
from hsiscope.workflows.scans.references import capture_references, planned_info, usable_references
from hsiscope.workflows.scans.rig_checks import check_devices

LIVE_WAVELENGTH = "live_wavelength_nm"

_LIVE_INTERVAL_S = 0.06
_WHITE_INTERVAL_S = 0.5


@dataclass(frozen=True)
class Connected:
    simulated: bool
    has_stage: bool
    sensor_shape: tuple[int, int]
    has_manual_shutter: bool


@dataclass(frozen=True)
class Readiness:
    """The cube that a scan would give now, and its references or the reason it has none."""

    planned: CubeInfo
    references: ReferenceEntry | None
    reason: str = ""


@dataclass(frozen=True, eq=False)
class CameraFrame:
    picture: Picture
    wavelength_nm: float
    exposure_ms: float
    focus: float
    saturated_share: float
    planned: CubeInfo


class InstrumentService:
    """Each public method is a job that the window can submit."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._rig: Rig | None = None
        self._shown_at_s = 0.0
        self._placed: dict[Phantom, PhantomTruth | None] = {}

    def connect(self, settings: RigSettings) -> Connected:
        self.close()
        self._rig = rig = Rig(settings, self._link.ask)
        camera, shutter = rig.camera.device, rig.shutter.device
        return Connected(rig.simulated, rig.has_stage, camera.sensor_shape, shutter.by_hand)

    def close(self) -> None:
        if self._rig:
            self._rig.close()
            self._rig, self._placed = None, {}

    def test_devices(self, settings: RigSettings) -> None:
        """Emits a `DeviceReport` for each. It needs the ports, so it leaves the rig unconnected."""
        self.close()
        for report in check_devices(settings, self._link.ask):
            self._link.emit(report)

    def readiness(self, folder: Path, protocol: Protocol) -> Readiness:
        runner = self._runner(protocol)
        planned, lifetime_h = planned_info(runner), runner.rig.settings.reference_lifetime_h
        if not is_study(folder) or not (study := Study(folder)).references():
            return Readiness(planned, None)
        try:
            return Readiness(planned, usable_references(study, conditions_of(runner), lifetime_h))
        except CalibrationError as error:
            return Readiness(planned, None, str(error))

    def live(self, protocol: Protocol, phantom: Phantom) -> None:
        """Emits `CameraFrame`s until cancelled."""
        runner = self._runner(protocol)
        runner.rig.place(phantom)
        runner.watch(
            lambda: self._link.controls[LIVE_WAVELENGTH],
            lambda band: self._show(runner, band, _LIVE_INTERVAL_S),
        )

    def references(self, folder: Path, protocol: Protocol) -> ReferenceEntry:
        runner = self._runner(protocol)
        return capture_references(
            runner,
            Study.open_or_create(folder),
            self._link.progress,
            lambda band: self._show(runner, band, _WHITE_INTERVAL_S),
        )

    def place(self, phantom: Phantom) -> None:
        """Have the simulator lay out the next job's specimen, as a technician does beforehand."""
        self._placed = {phantom: self._rig.place(phantom)} if self._rig else {}

    def scan(
        self, folder: Path, protocol: Protocol, subject: Subject, phantom: Phantom
    ) -> Recorded:
        """Emits `Committed` for each band."""
        runner = self._runner(protocol)
        truth = self._placed.pop(phantom, None) or runner.rig.place(phantom)
        return record_scan(
            runner,
            Study.open_or_create(folder),
            subject,
            truth=truth.labels if truth else None,
            on_band=self._link.emit,
        )

    def photograph_ruler(self, protocol: Protocol) -> tuple[Picture, NDArray[np.float64] | None]:
        """Its picture, and the step between its ticks if they can be found."""
        from hsiscope.spectra.ruler import tick_step_px
        from hsiscope.workflows.scans.rig_calibration import photograph_ruler

        frame = photograph_ruler(self._runner(protocol))
        try:
            return grey_picture(frame), tick_step_px(frame)
        except CalibrationError:
            return grey_picture(frame), None

    def measure_band_shifts(self, protocol: Protocol) -> tuple[object, str]:
        """The table for the rig file, and a sentence about it."""
        from hsiscope.workflows.scans.rig_calibration import describe_shifts, measure_band_shifts

        shifts = measure_band_shifts(self._runner(protocol), self._link.progress)
        return shifts, describe_shifts(shifts)

    def _runner(self, protocol: Protocol) -> SweepRunner:
        if self._rig is None:
            raise DeviceError("The rig is not connected.")
        return SweepRunner(self._rig, protocol, self._link.cancel)

    def _show(self, runner: SweepRunner, band: Band, interval_s: float) -> None:
        if time.monotonic() < self._shown_at_s + interval_s:
            return
        self._shown_at_s = time.monotonic()
        counts, saturation = band.counts, runner.saturation_counts
        self._link.emit(
            CameraFrame(
                exposure_picture(counts, saturation),
                band.wavelength_nm,
                band.exposure_ms,
                focus_score(counts),
                float((counts >= saturation).mean()),
                planned_info(runner),
            )
        )
