"""Drawn shapes as pixels. A point is (x, y), and pixel (row, col) is inside if its centre is."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Mask = NDArray[np.bool_]
type Points = NDArray[np.float64]
type Window = tuple[slice, slice]


def window_around(points: Points, reach_px: float, shape: Sequence[int]) -> Window:
    """The part of an image that lies within reach of the points' bounding box."""
    limits = shape[1], shape[0]
    left, top = np.clip(np.floor(points.min(axis=0) - reach_px), 0, limits).astype(int)
    right, bottom = np.clip(np.ceil(points.max(axis=0) + reach_px), 0, limits).astype(int)
    return slice(top, bottom), slice(left, right)


def fill_rings(rings: Sequence[ArrayLike], shape: Sequence[int]) -> tuple[Window, Mask]:
    """Whatever the rings wind around. A hole must run the other way round from its shell."""
    starts = np.concatenate(rings, dtype=float)
    ends = np.concatenate([np.roll(ring, -1, axis=0) for ring in rings], dtype=float)
    rows, cols = window = window_around(starts, 0, shape)
    first, last = (
        np.clip(np.ceil(each[:, 1] - 0.5), rows.start, rows.stop).astype(int)
        for each in (starts, ends)
    )
    counts = np.abs(last - first)
    edge = np.repeat(np.arange(len(starts)), counts)
    row = np.arange(len(edge)) + (np.minimum(first, last) - counts.cumsum() + counts)[edge]
    (x, y), (width, height) = starts[edge].T, (ends - starts)[edge].T
    col = np.clip(np.ceil(x + (row + 0.5 - y) * width / height - 0.5), cols.start, cols.stop)
    turns = np.zeros((rows.stop - rows.start, cols.stop - cols.start + 1), np.int16)
    np.add.at(turns, (row - rows.start, col.astype(int) - cols.start), np.where(height > 0, 1, -1))
    return window, turns.cumsum(axis=1, dtype=np.int16)[:, :-1] != 0


def polygon_mask(corners: ArrayLike, shape: Sequence[int]) -> Mask:
    mask = np.zeros(shape, bool)
    window, inside = fill_rings([corners], shape)
    mask[window] = inside
    return mask


def brush_mark(
    start: ArrayLike, end: ArrayLike, diameter_px: float, shape: Sequence[int]
) -> tuple[Window, Mask]:
    """What a round brush covers on its way between the centres of two points' pixels."""
    ends = np.floor(np.array([start, end], float)) + 0.5
    window = window_around(ends, diameter_px / 2, shape)
    y, x = (
        (index + 0.5 - origin).astype(np.float32)
        for index, origin in zip(np.ogrid[window], ends[0, ::-1], strict=True)
    )
    across, down = (ends[1] - ends[0]).tolist()
    along = np.clip((x * across + y * down) / max(across**2 + down**2, 1), 0, 1)
    reach_px = max(diameter_px / 2, 0.51)
    return window, (x - along * across) ** 2 + (y - along * down) ** 2 <= reach_px**2
