"""Work on other threads, with answers on the main one and late answers dropped."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from hsiscope.core.errors import Cancelled
from hsiscope.core.progress import Progress, silent


class Lane(QObject):
    """Runs one piece of work at a time. Newer work cancels older, whose answer never arrives.

    That is what stops one specimen's late picture from landing on the next.
    """

    succeeded = Signal()
    #: With the exception, unless `run` was given a handler for it.
    failed = Signal(object)
    _call = Signal(object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._pool = ThreadPoolExecutor(1)
        self._current: threading.Event | None = None
        self._call.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def is_busy(self) -> bool:
        return self._current is not None

    def run[T](
        self,
        work: Callable[[Progress], T],
        done: Callable[[T], None],
        progress: Progress = silent,
        failed: Callable[[Exception], None] | None = None,
    ) -> None:
        """`work` is given a `Progress` that raises `Cancelled` once it has been superseded."""
        self.cancel()
        self._current = stale = threading.Event()
        shown = ("", -1)

        def report(step: str, fraction: float) -> None:
            nonlocal shown
            if stale.is_set():
                raise Cancelled
            if (now := (step, int(fraction * 100))) != shown:
                shown = now
                self._call.emit(stale, lambda: progress(step, fraction))

        def finish(future: Future[Any]) -> None:
            self._current = None
            if isinstance(error := future.exception(), Exception):
                (failed or self.failed.emit)(error)
            else:
                self.succeeded.emit()
                done(future.result())

        future = self._pool.submit(lambda: None if stale.is_set() else work(report))
        future.add_done_callback(lambda _: self._call.emit(stale, lambda: finish(future)))

    def cancel(self) -> None:
        if self._current:
            self._current.set()
            self._current = None

    def shut_down(self) -> None:
        self.cancel()
        self._pool.shutdown()

    def _deliver(self, stale: threading.Event, call: Callable[[], None]) -> None:
        if not stale.is_set():
            call()
