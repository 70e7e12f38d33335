"""Messages from a worker process, with their large arrays crossing in shared memory."""

import pickle
import threading
from collections.abc import Iterable, Iterator
from multiprocessing.shared_memory import SharedMemory
from multiprocessing.synchronize import Semaphore
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

SLOT_BYTES = 8 * 2**20

_SMALL_BYTES = 2**16
_SLOT_WAIT_S = 2.0

type Bytes = NDArray[np.uint8]


class PipeEnd(Protocol):
    """What `multiprocessing.Pipe` gives, which is of another class on Windows."""

    def send(self, obj: Any) -> None: ...

    def recv(self) -> Any: ...

    def poll(self, timeout: float) -> bool: ...


class Channel:
    """One end of a pipe, and a slot of shared memory through which arrays cross piece by piece.

    NumPy does the copying, since it lets the window's thread run meanwhile.
    """

    def __init__(self, pipe: PipeEnd, memory: SharedMemory, slot_is_free: Semaphore) -> None:
        self._pipe, self._memory, self._slot_is_free = pipe, memory, slot_is_free
        self._sending = threading.Lock()

    def send(self, message: Any) -> None:
        buffers: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(message, protocol=5, buffer_callback=buffers.append)
        arrays = [np.frombuffer(each.raw(), np.uint8) for each in buffers]
        with self._sending:
            self._pipe.send((outline, [each.size for each in arrays]))
            for piece in _pieces(arrays):
                # A reader that has died never frees the slot, and only the pipe can tell so.
                if piece.size > _SMALL_BYTES and self._slot_is_free.acquire(timeout=_SLOT_WAIT_S):
                    self._slot(piece.size)[:] = piece
                    self._pipe.send(None)
                else:
                    self._pipe.send(piece)

    def receive(self, patience_s: float) -> Any:
        """Raises `EOFError` or `OSError` once the other process has gone, or fallen silent."""
        outline, sizes = self._next(patience_s)
        arrays = [np.empty(size, np.uint8) for size in sizes]
        for piece in _pieces(arrays):
            if (piped := self._next(patience_s)) is None:
                piece[:] = self._slot(piece.size)
                self._slot_is_free.release()
            else:
                piece[:] = piped
        return pickle.loads(outline, buffers=arrays)

    def _next(self, patience_s: float) -> Any:
        if not self._pipe.poll(patience_s):
            raise TimeoutError
        return self._pipe.recv()

    def _slot(self, size: int) -> Bytes:
        return np.ndarray(size, np.uint8, self._memory.buf)


def _pieces(arrays: Iterable[Bytes]) -> Iterator[Bytes]:
    for each in arrays:
        for start in range(0, each.size, SLOT_BYTES):
            yield each[start : start + SLOT_BYTES]
