"""The outside of a worker process: starting it, giving it jobs, and noticing its end."""

import multiprocessing
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.shared_memory import SharedMemory
from typing import Any

from hsiscope.core.threads import keep_blas_single_threaded
from hsiscope.processes.channel import SLOT_BYTES, Channel
from hsiscope.processes.link import Message, run_worker

# A vendor library that hangs while holding the interpreter's lock stops even the heartbeat.
SILENCE_LIMIT_S = 30.0


class Worker:
    """One spawned process that runs the service class named `module:Class`.

    `on_message` is called on a thread of this object's, and last of all with None, once the
    process has gone for whatever reason.
    """

    def __init__(self, service_name: str, on_message: Callable[[Message | None], None]) -> None:
        spawn = multiprocessing.get_context("spawn")
        self._memory = SharedMemory(create=True, size=SLOT_BYTES)
        slot_is_free = spawn.Semaphore(1)
        their_orders, self._orders = spawn.Pipe(duplex=False)
        self._news, their_news = spawn.Pipe(duplex=False)
        self._channel = Channel(self._news, self._memory, slot_is_free)
        self._process = spawn.Process(
            target=run_worker,
            args=(service_name, their_orders, their_news, self._memory, slot_is_free),
            daemon=True,
        )
        keep_blas_single_threaded()  # the new process inherits it, ahead of importing NumPy
        self._process.start()
        their_orders.close()
        their_news.close()
        self._listener = threading.Thread(target=self._listen, args=(on_message,), daemon=True)
        self._listener.start()

    @property
    def pid(self) -> int | None:
        return self._process.pid

    def send(self, *order: Any) -> None:
        with suppress(OSError):  # its death is reported through `on_message`
            self._orders.send(order)

    def stop(self, grace_s: float) -> None:
        """Let the process finish tidily for up to `grace_s`, then kill it."""
        self._orders.close()
        self._listener.join(grace_s)
        if self._listener.is_alive():
            self._process.kill()
            self._listener.join()

    def _listen(self, on_message: Callable[[Message | None], None]) -> None:
        with suppress(EOFError, OSError):
            while True:
                if (message := self._channel.receive(SILENCE_LIMIT_S)).kind != "heartbeat":
                    on_message(message)
        self._process.kill()
        self._process.join()
        self._news.close()
        self._memory.close()
        self._memory.unlink()
        on_message(None)
