"""Averaging pixels into square cells."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.cube import Values
from hsiscope.core.stream import Block

_USUAL_CELL_MM = 0.1


def cells_in(length_mm: float, cell_mm: float | None) -> int:
    """At least one. Cells of unknown size are taken to be as wide as a model's usually are."""
    return max(round(length_mm / (cell_mm or _USUAL_CELL_MM)), 1)


def cell_count(pixels: int, cell_px: int) -> int:
    """Cells along one axis. The last may be partly filled."""
    return -(-pixels // cell_px)


def cell_sums(values: NDArray[Any], cell_px: int) -> Values:
    """Sum the last two axes over cells of `cell_px` x `cell_px`."""
    # Adding strided views is several times faster than reducing over short axes.
    rows = values[..., ::cell_px, :].astype(np.float32)
    for offset in range(1, cell_px):
        part = values[..., offset::cell_px, :]
        rows[..., : part.shape[-2], :] += part
    cells = rows[..., ::cell_px].copy()
    for offset in range(1, cell_px):
        part = rows[..., offset::cell_px]
        cells[..., : part.shape[-1]] += part
    return cells


def cell_means(block: Block, cell_px: int) -> Values:
    """The mean of each cell's valid values, as (band, row, col). NaN where it has none."""
    if cell_px == 1:
        return block.values.copy()
    sums = cell_sums(block.filled, cell_px)
    heights, widths = (
        np.minimum(size - np.arange(0, size, cell_px), cell_px).astype(np.float32)
        for size in block.values.shape[1:]
    )
    counts = np.outer(heights, widths)
    bands, rows, cols = block.invalid
    if bands.size:
        counts = np.tile(counts, (len(sums), 1, 1))
        np.subtract.at(counts, (bands, rows // cell_px, cols // cell_px), np.float32(1))
        counts[counts == 0] = np.nan
    sums /= counts
    return sums


def binned_plane(plane: Values, cell_px: int) -> Values:
    """`cell_means` of one (row, col) image."""
    means: Values = cell_means(Block(slice(0, 1), slice(0, len(plane)), plane[None]), cell_px)[0]
    return means


def expand_cells(cells: NDArray[Any], cell_px: int, shape: tuple[int, int]) -> NDArray[Any]:
    """Give each pixel of a (row, col) image its cell's value."""
    return cells.repeat(cell_px, axis=1)[:, : shape[1]].repeat(cell_px, axis=0)[: shape[0]]
