"""Writing a cube's values into a file, one band after another."""

import threading
from pathlib import Path
from typing import BinaryIO

import numpy as np

from hsiscope.core.cube import Cube
from hsiscope.core.progress import Progress
from hsiscope.core.stream import Block, feed_cube

PLANE_DTYPE = np.dtype("<f4")


def write_planes(cube: Cube, path: Path, offset: int, progress: Progress) -> None:
    """Fill an existing file from `offset` with the cube as float32 (band, row, col)."""
    with path.open("r+b") as file:
        feed_cube(cube, [_PlaneWriter(file, offset, cube.shape)], progress, "Exporting")


class _PlaneWriter:
    # Taller strips make fewer, longer writes.
    row_multiple = 16

    def __init__(self, file: BinaryIO, offset: int, shape: tuple[int, int, int]) -> None:
        self._file, self._offset = file, offset
        _, self._rows, cols = shape
        self._row_bytes = cols * PLANE_DTYPE.itemsize
        self._lock = threading.Lock()

    def add(self, block: Block) -> None:
        values = np.ascontiguousarray(block.values, PLANE_DTYPE)
        with self._lock:
            for band, strip in enumerate(values):
                row = band * self._rows + block.rows.start
                self._file.seek(self._offset + row * self._row_bytes)
                self._file.write(strip.data)
