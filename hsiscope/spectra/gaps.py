"""Filling the gaps in an image."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage


def filled_from_nearest(image: NDArray[Any], is_gap: NDArray[np.bool_]) -> NDArray[Any]:
    """Each gap in the last two axes takes the value of the nearest pixel that is not one."""
    if is_gap.all() or not is_gap.any():
        return image
    nearest = ndimage.distance_transform_edt(is_gap, return_distances=False, return_indices=True)
    filled = image.copy()
    filled[..., is_gap] = image[..., nearest[0][is_gap], nearest[1][is_gap]]
    return filled
