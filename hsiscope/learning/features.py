"""A network's input, accumulated as bands arrive."""

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.cube import Cube, Values
from hsiscope.core.stream import Block
from hsiscope.learning.model_card import ModelCard
from hsiscope.spectra.binning import cell_count, cell_means
from hsiscope.spectra.glare import glare_mask, glare_weights


class Features:
    """A `Sink` that bins a cube into cells and projects each cell's spectrum.

    Spectra go through `asinh(value / knee)`, which is the logarithm above the knee but stays
    finite at and below zero. The projection is linear after that, so each band's share is added
    when it arrives, and memory does not depend on the number of bands.

    Attributes:
        planes: float32 (component, cell row, cell col).
        invalid: Pixels with an invalid value in a band that the model uses.
        empty: Cells with no valid value in such a band. Their planes mean nothing.
    """

    def __init__(self, cube: Cube, card: ModelCard, projection: Values, knee: float) -> None:
        bands, rows, cols = cube.shape
        pixels_per_cell = card.pixels_per_cell(cube.info)
        self.cell_px = self.row_multiple = max(int(pixels_per_cell * 1.02), 1)
        grid = (cell_count(rows, self.cell_px), cell_count(cols, self.cell_px))
        #: The grid that the network wants. Whole-pixel cells may only come close to it.
        self.network_grid = grid
        if abs(self.cell_px / pixels_per_cell - 1) > 0.02:
            self.network_grid = (
                max(round(grid[0] * self.cell_px / pixels_per_cell), 1),
                max(round(grid[1] * self.cell_px / pixels_per_cell), 1),
            )
        resampling = card.band_weights(cube.info, bands, cube.bad_bands)
        self._weights = (projection @ resampling).astype(np.float32)
        self._is_used = np.count_nonzero(resampling, axis=0) > 0
        self._knee = knee
        self._glare_weights = np.zeros(bands, np.float32)
        if card.input_kind == "reflectance" and card.wavelengths_nm:
            self._glare_weights[:] = glare_weights(card.wavelengths_nm) @ resampling
        self._blue_green = np.zeros(grid, np.float32)
        self.planes = np.zeros((len(projection), *grid), np.float32)
        self.invalid = np.zeros((rows, cols), bool)
        self.empty = np.zeros(grid, bool)

    def add(self, block: Block) -> None:
        is_used = self._is_used[block.bands]
        if not is_used.any():
            return
        cells = cell_means(block, self.cell_px)
        first = block.rows.start // self.cell_px
        cell_rows = slice(first, first + cells.shape[1])
        bands, rows, cols = block.invalid
        if bands.size:
            self.invalid[block.rows][rows[is_used[bands]], cols[is_used[bands]]] = True
            is_empty = np.isnan(cells)
            self.empty[cell_rows] |= is_empty[is_used].any(axis=0)
            cells[is_empty] = 0
        self._blue_green[cell_rows] += np.tensordot(self._glare_weights[block.bands], cells, 1)
        cells /= self._knee
        np.arcsinh(cells, out=cells)
        self.planes[:, cell_rows] += np.tensordot(self._weights[:, block.bands], cells, 1)

    def glare(self) -> NDArray[np.bool_]:
        """Cells of glare. There are none unless the cube is visible-light reflectance."""
        if not self._glare_weights.any():
            return np.zeros_like(self.empty)
        return glare_mask(np.where(self.empty, np.float32(np.nan), self._blue_green))
