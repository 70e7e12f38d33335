"""Keeping a cohort's arrays on disk once they would crowd memory."""

import tempfile
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.errors import InputError

MEMORY_BYTES = 2**30
# Many arrays share a file, because each mapping holds a file descriptor.
_FILE_BYTES = 2**29


class Shelf:
    """Past its allowance of memory, it hands back views of nameless files in `folder`.

    The files vanish with the last view of them, even if the process is killed.
    """

    def __init__(self, folder: Path | None = None, memory_bytes: int = MEMORY_BYTES) -> None:
        self._folder, self._memory_bytes = folder, memory_bytes
        self._file: IO[bytes] | None = None
        self._mapped: NDArray[Any] = np.empty(0, np.uint8)
        self._used = 0

    def beside(self) -> Shelf:
        """A new shelf in the same place, for arrays that will not be kept as long."""
        return Shelf(self._folder, min(self._memory_bytes, MEMORY_BYTES // 2))

    def put[Item: np.generic](self, array: NDArray[Item]) -> NDArray[Item]:
        if array.nbytes <= self._memory_bytes:
            self._memory_bytes -= array.nbytes
            return array
        try:
            if self._file is None or self._used + array.nbytes > len(self._mapped):
                self._file = self._new_file(max(array.nbytes, _FILE_BYTES))
            # Written through the file: a full disk is then an error, and not a crash.
            self._file.seek(self._used)
            self._file.write(np.ascontiguousarray(array).data)
            self._file.flush()
        except OSError as error:
            raise InputError(
                f"Cannot keep the cohort on disk in {self._folder or tempfile.gettempdir()}: "
                f"{error.strerror or error}. Free some space, or write the result elsewhere."
            ) from error
        stored = self._mapped[self._used : self._used + array.nbytes]
        self._used += -(-array.nbytes // 64) * 64
        return stored.view(array.dtype).reshape(array.shape)

    def _new_file(self, size: int) -> IO[bytes]:
        self.__del__()
        file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115 (outlives this call)
        file.truncate(size)
        self._mapped, self._used = np.asarray(np.memmap(file, np.uint8, "r+", shape=size)), 0
        return file

    def __del__(self) -> None:
        if self._file:
            self._file.close()
