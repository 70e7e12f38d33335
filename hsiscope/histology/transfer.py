"""Carrying a slide's picture and its outlines over to the cube."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from hsiscope.core.labels import MAX_CODE, UNLABELLED
from hsiscope.histology.tissue import Tissue
from hsiscope.histology.warp import Warp

NOT_DRAWN = MAX_CODE + 1

_CLEAR_PX = 9


def pull(image: NDArray[Any], warp: Warp, shape: tuple[int, ...], beyond: int) -> NDArray[Any]:
    """An image of the slide as it lies on the cube. Pixels off the slide get `beyond`."""
    cols, rows = np.floor(warp.field(shape)).astype(np.int32)
    on_slide = (rows >= 0) & (rows < image.shape[0]) & (cols >= 0) & (cols < image.shape[1])
    pulled: NDArray[Any] = image[rows * on_slide, cols * on_slide]
    pulled[~on_slide] = beyond
    return pulled


def transfer_codes(
    drawn: NDArray[np.uint16],
    rest: int,
    cube: Tissue,
    slide: Tissue,
    warp: Warp,
    band_px: float,
) -> NDArray[np.uint8]:
    """Codes for the specimen's pixels, from those `drawn` on the slide.

    Stained tissue that `drawn` leaves as `NOT_DRAWN` gets the code `rest`. Whatever the section
    has lost stays unlabelled, and so does everything within `band_px` of an outline.
    """
    shape = cube.mask.shape
    is_drawn = drawn != NOT_DRAWN
    # Closing takes in fat cells, but not a hole where tissue of unknown kind has dropped out.
    stained = ndimage.minimum_filter(ndimage.maximum_filter(slide.mask, _CLEAR_PX), _CLEAR_PX)
    on_slide = np.where(is_drawn, drawn * slide.extent, rest * stained).astype(np.uint8)
    codes = pull(on_slide, warp, shape, UNLABELLED) * ndimage.binary_fill_holes(cube.mask)
    return _without_boundaries(codes, pull(drawn, warp, shape, NOT_DRAWN), band_px)


def _without_boundaries(
    codes: NDArray[np.uint8], regions: NDArray[np.uint16], reach_px: float
) -> NDArray[np.uint8]:
    """Unlabel every pixel within reach of a boundary between two values of `regions`."""
    edges = np.zeros(regions.shape, bool)
    for view, source in ((edges, regions), (edges.T, regions.T)):
        differs = source[1:] != source[:-1]
        view[1:] |= differs
        view[:-1] |= differs
    if not edges.any():
        return codes
    is_near = ndimage.distance_transform_edt(~edges) + 0.5 < reach_px
    return np.where(is_near, UNLABELLED, codes).astype(np.uint8)
