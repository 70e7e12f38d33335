"""Passing a cube, a piece at a time, to whatever accumulates something from it.

A sweep passes each band as it is taken. A file passes strips of rows, which reads it once
whatever its interleave. A `Sink` takes either, so both share one path.
"""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.cube import ALL, Cube, Values
from hsiscope.core.progress import Progress, silent
from hsiscope.core.threads import single_threaded_blas

# Small enough for a strip's temporaries to stay in the processor's cache.
_STRIP_VALUES = 500_000
_MAX_THREADS = 4

type Index = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Block:
    """Full-width `values` (band, row, col) for some bands and rows. Sinks must not change them."""

    bands: slice
    rows: slice
    values: Values

    @cached_property
    def invalid(self) -> tuple[Index, ...]:
        """The (band, row, col) indices of the NaN values, which are usually few."""
        return np.unravel_index(np.flatnonzero(np.isnan(self.values)), self.values.shape)

    @cached_property
    def filled(self) -> Values:
        """The values with zero for NaN, fit for summing."""
        if not self.invalid[0].size:
            return self.values
        filled = self.values.copy(order="K")
        filled[self.invalid] = 0
        return filled


class Sink(Protocol):
    """Accumulates blocks. Blocks with different rows may arrive at once from several threads."""

    #: Blocks start on a multiple of this many rows, so that a sink can bin them.
    row_multiple: int

    def add(self, block: Block) -> None: ...


def feed_band(cube: Cube, index: int, sinks: Sequence[Sink]) -> None:
    """Pass one band."""
    bands = slice(index, index + 1)
    with single_threaded_blas():
        for rows in _strips(cube, 1, sinks):
            _feed(cube, bands, rows, sinks)


def feed_cube(
    cube: Cube, sinks: Sequence[Sink], progress: Progress = silent, step: str = "Reading"
) -> None:
    """Pass the whole cube."""
    strips = _strips(cube, cube.shape[0], sinks)
    pool = ThreadPoolExecutor(min(os.process_cpu_count() or 1, _MAX_THREADS))
    try:
        with single_threaded_blas():
            fed = pool.map(lambda rows: _feed(cube, ALL, rows, sinks), strips)
            for done, _ in enumerate(fed, 1):
                progress(step, done / len(strips))
    finally:
        pool.shutdown(cancel_futures=True)


def _feed(cube: Cube, bands: slice, rows: slice, sinks: Sequence[Sink]) -> None:
    block = Block(bands, rows, cube.read(bands, rows))
    for sink in sinks:
        sink.add(block)


def _strips(cube: Cube, bands: int, sinks: Sequence[Sink]) -> list[slice]:
    _, rows, cols = cube.shape
    multiple = int(np.lcm.reduce([1, *(sink.row_multiple for sink in sinks)]))
    height = max(round(_STRIP_VALUES / (bands * cols * multiple)), 1) * multiple
    return [slice(top, min(top + height, rows)) for top in range(0, rows, height)]
