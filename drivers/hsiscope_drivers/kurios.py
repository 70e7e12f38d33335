"""Thorlabs Kurios liquid crystal tunable filter."""

import re
from collections.abc import Iterator
from typing import Literal, override

from pydantic import Field

from hsiscope.core.errors import DeviceError
from hsiscope_drivers.port_device import PortFilter
from hsiscope_drivers.transport import NUMBER, PortSettings

type Bandwidth = Literal["wide", "medium", "narrow"]

_BANDWIDTH_CODES: dict[Bandwidth, int] = {"wide": 2, "medium": 4, "narrow": 8}
_READY = 2
_WARM_UP_TIMEOUT_S = 60.0

# The controller cannot say when it has settled. These worst cases are unverified.
_SWITCHING_MS = {"WB1": 40.0, "XL1": 70.0}
_VB1_SWITCHING_MS = {"wide": 100.0, "medium": 150.0, "narrow": 230.0}
_SLOWEST_MS = 250.0


class KuriosSettings(PortSettings):
    bandwidth: Bandwidth | None = Field(
        default=None, description="Width of the passband. Unset, the widest that the head has."
    )
    settling_ms: float | None = Field(
        default=None,
        ge=0,
        le=10_000,
        description="Wait after each step. Unset, the worst case for the model and bandwidth.",
    )


class Kurios(PortFilter[KuriosSettings]):
    Settings = KuriosSettings

    @override
    def _connect(self) -> None:
        self._link.set_baud(115200)
        # Spoil any half-sent command, and read past old replies and the power-up prompt.
        self._link.ask("#\r", ".*?CMD_[^>]*>")
        self._link.discard_input()
        model = self._ask("*IDN?", r"[ -~]+")[0]
        self._wait(
            self._until(
                lambda: self._value("ST") == _READY,
                _WARM_UP_TIMEOUT_S,
                "The filter is still warming up. Leave it on and connect again in a few minutes.",
            )
        )
        span = self._ask("SP?", rf"WLmax=({NUMBER})\s+WLmin=({NUMBER})")
        self.range_nm = (float(span[2]), float(span[1]))
        self._ask("OM=1")  # In the other modes a sequence or a voltage sets the wavelength.
        bandwidth = self._choose_bandwidth()
        # References taken at one bandwidth are no good at another.
        self.identity = f"{model}, {bandwidth}"
        chosen_ms = self._settings.settling_ms
        self._settling_ms = (
            _worst_switching_ms(model, bandwidth) if chosen_ms is None else chosen_ms
        )

    def _choose_bandwidth(self) -> Bandwidth:
        """Always set, since the head may have been left in black mode."""
        mask = int(self._value("OH"))
        offered = [name for name, code in _BANDWIDTH_CODES.items() if mask & code]
        bandwidth = self._settings.bandwidth or next(iter(offered), "wide")
        if bandwidth not in offered:
            raise DeviceError(
                f"This head has no {bandwidth} bandwidth. Choose from: {', '.join(offered)}."
            )
        self._ask(f"BW={_BANDWIDTH_CODES[bandwidth]}")
        if self._value("BW") != _BANDWIDTH_CODES[bandwidth]:
            raise DeviceError(f"The filter did not change to {bandwidth}. Switch it off and on.")
        return bandwidth

    @override
    def _move(self, wavelength_nm: float, from_nm: float | None) -> Iterator[None]:
        whole_nm = round(wavelength_nm)  # Only whole numbers are known to be taken by every unit.
        self._ask(f"WL={whole_nm}")
        self._settle(self._settling_ms)
        self._confirm(whole_nm, self._value("WL"), tolerance_nm=0.5)
        yield from ()

    def _value(self, key: str) -> float:
        return float(self._ask(f"{key}?", rf"(?:{key}=)?({NUMBER})")[1])

    def _ask(self, command: str, form: str = "") -> re.Match[str]:
        """Every command ends in a prompt, which must be read even when nothing precedes it."""
        reply = self._link.ask(f"{command}\r", "[^>]*>")[:-1].strip()
        if "CMD_" in reply:
            raise DeviceError(
                f"The filter refused {command!r} with {reply!a}. Check that its head is attached, "
                "and reconnect."
            )
        return self._link.parse(form, reply)


def _worst_switching_ms(model: str, bandwidth: Bandwidth) -> float:
    by_head = _SWITCHING_MS | {"VB1": _VB1_SWITCHING_MS[bandwidth]}
    return next((time_ms for head, time_ms in by_head.items() if head in model), _SLOWEST_MS)
