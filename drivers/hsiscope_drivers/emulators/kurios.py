"""A Kurios controller and its head. Sequence tables are left out."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import override

from hsiscope_drivers.emulators.base import Emulator, ignore


@dataclass(kw_only=True, eq=False)
class KuriosEmulator(Emulator):
    baud: int = 115200

    model: str = "VB1"
    range_nm: tuple[float, float] = (420.0, 730.0)
    #: High byte 1 for visible and 2 for near-infrared; low byte, the bandwidth modes it has.
    head_code: int = 0x10F
    response_s: float = 0.1
    #: Called with the wavelength and the time that the optics will take to reach it.
    on_tune: Callable[[float, float], None] = ignore

    #: Acknowledge a setting with the prompt alone, with no empty line before it.
    bare_prompt: bool = False
    #: The time on the clock at which the head is warm.
    warm_at_s: float = 0.0

    wavelength_nm: float = 550.0
    bandwidth_code: int = 2
    control_mode: int = 1
    #: The prompt sent at power-up has not been read yet.
    just_powered: bool = False

    @override
    def _answer(self, command: str) -> str:
        stale_prompt, self.just_powered = ">" * self.just_powered, False
        if setting := re.fullmatch(r"(WL|BW|OM)=(\d+(?:\.\d*)?)", command.upper()):
            text = "" if self._set(setting[1], float(setting[2])) else "CMD_ARG_RANGE_ERR"
        else:
            text = self._readings().get(command.upper(), "CMD_NOT_DEFINED")
        return stale_prompt + (">" if self.bare_prompt and not text else f"{text}\r>")

    def _readings(self) -> dict[str, str]:
        return {
            "*IDN?": f"THORLABS KURIOS-{self.model} SN-00000001 HW1.0 FW3.1 CN-00000001",
            "SP?": f"WLmax={self.range_nm[1]:.3f}\rWLmin={self.range_nm[0]:.3f}",
            "OH?": f"OH={self.head_code}",
            "WL?": f"WL={self.wavelength_nm:.3f}",
            "BW?": f"BW={self.bandwidth_code}",
            "OM?": f"OM={self.control_mode}",
            "ST?": f"ST={2 if self.clock.now_s() >= self.warm_at_s else 1}",
            "TP?": "TP=40.0",
        }

    def _set(self, key: str, value: float) -> bool:
        if key == "WL" and self.range_nm[0] <= value <= self.range_nm[1]:
            if self.control_mode == 1:
                self.wavelength_nm = value
                self.on_tune(value, self.response_s)
        elif key == "BW" and value in (1, 2, 4, 8) and self.head_code & int(value):
            self.bandwidth_code = int(value)
        elif key == "OM" and value in range(1, 6):
            self.control_mode = int(value)
        else:
            return False
        return True
