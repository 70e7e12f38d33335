"""The specimen with its margins drawn on it. Rows run down the screen, so nothing is mirrored."""

import math
from typing import Literal, override

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from hsiscope.gui import theme
from hsiscope.gui.margins.annotations import Annotations
from hsiscope.gui.margins.painting import set_type
from hsiscope.gui.margins.sheet import Sheet
from hsiscope.margins.orientation import Point
from hsiscope.margins.outline import Points

type Layer = Literal["bare", "hatched", "probability"]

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
        self.setMinimumSize(280, 110)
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
        offsets = (np.asarray(points, np.float64) - centre) * scale
        return np.asarray(offsets[..., ::-1] + self._middle)

    @override
    def mousePressEvent(self, event: QMouseEvent) -> None:
        is_left = event.button() == Qt.MouseButton.LeftButton
        self._path = [self._in_picture(event.position())] if is_left and self._has_picture else []

    @override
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

    @override
    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        path, self._path = self._path, []
        if path and self.is_drawing:
            self.drawn.emit(path)
        self.update()

    @override
    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._zoom, self._pan = 1.0, np.zeros(2)
        self.update()

    @override
    def wheelEvent(self, event: QWheelEvent) -> None:
        if self._has_picture:
            before = self._in_picture(event.position())
            self._zoom = min(max(self._zoom * 1.002 ** event.angleDelta().y(), 1), _MOST_ZOOM)
            self._pan += np.subtract(before, self._in_picture(event.position()))
            self._pan *= self._zoom > 1
            self.update()

    @override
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
            self._annotate(Annotations(painter, sheet, self.on_screen, self._unit_px), sheet)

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

    def _annotate(self, annotations: Annotations, sheet: Sheet) -> None:
        source, is_bare = sheet.case.source, self.layer == "bare"
        if not is_bare:
            annotations.draw_margins(is_tinted=self.layer == "hatched")
        annotations.draw_marks()
        if is_bare:
            annotations.draw_notice("Bare tissue: the prediction is hidden", 0.5)
        if source.simulated:
            annotations.draw_notice("SIMULATED", 0)
        if source.pixel_size_um:
            annotations.draw_scale_bar(self._view()[1] * 1000 / source.pixel_size_um)
        annotations.draw_compass()
        if not is_bare:
            annotations.name_calipers()
        annotations.name_marks()
        if not is_bare:
            annotations.draw_nearest_edge()
        if self.is_drawing and len(self._path) > 1:
            annotations.draw_path(self._path)
        if self.ruler:
            annotations.draw_ruler(self.ruler, f"Ruler {self.ruler_text}")
