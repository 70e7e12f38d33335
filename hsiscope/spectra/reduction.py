"""Reducing each pixel's spectrum to a few numbers, in one pass over the cube."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image

from hsiscope.core.cube import Cube, Values
from hsiscope.core.errors import InputError
from hsiscope.core.progress import Progress, silent
from hsiscope.core.stream import Block, feed_cube
from hsiscope.spectra.binning import cell_count, cell_means
from hsiscope.spectra.regions import sample_spectra, usable_bands

#: From spectra (band, n) to (channel, n).
type Reduction = Callable[[Values], Values]

_MOST_CELLS = 100_000
_COMPONENTS = 12


def reduce_cube(cube: Cube, reduction: Reduction, cell_px: int, progress: Progress) -> Values:
    """(channel, row, col) over cells of `cell_px` x `cell_px` pixels."""
    sink = _Reducer(reduction, cell_px)
    feed_cube(cube, [sink], progress, "Reading spectra")
    return np.concatenate([sink.strips[top] for top in sorted(sink.strips)], axis=1)


def working_cell_px(cube: Cube) -> int:
    """Cells few enough to work on at once: 4 pixels across on a full frame."""
    return int(np.ceil(np.sqrt(cube.shape[1] * cube.shape[2] / _MOST_CELLS)))


class Components:
    """The principal components of log spectra, as a `Reduction`.

    The distance between two results is about the RMS difference of the two log spectra. A missing
    band takes the cube's mean, and a pixel that lacks half of its bands is NaN.
    """

    def __init__(self, cube: Cube, count: int) -> None:
        sample = sample_spectra(cube)
        self._bands = usable_bands(sample)
        if not self._bands.size:
            raise InputError("The cube holds no valid values.")
        sample = sample[:, self._bands]
        # Keeps the noise of black pixels from passing for structure.
        self._floor = np.float32(0.02 * np.nanpercentile(np.abs(sample), 99) + 1e-12)
        logs = np.log(sample.clip(0) + self._floor)
        self._mean = np.nanmean(logs, axis=0)
        axes = np.linalg.svd(np.nan_to_num(logs - self._mean), full_matrices=False).Vh[:count]
        signs = np.where(axes.sum(axis=1, keepdims=True) < 0, -1, 1)
        self._axes = (axes * signs / np.sqrt(len(self._bands))).astype(np.float32)

    def __call__(self, spectra: Values) -> Values:
        logs = np.log(spectra[self._bands].clip(0) + self._floor)
        logs -= self._mean[:, None]
        missing = np.isnan(logs)
        logs[missing] = 0
        scores: Values = self._axes @ logs
        scores[:, 2 * missing.sum(axis=0) > len(logs)] = np.nan
        return scores


@dataclass(frozen=True, eq=False)
class Overview:
    """A small stand-in for a cube, for tools that must answer at once.

    `scores` is (component, row, col) of `Components` over cells, and `shape` the cube's in pixels.
    """

    scores: Values
    cell_px: int
    shape: tuple[int, int]

    @classmethod
    def of(cls, cube: Cube, progress: Progress = silent) -> Overview:
        cell_px = working_cell_px(cube)
        scores = reduce_cube(cube, Components(cube, _COMPONENTS), cell_px, progress)
        return cls(scores, cell_px, cube.shape[1:])

    def to_pixels(self, cells: Values) -> Values:
        """Interpolate a plane of cells to the cube's size."""
        rows, cols = self.shape
        box = (0, 0, cols / self.cell_px, rows / self.cell_px)
        image = Image.fromarray(np.asarray(cells, np.float32))
        return np.asarray(image.resize((cols, rows), Image.Resampling.BILINEAR, box))


class _Reducer:
    def __init__(self, reduction: Reduction, cell_px: int) -> None:
        self._reduction, self.row_multiple = reduction, cell_px
        self.strips: dict[int, Values] = {}

    def add(self, block: Block) -> None:
        cell_px = self.row_multiple
        cells = block.values if cell_px == 1 else cell_means(block, cell_px)
        shape = [cell_count(size, cell_px) for size in block.values.shape[1:]]
        reduced = self._reduction(cells.reshape(len(cells), -1))
        self.strips[block.rows.start] = reduced.reshape(-1, *shape)
