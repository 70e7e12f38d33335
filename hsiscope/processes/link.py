"""The inside of a worker process: it runs a service's methods as jobs, one at a time."""

import os
import pkgutil
import queue
import signal
import threading
import time
import traceback
from contextlib import closing, suppress
from dataclasses import dataclass
from multiprocessing.shared_memory import SharedMemory
from multiprocessing.synchronize import Semaphore
from typing import Any, Literal

from hsiscope.acquisition.operator import await_answer
from hsiscope.core.errors import Cancelled, HsiscopeError
from hsiscope.core.signals import ENDING_SIGNALS
from hsiscope.processes.channel import Channel, PipeEnd

HEARTBEAT_S = 1.0

_PROGRESS_INTERVAL_S = 0.05
_ORPHAN_GRACE_S = 15.0


@dataclass(frozen=True)
class Message:
    """From a worker, about one job. Every job ends with one `done` or `failed`."""

    job: int
    kind: Literal["event", "progress", "ask", "done", "failed", "heartbeat"]
    payload: Any = None


class WorkerFault(Exception):
    """An error in a worker that was not foreseen. `trace` holds code locations and no data."""

    def __init__(self, summary: str, trace: str = "") -> None:
        super().__init__(summary)
        self.trace = trace


class Link:
    """What a service uses to talk to the window while it runs a job."""

    def __init__(self, orders: PipeEnd, channel: Channel) -> None:
        self._orders, self._channel = orders, channel
        self._jobs = queue.Queue[tuple[int, str, tuple[Any, ...]]]()
        self._cancels: dict[int, threading.Event] = {}
        self._answers: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._is_leaving = False
        self._job = 0
        self._progress_at_s = 0.0
        #: Set when the running job is cancelled.
        self.cancel = threading.Event()
        #: The latest value that the window has set under each name.
        self.controls: dict[str, Any] = {}

    @property
    def has_backlog(self) -> bool:
        return not self._jobs.empty()

    def emit(self, event: Any) -> None:
        self._send(Message(self._job, "event", event))

    def progress(self, step: str, fraction: float) -> None:
        if self.cancel.is_set():
            raise Cancelled
        if fraction >= 1 or time.monotonic() > self._progress_at_s + _PROGRESS_INTERVAL_S:
            self._progress_at_s = time.monotonic()
            self._send(Message(self._job, "progress", (step, fraction)))

    def ask(self, instruction: str) -> None:
        def ask() -> None:
            if self._is_leaving:
                raise Cancelled
            self._send(Message(self._job, "ask", instruction))

        if not await_answer(instruction, ask, self._answers):
            raise Cancelled

    def serve(self, service_name: str) -> None:
        for task in (self._take_orders, self._beat):
            threading.Thread(target=task, daemon=True).start()
        service = pkgutil.resolve_name(service_name)(self)
        with closing(service), suppress(queue.ShutDown):
            while True:
                self._job, method, arguments = self._jobs.get()
                self.cancel = self._cancels[self._job]
                self._send(self._outcome(getattr(service, method), arguments))
                del self._cancels[self._job]

    def _outcome(self, method: Any, arguments: tuple[Any, ...]) -> Message:
        try:
            return Message(self._job, "done", method(*arguments))
        except HsiscopeError as error:
            return Message(self._job, "failed", error)
        except Exception as error:
            trace = "".join(traceback.format_tb(error.__traceback__))
            return Message(self._job, "failed", WorkerFault(repr(error), trace))

    def _take_orders(self) -> None:
        with suppress(EOFError, OSError):
            while order := self._orders.recv():
                match order:
                    case ("run", job, method, arguments):
                        self._cancels[job] = threading.Event()
                        self._jobs.put((job, method, arguments))
                    case ("cancel", job):
                        self._cancels.get(job, threading.Event()).set()
                    case ("answer", is_confirmed):
                        self._answers.put(is_confirmed)
                    case ("set", name, value):
                        self.controls[name] = value
        # The window has closed or died: stop the sweep, which closes the shutter, and leave.
        self._is_leaving = True
        self._jobs.shutdown(immediate=True)
        for cancel in list(self._cancels.values()):
            cancel.set()
        self._answers.put(False)
        time.sleep(_ORPHAN_GRACE_S)
        os._exit(1)

    def _beat(self) -> None:
        while True:
            self._send(Message(0, "heartbeat"))
            time.sleep(HEARTBEAT_S)

    def _send(self, message: Message) -> None:
        with suppress(OSError):
            self._channel.send(message)


def run_worker(
    service_name: str, orders: PipeEnd, news: PipeEnd, memory: SharedMemory, free: Semaphore
) -> None:
    # These reach every process of a terminal. The window decides, and its end is seen on the pipe.
    for number in {signal.SIGINT, *ENDING_SIGNALS} - {signal.SIGTERM}:
        signal.signal(number, signal.SIG_IGN)
    Link(orders, Channel(news, memory, free)).serve(service_name)
