"""The simulated filter, camera and shutter."""

import math
from dataclasses import dataclass
from typing import override

import numpy as np
from pydantic import Field, field_validator

from hsiscope.acquisition.devices import (
    Camera,
    CameraMode,
    DriverSettings,
    Filter,
    Frame,
    Phantom,
    PhantomTruth,
    Region,
    RigContext,
    Shutter,
    Stage,
    Target,
    VirtualClock,
)
from hsiscope.core.errors import DeviceError
from hsiscope_drivers.simulator.bench import INITIAL_WAVELENGTH_NM, Bench, Placed
from hsiscope_drivers.simulator.light import Lamp, electrons_per_s, lamp_level
from hsiscope_drivers.simulator.scene import SENSOR_SHAPE, WHOLE_SENSOR, Image, project
from hsiscope_drivers.simulator.sensor import FULL_SCALE_COUNTS, Sensor
from hsiscope_drivers.simulator.targets import Card

BINNINGS = (1, 2, 4, 8)
GAIN_RANGE = (1.0, 16.0)
#: (down, right). Oblique, so that a correction has to get both axes right.
BAND_SHIFT_DIRECTION = (0.6, 0.8)


class _OnBench:
    """A device that works the bench until it is closed."""

    simulated = True

    def __init__(self, context: RigContext) -> None:
        self._clock = context.clock
        self._connection: Bench | None = Bench.of(context)

    def _bench(self) -> Bench:
        if self._connection is None:
            raise DeviceError("The device has been closed. Connect it again.")
        return self._connection

    def close(self) -> None:
        self._connection = None


class SimulatedFilter(_OnBench, Filter):
    """A liquid-crystal tunable filter."""

    class Settings(DriverSettings):
        range_nm: tuple[float, float] = Field(
            default=(420.0, 1000.0), description="Shortest and longest wavelength, in nm."
        )
        settling_ms: float | None = Field(
            default=None,
            ge=0,
            description="Time to settle. If unset, a VariSpec's: 50 ms to 720 nm, 150 ms above.",
        )

        @field_validator("range_nm")
        @classmethod
        def _is_modelled(cls, range_nm: tuple[float, float]) -> tuple[float, float]:
            if not 400 <= range_nm[0] < range_nm[1] <= 1100:
                raise ValueError("give two rising wavelengths between 400 and 1100 nm")
            return range_nm

    def __init__(self, settings: Settings, context: RigContext) -> None:
        super().__init__(context)
        self.range_nm = shortest_nm, longest_nm = settings.range_nm
        self.identity = f"Simulated filter {shortest_nm:g}-{longest_nm:g} nm"
        self._settling_ms = settings.settling_ms
        self._wavelength_nm = min(max(INITIAL_WAVELENGTH_NM, shortest_nm), longest_nm)
        self._settled_s = -math.inf

    @override
    def tune(self, wavelength_nm: float) -> None:
        self.require_in_range(wavelength_nm)
        rated_ms = 50 if wavelength_nm <= 720 else 150
        settling_s = (rated_ms if self._settling_ms is None else self._settling_ms) / 1000
        self._bench().tune(wavelength_nm, settling_s)
        self._wavelength_nm = float(wavelength_nm)
        self._settled_s = self._clock.now_s() + settling_s

    @override
    def settling_left_s(self) -> float:
        return max(self._settled_s - self._clock.now_s(), 0.0)

    @override
    def wavelength_nm(self) -> float:
        return self._wavelength_nm


@dataclass(frozen=True)
class _Exposure:
    """What was true while light counted, so that nothing done during readout shows."""

    start_s: float
    duration_s: float
    lit_s: dict[float, float]
    placed: Placed | None


