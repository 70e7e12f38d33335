"""Messages from a worker process, with their large arrays crossing in shared memory."""

import pickle
import threading
from itertools import accumulate, pairwise
from multiprocessing.connection import Connection
from multiprocessing.shared_memory import SharedMemory
from multiprocessing.synchronize import Semaphore
from typing import Any

SLOT_BYTES = 48 * 2**20

_SMALL_BYTES = 2**16
_SLOT_WAIT_S = 2.0


class Channel:
    """One end of a pipe, and a slot of shared memory that holds one message's arrays at a time."""

    def __init__(self, pipe: Connection, memory: SharedMemory, slot_is_free: Semaphore) -> None:
        self._pipe, self._memory, self._slot_is_free = pipe, memory, slot_is_free
        self._sending = threading.Lock()

    def send(self, message: Any) -> None:
        buffers: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(message, protocol=5, buffer_callback=buffers.append)
        edges = [0, *accumulate(each.raw().nbytes for each in buffers)]
        fits = _SMALL_BYTES < edges[-1] <= self._memory.size
        if fits and self._slot_is_free.acquire(timeout=_SLOT_WAIT_S):
            for each, (start, end) in zip(buffers, pairwise(edges), strict=True):
                self._slot[start:end] = each.raw()
        else:
            outline, edges = pickle.dumps(message, protocol=5), []
        with self._sending:
            self._pipe.send((outline, edges))

    def receive(self) -> Any:
        """The next message. Raises `EOFError` or `OSError` once the other process has gone."""
        outline, edges = self._pipe.recv()
        buffers = [bytearray(self._slot[start:end]) for start, end in pairwise(edges)]
        if edges:
            self._slot_is_free.release()
        return pickle.loads(outline, buffers=buffers)

    @property
    def _slot(self) -> memoryview:
        assert self._memory.buf is not None
        return self._memory.buf
