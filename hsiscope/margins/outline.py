"""The outer edge of each piece of tissue."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from hsiscope.margins.orientation import EdgeMark, Point
from hsiscope.margins.tissue_map import Mask, TissueMap
from hsiscope.margins.tracing import trace_loops

#: float (point, 2) of (row, col), with whole numbers at the centres of pixels.
type Points = NDArray[np.float64]
type Indices = NDArray[np.intp]

EIGHT_WAYS = np.ones((3, 3), bool)

_LARGEST_SPOT_MM2 = 1.0
_MARK_REACH_MM = 2.0


@dataclass(frozen=True, eq=False)
class Outline:
    """Points half-way between tissue and what lies outside it, clockwise round each piece.

    Attributes:
        pieces: (row, col), numbering the pieces from 1 with their holes filled. 0 is outside.
        starts: Where each loop starts in `points`, and where the last one ends.
        piece: The piece that each point belongs to.
        inner, outer: The flat index of the pixel on each side of each point. They are the same
            pixel where the tissue meets the border of the frame, which is no edge.
    """

    pixel_mm: float
    pieces: NDArray[np.int32]
    points: Points
    starts: Indices
    piece: NDArray[np.int32]
    inner: Indices
    outer: Indices

    @cached_property
    def on_frame(self) -> Mask:
        return np.asarray(self.inner == self.outer)

    @cached_property
    def inside(self) -> Mask:
        return self.pieces > 0

    @cached_property
    def areas_mm2(self) -> NDArray[np.float64]:
        """By piece number."""
        rows, cols = self.points.T
        strips = (cols[self._next] - cols) * (rows[self._next] + rows) / -2
        # The line cuts an eighth of a pixel off each of four corners.
        return np.asarray((np.bincount(self.piece, strips, 1) + 0.5) * self.pixel_mm**2)

    @cached_property
    def _next(self) -> Indices:
        following = np.arange(1, len(self.points) + 1)
        following[self.starts[1:] - 1] = self.starts[:-1]
        return following

    def loop(self, piece: int) -> Indices:
        return np.flatnonzero(self.piece == piece)

    def centre(self, piece: int) -> Point:
        """The piece's centroid."""
        loop = self.loop(piece)
        here, there = self.points[loop], self.points[self._next[loop]]
        weights = here[:, 0] * there[:, 1] - there[:, 0] * here[:, 1]
        row, col = weights @ (here + there) / (3 * weights.sum())
        return float(row), float(col)

    def along_mm(self, loop: Indices) -> NDArray[np.float64]:
        """The way travelled to each point of a loop, with the pixels' staircase smoothed out."""
        smooth = ndimage.uniform_filter1d(self.points[loop], 5, axis=0, mode="wrap")
        steps = np.linalg.norm(np.diff(smooth, axis=0, prepend=smooth[:1]), axis=1)
        return np.asarray(np.cumsum(steps) * self.pixel_mm)

    def nearest(self, point: Point, among: Indices | None = None) -> int:
        """Its place in `points`, or in `among`."""
        points = self.points if among is None else self.points[among]
        return int(np.square(points - point).sum(axis=1).argmin())

    def stretch(self, mark: EdgeMark) -> Indices:
        """The points that a mark covers. None, if it was not drawn along this edge."""
        if not len(self.points):
            return self.starts[:0]
        loop = self.loop(self.piece[self.nearest(mark.via)])
        drawn = (mark.start, mark.via, mark.end)
        start, via, end = found = [self.nearest(each, loop) for each in drawn]
        strays_px = np.linalg.norm(self.points[loop[found]] - drawn, axis=1)
        if strays_px.max() * self.pixel_mm > _MARK_REACH_MM or via in (start, end):
            return loop[:0]
        if (via - start) % len(loop) > (end - start) % len(loop):
            start, end = end, start
        return np.roll(loop, -start)[: (end - start) % len(loop) + 1]


def trace_outline(tissue_map: TissueMap, pixel_mm: float) -> Outline:
    """Only assessed tissue makes an edge, so gauze or blood beside it cannot push the edge out."""
    inside = ~_outside(tissue_map, pixel_mm)
    pieces, _ = ndimage.label(inside)
    points, starts = trace_loops(inside)
    last = np.array(inside.shape) - 1
    before, after = (
        np.ravel_multi_index(tuple(whole(points).astype(np.intp).clip(0, last).T), inside.shape)
        for whole in (np.floor, np.ceil)
    )
    inner = np.where(inside.take(before), before, after)
    return Outline(
        pixel_mm, pieces, points, starts, pieces.take(inner), inner, before + after - inner
    )


def bounding_box(mask: Mask) -> tuple[slice, slice] | None:
    rows, cols = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    if not rows.size:
        return None
    return slice(int(rows[0]), int(rows[-1]) + 1), slice(int(cols[0]), int(cols[-1]) + 1)


def _outside(tissue_map: TissueMap, pixel_mm: float) -> Mask:
    """Whatever is not tissue and reaches the border, but for spots of glare that it cuts."""
    gaps, count = ndimage.label(~tissue_map.tissue, EIGHT_WAYS)
    is_outside = np.zeros(count + 1, bool)
    is_outside[np.concatenate([gaps[0], gaps[-1], gaps[:, 0], gaps[:, -1]])] = True
    is_outside[0] = False
    if tissue_map.tissue[[0, -1]].any() or tissue_map.tissue[:, [0, -1]].any():
        sizes_px = np.bincount(gaps[~tissue_map.tissue], minlength=count + 1)
        unassessed_px = np.bincount(gaps[tissue_map.unassessed], minlength=count + 1)
        is_spot = (sizes_px == unassessed_px) & (sizes_px * pixel_mm**2 < _LARGEST_SPOT_MM2)
        is_outside &= ~is_spot
    return np.asarray(is_outside.take(gaps))
