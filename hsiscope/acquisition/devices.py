"""What a driver must provide. With `hsiscope.core`, this is all that a driver may import.

A driver subclasses `Filter`, `Camera` or `Shutter` and is registered under the entry point group
`hsiscope.filter`, `hsiscope.camera` or `hsiscope.shutter`. Each instance is made, called and
closed on one thread of its own, one call at a time. It reports any fault as `DeviceError`; the
rig adds the device's name to the message.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple, override

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from hsiscope.core.errors import DeviceError
from hsiscope.core.labels import LabelImage

type Frame = NDArray[np.uint16]


class Clock:
    """Wall-clock time for settling and exposure."""

    def now_s(self) -> float:
        return time.perf_counter()

    def sleep(self, duration_s: float) -> None:
        time.sleep(max(duration_s, 0))


class VirtualClock(Clock):
    """Time that passes only by sleeping, so that a simulated sweep takes no waiting."""

    def __init__(self) -> None:
        self._now_s = 0.0

    @override
    def now_s(self) -> float:
        return self._now_s

    @override
    def sleep(self, duration_s: float) -> None:
        if duration_s > 0:
            # The floor keeps a remainder lost to rounding from being slept on for ever.
            self._now_s += max(duration_s, 1e-6)


def nobody_to_ask(instruction: str) -> None:
    raise DeviceError(f"This rig needs an operator, and none can be asked: {instruction}")


@dataclass(frozen=True)
class RigContext:
    """What the devices of one rig have in common.

    `ask` shows the operator an instruction and returns once they confirm it, or raises
    `Cancelled`. `shared` lets drivers on one rig share an object, under a key of their choosing.
    """

    clock: Clock = field(default_factory=Clock)
    ask: Callable[[str], None] = nobody_to_ask
    shared: dict[Any, Any] = field(default_factory=dict)


class DriverSettings(BaseModel):
    """The keys of a device's table in the rig file.

    The window labels a field by its title, or else its name and the unit that ends it.
    Descriptions become tooltips.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Device(ABC):
    """An instrument. Constructing it connects to it."""

    Settings: ClassVar[type[DriverSettings]] = DriverSettings
    connect_timeout_s: ClassVar[float] = 30.0
    #: The longest any one call may take, exposure apart, before the device counts as hung.
    timeout_s: float = 5.0
    #: Model and serial number as the device reports them. References are tied to it.
    identity: str
    #: True for a stand-in. A simulated camera's scans, and all that is made from them, say so.
    simulated: bool = False

    @abstractmethod
    def __init__(self, settings: Any, context: RigContext) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """Release the device so that it can be connected again. Safe to repeat, even unplugged."""


class Filter(Device):
    """Selects one band: a tunable filter or a monochromator."""

    #: Shortest and longest wavelength, as the device reports them.
    range_nm: tuple[float, float]

    @abstractmethod
    def tune(self, wavelength_nm: float) -> None:
        """Start moving to a wavelength, without waiting for the optics to settle."""

    @abstractmethod
    def settling_left_s(self) -> float:
        """Zero once the optics have settled; until then, how long to wait before asking again."""

    @abstractmethod
    def wavelength_nm(self) -> float:
        """What the device reported after the last `tune`. Called only once it has settled."""

    def require_in_range(self, wavelength_nm: float) -> None:
        shortest_nm, longest_nm = self.range_nm
        if not shortest_nm <= wavelength_nm <= longest_nm:
            raise DeviceError(
                f"{wavelength_nm:g} nm is outside the filter's range of "
                f"{shortest_nm:g}-{longest_nm:g} nm."
            )


class Region(NamedTuple):
    """Part of the sensor, in unbinned pixels."""

    top: int
    left: int
    rows: int
    cols: int


@dataclass(frozen=True)
class CameraMode:
    """How frames are read. No region means the whole sensor; no gain, the camera's default."""

    binning: int = 1
    region: Region | None = None
    gain: float | None = None


class Camera(Device):
    """Takes one frame per request. It never runs free, which would queue frames of past bands."""

    sensor_shape: tuple[int, int]
    exposure_range_ms: tuple[float, float]
    #: Counts at or above this are clipped. Often below 65535, and may change with the mode.
    saturation_counts: int

    @abstractmethod
    def configure(self, mode: CameraMode) -> CameraMode:
        """Apply a mode and return it as read back, with the region always filled in.

        Frames then have the shape `(region.rows // binning, region.cols // binning)`.
        """

    @abstractmethod
    def expose(self, exposure_ms: float) -> float:
        """Return the exposure read back, as soon as light stops counting and before readout."""

    @abstractmethod
    def read(self) -> Frame:
        """Wait for the last exposure's readout and hand over its frame, once, to keep."""

    def require_in_range(self, exposure_ms: float) -> None:
        shortest_ms, longest_ms = self.exposure_range_ms
        if not shortest_ms <= exposure_ms <= longest_ms:
            raise DeviceError(
                f"An exposure of {exposure_ms:g} ms is outside the camera's range of "
                f"{shortest_ms:g}-{longest_ms:g} ms."
            )

    def require_on_sensor(self, region: Region, binning: int) -> None:
        rows, cols = self.sensor_shape
        if not (
            0 <= region.top <= rows - region.rows
            and 0 <= region.left <= cols - region.cols
            and min(region.rows, region.cols) >= binning
        ):
            raise DeviceError(
                f"The region of {region.rows} x {region.cols} pixels at row {region.top}, column "
                f"{region.left} must lie on the {rows} x {cols} sensor and hold at least one bin."
            )


class Shutter(Device):
    """Lets light through or not: a blade, a switched lamp, or a person with a lens cap."""

    #: True if a person works it, so that neither connecting nor leaving closes it.
    by_hand: ClassVar[bool] = False

    @abstractmethod
    def set_open(self, is_open: bool) -> None:
        """Return once the light has really changed. Safe to repeat."""


type Target = Literal["white", "chart", "ruler", "empty"]
type Piece = Literal["tumor", "normal", "margin", "resection"]
type Site = Literal["oral", "thyroid"]


@dataclass(frozen=True)
class Phantom:
    """A simulated specimen. Pieces with one `patient_seed` share that patient's optics."""

    patient_seed: int
    piece: Piece = "margin"
    site: Site = "oral"
    piece_seed: int = 0


@dataclass(frozen=True)
class PhantomTruth:
    """Full-sensor labels in the standard classes, and again by type of tissue."""

    labels: LabelImage
    tissue_types: LabelImage


class Stage(ABC):
    """Mixed into a simulated camera, to do what an operator does by hand on a real rig."""

    @abstractmethod
    def place(self, item: Target | Phantom) -> PhantomTruth | None:
        """Put something in the middle of the field. A phantom returns its known labels."""

    @abstractmethod
    def set_light(self, is_on: bool) -> None:
        """Do what the operator of a manual shutter has just confirmed."""
