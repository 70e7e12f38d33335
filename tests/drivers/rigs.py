"""Every driver on every transport, ready to connect."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from typing import Any

import pytest

from hsiscope.acquisition.devices import Filter, RigContext, VirtualClock
from hsiscope_drivers.emulators import cables
from hsiscope_drivers.emulators.base import Emulator
from hsiscope_drivers.emulators.cornerstone import CornerstoneEmulator
from hsiscope_drivers.emulators.kurios import KuriosEmulator
from hsiscope_drivers.emulators.sc10 import SC10Emulator
from hsiscope_drivers.emulators.scpi_led import ScpiLedEmulator
from hsiscope_drivers.emulators.varispec import VariSpecEmulator

ROUTES = ("pty", "tcp", "visa-pty", "visa-tcp")
DEMO_CAMERA = {
    "adapter": "DemoCamera",
    "device": "DCam",
    "properties": {"OnCameraCCDXSize": "1392", "OnCameraCCDYSize": "1040", "PixelType": "16bit"},
}
# Short enough to wait out. A busy machine uses none of it up: see tests/steady_time.py.
SHORT_TIMEOUT_S = 0.3


@dataclass(frozen=True)
class Instrument:
    kind: str
    driver: str
    emulator: Callable[..., Emulator]
    state: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)


def _cornerstone(model: str) -> Instrument:
    settings = {"model": model, "range_nm": (400, 1000)}
    return Instrument("filter", "cornerstone", CornerstoneEmulator, {"model": model}, settings)


FILTERS = {
    "varispec": Instrument("filter", "varispec", VariSpecEmulator),
    "kurios": Instrument("filter", "kurios", KuriosEmulator),
    "260": _cornerstone("260"),
    "260B": _cornerstone("260B"),
}
SHUTTERS = {
    "sc10": Instrument("shutter", "sc10", SC10Emulator),
    "led": Instrument("shutter", "scpi-led", ScpiLedEmulator),
}
INSTRUMENTS = FILTERS | SHUTTERS


class Lab:
    """Connects drivers and serves emulators on one virtual clock, and clears them all away."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self.clock = VirtualClock()
        self.instructions: list[str] = []
        self.context = RigContext(clock=self.clock, ask=self.instructions.append)

    def connect(self, kind: str, driver: str, **settings: Any) -> Any:
        driver_class = entry_points(group=f"hsiscope.{kind}")[driver].load()
        device = driver_class(driver_class.Settings(**settings), self.context)
        self._cleanup.callback(device.close)
        return device

    def serve(self, instrument: str | Instrument, route: str = "tcp", **state: Any) -> Served:
        if "pty" in route and sys.platform == "win32":
            pytest.skip("needs pseudo-terminals")
        if isinstance(instrument, str):
            instrument = INSTRUMENTS[instrument]
        emulator = instrument.emulator(clock=self.clock, **instrument.state | state)
        emulator.serve(cables.PtyCable() if "pty" in route else None)
        self._cleanup.callback(emulator.stop)
        port = {"port": emulator.port}
        if "visa" in route:
            port = {"port": emulator.visa_port, "visa_library": "@py"}
        return Served(self, instrument, emulator, port)

    def settle(self, device: Filter) -> float:
        """Wait as a sweep does, and return the longest single wait, which leaves out polling."""
        longest_s = 0.0
        while (left_s := device.settling_left_s()) > 0:
            self.clock.sleep(left_s)
            longest_s = max(longest_s, left_s)
        return longest_s

    def go(self, device: Filter, wavelength_nm: float) -> float:
        device.tune(wavelength_nm)
        self.settle(device)
        return device.wavelength_nm()

    def settling_s(self, device: Filter, wavelength_nm: float) -> float:
        device.tune(wavelength_nm)
        return self.settle(device)


@dataclass(frozen=True)
class Served:
    lab: Lab
    instrument: Instrument
    emulator: Any
    port: dict[str, str]

    def connect(self, **settings: Any) -> Any:
        settings = self.port | self.instrument.settings | settings
        return self.lab.connect(self.instrument.kind, self.instrument.driver, **settings)
