"""Writing a cube's values into a file, one band after another."""

import os
import sys
import threading
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.cube import Cube, StoredCube
from hsiscope.core.progress import Progress
from hsiscope.core.stream import Block, feed_band, feed_cube

PLANE_DTYPE = np.dtype("<f4")

# Taller strips make fewer, longer writes.
_STRIP_ROWS = 16
_BYTES_BETWEEN_FLUSHES = 100 * 10**6


def write_planes(cube: Cube, path: Path, offset: int, progress: Progress) -> None:
    """Fill an existing file from `offset` with the cube as float32 (band, row, col)."""
    with path.open("r+b") as file:
        writer = _PlaneWriter(file, offset, cube.shape, PLANE_DTYPE)
        if cube.is_planar:  # then the file is written from start to end, which is quickest
            for band in range(cube.shape[0]):
                feed_band(cube, band, [writer])
                progress("Exporting", (band + 1) / cube.shape[0])
        else:
            feed_cube(cube, [writer], progress, "Exporting")


def write_stored(
    cube: StoredCube, path: Path, offset: int, dtype: np.dtype[Any], progress: Progress
) -> None:
    """The same with the cube's numbers as they are stored."""
    bands, rows, _ = cube.shape
    depth, height = (1, rows) if cube.is_planar else (bands, _STRIP_ROWS)
    corners = [(band, top) for band in range(0, bands, depth) for top in range(0, rows, height)]
    with path.open("r+b") as file:
        writer = _PlaneWriter(file, offset, cube.shape, dtype)
        for done, (band, top) in enumerate(corners, 1):
            writer.write(band, top, cube.stored[band : band + depth, top : top + height])
            progress("Copying", done / len(corners))


class _PlaneWriter:
    row_multiple = _STRIP_ROWS

    def __init__(
        self, file: BinaryIO, offset: int, shape: tuple[int, ...], dtype: np.dtype[Any]
    ) -> None:
        self._file, self._offset, self._dtype = file, offset, dtype
        _, self._rows, cols = shape
        self._row_bytes = cols * dtype.itemsize
        self._unflushed_bytes = 0
        self._lock = threading.Lock()

    def add(self, block: Block) -> None:
        values = np.ascontiguousarray(block.values, self._dtype)
        with self._lock:
            self.write(block.bands.start or 0, block.rows.start, values)
            self._unflushed_bytes += values.nbytes
            if self._unflushed_bytes > _BYTES_BETWEEN_FLUSHES:
                self._flush()

    def write(self, first_band: int, top: int, values: NDArray[Any]) -> None:
        for band, strip in enumerate(np.ascontiguousarray(values, self._dtype), first_band):
            self._file.seek(self._offset + (band * self._rows + top) * self._row_bytes)
            self._file.write(strip.data)

    def _flush(self) -> None:
        """Left to pile up in the system's cache, an export crowds out its source and slows."""
        self._unflushed_bytes = 0
        self._file.flush()
        os.fsync(self._file.fileno())
        if sys.platform == "linux":
            os.posix_fadvise(self._file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
