"""The clean-up of Ma et al. 2021. It erases small tumor islands, so margins never use it."""

import numpy as np
from scipy import ndimage

from hsiscope.margins.scores import Mask, distance_px


def clean_up(
    tumor: Mask,
    tissue: Mask,
    pixel_size_um: float,
    radius_mm: float = 0.125,
    smallest_mm2: float = 1.0,
) -> Mask:
    """Open and close with a disk, then flip each small region that the other class surrounds.

    The paper does not give the disk's size. Background wears away neither class.
    """
    radius_px = radius_mm * 1000 / pixel_size_um
    tumor = _opened(tumor & tissue, tissue, radius_px)
    tumor = tissue & ~_opened(tissue & ~tumor, tissue, radius_px)
    smallest_px = smallest_mm2 * (1000 / pixel_size_um) ** 2
    tumor &= ~_small_regions(tumor, tissue, smallest_px)
    return tumor | _small_regions(tissue & ~tumor, tissue, smallest_px)


def _opened(mask: Mask, tissue: Mask, radius_px: float) -> Mask:
    core = mask & (distance_px(tissue & ~mask) > radius_px)
    return mask & (distance_px(core) <= radius_px)


def _small_regions(mask: Mask, tissue: Mask, smallest_px: float) -> Mask:
    """A small piece that is all one class borders on nothing, and is left alone."""
    regions, count = ndimage.label(mask)
    borders = regions[ndimage.binary_dilation(tissue & ~mask)]
    is_small = np.bincount(regions.ravel()) < smallest_px
    is_small &= np.bincount(borders, minlength=count + 1) > 0
    return np.asarray(is_small[regions] & mask)
