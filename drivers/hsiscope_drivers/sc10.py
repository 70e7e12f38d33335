"""Thorlabs SC10 shutter controller."""

import re
from contextlib import suppress
from typing import Literal, override

from pydantic import Field

from hsiscope.core.errors import DeviceError
from hsiscope_drivers.port_device import PortShutter
from hsiscope_drivers.transport import PortSettings

_BLADE_TIMEOUT_S = 1.0
_TOGGLES = 2


class SC10Settings(PortSettings):
    baud: Literal[9600, 115200] = Field(default=9600, description="Speed of the serial line.")
    settling_ms: float = Field(
        default=40, ge=0, le=1000, description="Time for the blade to clear or cover the beam."
    )


class SC10(PortShutter[SC10Settings]):
    Settings = SC10Settings

    @override
    def _connect(self) -> None:
        self._link.set_baud(self._settings.baud)
        # Spoils any half-sent command, and is the first after opening, which often fails.
        with suppress(DeviceError):
            self._link.ask("#\r", ".*?#\r.*?> ")
        self._link.discard_input()
        self.identity = self._repeatable("id?", "[ -~]+")
        if "CMD_" in self.identity:  # Firmware versions differ in which of the two they know.
            self.identity = self._repeatable("*idn?", "[ -~]+")
        self._repeatable("mode=1", "")  # Only in manual mode does enabled mean open.
        self.set_open(False)

    @override
    def set_open(self, is_open: bool) -> None:
        # The controller has only a toggle, and loses replies. A toggle with no reply may or may
        # not have happened, so each one follows a fresh reading of the state.
        toggles = 0
        while self._flag("ens?") != is_open:
            if toggles == _TOGGLES:
                raise self._stuck(is_open)
            toggles += 1
            with suppress(DeviceError):
                self._exchange("ens", "")
        deadline_s = self._clock.now_s() + _BLADE_TIMEOUT_S
        while self._flag("closed?") == is_open:
            if self._clock.now_s() > deadline_s:
                raise self._stuck(is_open)
            self._clock.sleep(0.01)
        if toggles:
            self._clock.sleep(self._settings.settling_ms / 1000)

    def _stuck(self, is_open: bool) -> DeviceError:
        advice = (
            "Its interlock has tripped: close the interlock circuit and try again."
            if self._flag("interlock?")
            else "Check the key switch and the cable to the shutter head."
        )
        return DeviceError(f"The shutter did not {'open' if is_open else 'close'}. {advice}")

    def _flag(self, query: str) -> bool:
        return self._repeatable(query, "[01]") == "1"

    def _repeatable(self, command: str, form: str) -> str:
        """Send a command that does no harm twice, again if its reply is lost."""
        with suppress(DeviceError):
            return self._exchange(command, form)
        return self._exchange(command, form)

    def _exchange(self, command: str, form: str) -> str:
        # The prompt ends in a space, which would otherwise lead the next echo.
        reply = self._link.ask(f"{command}\r", ".*?> ")
        return self._link.parse(rf"{re.escape(command)}\r\s*({form})\s*> ", reply)[1]
