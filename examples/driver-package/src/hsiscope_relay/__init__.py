"""A lamp on an imaginary serial relay, which answers `SET 1` or `SET 0` with its new state."""

from pydantic import Field

from hsiscope.core.errors import DeviceError
from hsiscope_drivers.port_device import PortShutter
from hsiscope_drivers.transport import PortSettings


class RelaySettings(PortSettings):
    settling_ms: float = Field(
        default=100, ge=0, le=2000, description="Time for the lamp to brighten or fade."
    )


class RelayShutter(PortShutter[RelaySettings]):
    Settings = RelaySettings

    def _connect(self) -> None:
        self._link.set_baud(9600)
        self._link.discard_input()
        self.identity = self._ask("ID?", "RELAY [ -~]+")
        self.set_open(False)

    def set_open(self, is_open: bool) -> None:
        if self._ask(f"SET {is_open:d}", "[01]") != f"{is_open:d}":
            raise DeviceError("The relay did not switch. Check its power supply.")
        self._clock.sleep(self._settings.settling_ms / 1000)

    def _ask(self, command: str, form: str) -> str:
        reply = self._link.ask(f"{command}\n", ".*?\n")
        return self._link.parse(form, reply.strip())[0]
