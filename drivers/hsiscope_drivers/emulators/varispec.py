"""A VariSpec filter, in either of the dialects that units are known to speak."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar, override

from hsiscope_drivers.emulators.base import Emulator, ignore

_INITIALISE_S, _EXERCISE_S = 30.0, 12.0
# The worst downward step measured on a 50 ms head took 72 ms.
_DOWNWARD_FACTOR = 72 / 50
_SYNTAX, _READ_ONLY, _NOT_INITIALISED, _OUT_OF_RANGE = 1, 2, 4, 12


@dataclass(kw_only=True, eq=False)
class VariSpecEmulator(Emulator):
    immediate_bytes: ClassVar[str] = "!@\x1b"
    baud: int = 115200
    echoes: bool = True

    range_nm: tuple[float, float] = (400.0, 720.0)
    response_s: float = 0.05
    serial_number: int = 50527
    #: Called with the wavelength and the time that the optics will take to reach it.
    on_tune: Callable[[float, float], None] = ignore

    #: Lower case on whole numbers and an extra space before decimals, unlike the manual.
    field_dialect: bool = True
    #: After a refused wavelength, report a star and not the last good one.
    star_after_refusal: bool = False
    #: How long tuning holds up the queue: up to 0.3 s on RS-232 units. `!` reports idle after
    #: this, before the optics have settled.
    processing_s: float = 0.0

    wavelength_nm: float = 550.0
    reply_format: int = 0
    sync_divider: int = 1
    error_code: int = 0
    initialised: bool = True
    exercised: bool = True
    asleep: bool = False
    palette_nm: list[float] = field(default_factory=list)
    _was_refused: bool = field(default=False, init=False)
    _latest_letter: str = field(default="", init=False)

    @override
    def _answer_at_once(self, byte: str) -> str:
        if byte == "\x1b":
            if self._is_busy():  # Work that is cut short has to be done again.
                self.initialised &= self._latest_letter != "I"
                self.exercised &= self._latest_letter != "E"
            self._line = ""
            self._queue.clear()
            self._occupy(0)
            return ""
        if self.asleep:
            return ""
        if byte == "!":
            return "<" if self._is_busy() else ">"
        bits = {
            0x01: self.initialised,
            0x02: self.exercised,
            0x04: bool(self.palette_nm),
            0x08: self.reply_format != 0,
            0x20: self.error_code != 0,
        }
        return chr(0x40 + sum(bit for bit, is_set in bits.items() if is_set))

    @override
    def _answer(self, command: str) -> str:
        letter, argument = command[:1].upper(), command[1:].strip()
        self._latest_letter = letter
        if self.asleep:
            self.asleep = (letter, argument) != ("A", str(self.serial_number))
        elif argument == "?":
            return self._report(letter)
        elif re.fullmatch(r"-?\d+(\.\d*)?", argument):
            self._set(letter, float(argument))
            return self._report(letter) if self.reply_format == 2 else ""
        elif command:
            self.error_code = _SYNTAX
        return ""

    def _set(self, letter: str, value: float) -> None:
        match letter:
            case "W":
                self._tune(value)
            case "B" if value in (0, 1, 2):
                self.reply_format = int(value)
            case "G":
                self.sync_divider = int(value)
            case "R":
                self.error_code = 0
            case "I" if value == 1:
                self.initialised = True
                self._occupy(_INITIALISE_S)
            case "E":
                self.exercised = True
                self._occupy(_EXERCISE_S * value)
            case "C":
                self.palette_nm.clear()
            case "D":
                self.palette_nm.append(value)
            case "S":
                self.asleep = value == self.serial_number
            case "A" | "I":
                pass
            case _:
                self.error_code = _READ_ONLY if letter in "VY" else _SYNTAX

    def _tune(self, wavelength_nm: float) -> None:
        in_range = self.range_nm[0] <= wavelength_nm <= self.range_nm[1]
        self._was_refused = not (self.initialised and in_range)
        if self._was_refused:
            self.error_code = _OUT_OF_RANGE if self.initialised else _NOT_INITIALISED
            return
        factor = _DOWNWARD_FACTOR if wavelength_nm < self.wavelength_nm else 1
        self.wavelength_nm = wavelength_nm
        self.on_tune(wavelength_nm, self.processing_s + self.response_s * factor)
        self._occupy(self.processing_s)

    def _report(self, letter: str) -> str:
        whole_numbers = {
            "B": self.reply_format,
            "G": self.sync_divider,
            "R": self.error_code,
            "I": int(self.initialised),
            "A": 1,
            "C": 0,
            "E": 0,
        }
        match letter:
            case "V":
                layout = "137 {:.2f} {:.2f} {}" if self._is_brief else "v   137{:8.2f}{:8.2f} {}"
                return layout.format(*self.range_nm, self.serial_number) + self.terminator
            case "W" if self._was_refused and self.star_after_refusal:
                return self._decimal("W", "*")
            case "W":
                return self._decimal("W", f"{self.wavelength_nm:.2f}")
            case "Y":
                return self._decimal("Y", "30.80")
            case "D":
                entries = (self._decimal("D", f"{entry_nm:.2f}") for entry_nm in self.palette_nm)
                return self._whole("D", len(self.palette_nm)) + "".join(entries)
            case _ if letter in whole_numbers:
                return self._whole(letter, whole_numbers[letter])
        self.error_code = _SYNTAX
        return ""

    @property
    def _is_brief(self) -> bool:
        return self.reply_format == 1

    def _whole(self, letter: str, value: int) -> str:
        letter = letter.lower() if self.field_dialect else letter
        return (f"{value}" if self._is_brief else f"{letter}{value:6}") + self.terminator

    def _decimal(self, letter: str, value: str) -> str:
        padding = "  " if self.field_dialect else " "
        return (value if self._is_brief else letter + padding + value) + self.terminator
