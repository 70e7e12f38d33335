"""A Cornerstone 260 or 260B monochromator on its RS-232 port."""

import re
from dataclasses import dataclass, field
from typing import Literal, override

from hsiscope_drivers.emulators.base import Emulator

_UNKNOWN_COMMAND, _BAD_PARAMETER, _POSITION_REFUSED = 1, 2, 3


@dataclass(kw_only=True, eq=False)
class CornerstoneEmulator(Emulator):
    terminator: str = "\n"
    echoes: bool = True

    model: Literal["260", "260B"] = "260B"
    longest_nm: float = 1600.0
    gratings: int = 2
    move_s: float = 0.0
    #: How far from the wavelength asked for the nearest motor step lies.
    step_error_nm: float = 0.01

    wavelength_nm: float = 500.01
    grating: int = 1
    units: str = "NM"
    shutter: str = "C"
    handshake: bool = False
    error_code: int = 0
    _from_nm: float = field(default=0.0, init=False)
    _arrives_at_s: float = field(default=0.0, init=False)

    @override
    def _answer(self, command: str) -> str:
        word, _, argument = command.upper().partition(" ")
        lines = []
        if word.endswith("?"):
            lines += self._report(word)
        elif word:
            self.error_code = self._set(word, argument.strip()) or self.error_code
        if self.handshake:
            lines.append(self._status())
        return "".join(f"{line}\r\n" for line in lines)

    def _status(self) -> str:
        if self.error_code:
            return "32"
        return "00" if self.model == "260B" else "0"

    def _report(self, query: str) -> list[str]:
        is_idle = self.clock.now_s() >= self._arrives_at_s
        readings = {
            "WAVE?": f"{self.wavelength_nm if is_idle else self._from_nm:.2f}",
            "SHUTTER?": self.shutter,
            "INFO?": f"Cornerstone {self.model},SN0001,V1.0",
            "STB?": self._status(),
            "ERROR?": str(self.error_code),
        }
        if self.model == "260B":
            readings |= {"*IDN?": "Newport Corp,CS260B,0001,1.0", "IDLE?": str(int(is_idle))}
            self.echoes |= query == "INFO?"
        if query not in readings:
            self.error_code = _UNKNOWN_COMMAND
            return []
        if query == "ERROR?":
            self.error_code = 0
        return [readings[query]]

    def _set(self, word: str, argument: str) -> int:
        """Returns an error code, or 0."""
        match word:
            case "GOWAVE" if re.fullmatch(r"\d+(\.\d*)?", argument):
                return self._go(float(argument) * (1000 if self.units == "UM" else 1))
            case "GRAT" if argument.isdecimal() and 1 <= int(argument) <= self.gratings:
                self.grating = int(argument)
                return self._go(self.wavelength_nm)
            case "UNITS" if argument in ("NM", "UM"):
                self.units = argument
            case "SHUTTER" if argument in ("O", "C"):
                self.shutter = argument
            case "HANDSHAKE" if argument in ("0", "1"):
                self.handshake = argument == "1"
            case "GOWAVE" | "GRAT" | "UNITS" | "SHUTTER" | "HANDSHAKE":
                return _BAD_PARAMETER
            case _:
                return _UNKNOWN_COMMAND
        return 0

    def _go(self, wavelength_nm: float) -> int:
        if wavelength_nm > self.longest_nm:
            return _POSITION_REFUSED
        self._from_nm, self.wavelength_nm = self.wavelength_nm, wavelength_nm + self.step_error_nm
        if self.model == "260":
            self._occupy(self.move_s)
        else:
            self._arrives_at_s = self.clock.now_s() + self.move_s
        return 0
