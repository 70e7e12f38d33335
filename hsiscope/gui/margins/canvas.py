"""The specimen with its margins drawn on it. Rows run down the screen, so nothing is mirrored."""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QMouseEvent,
    QPainter,
    QPainterPath,
    QPaintEvent,
    QPen,
    QWheelEvent,
)
from PySide6.QtWidgets import QWidget

from hsiscope.gui import theme
from hsiscope.gui.margins.painting import caption, polygon, set_type, stroke
from hsiscope.gui.margins.sheet import Sheet
from hsiscope.margins.drawing import TUMOR_FILL, TUMOR_STYLE, Style, round_length
from hsiscope.margins.orientation import Point
from hsiscope.margins.outline import Points
from hsiscope.margins.wording import calipers

Layer = Literal["bare", "hatched", "probability"]

_SHADOW, _WHITE = Style("", "black", 3.2), Style("", "white", 1.6)
_FEARED = Style("", theme.CAUTION, 1.6, is_dashed=True)
_MOST_ZOOM = 16


class Canvas(QWidget):
    """Drag pans, the wheel zooms and a double click fits, unless it is ruling or drawing."""

    #: The points, as (row, col), of a click or a drag made while `is_drawing`.
    drawn = Signal(list)

    def __init__(self) -> None:
        super().__init__()
        self.sheet: Sheet | None = None
        self.layer: Layer = "hatched"
        self.placeholder = ""
        self.ruler: list[Point] = []
        self.is_drawing = False
        self._is_ruling = False
        self._path: list[Point] = []
        self._zoom, self._pan = 1.0, np.zeros(2)
        self.setMinimumSize(280, 180)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)  # takes the keys back from a text field
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)

    def set_sheet(self, sheet: Sheet | None) -> None:
        if not (sheet and self.sheet and sheet.case.source.path == self.sheet.case.source.path):
            self.ruler, self._path, self._zoom, self._pan = [], [], 1.0, np.zeros(2)
        self.sheet = sheet
        self.update()

    def set_ruling(self, is_ruling: bool) -> None:
        self._is_ruling = is_ruling
        self.ruler = self.ruler if is_ruling else []
        has_tool = is_ruling or self.is_drawing
        self.setCursor(Qt.CursorShape.CrossCursor if has_tool else Qt.CursorShape.ArrowCursor)
        self.update()

    @property
    def ruler_text(self) -> str:
        size_um = self.sheet.case.source.pixel_size_um if self.sheet else None
        length_px = math.dist(*self.ruler)
        return f"{length_px * size_um / 1000:.1f} mm" if size_um else f"{length_px:.0f} px"

    def on_screen(self, points: ArrayLike) -> Points:
        """(x, y) in the widget, of (row, col) in the picture."""
        centre, scale = self._view()
        return np.asarray((np.subtract(points, centre) * scale)[..., ::-1] + self._middle)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        is_left = event.button() == Qt.MouseButton.LeftButton
        self._path = [self._in_picture(event.position())] if is_left and self._has_picture else []

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if not self._path:
            return
        point = self._in_picture(event.position())
        if self.is_drawing:
            self._path.append(point)
        elif self._is_ruling:
            self.ruler = [self._path[0], point]
        elif self._zoom > 1:
            self._pan += np.subtract(self._path[0], point)
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        path, self._path = self._path, []
        if path and self.is_drawing:
            self.drawn.emit(path)
        self.update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._zoom, self._pan = 1.0, np.zeros(2)
        self.update()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self._has_picture:
            before = self._in_picture(event.position())
            self._zoom = min(max(self._zoom * 1.002 ** event.angleDelta().y(), 1), _MOST_ZOOM)
            self._pan += np.subtract(before, self._in_picture(event.position()))
            self._pan *= self._zoom > 1
            self.update()

    def paintEvent(self, _: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.CANVAS)
            sheet = self.sheet
            if sheet is None or not sheet.images:
                set_type(painter, 17 * self._unit_px)
                painter.setPen(theme.MUTED)
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(30, 0, -30, 0), flags, self.placeholder)
                return
            hint = QPainter.RenderHint
            painter.setRenderHint(hint.SmoothPixmapTransform)
            image = sheet.images.get(self.layer, sheet.images["hatched"])
            corners = self.on_screen([(-0.5, -0.5), (image.height() - 0.5, image.width() - 0.5)])
            painter.drawImage(QRectF(QPointF(*corners[0]), QPointF(*corners[1])), image)
            painter.setRenderHint(hint.Antialiasing)
            if self.layer != "bare":
                self._draw_margins(painter, sheet)
            self._draw_bearings(painter, sheet)
            self._draw_scale_bar(painter, sheet)
            self._draw_tools(painter)

    @property
    def _has_picture(self) -> bool:
        return bool(self.sheet and self.sheet.images)

    @property
    def _middle(self) -> Points:
        return np.array([self.width() / 2, self.height() / 2])

    @property
    def _unit_px(self) -> float:
        """Lines and type grow with the widget, to be seen from further away."""
        return max(self.height() / 520, 1)

    def _view(self) -> tuple[Points, float]:
        """The (row, col) in the middle, and how many screen pixels make one of the picture's."""
        assert self.sheet
        image = self.sheet.images["bare"]
        rows, cols = self.sheet.drawing.box or (slice(0, image.height()), slice(0, image.width()))
        low, high = np.array([[rows.start, cols.start], [rows.stop, cols.stop]])
        room = np.array([self.height(), self.width()]) - np.multiply((56, 110), self._unit_px)
        return (low + high - 1) / 2 + self._pan, self._zoom * float((room / (high - low)).min())

    def _in_picture(self, position: QPointF) -> Point:
        centre, scale = self._view()
        row, col = (np.array([position.x(), position.y()]) - self._middle)[::-1] / scale + centre
        return round(float(row), 2), round(float(col), 2)

    def _draw_margins(self, painter: QPainter, sheet: Sheet) -> None:
        unit_px = self._unit_px
        lines = {
            s: [self.on_screen(each) for each in own] for s, own in sheet.drawing.lines.items()
        }
        if self.layer == "hatched":
            inside = QPainterPath()
            for each in lines.get(TUMOR_STYLE, ()):
                inside.addPolygon(polygon(each))
            painter.fillPath(inside, QColor.fromRgbF(*TUMOR_FILL))
        for style, own in lines.items():
            stroke(painter, style, own, unit_px)
        self._draw_calipers(painter, sheet)

    def _draw_calipers(self, painter: QPainter, sheet: Sheet) -> None:
        unit_px, captioned = self._unit_px, list[Points]()
        set_type(painter, 20 * unit_px, bold=True)
        for approach, text, is_sure in calipers(sheet.case.margins):
            inner, edge = ends = self.on_screen([approach.inner_at, approach.edge_at])
            self._draw_span(painter, ends, style := _WHITE if is_sure else _FEARED)
            outward = edge - (inner if approach.distance_mm > 0.3 else self._middle)
            way = QPointF(*outward / max(float(np.hypot(*outward)), 1e-6))
            # The lower figure comes first, and the predicted one must not cover it.
            is_crowded = any(math.dist(edge, each) < 120 * unit_px for each in captioned)
            at, way = (inner, -way) if is_crowded else (edge, way)
            caption(painter, text, QPointF(*at) + way * 10 * unit_px, way, style.colour)
            captioned.append(edge)

    def _draw_span(self, painter: QPainter, ends: Points, style: Style) -> None:
        """A line with a bar across each end, or a ring if it has hardly any length."""
        unit_px, length_px = self._unit_px, math.dist(*ends)
        if length_px < 4 * unit_px:
            painter.setBrush(Qt.BrushStyle.NoBrush)
            for each in (_SHADOW, style):
                painter.setPen(QPen(QColor(each.colour), 1.3 * each.width * unit_px))
                painter.drawEllipse(QPointF(*ends[1]), 10 * unit_px, 10 * unit_px)
            return
        across = (ends[1] - ends[0])[::-1] * (1, -1) * 7 * unit_px / length_px
        lines = [ends, *(np.array([end - across, end + across]) for end in ends)]
        for each in (_SHADOW, style):
            stroke(painter, each, lines, unit_px)

    def _draw_bearings(self, painter: QPainter, sheet: Sheet) -> None:
        unit_px, orientation = self._unit_px, sheet.case.notes.orientation
        set_type(painter, 13 * unit_px)
        diamond = np.array([(0, -7), (7, 0), (0, 7), (-7, 0)]) * unit_px
        for marker in orientation.markers:
            at = self.on_screen(marker.at)
            painter.setPen(QPen(QColor("black"), 1.5 * unit_px))
            painter.setBrush(QColor("white"))
            painter.drawPolygon(polygon(at + diamond))
            caption(painter, marker.name, QPointF(*at + diamond[2]), QPointF(0, 1))
        centre = np.array([self.width() - 104 * unit_px, 50 * unit_px])
        for name, bearing_deg in orientation.axes.items():
            way = np.array(
                [math.sin(math.radians(bearing_deg)), -math.cos(math.radians(bearing_deg))]
            )
            tip, barb = centre + 20 * unit_px * way, 4 * unit_px * way[::-1] * (1, -1)
            neck = tip - 7 * unit_px * way
            arrow = [np.array([2 * centre - tip, tip]), np.array([neck - barb, tip, neck + barb])]
            for style in (_SHADOW, _WHITE):
                stroke(painter, style, arrow, 0.8 * unit_px)
            caption(painter, name, QPointF(*tip), QPointF(*way))

    def _draw_scale_bar(self, painter: QPainter, sheet: Sheet) -> None:
        unit_px, size_um = self._unit_px, sheet.case.source.pixel_size_um
        set_type(painter, 13 * unit_px)
        if size_um:
            px_per_mm = self._view()[1] * 1000 / size_um
            length_mm = round_length(130 * unit_px / px_per_mm)
            bar = QRectF(
                12 * unit_px, self.height() - 14 * unit_px, length_mm * px_per_mm, 4 * unit_px
            )
            painter.fillRect(bar, "white")
            caption(painter, f"{length_mm:g} mm", bar.center(), QPointF(0, -1.2))
        if sheet.case.source.simulated:
            caption(painter, "SIMULATED", QPointF(8, 8) * unit_px, QPointF(0.8, 0.8), theme.CAUTION)
        if self.layer == "bare":
            at = QPointF(self.width() / 2, 18 * unit_px)
            caption(painter, "Bare tissue: the prediction is hidden", at, colour=theme.CAUTION)

    def _draw_tools(self, painter: QPainter) -> None:
        if self.is_drawing and len(self._path) > 1:
            stroke(painter, _WHITE, [self.on_screen(self._path)], self._unit_px)
        if self.ruler:
            ends = self.on_screen(self.ruler)
            self._draw_span(painter, ends, _WHITE)
            set_type(painter, 17 * self._unit_px, bold=True)
            caption(
                painter, f"Ruler {self.ruler_text}", QPointF(*ends.mean(axis=0)), QPointF(0, -1.4)
            )
