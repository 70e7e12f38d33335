"""Writing a cube's values into a file, one band after another."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.cube import Cube
from hsiscope.core.progress import Progress
from hsiscope.core.stream import Block, feed_cube

PLANE_DTYPE = np.dtype("<f4")

# Taller strips make fewer, longer writes.
_STRIP_ROWS = 16


def write_planes(cube: Cube, path: Path, offset: int, progress: Progress) -> None:
    """Fill an existing file from `offset` with the cube as float32 (band, row, col)."""
    with path.open("r+b") as file:
        writer = _PlaneWriter(file, offset, cube.shape, PLANE_DTYPE)
        feed_cube(cube, [writer], progress, "Exporting")


def write_stored(
    array: NDArray[Any],
    path: Path,
    offset: int,
    dtype: np.dtype[Any],
    done: Callable[[float], None],
) -> None:
    """The same for an array (band, row, col) of any layout, whose numbers are kept."""
    rows = array.shape[1]
    with path.open("r+b") as file:
        writer = _PlaneWriter(file, offset, array.shape, dtype)
        for top in range(0, rows, _STRIP_ROWS):
            writer.write(top, array[:, top : top + _STRIP_ROWS])
            done(min((top + _STRIP_ROWS) / rows, 1))


class _PlaneWriter:
    row_multiple = _STRIP_ROWS

    def __init__(
        self, file: BinaryIO, offset: int, shape: tuple[int, ...], dtype: np.dtype[Any]
    ) -> None:
        self._file, self._offset, self._dtype = file, offset, dtype
        _, self._rows, cols = shape
        self._row_bytes = cols * dtype.itemsize
        self._lock = threading.Lock()

    def add(self, block: Block) -> None:
        self.write(block.rows.start, block.values)

    def write(self, top: int, values: NDArray[Any]) -> None:
        strips = np.ascontiguousarray(values, self._dtype)
        with self._lock:
            for band, strip in enumerate(strips):
                self._file.seek(self._offset + (band * self._rows + top) * self._row_bytes)
                self._file.write(strip.data)
