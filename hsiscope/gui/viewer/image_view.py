"""The picture, with its overlay, pins and scale bar. Scene units are pixels: x right, y down."""

import math
from typing import Any

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPainterPath, QResizeEvent
from PySide6.QtWidgets import QGraphicsPathItem, QWidget

from hsiscope.gui import theme
from hsiscope.margins.drawing import round_length
from hsiscope.spectra.picture import Picture

_MARGIN_PX = 12
_LONGEST_BAR_PX = 150
_NUMBER_RADIUS_PX = 9

#: (x, y) in the picture's pixels.
type Point = tuple[float, float]


class Tool:
    """Takes over the left button of an `ImageView`. The other buttons then pan."""

    def press(self, at: Point) -> None: ...

    def move(self, at: Point, is_pressed: bool) -> None: ...

    def release(self, at: Point) -> None: ...

    def double_click(self, at: Point) -> None:
        self.press(at)

    def put_down(self) -> None:
        """End whatever is under way."""


class ImageView(pg.GraphicsView):  # type: ignore[misc]
    """Drag to pan and scroll to zoom. Rows run down the screen, so nothing is ever mirrored."""

    #: The (row, col) under the pointer, or None.
    hovered = Signal(object)
    clicked = Signal(object)

    def __init__(self) -> None:
        super().__init__(background=theme.CANVAS)
        self.box = pg.ViewBox(lockAspect=True, invertY=True, enableMenu=False, defaultPadding=0.01)
        self.box.setLimits(minXRange=4, minYRange=4)
        self.setCentralItem(self.box)
        self.picture = pg.ImageItem(axisOrder="row-major")
        self.overlay = pg.ImageItem(axisOrder="row-major")
        self.pins = pg.ScatterPlotItem(size=13, pen=pg.mkPen("white", width=2))
        self.box.addItem(self.picture)
        for item in (self.overlay, self.pins):
            self.box.addItem(item, ignoreBounds=True)
        self.pixel_size_um: float | None = None
        self.has_scale_bar = True
        #: Drawn in the middle while there is no picture.
        self.placeholder = ""
        self._levels: tuple[int, int] | None = None
        self._corners: dict[QWidget, bool] = {}
        self._tool: Tool | None = None
        self._pan_from = QPointF()
        self._numbered: dict[int, Point] = {}
        self.setMinimumSize(320, 200)
        self.scene().sigMouseMoved.connect(lambda at: self.hovered.emit(self.pixel_at(at)))
        self.scene().sigMouseClicked.connect(self._on_click)
        self.box.sigRangeChanged.connect(self._repaint)

    def set_picture(self, picture: Picture | None) -> None:
        before = self.picture.image
        if picture is None:
            self.picture.clear()
        else:
            self.picture.setImage(picture, autoLevels=False, levels=self._levels)
            if before is None or before.shape[:2] != picture.shape[:2]:
                self.fit()
        self._repaint()

    def set_overlay(self, rgba: NDArray[np.uint8] | None) -> None:
        if rgba is None:
            self.overlay.clear()
        else:
            self.overlay.setImage(rgba, autoLevels=False)

    def set_levels(self, black: int, white: int) -> None:
        # With any levels at all, even these, pyqtgraph rescales a copy of the whole picture.
        self._levels = None if (black, white) == (0, 255) else (black, max(white, black + 1))
        self.picture.setLevels(self._levels)

    def fit(self) -> None:
        self.box.enableAutoRange()

    def set_tool(self, tool: Tool | None) -> None:
        earlier, self._tool = self._tool, tool
        if earlier:
            earlier.put_down()
        shapes = Qt.CursorShape
        self.viewport().setCursor(shapes.CrossCursor if tool else shapes.ArrowCursor)

    def add_path(
        self, colour: QColor | str, path: QPainterPath | None = None, width_px: int = 2
    ) -> QGraphicsPathItem:
        """A line over the picture, as wide at any zoom. Take it off with `box.removeItem`."""
        item = QGraphicsPathItem(path or QPainterPath())
        item.setPen(pg.mkPen(colour, width=width_px))
        self.box.addItem(item, ignoreBounds=True)
        return item

    def set_numbered(self, points: dict[int, Point]) -> None:
        self._numbered = points
        self._repaint()

    def float_in_corner(self, widget: QWidget, *, on_left: bool = False) -> None:
        """Keep a widget over one of the picture's top corners."""
        self._corners[widget] = on_left
        widget.setParent(self)
        widget.installEventFilter(self)

    def pixel_at(self, scene_point: QPointF) -> tuple[int, int] | None:
        if self.picture.image is None:
            return None
        point = self.box.mapSceneToView(scene_point)
        row, col = math.floor(point.y()), math.floor(point.x())
        rows, cols = self.picture.image.shape[:2]
        return (row, col) if 0 <= row < rows and 0 <= col < cols else None

    def scale_bar(self) -> tuple[float, str]:
        """Its length on screen, and its caption. It is in pixels if their size is unknown."""
        per_screen_px = self.box.viewRect().width() / max(self.box.width(), 1)
        per_screen_px *= self.pixel_size_um or 1
        length = round_length(_LONGEST_BAR_PX * per_screen_px)
        if self.pixel_size_um is None:
            return length / per_screen_px, f"{length:g} px"
        caption = f"{length / 1000:g} mm" if length >= 1000 else f"{length:g} µm"
        return length / per_screen_px, caption

    def drawForeground(self, painter: QPainter, _: QRectF) -> None:
        painter.save()
        painter.resetTransform()
        area = QRectF(self.viewport().rect())
        if self.picture.image is None:
            font = self.font()
            font.setPointSize(12)
            painter.setFont(font)
            painter.setPen(QColor(theme.MUTED))
            flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
            painter.drawText(area.adjusted(40, 0, -40, 0), flags, self.placeholder)
        elif self.has_scale_bar:
            length_px, caption = self.scale_bar()
            plate = QRectF(_MARGIN_PX, area.bottom() - _MARGIN_PX - 36, length_px + 20, 36)
            painter.fillRect(plate, QColor(13, 15, 18, 205))
            painter.fillRect(QRectF(plate.left() + 10, plate.bottom() - 11, length_px, 4), "white")
            painter.setFont(self.font())
            painter.setPen(QColor("white"))
            painter.drawText(plate.adjusted(0, 0, 0, -11), Qt.AlignmentFlag.AlignCenter, caption)
        self._draw_numbers(painter)
        painter.restore()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._tool is None:
            super().mousePressEvent(event)
        elif event.button() == Qt.MouseButton.LeftButton:
            self._tool.press(self._point_of(event))
        self._pan_from = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._tool is None:
            super().mouseMoveEvent(event)
            return
        at = self._point_of(event)
        if event.buttons() & (Qt.MouseButton.RightButton | Qt.MouseButton.MiddleButton):
            self.box.translateBy((self._pan_from - event.position()) * self.box.viewPixelSize()[0])
            self._pan_from = event.position()
            return
        self._tool.move(at, bool(event.buttons() & Qt.MouseButton.LeftButton))
        self.hovered.emit(self.pixel_at(self.mapToScene(event.position().toPoint())))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._tool is None:
            super().mouseReleaseEvent(event)
        elif event.button() == Qt.MouseButton.LeftButton:
            self._tool.release(self._point_of(event))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self._tool is None:
            super().mouseDoubleClickEvent(event)
        elif event.button() == Qt.MouseButton.LeftButton:
            self._tool.double_click(self._point_of(event))

    def eventFilter(self, watched: Any, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._place_corner()
        return False

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._place_corner()

    def _place_corner(self) -> None:
        # The base class resizes before the attribute is set.
        for corner, on_left in vars(self).get("_corners", {}).items():
            left_px = _MARGIN_PX if on_left else self.width() - corner.width() - _MARGIN_PX
            corner.move(left_px, _MARGIN_PX)

    def _point_of(self, event: QMouseEvent) -> Point:
        point = self.box.mapSceneToView(self.mapToScene(event.position().toPoint()))
        return point.x(), point.y()

    def _draw_numbers(self, painter: QPainter) -> None:
        """Each number sits beside its point, so as not to hide it."""
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QColor(theme.CANVAS))
        painter.setBrush(QColor("white"))
        for number, point in self._numbered.items():
            at = QPointF(self.mapFromScene(self.box.mapViewToScene(QPointF(*point))))
            side_px = 2 * _NUMBER_RADIUS_PX
            plate = QRectF(at.x() + 2, at.y() - side_px - 2, side_px, side_px)
            painter.drawEllipse(at, 3, 3)
            painter.drawEllipse(plate)
            painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, str(number))

    def _repaint(self) -> None:
        self.viewport().update()

    def _on_click(self, event: Any) -> None:
        is_free = event.button() == Qt.MouseButton.LeftButton and not event.isAccepted()
        if is_free and (pixel := self.pixel_at(event.scenePos())):
            self.clicked.emit(pixel)
