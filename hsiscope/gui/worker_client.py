"""A worker process as the window sees it: jobs with callbacks on the main thread."""

import itertools
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal

from hsiscope.core.errors import Cancelled, HsiscopeError
from hsiscope.core.progress import Progress, silent
from hsiscope.processes.link import Message
from hsiscope.processes.worker import Worker

_GRACE_S = 5.0


class WorkerDied(HsiscopeError):
    """A worker process crashed, was killed, or stopped answering."""


def ignore(_: Any) -> None:
    pass


@dataclass(frozen=True)
class _Job:
    done: Callable[[Any], None]
    failed: Callable[[Exception], None]
    event: Callable[[Any], None]
    progress: Progress


class WorkerClient(QObject):
    """Starts its process with the first job, and again after it has died."""

    #: An instruction for the operator, to be met with `answer`.
    asked = Signal(str)
    died = Signal()
    _received = Signal(int, object)

    def __init__(self, service_name: str, title: str, parent: QObject) -> None:
        super().__init__(parent)
        self._service_name, self._title = service_name, title
        self._worker: Worker | None = None
        self._generation = 0
        self._is_shut_down = False
        self._jobs: dict[int, _Job] = {}
        self._numbers = itertools.count(1)
        self._stopping: list[threading.Thread] = []
        self._received.connect(self._dispatch)

    @property
    def pid(self) -> int | None:
        return self._worker.pid if self._worker else None

    @property
    def is_idle(self) -> bool:
        return not self._jobs

    def submit(
        self,
        method: str,
        *arguments: Any,
        failed: Callable[[Exception], None],
        done: Callable[[Any], None] = ignore,
        event: Callable[[Any], None] = ignore,
        progress: Progress = silent,
    ) -> int:
        """Queue a call of one of the service's methods. One of `done` or `failed` follows."""
        number = next(self._numbers)
        self._jobs[number] = _Job(done, failed, event, progress)
        self._send("run", number, method, arguments)
        return number

    def cancel(self, job: int) -> None:
        if job in self._jobs:
            self._send("cancel", job)

    def answer(self, is_confirmed: bool) -> None:
        if self._worker:
            self._send("answer", is_confirmed)

    def set_control(self, name: str, value: Any) -> None:
        self._send("set", name, value)

    def stop(self, grace_s: float = _GRACE_S) -> None:
        """End the process without waiting. Its jobs fail as cancelled once it has gone."""
        if self._worker:
            self._stopping.append(threading.Thread(target=self._worker.stop, args=(grace_s,)))
            self._stopping[-1].start()

    def shut_down(self) -> None:
        """End the process and wait for it. No callback follows, and no job starts it again."""
        self._is_shut_down = True
        self._jobs.clear()
        self._generation += 1
        self.stop()
        self._worker = None
        for thread in self._stopping:
            thread.join()

    def _send(self, *order: Any) -> None:
        if self._is_shut_down:
            return
        if self._worker is None:
            self._worker = Worker(
                self._service_name, partial(self._received.emit, self._generation)
            )
        self._worker.send(*order)

    def _dispatch(self, generation: int, message: Message | None) -> None:
        if generation != self._generation:
            return
        if message is None:
            self._bury()
        elif message.kind == "ask":
            self.asked.emit(message.payload)
        elif message.kind == "progress":
            self._jobs[message.job].progress(*message.payload)
        elif message.kind == "event":
            self._jobs[message.job].event(message.payload)
        else:
            job = self._jobs.pop(message.job)
            (job.done if message.kind == "done" else job.failed)(message.payload)

    def _bury(self) -> None:
        was_asked, self._stopping = bool(self._stopping), []
        jobs, self._jobs, self._worker = self._jobs, {}, None
        self._generation += 1
        error = WorkerDied(f"The process that runs {self._title} crashed or stopped answering.")
        for job in jobs.values():
            job.failed(Cancelled() if was_asked else error)
        self.died.emit()
