"""A connected rig: one or two filters, a camera and a shutter."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Self

from hsiscope.acquisition.devices import (
    Camera,
    CameraMode,
    Clock,
    Filter,
    Phantom,
    PhantomTruth,
    Region,
    RigContext,
    Shutter,
    Stage,
    Target,
    VirtualClock,
    nobody_to_ask,
)
from hsiscope.acquisition.protocol import Protocol
from hsiscope.acquisition.rig_settings import DeviceChoice, Kind, RigSettings
from hsiscope.acquisition.watchdog import Watched
from hsiscope.core.errors import InputError

_STAGE_TIMEOUT_S = 60.0


def connect_device(kind: Kind, choice: DeviceChoice, context: RigContext) -> Watched[Any]:
    driver, settings = choice.resolve(kind)
    port = getattr(settings, "port", None)
    name = f"{kind.capitalize()} ({choice.driver}{f' on {port}' if port else ''})"
    return Watched(name, lambda: driver(settings, context), driver.connect_timeout_s)


def context_for(settings: RigSettings, ask: Callable[[str], None]) -> RigContext:
    return RigContext(VirtualClock() if settings.virtual_clock else Clock(), ask)


class Rig:
    """Connects every device, or none. `ask` shows the operator an instruction and waits."""

    def __init__(self, settings: RigSettings, ask: Callable[[str], None] = nobody_to_ask) -> None:
        self.settings = settings
        self.context = context_for(settings, ask)
        for kind, choice in settings.choices():
            choice.resolve(kind)  # a misspelt setting should not wait for slow devices to start
        with ExitStack() as connected:
            devices = []
            for kind, choice in settings.choices():
                devices.append(connect_device(kind, choice, self.context))
                connected.callback(devices[-1].close)
            stand_ins = [each.name for each in devices if each.device.simulated]
            if stand_ins and not devices[-1].device.simulated:
                raise InputError(
                    f"{stand_ins[0]} is simulated, so it would do nothing to the light that this "
                    "real camera sees. Choose the real device's driver."
                )
            self._connected = connected.pop_all()
        self.shutter: Watched[Shutter] = devices[0]
        self.filters: list[Watched[Filter]] = sorted(devices[1:-1], key=lambda f: f.device.range_nm)
        self.camera: Watched[Camera] = devices[-1]
        #: The head that the operator last confirmed is in the light path.
        self.head_in_place = self.filters[0] if len(self.filters) == 1 else None

    @property
    def simulated(self) -> bool:
        return self.camera.device.simulated

    @property
    def has_stage(self) -> bool:
        """Whether the rig places tiles and specimens by itself, as the simulator does."""
        return isinstance(self.camera.device, Stage)

    def place(self, item: Target | Phantom) -> PhantomTruth | None:
        """Have the simulator put something in the field. On a real rig this does nothing."""
        stage = self.camera.device
        if not isinstance(stage, Stage):
            return None
        return self.camera.call(lambda _: stage.place(item), _STAGE_TIMEOUT_S)

    def set_shutter(self, is_open: bool) -> None:
        self.shutter.call(lambda shutter: shutter.set_open(is_open))
        stage = self.camera.device
        if self.shutter.device.by_hand and isinstance(stage, Stage):
            stage.set_light(is_open)

    def have_placed(self, target: Target, instruction: str) -> None:
        """Get a target into the field: by asking the operator, unless the rig can do it."""
        if self.has_stage:
            self.place(target)
        else:
            self.context.ask(instruction)

    def head_for(self, wavelength_nm: float) -> Watched[Filter]:
        """Always the shorter head where two overlap, so that whites and scans agree."""
        for head in self.filters:
            low_nm, high_nm = head.device.range_nm
            if low_nm <= wavelength_nm <= high_nm:
                return head
        ranges = " and ".join(
            f"{head.name} covers {head.device.range_nm[0]:g}–{head.device.range_nm[1]:g} nm"
            for head in self.filters
        )
        raise InputError(
            f"This rig cannot tune to {wavelength_nm:g} nm: {ranges}. Narrow the sweep"
            + (", or add a second filter to the rig." if len(self.filters) == 1 else ".")
        )

    def prepare(self, protocol: Protocol) -> CameraMode:
        """Check a protocol against every device, set the camera up, and return its mode."""
        for wavelength_nm in protocol.wavelengths_nm:
            self.head_for(wavelength_nm)
        mode = self.camera.call(lambda camera: camera.configure(protocol.camera_mode))
        shortest_ms, longest_ms = self.camera.device.exposure_range_ms
        if protocol.exposure_ms and not shortest_ms <= protocol.exposure_ms <= longest_ms:
            raise InputError(
                f"{self.camera.name} exposes for {shortest_ms:g} to {longest_ms:g} ms, "
                f"not {protocol.exposure_ms:g} ms."
            )
        return mode

    def close(self) -> None:
        self._connected.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def region_of(mode: CameraMode) -> Region:
    """The region of a mode that was read back from a camera."""
    assert mode.region is not None
    return Region(*mode.region)


def frame_shape(mode: CameraMode) -> tuple[int, int]:
    region = region_of(mode)
    return region.rows // mode.binning, region.cols // mode.binning