class SimulatedCamera(_OnBench, Camera, Stage):
    """A 16-bit CCD above a stage."""

    class Settings(DriverSettings):
        readout_ms: float = Field(
            default=25.0,
            ge=0,
            le=2000,
            description="Time from the end of an exposure to its frame.",
        )
        seed: int = Field(
            default=0, ge=0, description="Which chip: it fixes hot pixels and pixel sensitivity."
        )
        band_shift_px: float = Field(
            default=0.0, description="How far the image shifts between 450 and 900 nm, in pixels."
        )
        creep_px_per_s: float = Field(
            default=0.0, description="How fast a specimen slides to the right once it is placed."
        )
        defocus_px: float = Field(
            default=0.0, ge=0, le=50, description="Standard deviation of the blur, in pixels."
        )
        lamp: Lamp = Field(default="xenon", description="The light source: xenon or halogen.")
        lamp_drift: float = Field(
            default=0.002,
            ge=0,
            lt=1,
            description="The most that the lamp strays from its mean output, as a fraction.",
        )

    sensor_shape = SENSOR_SHAPE
    exposure_range_ms = (0.01, 10000.0)
    saturation_counts = FULL_SCALE_COUNTS

    def __init__(self, settings: Settings, context: RigContext) -> None:
        super().__init__(context)
        self.identity = f"Simulated CCD {settings.seed}"
        self._settings = settings
        is_repeatable = isinstance(context.clock, VirtualClock)
        noise = np.random.default_rng([settings.seed, 1] if is_repeatable else None)
        self._sensor = Sensor(settings.seed, noise)
        self._region, self._binning, self._gain = WHOLE_SENSOR, 1, 1.0
        self._exposure: _Exposure | None = None

    @override
    def configure(self, mode: CameraMode) -> CameraMode:
        region = WHOLE_SENSOR if mode.region is None else Region(*mode.region)
        gain = 1.0 if mode.gain is None else float(mode.gain)
        _check_mode(mode.binning, gain)
        self.require_on_sensor(region, mode.binning)
        self._region, self._binning, self._gain = region, mode.binning, gain
        self._exposure = None
        return CameraMode(mode.binning, region, gain)

    @override
    def expose(self, exposure_ms: float) -> float:
        self.require_in_range(exposure_ms)
        bench = self._bench()
        start_s, duration_s = self._clock.now_s(), float(exposure_ms) / 1000
        self._clock.sleep(duration_s)
        lit_s = bench.light_during(start_s, start_s + duration_s)
        self._exposure = _Exposure(start_s, duration_s, lit_s, bench.placed() if lit_s else None)
        return float(exposure_ms)

    @override
    def read(self) -> Frame:
        exposure, self._exposure = self._exposure, None
        if exposure is None:
            raise DeviceError("There is no frame to read. Expose first; a frame is read once.")
        frame = self._sensor.read_out(
            self._light(exposure), exposure.duration_s, self._region, self._binning, self._gain
        )
        ready_s = exposure.start_s + exposure.duration_s + self._settings.readout_ms / 1000
        self._clock.sleep(ready_s - self._clock.now_s())
        return frame

    @override
    def place(self, item: Target | Phantom) -> PhantomTruth | None:
        return self._bench().place(item)

    @override
    def set_light(self, is_on: bool) -> None:
        self._bench().set_light(is_on)

    @override
    def close(self) -> None:
        self._exposure = None
        super().close()

    def _light(self, exposure: _Exposure) -> Image:
        """Electrons over the region, before the sensor's own response."""
        if exposure.placed is None:
            return np.zeros((self._region.rows, self._region.cols), np.float32)
        settings = self._settings
        scene, placed_s = exposure.placed
        middle_s = exposure.start_s + exposure.duration_s / 2
        level = lamp_level(middle_s, settings.lamp_drift)
        creep_px = 0 if isinstance(scene, Card) else settings.creep_px_per_s * (middle_s - placed_s)
        down, right = BAND_SHIFT_DIRECTION
        bands = []
        for wavelength_nm, lit_s in exposure.lit_s.items():
            shift_px = settings.band_shift_px * (wavelength_nm - 450) / (900 - 450)
            offset_px = (down * shift_px, right * shift_px + creep_px)
            band = project(scene, wavelength_nm, self._region, offset_px, settings.defocus_px)
            band *= electrons_per_s(settings.lamp, wavelength_nm) * level * lit_s
            bands.append(band)
        return sum(bands[1:], start=bands[0])


class SimulatedShutter(_OnBench, Shutter):
    """An instant shutter that lets no light past. It closes on connecting and on leaving."""

    class Settings(DriverSettings):
        pass

    identity = "Simulated shutter"

    def __init__(self, settings: Settings, context: RigContext) -> None:
        super().__init__(context)
        self.set_open(False)

    @override
    def set_open(self, is_open: bool) -> None:
        self._bench().set_light(is_open)

    @override
    def close(self) -> None:
        if self._connection is not None:
            self.set_open(False)
        super().close()


def _check_mode(binning: int, gain: float) -> None:
    if binning not in BINNINGS:
        choices = ", ".join(map(str, BINNINGS))
        raise DeviceError(f"The camera cannot bin by {binning}. Choose from {choices}.")
    if not GAIN_RANGE[0] <= gain <= GAIN_RANGE[1]:
        raise DeviceError(
            f"A gain of {gain:g} is outside the camera's range of "
            f"{GAIN_RANGE[0]:g}-{GAIN_RANGE[1]:g}."
        )
