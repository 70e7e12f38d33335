"""Two aligned pictures in one, to judge the alignment by."""

import numpy as np
from PIL import Image

from hsiscope.spectra.picture import Picture


def checkerboard(first: Picture, second: Picture, squares: int) -> Picture:
    """Alternate squares of two pictures, with this many along the longer side."""
    rows, cols = np.ogrid[: first.shape[0], : first.shape[1]]
    side_px = max(max(first.shape[:2]) // squares, 1)
    return np.where((rows // side_px + cols // side_px)[..., None] % 2, second, first)


def fade(first: Picture, second: Picture, share: float) -> Picture:
    """`share` is how much of the second shows, from 0 to 1."""
    return np.asarray(Image.blend(Image.fromarray(first), Image.fromarray(second), share))
