"""Handing work from the sweep to another thread, in order and without loss."""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Self

from hsiscope.core.errors import Cancelled, StudyError

_STALL_LIMIT_S = 60.0
_POLL_S = 0.02


class Relay[T]:
    """Passes items to `consume` on one thread. Its first fault is raised in the sender.

    Leaving the `with` block waits for every item that was sent, even after a fault in the sender.
    """

    def __init__(self, consume: Callable[[T], None], name: str) -> None:
        self._consume = consume
        self._pool = ThreadPoolExecutor(1, name)
        self._pending: deque[Future[None]] = deque()
        self._has_failed = False

    def send(self, item: T) -> None:
        self._pending.append(self._pool.submit(self._pass_on, item))

    def wait_for_room(self, backlog: int, cancel: threading.Event | None = None) -> None:
        """Return once no more than `backlog` items are waiting."""
        deadline_s = time.monotonic() + _STALL_LIMIT_S
        while self._pending and (self._pending[0].done() or len(self._pending) > backlog):
            if wait([self._pending[0]], _POLL_S).done:
                self._pending.popleft().result()
                deadline_s = time.monotonic() + _STALL_LIMIT_S
            elif cancel and cancel.is_set():
                raise Cancelled
            elif time.monotonic() > deadline_s:
                raise StudyError(
                    f"The disk has taken no band for {_STALL_LIMIT_S:.0f} s. "
                    "Check the drive that holds the study."
                )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        try:
            self.wait_for_room(0)
        except Exception:
            if error_type is None:
                raise
        finally:
            self._pool.shutdown(wait=not self._pending, cancel_futures=True)

    def _pass_on(self, item: T) -> None:
        # After a fault, a later band would be written in the failed one's place.
        if self._has_failed:
            return
        try:
            self._consume(item)
        except BaseException:
            self._has_failed = True
            raise
