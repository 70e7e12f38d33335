"""Finding the tissue in a picture, be it a slide or a specimen on its stage."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree
from skimage import filters, measure

from hsiscope.core.errors import InputError
from hsiscope.histology.masks import Mask, Points
from hsiscope.spectra.picture import Picture

# Colours further than this from the background's are all alike, or the threshold would fall
# between pale and dark tissue.
_PLAINLY_TISSUE = 70.0
_LEAST_CONTRAST = 8.0
# As shares of the tissue's size: the square root of its area.
_WIDEST_TEAR = 0.08
_EDGE_SPACING = 0.012
_SMALLEST_PIECE = 0.2
_CELLS_ACROSS = 200


@dataclass(frozen=True, eq=False)
class Tissue:
    """The pieces of tissue in a picture.

    Attributes:
        stands_out: Every pixel unlike the background, dust and other pieces included.
        cells: The pieces with their tears and holes closed, at one pixel in every `cell_px`.
    """

    picture: Picture
    stands_out: Mask
    cells: Mask
    cell_px: int

    @cached_property
    def extent(self) -> Mask:
        """`cells` at the picture's size, grown enough to take in the ragged edge."""
        near: Mask = ndimage.binary_dilation(self.cells, iterations=2)
        rows, cols = (
            np.minimum(np.arange(pixels) // self.cell_px, size - 1)
            for pixels, size in zip(self.stands_out.shape, near.shape, strict=True)
        )
        return np.asarray(near[rows][:, cols])

    @cached_property
    def mask(self) -> Mask:
        return self.stands_out & self.extent

    @cached_property
    def inside(self) -> Points:
        return self.to_points(np.argwhere(self.cells))

    @property
    def size_px(self) -> float:
        return float(np.sqrt(len(self.inside)) * self.cell_px)

    @cached_property
    def edge(self) -> tuple[Points, Points]:
        """Evenly spaced points on the outline, and their outward normals.

        Where the picture's frame cuts the tissue there is no outline.
        """
        soft = ndimage.gaussian_filter(self.cells.astype(float), 1.0)
        step = max(round(_EDGE_SPACING * self.size_px / self.cell_px), 1)
        lines = [line[::step] for line in measure.find_contours(soft, 0.5)]
        at = np.concatenate([np.zeros((0, 2)), *lines])
        slopes = [ndimage.map_coordinates(each, at.T, order=1) for each in np.gradient(soft)]
        normals = -np.column_stack(slopes[::-1])
        return self.to_points(at), normals / np.linalg.norm(normals, axis=1)[:, None].clip(1e-9)

    @cached_property
    def edge_tree(self) -> KDTree:
        return KDTree(self.edge[0])

    def to_points(self, cells: NDArray[np.floating | np.integer]) -> Points:
        """(row, col) of cells as (x, y) in the picture."""
        return np.asarray(cells[:, ::-1] * self.cell_px + self.cell_px // 2 + 0.5, float)

    def to_cells(self, points: Points) -> Points:
        return (points[:, ::-1] - self.cell_px // 2 - 0.5) / self.cell_px


def find_tissue(picture: Picture, what: str, marked: Mask | None = None) -> Tissue:
    """Whatever differs in colour from the picture's rim.

    A slide often carries several sections: if any lies under `marked`, the others are dropped.
    """
    rim = np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]])
    offset = picture - np.median(rim, axis=0).astype(np.float32)
    contrast = np.minimum(np.sqrt(np.einsum("ijk,ijk->ij", offset, offset)), _PLAINLY_TISSUE)
    contrast = ndimage.uniform_filter(contrast, 3)
    # On a root scale the threshold falls low enough to keep fat, which barely stains.
    threshold = filters.threshold_otsu(np.sqrt(contrast[::2, ::2].clip(0))) ** 2
    mask = contrast > max(threshold, _LEAST_CONTRAST)
    cell_px = max(round(np.sqrt(mask.sum()) / _CELLS_ACROSS), 1)
    sampled = np.s_[cell_px // 2 :: cell_px, cell_px // 2 :: cell_px]
    solid = ndimage.binary_opening(mask[sampled], iterations=2)
    if solid.sum() < 100:
        raise InputError(
            f"No tissue stands out from the background of the {what}. It must show the whole "
            "piece, with plain background around it."
        )
    pieces, count = ndimage.label(_closed(solid, _WIDEST_TEAR / 2 * np.sqrt(solid.sum())))
    areas = np.bincount(pieces.ravel())[1:]
    kept = 1 + np.flatnonzero(areas >= _SMALLEST_PIECE**2 * areas.max())
    if marked is not None and count > 1:
        chosen = np.intersect1d(kept, pieces[marked[sampled]])
        kept = chosen if chosen.size else kept
    return Tissue(picture, mask, ndimage.binary_fill_holes(np.isin(pieces, kept)), cell_px)


def _closed(mask: Mask, radius: float) -> Mask:
    pad = int(radius) + 2
    grown = ndimage.distance_transform_edt(~np.pad(mask, pad)) <= radius
    closed: Mask = (ndimage.distance_transform_edt(grown) > radius)[pad:-pad, pad:-pad]
    return closed
