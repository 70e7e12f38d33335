"""Calling a device on a thread of its own, so that a hung one cannot hang its caller."""

import logging
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any

from hsiscope.acquisition.devices import Device
from hsiscope.core.errors import Cancelled, DeviceError, HsiscopeError
from hsiscope.core.signals import short_waits_s

_ABANDONED_GRACE_S = 1.5
_log = logging.getLogger(__name__)


class Watched[D: Device]:
    """A connected device whose every call has a deadline and whose every fault bears its name."""

    #: For reading attributes only. Methods go through `call`.
    device: D

    def __init__(self, name: str, connect: Callable[[], D], connect_timeout_s: float) -> None:
        self.name = name
        self._is_hung = False
        #: A call that its caller stopped waiting for, and that may still be under way.
        self._abandoned: Future[Any] | None = None
        self._jobs = queue.Queue[tuple[Callable[[], Any], Future[Any]]]()
        # Not an executor, whose threads are joined at exit: this one may never return.
        self._thread = threading.Thread(target=self._serve, name=name, daemon=True)
        self._thread.start()
        try:
            self._run(lambda: setattr(self, "device", connect()), connect_timeout_s)
        except BaseException:
            self._release(connect_timeout_s)
            raise

    def call[T](
        self, action: Callable[[D], T], extra_s: float = 0.0, cancel: threading.Event | None = None
    ) -> T:
        """Run `action` on the device, allowing `extra_s` beyond its own `timeout_s`.

        `cancel` ends the wait for a slow call, which is left to finish on the device's thread.
        """
        return self._run(lambda: action(self.device), self.device.timeout_s + extra_s, cancel)

    def close(self) -> None:
        """Release the device: now, or if it is hung, whenever it wakes."""
        self._release(self.device.timeout_s)

    def _release(self, timeout_s: float) -> None:
        self._jobs.shutdown()
        if self._is_free():
            self._thread.join(timeout_s)

    def _is_free(self) -> bool:
        """An abandoned call gets only a moment to end, since it may be waiting for a person."""
        if self._is_hung or not self._thread.is_alive():
            return False
        return self._abandoned is None or bool(wait([self._abandoned], _ABANDONED_GRACE_S).done)

    def _run[T](
        self, job: Callable[[], T], timeout_s: float, cancel: threading.Event | None = None
    ) -> T:
        if not self._is_free():
            raise DeviceError(f"{self.name}: it is not responding. Reconnect the rig.")
        outcome: Future[T] = Future()
        try:
            self._jobs.put((job, outcome))
            for wait_s in short_waits_s(timeout_s):
                if wait([outcome], wait_s).done:
                    break
                if cancel and cancel.is_set():
                    raise Cancelled
        except KeyboardInterrupt, Cancelled:
            self._abandoned = outcome
            raise
        except queue.ShutDown:
            raise DeviceError(f"{self.name}: it is disconnected. Reconnect the rig.") from None
        if not outcome.done():
            self._is_hung = True
            raise DeviceError(
                f"{self.name}: no answer within {timeout_s:.3g} s. Check its power and cable, "
                "then reconnect the rig."
            )
        try:
            return outcome.result()
        except Cancelled:
            raise
        except Exception as error:
            detail = error if isinstance(error, HsiscopeError) else f"the driver failed: {error!r}"
            raise DeviceError(f"{self.name}: {detail}") from error

    def _serve(self) -> None:
        with suppress(queue.ShutDown):
            while True:
                job, outcome = self._jobs.get()
                try:
                    outcome.set_result(job())
                except Exception as error:
                    outcome.set_exception(error)
        try:
            if hasattr(self, "device"):
                self.device.close()
        except Exception:
            _log.exception("%s did not close cleanly", self.name)
