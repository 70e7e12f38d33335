"""CRi / PerkinElmer VariSpec liquid crystal tunable filter."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, override

from pydantic import Field

from hsiscope.core.errors import DeviceError
from hsiscope_drivers.port_device import PortFilter
from hsiscope_drivers.transport import NUMBER, PortSettings

_ESCAPE = "\x1b"
_INITIALISED, _EXERCISED, _ERROR_PENDING = 0x01, 0x02, 0x20
# Later USB units; earlier USB and RS-232 units; RS-232 units by DIP switch.
_BAUDS = (115200, 9600, 19200)
_PREPARE_TIMEOUT_S = 90.0
_BUSY_TIMEOUT_S = 3.0

# The device names no model, but its range tells the VIS and XNIR heads from the slower ones.
_FAST_RANGES_NM = {(400, 720), (1200, 2450)}
_FAST_MS, _SLOW_MS = 50.0, 150.0
# The crystals relax more slowly than they are driven: a 50 ms head has taken 72 ms downward.
_DOWNWARD_FACTOR = 1.5
_LONG_JUMP_NM, _LONG_JUMP_FACTOR = 50.0, 2.0

_ERRORS = {
    1: "a command it did not understand",
    4: "tuning before initialisation",
    8: "a failed drive calculation",
    12: "a wavelength out of range",
    13: "a drive level out of range",
    14: "too large a jump",
}


class VariSpecSettings(PortSettings):
    baud: Literal[9600, 19200, 115200] | None = Field(
        default=None, description="Speed of the serial line. Unset, each is tried."
    )
    terminator: Literal["CR", "LF"] = Field(
        default="CR", description="End of line, chosen by a DIP switch on RS-232 units."
    )
    settling_ms: float | None = Field(
        default=None,
        ge=0,
        le=10_000,
        description="Wait after a short upward step; other steps get up to twice as long. Unset, "
        "the head's rated response. A cold filter needs more.",
    )
    serial_number: int | None = Field(
        default=None, ge=0, description="Needed only to wake a filter that was put to sleep."
    )


class VariSpec(PortFilter[VariSpecSettings]):
    Settings = VariSpecSettings
    connect_timeout_s = 2 * _PREPARE_TIMEOUT_S + 90

    @override
    def _connect(self) -> None:
        self._end = "\r" if self._settings.terminator == "CR" else "\n"
        self._find_baud()
        if self._settings.serial_number is not None:
            self._set(f"A {self._settings.serial_number}")
        self._set("B 1")
        self._link.discard_input()  # In auto-confirm format, that command may be answered.
        self._identify()
        self._set("G 0")  # The sync input is live at power-up, and a stray pulse would retune.
        self._set("R 1")
        self._wait(self._until_idle(_BUSY_TIMEOUT_S))
        self._prepare(_INITIALISED, "I 1", "initialise")
        self._prepare(_EXERCISED, "E 1", "exercise its crystals")

    def _find_baud(self) -> None:
        *others, last = _BAUDS if self._settings.baud is None else (self._settings.baud,)
        for baud in others:
            with suppress(DeviceError):
                return self._interrupt(baud)
        return self._interrupt(last)

    def _interrupt(self, baud: int) -> None:
        """Abort any work and half-sent command. The filter echoes this even while asleep."""
        self._link.set_baud(baud)
        self._link.ask(_ESCAPE, f".*?{_ESCAPE}")
        self._link.discard_input()  # Also outlasts the 20 ms that aborting takes.

    def _identify(self) -> None:
        try:
            version = self._query("V", rf"\S+ +({NUMBER}) +({NUMBER}) +(\w+)")
        except DeviceError as error:
            raise DeviceError(
                f"{error} A VariSpec that only echoes is asleep or expects the other terminator: "
                "switch it off and on, or set serial_number or terminator."
            ) from error
        self.range_nm = shortest_nm, longest_nm = float(version[1]), float(version[2])
        self.identity = f"VariSpec {shortest_nm:g}-{longest_nm:g} nm, serial {version[3]}"

    def _prepare(self, done_bit: int, command: str, task: str) -> None:
        # Only when needed: initialising shifts the calibration between a white and its scan.
        if self._status() & done_bit:
            return
        self._set(command)
        self._wait(self._until_idle(_PREPARE_TIMEOUT_S))
        if not self._status() & done_bit:
            raise DeviceError(f"The filter could not {task}. Check the cable to its optics module.")

    @override
    def _move(self, wavelength_nm: float, from_nm: float | None) -> Iterator[None]:
        # The rated response runs from the end of processing, which takes up to 300 ms on RS-232
        # units. Commands run in order, so the answer to a query sent behind this one marks it.
        commands = f"W {wavelength_nm:.2f}{self._end}W ?{self._end}"
        self._link.send(commands)
        reply = yield from self._link.await_reply(self._lines(3))
        self._settle(self._settling_ms(wavelength_nm, from_nm))
        # After a refusal, some units report the old wavelength and others a star.
        reported = self._parse(commands, rf"({NUMBER}|\*)", reply)[1]
        self._check_for_error()
        if reported == "*":
            raise DeviceError(f"The filter refused {wavelength_nm:g} nm. Reconnect it.")
        self._confirm(wavelength_nm, float(reported), tolerance_nm=0.06)
        # Idle can come 40 ms before the optics settle, so it only ever adds to the timed wait.
        yield from self._until_idle(_BUSY_TIMEOUT_S)

    def _settling_ms(self, to_nm: float, from_nm: float | None) -> float:
        step_ms = self._settings.settling_ms
        if step_ms is None:
            step_ms = _FAST_MS if self.range_nm in _FAST_RANGES_NM else _SLOW_MS
        if from_nm is None or abs(to_nm - from_nm) > _LONG_JUMP_NM:
            return step_ms * _LONG_JUMP_FACTOR
        return step_ms * _DOWNWARD_FACTOR if to_nm < from_nm else step_ms

    def _check_for_error(self) -> None:
        """A failed command is echoed like any other, and its code stays until it is cleared."""
        if self._status() & _ERROR_PENDING:
            code = int(self._query("R", r"(\d+)")[1])
            self._set("R 1")
            raise DeviceError(
                f"The filter reports error {code}, {_ERRORS.get(code, 'listed in its manual')}. "
                "Reconnect it, and switch it off and on if that does not help."
            )

    def _until_idle(self, timeout_s: float) -> Iterator[None]:
        return self._until(
            lambda: self._immediate("!", "[<>]") == ">",
            timeout_s,
            f"The filter is still busy after {timeout_s:g} s. Switch it off and on.",
        )

    def _status(self) -> int:
        return ord(self._immediate("@", "[@-o]"))

    def _immediate(self, byte: str, form: str) -> str:
        """These jump the command queue, and are answered by one byte with no terminator."""
        return self._link.parse(byte + form, self._link.ask(byte, ".."))[0][1]

    def _set(self, command: str) -> None:
        line = command + self._end
        self._link.parse(re.escape(line), self._link.ask(line, self._lines(1)))

    def _query(self, letter: str, form: str) -> re.Match[str]:
        line = f"{letter} ?{self._end}"
        return self._parse(line, form, self._link.ask(line, self._lines(2)))

    def _parse(self, echo: str, form: str, reply: str) -> re.Match[str]:
        # Units differ in the case of the leading letter and in the padding after it.
        return self._link.parse(rf"{re.escape(echo)}[A-Za-z]? *{form}\s+", reply)

    def _lines(self, count: int) -> str:
        return rf"(?:[^\r\n]*[\r\n]){{{count}}}"
