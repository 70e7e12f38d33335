"""An SC10 shutter controller. Of its modes, only manual moves the blade."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import override

from hsiscope_drivers.emulators.base import Emulator, ignore


@dataclass(kw_only=True, eq=False)
class SC10Emulator(Emulator):
    echoes: bool = True

    #: Called with whether the blade is open, whenever that may have changed.
    on_light: Callable[[bool], None] = ignore
    blade_s: float = 0.0

    identity_query: str = "id?"
    error_prefix: str = ""
    #: Refuse the next command, as the first after opening the port may be.
    fail_next_command: bool = False
    #: Acknowledge this many toggles without acting on them.
    toggles_to_ignore: int = 0

    enabled: bool = False
    mode: int = 1
    interlock_tripped: bool = False
    _toggled_at_s: float | None = field(default=None, init=False)

    @property
    def is_open(self) -> bool:
        return self.enabled and self.mode == 1 and not self.interlock_tripped

    @override
    def _answer(self, command: str) -> str:
        readings = {
            self.identity_query: "THORLABS SC10 VERSION 1.07",
            "ens?": int(self.enabled),
            "closed?": int(self.is_open == self._is_blade_moving()),
            "interlock?": int(self.interlock_tripped),
            "mode?": self.mode,
        }
        if self.fail_next_command:
            self.fail_next_command = False
            return self._error("CMD_NOT_DEFINED")
        if command in readings:
            return f"{readings[command]}\r> "
        if command == "ens":
            self._toggle()
        elif not command.startswith("mode="):
            return self._error("CMD_NOT_DEFINED")
        elif command[5:] in ("1", "2", "3", "4", "5"):
            self.mode = int(command[5:])
        else:
            return self._error("CMD_ARG_INVALID")
        self.on_light(self.is_open)
        return "> "

    def _toggle(self) -> None:
        if self.toggles_to_ignore:
            self.toggles_to_ignore -= 1
        else:
            self.enabled = not self.enabled
            self._toggled_at_s = self.clock.now_s()

    def _is_blade_moving(self) -> bool:
        since_s = self._toggled_at_s
        return since_s is not None and self.clock.now_s() < since_s + self.blade_s

    def _error(self, name: str) -> str:
        return f"{self.error_prefix}{name}\r> "
