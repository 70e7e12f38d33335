"""Real drivers, each connected to an emulator of its own that works the simulated bench."""

from contextlib import ExitStack
from typing import Literal, override

from pydantic import Field

from hsiscope.acquisition.devices import DriverSettings, RigContext
from hsiscope_drivers.emulators.base import Emulator
from hsiscope_drivers.emulators.kurios import KuriosEmulator
from hsiscope_drivers.emulators.sc10 import SC10Emulator
from hsiscope_drivers.emulators.varispec import VariSpecEmulator
from hsiscope_drivers.kurios import Kurios, KuriosSettings
from hsiscope_drivers.port_device import PortDevice
from hsiscope_drivers.sc10 import SC10, SC10Settings
from hsiscope_drivers.simulator.bench import Bench
from hsiscope_drivers.transport import REPLY_TIMEOUT_S, PortSettings, ReplyTimeout
from hsiscope_drivers.varispec import VariSpec, VariSpecSettings


class EmulatedSettings(DriverSettings):
    reply_timeout_s: ReplyTimeout = REPLY_TIMEOUT_S


class EmulatedFilterSettings(EmulatedSettings):
    head: Literal["visible", "near-infrared"] = Field(
        default="visible",
        description="Visible heads end near 720 nm, and near-infrared ones start at 650 nm.",
    )


class _Emulated[SettingsT: PortSettings, EmulatorT: Emulator](PortDevice[SettingsT]):
    """Replaces its driver's settings, since the emulator supplies the port."""

    simulated = True
    #: Its switches cause faults.
    emulator: EmulatorT

    def _connect_to(
        self,
        emulator: EmulatorT,
        driver_settings: type[SettingsT],
        settings: EmulatedSettings,
        context: RigContext,
    ) -> None:
        self.emulator = emulator.serve()
        with ExitStack() as on_failure:
            on_failure.callback(emulator.stop)
            timeout_s = settings.reply_timeout_s
            super().__init__(
                driver_settings(port=emulator.port, reply_timeout_s=timeout_s), context
            )
            on_failure.pop_all()
        self.identity = f"Emulated {self.identity}"

    @override
    def close(self) -> None:
        super().close()
        self.emulator.stop()


class EmulatedVariSpec(_Emulated[VariSpecSettings, VariSpecEmulator], VariSpec):
    Settings = EmulatedFilterSettings  # type: ignore[assignment]

    def __init__(self, settings: EmulatedFilterSettings, context: RigContext) -> None:
        emulator = VariSpecEmulator(clock=context.clock, on_tune=Bench.of(context).tune)
        if settings.head == "near-infrared":
            emulator.range_nm, emulator.wavelength_nm = (650.0, 1100.0), 850.0
            emulator.response_s, emulator.serial_number = 0.15, 50528
        self._connect_to(emulator, VariSpecSettings, settings, context)


class EmulatedKurios(_Emulated[KuriosSettings, KuriosEmulator], Kurios):
    Settings = EmulatedFilterSettings  # type: ignore[assignment]

    def __init__(self, settings: EmulatedFilterSettings, context: RigContext) -> None:
        emulator = KuriosEmulator(clock=context.clock, on_tune=Bench.of(context).tune)
        if settings.head == "near-infrared":
            emulator.range_nm, emulator.wavelength_nm = (650.0, 1100.0), 850.0
            emulator.model, emulator.head_code, emulator.response_s = "XE2", 0x209, 0.25
        self._connect_to(emulator, KuriosSettings, settings, context)


class EmulatedSC10(_Emulated[SC10Settings, SC10Emulator], SC10):
    Settings = EmulatedSettings  # type: ignore[assignment]

    def __init__(self, settings: EmulatedSettings, context: RigContext) -> None:
        emulator = SC10Emulator(clock=context.clock, on_light=Bench.of(context).set_light)
        self._connect_to(emulator, SC10Settings, settings, context)
