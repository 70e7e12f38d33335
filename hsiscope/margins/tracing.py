"""Walking round a mask, along the sides of its pixels.

A contouring library gives the same loops, but from three float images the size of the mask, and it
holds the interpreter's lock meanwhile: long enough, on a large cube, to stall the window.
"""

import numpy as np
from numpy.typing import NDArray

from hsiscope.margins.tissue_map import Mask

#: From a pixel to its neighbour across each side, clockwise from the left, as (row, col).
_OUTWARD = np.array([(0, -1), (-1, 0), (0, 1), (1, 0)])


def trace_loops(mask: Mask) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """The loops round a mask, clockwise and not closed, and where each starts and the last ends.

    Each point is the middle of a side, as (row, col). Pixels that meet only at a corner are apart.
    """
    inside, width = np.pad(mask, 1).ravel(), mask.shape[1] + 2
    steps = _OUTWARD @ (width, 1)
    # Each exposed side is numbered 4 * pixel + side.
    exposed = [4 * np.flatnonzero(inside > np.roll(inside, -step)) for step in steps]
    sides = np.sort(np.concatenate([each + side for side, each in enumerate(exposed)]))
    pixel, side = np.divmod(sides, 4)
    ahead = pixel + steps[(side + 1) % 4]
    diagonal = ahead + steps[side]
    following = np.select(
        [~inside[ahead], ~inside[diagonal]],
        [4 * pixel + (side + 1) % 4, 4 * ahead + side],
        4 * diagonal + (side - 1) % 4,
    )
    order, starts = _cycles(np.searchsorted(sides, following).tolist())
    points = np.column_stack(np.divmod(pixel, width)) - 1 + _OUTWARD[side] / 2
    return points[order], np.array(starts, np.intp)


def _cycles(following: list[int]) -> tuple[list[int], list[int]]:
    """The members of a permutation cycle by cycle, and where each cycle starts. It is used up."""
    order: list[int] = []
    starts = [0]
    for at in range(len(following)):
        if following[at] >= 0:
            while following[at] >= 0:
                order.append(at)
                following[at], at = -1, following[at]
            starts.append(len(order))
    return order, starts
