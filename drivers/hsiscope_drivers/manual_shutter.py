"""A person with a lens cap or a light switch."""

from typing import override

from pydantic import Field

from hsiscope.acquisition.devices import DriverSettings, RigContext, Shutter


class ManualShutterSettings(DriverSettings):
    open_instruction: str = Field(
        default="Uncover the lens and switch the light on.",
        min_length=1,
        description="Shown when light is needed.",
    )
    close_instruction: str = Field(
        default="Cover the lens so that no light reaches the camera.",
        min_length=1,
        description="Shown when darkness is needed.",
    )


class ManualShutter(Shutter):
    Settings = ManualShutterSettings
    identity = "Manual shutter"
    by_hand = True
    timeout_s = 15 * 60.0

    def __init__(self, settings: ManualShutterSettings, context: RigContext) -> None:
        self._settings = settings
        self._ask = context.ask
        self._is_open: bool | None = None

    @override
    def set_open(self, is_open: bool) -> None:
        if is_open != self._is_open:
            self._is_open = None  # An operator who cancels may have done it anyway.
            self._ask(
                self._settings.open_instruction if is_open else self._settings.close_instruction
            )
            self._is_open = is_open

    @override
    def close(self) -> None:
        self._is_open = None
