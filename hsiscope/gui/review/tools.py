"""The pointer's drawing tools. Each hands what it has drawn to a callback."""

import math
from collections.abc import Callable
from typing import Any, override

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainterPath, QPolygonF

from hsiscope.gui.viewer.image_view import ImageView, Point, Tool
from hsiscope.histology.masks import Mask, brush_mark

_CLOSING_REACH_PX = 8


def path_through(points: list[Point]) -> QPainterPath:
    path = QPainterPath()
    path.addPolygon(QPolygonF([QPointF(*each) for each in points]))
    path.closeSubpath()
    return path


class _Sketching(Tool):
    def __init__(self, image: ImageView) -> None:
        self._image, self._sketch = image, image.add_path("white")

    @override
    def put_down(self) -> None:
        self._sketch.setPath(QPainterPath())


class Brush(_Sketching):
    """Paints straight onto the overlay as it moves, and reports the stroke when it is lifted."""

    def __init__(
        self,
        image: ImageView,
        started: Callable[[], tuple[int, ...]],
        drawn: Callable[[Mask], None],
    ) -> None:
        """`started` gives the stroke's RGBA."""
        super().__init__(image)
        self._started, self._drawn = started, drawn
        self.diameter_px = 1
        self._stroke: Mask | None = None
        self._canvas: Any = None

    @override
    def press(self, at: Point) -> None:
        if (picture := self._image.picture.image) is not None:
            self._stroke, self._last = np.zeros(picture.shape[:2], bool), at
            self._rgba = self._started()
            self.move(at, True)

    @override
    def move(self, at: Point, is_pressed: bool) -> None:
        ring = QPainterPath()
        centre = QPointF(*(math.floor(each) + 0.5 for each in at))
        ring.addEllipse(centre, self.diameter_px / 2, self.diameter_px / 2)
        self._sketch.setPath(ring)
        if self._stroke is None or not is_pressed:
            return
        window, mark = brush_mark(self._last, at, self.diameter_px, self._stroke.shape)
        self._stroke[window] |= mark
        self._last, overlay = at, self._image.overlay
        if overlay.image is None:
            self._image.set_overlay(np.zeros((*self._stroke.shape, 4), np.uint8))
        if overlay.image is self._canvas:
            overlay.image[window][mark] = self._rgba
        else:  # the overlay has been drawn anew since the last move
            overlay.image[self._stroke] = self._rgba
        overlay.updateImage(autoLevels=False)
        self._canvas = overlay.image

    @override
    def release(self, at: Point) -> None:
        self.move(at, True)
        self._lift()

    @override
    def put_down(self) -> None:
        super().put_down()
        self._lift()

    def discard(self) -> None:
        """Forget the stroke under way, whose cube has gone."""
        self._stroke = None

    def _lift(self) -> None:
        stroke, self._stroke = self._stroke, None
        if stroke is not None:
            self._drawn(stroke)


class _Outlining(_Sketching):
    def __init__(self, image: ImageView, drawn: Callable[[list[Point]], None]) -> None:
        super().__init__(image)
        self._drawn = drawn
        self._corners: list[Point] = []

    def finish(self) -> None:
        corners = self._corners
        self.put_down()
        if len(corners) >= 3:
            self._drawn(corners)

    @override
    def put_down(self) -> None:
        super().put_down()
        self._corners = []


class Lasso(_Outlining):
    @override
    def press(self, at: Point) -> None:
        self._corners = [at]

    @override
    def move(self, at: Point, is_pressed: bool) -> None:
        if is_pressed and self._corners:
            self._corners.append(at)
            self._sketch.setPath(path_through(self._corners))

    @override
    def release(self, at: Point) -> None:
        self.finish()


class Polygon(_Outlining):
    """A click for each corner. A double click, or a click on the first corner, closes it."""

    @override
    def press(self, at: Point) -> None:
        reach_px = _CLOSING_REACH_PX * self._image.box.viewPixelSize()[0]
        if len(self._corners) >= 3 and math.dist(at, self._corners[0]) < reach_px:
            self.finish()
        else:
            self._corners.append(at)
            self.move(at, True)

    @override
    def move(self, at: Point, is_pressed: bool) -> None:
        if self._corners:
            self._sketch.setPath(path_through([*self._corners, at]))

    @override
    def double_click(self, at: Point) -> None:
        self.finish()

    def take_back(self) -> None:
        self._corners = self._corners[:-1]
        self._sketch.setPath(path_through(self._corners))


class Picker(Tool):
    """Reports the (row, col) clicked."""

    def __init__(self, image: ImageView, picked: Callable[[tuple[int, int]], None]) -> None:
        self._image, self._picked = image, picked

    @override
    def press(self, at: Point) -> None:
        if pixel := self._image.pixel_at(self._image.box.mapViewToScene(QPointF(*at))):
            self._picked(pixel)
