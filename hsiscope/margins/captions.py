"""Finding room for captions on a result's picture, for the screen and the report alike.

Places and sizes are (x, y) from the top left, in the caller's own units.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hsiscope.margins.drawing import NEAREST, Drawing
from hsiscope.margins.outline import Points
from hsiscope.margins.result import Margins
from hsiscope.margins.wording import calipers

_CELLS_DOWN = 120
_MOST_STOPS = 2 * _CELLS_DOWN
# What covering a cell costs, as cells of distance from where the caption belongs.
_LINE_COST, _FORBIDDEN_COST = 6.0, 1e6


class CaptionRoom:
    """Each caption lies wholly inside, and as near its place as what must stay in view allows."""

    def __init__(self, size: ArrayLike) -> None:
        self._size = np.asarray(size, float)
        self._cell = self._size[1] / _CELLS_DOWN
        shape = np.maximum(self._size // self._cell, 1).astype(int)
        self._forbidden, self._lines = np.zeros((2, *shape), bool)

    def protect_margins(
        self, margins: Margins, drawing: Drawing, to_xy: Callable[[ArrayLike], Points], reach: float
    ) -> None:
        """Keep the calipers, the edge within `reach` of them and all the nearest edge in view."""
        for style, lines in drawing.lines.items():
            if style.is_finding:
                grid = self._forbidden if style.colour == NEAREST else self._lines
                self._trace(grid, [to_xy(each) for each in lines])
        for approach, _, _ in calipers(margins):
            ends = to_xy([approach.inner_at, approach.edge_at])
            self.protect_line(ends, reach / 3)
            self.protect_box(ends[1] - reach, ends[1] + reach)

    def protect_line(self, ends: Points, reach: float) -> None:
        self._trace(self._forbidden, [ends])
        for end in ends:
            self.protect_box(end - reach, end + reach)

    def protect_box(self, low: Points, high: Points) -> None:
        (left, top), (right, bottom) = (
            np.maximum(whole(corner / self._cell), 0).astype(int)
            for whole, corner in ((np.floor, low), (np.ceil, high))
        )
        self._forbidden[left:right, top:bottom] = True

    def place(self, size: ArrayLike, near: ArrayLike, *, over_lines: bool = False) -> Points:
        """The top left of a caption that belongs at `near`. No later one will cover it."""
        size = np.asarray(size, float)
        # With a cell to spare all round, for the width of the lines.
        cells = np.minimum(np.ceil(size / self._cell).astype(int) + 2, self._lines.shape)
        costs = _FORBIDDEN_COST * self._forbidden + _LINE_COST * (not over_lines) * self._lines
        totals = _window_sums(costs, cells)
        middles = [
            np.arange(count) + span / 2 for count, span in zip(totals.shape, cells, strict=True)
        ]
        across, down = map(np.subtract, middles, np.divide(near, self._cell), strict=True)
        # To a wide caption, its own width is no distance.
        totals += np.hypot(across[:, None] * min(1.5 * size[1] / size[0], 1), down)
        best = np.unravel_index(totals.argmin(), totals.shape)
        corner = np.maximum((best + cells / 2) * self._cell - size / 2, 0)
        self.protect_box(corner, corner + size)
        return np.asarray(corner)

    def _trace(self, grid: NDArray[np.bool_], lines: Sequence[Points]) -> None:
        pairs = np.concatenate([np.stack([each[:-1], each[1:]], 1) for each in lines]) / self._cell
        pairs = pairs[((pairs.max(1) >= 0) & (pairs.min(1) < grid.shape)).all(1)]
        starts, ways = pairs[:, :1], pairs[:, 1:] - pairs[:, :1]
        stops = np.linspace(0, 1, min(int(np.abs(ways).max(initial=0)) + 2, _MOST_STOPS))
        cells = np.floor(starts + ways * stops[:, None]).astype(int).reshape(-1, 2)
        grid[*cells[((cells >= 0) & (cells < grid.shape)).all(1)].T] = True


def leader(corner: Points, size: ArrayLike, to: Points, short_by: float) -> Points:
    """The ends of a line from a caption towards what it names."""
    start = np.clip(to, corner, np.add(corner, size))
    length = max(float(np.linalg.norm(to - start)), 1e-6)
    return np.array([start, start + (to - start) * max(1 - short_by / length, 0)])


def _window_sums(values: NDArray[np.float64], window: NDArray[np.int_]) -> NDArray[np.float64]:
    """The sum under a window at each place where it fits."""
    table = np.pad(values, (1, 0)).cumsum(0).cumsum(1)
    wide, tall = window
    sums = table[wide:, tall:] - table[:-wide, tall:] - table[wide:, :-tall] + table[:-wide, :-tall]
    return np.asarray(sums)
