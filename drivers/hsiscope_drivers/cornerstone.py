"""Newport / Oriel Cornerstone 260 and 260B monochromators."""

import re
from collections.abc import Iterator
from typing import Literal, override

from pydantic import Field, field_validator

from hsiscope.core.errors import DeviceError
from hsiscope_drivers.port_device import PortFilter
from hsiscope_drivers.transport import NUMBER, PortSettings

_LONGEST_MOVE_S = 60.0
_ERRORS = {
    1: "an unknown command",
    2: "a bad parameter",
    3: "a position it cannot reach",
    6: "a missing accessory",
    8: "a failure to find its home position",
}


class CornerstoneSettings(PortSettings):
    model: Literal["260", "260B"] = Field(
        description="The 260B reports the end of a move differently from the older 260."
    )
    range_nm: tuple[float, float] = Field(
        description="Usable range of the grating and order filter, which the device cannot report."
    )
    grating: int | None = Field(
        default=None, ge=1, le=3, description="Grating to select. Unset, the one in place."
    )
    settling_ms: float = Field(
        default=0, ge=0, le=10_000, description="Extra wait once the grating has stopped."
    )
    move_timeout_s: float = Field(
        default=30, gt=0, le=_LONGEST_MOVE_S, description="The longest that a move may take."
    )

    @field_validator("range_nm")
    @classmethod
    def _ascends(cls, range_nm: tuple[float, float]) -> tuple[float, float]:
        if not 0 < range_nm[0] < range_nm[1]:
            raise ValueError("give the shortest wavelength and then the longest, both above 0")
        return range_nm


class Cornerstone(PortFilter[CornerstoneSettings]):
    Settings = CornerstoneSettings
    connect_timeout_s = 4 * _LONGEST_MOVE_S + 60

    @override
    def _connect(self) -> None:
        self._end = "\r\n" if self._link.is_stream else "\n"
        self._unechoed: list[str] = []
        self._link.set_baud(9600)
        self._synchronise()
        if int(self._query("STB?", r"\d+")):
            self._query("ERROR?", r"\d+")  # Reading clears what an earlier program left.
        # On a 260B, INFO? would turn the echo back on.
        self.identity = self._query("INFO?" if self._settings.model == "260" else "*IDN?", "[ -~]+")
        self.range_nm = self._settings.range_nm
        self._wait(self._run("UNITS NM"))
        if self._settings.grating is not None:
            self._wait(self._run(f"GRAT {self._settings.grating}"))
            self.identity += f", grating {self._settings.grating}"
        # Its own shutter is too slow for routine use, so it stays open behind the rig's.
        self._wait(self._run("SHUTTER O"))

    def _synchronise(self) -> None:
        """Read past old replies, even those of a move under way, to one that cannot be a number."""
        if self._link.is_stream:
            self._link.send("#" + self._end)  # Spoils any half-sent command.
        self._link.send("HANDSHAKE 0" + self._end)  # It would add a status line to every reply.
        self._link.send("SHUTTER?" + self._end)
        self._wait(self._slow_reply(r"(?:.*?\n)??[OC]\r?\n"))
        self._link.discard_input()

    def _slow_reply(self, reply: str) -> Iterator[None]:
        yield from self._link.await_reply(reply, self._settings.move_timeout_s)

    @override
    def _move(self, wavelength_nm: float, from_nm: float | None) -> Iterator[None]:
        yield from self._run(f"GOWAVE {wavelength_nm:.3f}")
        self._settle(self._settings.settling_ms)
        # The grating stops at the nearest motor step.
        self._confirm(wavelength_nm, float(self._query("WAVE?", NUMBER)), tolerance_nm=0.5)

    def _run(self, command: str) -> Iterator[None]:
        """Send a command, which has no reply, and yield until it has been carried out."""
        timeout_s = self._settings.move_timeout_s
        self._send(command)
        if self._settings.model == "260":  # It answers nothing until the move is over.
            self._send("STB?")
            reply = yield from self._link.await_reply(self._reply(), timeout_s)
            status = self._value(reply, r"\d+")
        else:
            yield from self._until(
                lambda: self._query("IDLE?", "[01]") == "1",
                timeout_s,
                f"The monochromator is still moving after {timeout_s:g} s. Switch it off and on.",
            )
            status = self._query("STB?", r"\d+")
        if int(status):
            code = int(self._query("ERROR?", r"\d+"))
            raise DeviceError(
                f"The monochromator answered {command!r} with error {code}, "
                f"{_ERRORS.get(code, 'listed in its manual')}. Check model, grating and range_nm."
            )

    def _send(self, command: str) -> None:
        self._link.send(command + self._end)
        self._unechoed.append(command)

    def _query(self, query: str, form: str) -> str:
        self._send(query)
        return self._value(self._link.receive(self._reply()), form)

    def _reply(self) -> str:
        """One line after the echoes, which RS-232 sends by default and USB and GPIB never."""
        sent, self._unechoed = self._unechoed, []
        return "".join(rf"(?:{re.escape(line)}\r?\n)?+" for line in sent) + r"[^\n]*\n"

    def _value(self, reply: str, form: str) -> str:
        return self._link.parse(form, reply.removesuffix("\n").rpartition("\n")[2].strip())[0]
