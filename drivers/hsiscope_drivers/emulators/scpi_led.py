"""A DC2200 LED driver, on a byte stream in place of its USBTMC port."""

import re
from dataclasses import dataclass, field
from typing import override

from hsiscope_drivers.emulators.base import Emulator


@dataclass(kw_only=True, eq=False)
class ScpiLedEmulator(Emulator):
    terminator: str = "\n"

    is_open: bool = False
    mode: str = "CC"
    brightness_percent: float = 0.0
    interlock_tripped: bool = False
    errors: list[str] = field(default_factory=list)

    @override
    def _answer(self, command: str) -> str:
        match command.upper().split():
            case ["*IDN?"]:
                return "Thorlabs,DC2200,M00000001,1.0.0\n"
            case ["SYST:ERR?"]:
                return (self.errors.pop(0) if self.errors else '0,"No error"') + "\n"
            case ["OUTPUT1:STATE?"]:
                return f"{self.is_open:d}\n"
            case ["*CLS"]:
                self.errors.clear()
            case ["OUTPUT1:STATE", "ON"] if self.interlock_tripped:
                self.errors.append('-221,"Settings conflict"')
            case ["OUTPUT1:STATE", "ON" | "OFF" as state]:
                self.is_open = state == "ON"
            case ["SOURCE1:MODE", "CB" | "CC" as mode]:
                self.mode = mode
            case ["SOURCE1:CBRIGHTNESS:BRIGHTNESS", percent] if re.fullmatch(r"\d+\.?\d*", percent):
                self.brightness_percent = float(percent)
            case _:
                self.errors.append('-113,"Undefined header"')
        return ""
