"""A cube reduced to a model's grid of cells, as its bands arrive."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from hsiscope.core.cube import Cube, Values
from hsiscope.core.stream import Block
from hsiscope.learning.encoding import Encoder, soft_log
from hsiscope.learning.hardware import one_thread
from hsiscope.learning.model_card import ModelCard
from hsiscope.spectra.binning import cell_count, cell_means, expand_cells
from hsiscope.spectra.glare import glare_mask, glare_weights

type Mask = NDArray[np.bool_]
type Shape = tuple[int, int]

_SCALE_TOLERANCE = 0.02


@dataclass(frozen=True)
class Layout:
    """How a cube's pixels map to a model's grid.

    Pixels are first averaged into whole cells of `cell_px`. Where those are not the model's size,
    they are then resampled to `grid`.
    """

    shape: Shape
    cell_px: int
    grid: Shape
    pixel_size_um: float | None
    simulated: bool

    @classmethod
    def of(cls, cube: Cube, card: ModelCard) -> Layout:
        shape, wanted_px = cube.shape[1:], card.pixels_per_cell(cube.info)
        cell_px = max(int(wanted_px * (1 + _SCALE_TOLERANCE)), 1)
        scale = cell_px / wanted_px if abs(cell_px / wanted_px - 1) > _SCALE_TOLERANCE else 1
        rows, cols = (max(round(cell_count(size, cell_px) * scale), 1) for size in shape)
        return cls(shape, cell_px, (rows, cols), cube.info.pixel_size_um, cube.info.simulated)

    @property
    def cells(self) -> Shape:
        return cell_count(self.shape[0], self.cell_px), cell_count(self.shape[1], self.cell_px)

    def to_grid(self, cells: NDArray[Any]) -> NDArray[Any]:
        """Resample one code for each whole cell."""
        return _nearest(cells, self.grid)

    def codes_to_pixels(self, codes: NDArray[Any]) -> NDArray[Any]:
        return expand_cells(_nearest(codes, self.cells), self.cell_px, self.shape).copy()

    def planes_to_pixels(self, planes: Values) -> Values:
        covered = (self.cells[0] * self.cell_px, self.cells[1] * self.cell_px)
        return np.ascontiguousarray(resized(planes, covered)[:, : self.shape[0], : self.shape[1]])


@dataclass(frozen=True, eq=False)
class Scene:
    """A cube on a model's grid. It holds nothing that says whose it is.

    Attributes:
        values: float32 (band, row, col), or (component, row, col) if `is_encoded`.
        empty: Cells with no valid value in a band that the model uses. Their values mean nothing.
    """

    layout: Layout
    values: Values
    is_encoded: bool
    empty: Mask
    glare: Mask

    @property
    def readable(self) -> Mask:
        return ~(self.empty | self.glare)


class Features:
    """A `Sink` that bins a cube into cells, resampled to a model's bands.

    With an `encoder`, each band's share of each component is added as it arrives, so memory does
    not depend on the number of bands.

    Attributes:
        invalid: Pixels with an invalid value in a band that the model uses.
    """

    def __init__(self, cube: Cube, card: ModelCard, encoder: Encoder | None = None) -> None:
        self.layout = Layout.of(cube, card)
        self.row_multiple = self.layout.cell_px
        self._encoder, self._cell_mm = encoder, card.cell_mm
        resampling = card.band_weights(cube.info, cube.shape[0], cube.bad_bands)
        weights = encoder.projection @ resampling if encoder else resampling
        self._weights = weights.astype(np.float32)
        self._is_used = np.count_nonzero(resampling, axis=0) > 0
        self._glare_weights = np.zeros(cube.shape[0], np.float32)
        if card.input_kind == "reflectance" and card.wavelengths_nm:
            self._glare_weights[:] = glare_weights(card.wavelengths_nm) @ resampling
        self._blue_green = np.zeros(self.layout.cells, np.float32)
        self._values = np.zeros((len(weights), *self.layout.cells), np.float32)
        self._empty = np.zeros(self.layout.cells, bool)
        self.invalid = np.zeros(self.layout.shape, bool)

    def add(self, block: Block) -> None:
        is_used = self._is_used[block.bands]
        if not is_used.any():
            return
        cells = cell_means(block, self.layout.cell_px)
        first = block.rows.start // self.layout.cell_px
        cell_rows = slice(first, first + cells.shape[1])
        bands, rows, cols = block.invalid
        if bands.size:
            self.invalid[block.rows][rows[is_used[bands]], cols[is_used[bands]]] = True
            is_empty = np.isnan(cells)
            self._empty[cell_rows] |= is_empty[is_used].any(axis=0)
            cells[is_empty] = 0
        self._blue_green[cell_rows] += np.tensordot(self._glare_weights[block.bands], cells, 1)
        if self._encoder:
            cells = soft_log(cells, self._encoder.knee)
        weights = self._weights[:, block.bands]
        if len(cells) > 1:
            self._values[:, cell_rows] += np.tensordot(weights, cells, 1)
            return
        for index in np.flatnonzero(weights):
            self._values[index, cell_rows] += weights[index, 0] * cells[0]

    def scene(self) -> Scene:
        """What has been gathered, once every band is in."""
        values, empty, layout = self._values, self._empty, self.layout
        if self._encoder:
            values = values - self._encoder.centre[:, None, None]
        glare = np.zeros_like(empty)
        if self._glare_weights.any():
            glare = glare_mask(np.where(empty, np.float32(np.nan), self._blue_green), self._cell_mm)
        if layout.grid != layout.cells:
            values = resized(values, layout.grid)
            shares = resized(np.array([empty, glare], np.float32), layout.grid)
            empty, glare = shares[0] > 0.01, shares[1] > 0.3
        return Scene(layout, values, self._encoder is not None, empty, glare)


@one_thread()
def resized(planes: Values, shape: Shape) -> Values:
    """(plane, row, col), interpolated linearly."""
    if planes.shape[1:] == shape:
        return planes
    shrinks = shape[0] < planes.shape[1]
    batch = torch.tensor(planes).contiguous()[None]
    result = functional.interpolate(batch, shape, mode="bilinear", antialias=shrinks)
    return np.asarray(result[0].numpy())


def _nearest(image: NDArray[Any], shape: Shape) -> NDArray[Any]:
    if image.shape == shape:
        return image
    rows, cols = (
        ((np.arange(new) + 0.5) * old / new).astype(int)
        for old, new in zip(image.shape, shape, strict=True)
    )
    return np.asarray(image[rows[:, None], cols])
