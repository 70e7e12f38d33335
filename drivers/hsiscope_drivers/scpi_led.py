"""A SCPI LED driver, such as the Thorlabs DC2200, used as a shutter: on is open."""

from typing import override

from pydantic import Field

from hsiscope.core.errors import DeviceError
from hsiscope_drivers.port_device import PortShutter
from hsiscope_drivers.transport import PortSettings


class ScpiLedSettings(PortSettings):
    brightness_percent: float | None = Field(
        default=None,
        gt=0,
        le=100,
        description="Run at this constant brightness. Unset, as on the front panel.",
    )
    settling_ms: float = Field(
        default=20, ge=0, le=2000, description="Time for the light to steady after switching."
    )


class ScpiLed(PortShutter[ScpiLedSettings]):
    Settings = ScpiLedSettings

    @override
    def _connect(self) -> None:
        if self._link.is_stream:
            self._link.send("#\n")  # Spoils any half-sent command.
        self._link.discard_input()
        self.identity = self._query("*IDN?", "[ -~]+,[ -~]+")
        self.set_open(False)
        if (percent := self._settings.brightness_percent) is not None:
            self._set("SOURCE1:MODE CB")
            self._set(f"SOURCE1:CBRIGHTNESS:BRIGHTNESS {percent:g}")
            # References taken at one brightness are no good at another.
            self.identity += f", {percent:g} %"

    @override
    def set_open(self, is_open: bool) -> None:
        state = "ON" if is_open else "OFF"
        self._set(f"OUTPUT1:STATE {state}")
        if (self._query("OUTPUT1:STATE?", "0|1|OFF|ON") in ("1", "ON")) != is_open:
            raise DeviceError(
                f"The LED did not switch {state.lower()}. Check its cable and the interlock."
            )
        self._clock.sleep(self._settings.settling_ms / 1000)

    def _set(self, command: str) -> None:
        """A command has no reply, and a refusal shows only in the error queue."""
        self._link.send("*CLS\n")
        self._link.send(f"{command}\n")
        error = self._query("SYST:ERR?", r"[-+]?\d+,[ -~]*")
        if int(error.partition(",")[0]):
            raise DeviceError(
                f"The LED driver refused {command!r} with {error}. Check the LED's cable, its "
                "current limit and the interlock."
            )

    def _query(self, query: str, form: str) -> str:
        return self._link.parse(form, self._link.ask(f"{query}\n", r"[^\n]*\n").strip())[0]
