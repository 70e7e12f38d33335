"""What the drivers of instruments on a port share: connecting, waiting, and closing safely."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import override

from hsiscope.acquisition.devices import Device, Filter, RigContext, Shutter
from hsiscope.core.errors import DeviceError
from hsiscope_drivers.transport import Link, PortSettings

_POLL_S = 0.005


class PortDevice[SettingsT: PortSettings](Device):
    connect_timeout_s = 120.0

    def __init__(self, settings: SettingsT, context: RigContext) -> None:
        self._settings = settings
        self._clock = context.clock
        # One call may resynchronise, time out and ask again several times before it gives up.
        self.timeout_s = 3 + 10 * settings.reply_timeout_s
        self._link = Link(settings)
        try:
            self._connect()
        except BaseException:
            self._link.close()
            raise

    @abstractmethod
    def _connect(self) -> None:
        """Bring the device to a known state from any other, and learn what it is."""

    @override
    def close(self) -> None:
        self._link.close()

    def _until(self, is_done: Callable[[], bool], timeout_s: float, failure: str) -> Iterator[None]:
        """Yield each time the device says it is not done, up to a deadline."""
        deadline_s = self._clock.now_s() + timeout_s
        while not is_done():
            if self._clock.now_s() > deadline_s:
                raise DeviceError(failure)
            yield

    def _wait(self, steps: Iterator[None], poll_s: float = 0.1) -> None:
        for _ in steps:
            self._clock.sleep(poll_s)


class PortShutter[SettingsT: PortSettings](PortDevice[SettingsT], Shutter):
    @override
    def close(self) -> None:
        with suppress(DeviceError):
            self.set_open(False)
        super().close()


class PortFilter[SettingsT: PortSettings](PortDevice[SettingsT], Filter):
    """A filter whose move is written as a generator, so that no call blocks on slow hardware."""

    def __init__(self, settings: SettingsT, context: RigContext) -> None:
        self._moving: Iterator[None] = iter(())
        self._queued_nm: float | None = None
        self._reported_nm: float | None = None
        self._settled_at_s = context.clock.now_s()
        super().__init__(settings, context)

    @abstractmethod
    def _move(self, wavelength_nm: float, from_nm: float | None) -> Iterator[None]:
        """Command a move, yielding while the device is busy. Calls `_settle` and `_confirm`."""

    @override
    def tune(self, wavelength_nm: float) -> None:
        self.require_in_range(wavelength_nm)
        # A move that is still owed a reply finishes first, or the replies would be confused.
        self._queued_nm = wavelength_nm
        self.settling_left_s()

    @override
    def settling_left_s(self) -> float:
        try:
            while True:
                for _ in self._moving:
                    return _POLL_S
                if self._queued_nm is None:
                    return max(self._settled_at_s - self._clock.now_s(), 0.0)
                self._moving = self._move(self._queued_nm, self._reported_nm)
                self._queued_nm = self._reported_nm = None
        except DeviceError:
            self._queued_nm = self._reported_nm = None
            raise

    @override
    def wavelength_nm(self) -> float:
        if self._reported_nm is None:
            raise DeviceError("The filter has not confirmed a wavelength. Tune it first.")
        return self._reported_nm

    def _settle(self, settling_ms: float) -> None:
        """Count the optics' settling from now."""
        self._settled_at_s = max(self._settled_at_s, self._clock.now_s() + settling_ms / 1000)

    def _confirm(self, asked_nm: float, reported_nm: float, tolerance_nm: float) -> None:
        if abs(reported_nm - asked_nm) > tolerance_nm:
            raise DeviceError(
                f"The filter reports {reported_nm:g} nm after being sent to {asked_nm:g} nm. "
                "Check that nothing else is controlling it, and reconnect."
            )
        self._reported_nm = reported_nm
