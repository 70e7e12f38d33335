"""Any camera or shutter that has a Micro-Manager device adapter."""

import math
from contextlib import suppress
from typing import TYPE_CHECKING, override

import numpy as np
from pydantic import Field

from hsiscope.acquisition.devices import Camera, CameraMode, Frame, Region, Shutter
from hsiscope.core.errors import DeviceError
from hsiscope_drivers.micromanager_core import MicroManagerDevice, MicroManagerSettings

if TYPE_CHECKING:
    from pymmcore import CMMCore

_SYNTHETIC_ADAPTERS = {"DemoCamera", "FakeCamera", "SequenceTester"}
# For adapters that report no limits, or a shortest exposure of zero.
_SHORTEST_MS, _LONGEST_MS = 0.01, 60_000.0
_EXPOSURE_TOLERANCE = 0.02


class MicroManagerCameraSettings(MicroManagerSettings):
    saturation_counts: int | None = Field(
        default=None,
        ge=1,
        le=65535,
        description="Counts at which the sensor clips. Unset, the top of its bit depth.",
    )
    gain_property: str = Field(default="Gain", description="The adapter's name for its gain.")
    exposure_step_ms: float = Field(
        default=0.05, ge=0, description="By how much the camera may round a short exposure."
    )


class MicroManagerCamera(MicroManagerDevice[MicroManagerCameraSettings], Camera):
    Settings = MicroManagerCameraSettings

    @override
    def _default_label(self, core: CMMCore) -> str:
        return core.getCameraDevice()

    @override
    def _connect(self, core: CMMCore) -> None:
        core.setCameraDevice(self._label)
        self.simulated = core.getDeviceLibrary(self._label) in _SYNTHETIC_ADAPTERS
        self._default_gain = self._gain(core)
        self._set_binning(core, 1)
        self.sensor_shape = (core.getImageHeight(), core.getImageWidth())
        self.configure(CameraMode())

    @override
    def configure(self, mode: CameraMode) -> CameraMode:
        if mode.region is not None:  # DemoCamera, for one, takes a region that overhangs.
            self.require_on_sensor(mode.region, mode.binning)
        with self._doing("apply the mode", "Check the binning, region and gain.") as core:
            self._is_exposed = False
            self._set_binning(core, mode.binning)
            if mode.region is not None:
                # Micro-Manager counts binned pixels, and puts x before y.
                top, left, rows, cols = (value // mode.binning for value in mode.region)
                core.setROI(left, top, cols, rows)
            self._set_gain(core, self._default_gain if mode.gain is None else mode.gain)
            core.waitForDevice(self._label)
            self._read_limits(core)
            left, top, cols, rows = (value * mode.binning for value in core.getROI())
            self._frame_shape = (rows // mode.binning, cols // mode.binning)
            return CameraMode(mode.binning, Region(top, left, rows, cols), self._gain(core))

    @override
    def expose(self, exposure_ms: float) -> float:
        self._is_exposed = False
        self.require_in_range(exposure_ms)
        with self._doing("expose") as core:
            if core.getExposure() != exposure_ms:  # Some adapters re-arm the camera on every set.
                core.setExposure(float(exposure_ms))
            # An adapter may ignore an exposure without raising anything.
            applied_ms = core.getExposure()
            step_ms = self._settings.exposure_step_ms
            if not math.isclose(
                applied_ms, exposure_ms, rel_tol=_EXPOSURE_TOLERANCE, abs_tol=step_ms
            ):
                raise DeviceError(
                    f"The camera reports {applied_ms:g} ms after being set to {exposure_ms:g} ms. "
                    "Choose another exposure, or raise exposure_step_ms if it only rounds."
                )
            core.snapImage()
        self._is_exposed = True
        return applied_ms

    @override
    def read(self) -> Frame:
        if not self._is_exposed:  # The core would hand over the previous frame again.
            raise DeviceError("The camera has no new frame. Expose before reading.")
        self._is_exposed = False
        with self._doing("read a frame") as core:
            frame = np.asarray(core.getImage(), dtype=np.uint16)
        if frame.shape != self._frame_shape:
            raise DeviceError(
                f"The camera sent a frame of shape {frame.shape}, not {self._frame_shape}. "
                "Reconnect it."
            )
        return frame

    def _set_binning(self, core: CMMCore, binning: int) -> None:
        """Also returns to the whole sensor."""
        offered = core.getAllowedPropertyValues(self._label, "Binning")
        spellings = (f"{binning}", f"{binning}x{binning}")
        value = next((text for text in spellings if text in offered), spellings[0])
        if binning >= 1 and (value in offered or not offered):
            core.setProperty(self._label, "Binning", value)
        if core.getProperty(self._label, "Binning") not in spellings:
            raise DeviceError(
                f"The camera cannot bin by {binning}. Choose from: {', '.join(offered) or 1}."
            )
        core.clearROI()

    def _gain(self, core: CMMCore) -> float | None:
        """None if the adapter has no gain, or names its gains instead of numbering them."""
        if core.hasProperty(self._label, self._settings.gain_property):
            with suppress(ValueError):
                return float(core.getProperty(self._label, self._settings.gain_property))
        return None

    def _set_gain(self, core: CMMCore, gain: float | None) -> None:
        if gain is None or gain == self._gain(core):
            return
        if self._default_gain is None:
            raise DeviceError(
                f"The camera has no number called {self._settings.gain_property!r}. Set "
                "gain_property, or leave the gain unset and choose it in properties."
            )
        core.setProperty(self._label, self._settings.gain_property, f"{gain:g}")

    def _read_limits(self, core: CMMCore) -> None:
        if core.getNumberOfComponents() != 1 or core.getBytesPerPixel() > 2:
            raise DeviceError(
                "The camera gives colour or 32-bit frames. In properties, set its PixelType to "
                "one of up to 16 bits of grey."
            )
        # Two bytes a pixel often hold only 12 or 14 bits.
        bits = min(core.getImageBitDepth(), 8 * core.getBytesPerPixel())
        self.saturation_counts = self._settings.saturation_counts or 2**bits - 1
        self.exposure_range_ms = (_SHORTEST_MS, _LONGEST_MS)
        exposure = (self._label, "Exposure")
        if core.hasProperty(*exposure) and core.hasPropertyLimits(*exposure):
            self.exposure_range_ms = (
                core.getPropertyLowerLimit(*exposure) or _SHORTEST_MS,
                core.getPropertyUpperLimit(*exposure),
            )


class MicroManagerShutterSettings(MicroManagerSettings):
    settling_ms: float = Field(
        default=40, ge=0, le=2000, description="Wait after the adapter says that it has moved."
    )


class MicroManagerShutter(MicroManagerDevice[MicroManagerShutterSettings], Shutter):
    Settings = MicroManagerShutterSettings

    @override
    def _default_label(self, core: CMMCore) -> str:
        return core.getShutterDevice()

    @override
    def _connect(self, core: CMMCore) -> None:
        self.set_open(False)

    @override
    def set_open(self, is_open: bool) -> None:
        verb = "open" if is_open else "close"
        with self._doing(f"{verb} the shutter") as core:
            core.setShutterOpen(self._label, is_open)
            core.waitForDevice(self._label)
            if core.getShutterOpen(self._label) != is_open:
                raise DeviceError(f"The shutter did not {verb}. Check its cable and interlock.")
        self._clock.sleep(self._settings.settling_ms / 1000)

    @override
    def close(self) -> None:
        with suppress(DeviceError):
            self.set_open(False)
        super().close()
