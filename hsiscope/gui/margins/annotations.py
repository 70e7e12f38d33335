"""What is drawn over the tissue. No caption covers a caliper, the closest edge or another."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath, QPen

from hsiscope.gui import theme
from hsiscope.gui.margins.painting import caption, caption_size, polygon, set_type, stroke
from hsiscope.gui.margins.sheet import Sheet
from hsiscope.margins.captions import CaptionRoom, leader
from hsiscope.margins.drawing import TUMOR_FILL, TUMOR_STYLE, Style, round_length
from hsiscope.margins.outline import Points
from hsiscope.margins.wording import calipers

_WHITE = Style("", "white", 1.6)
_FEARED = Style("", theme.CAUTION, 2.6, is_dashed=True)
_TARGET = Style("", theme.CAUTION, 3.6)
# In units, which grow with the picture.
_TARGET_RADIUS, _RING_RADIUS, _CLEAR_RADIUS = 22, 13, 27
_SHORTEST_SPAN = 4
_SMALL_TYPE, _RULER_TYPE, _FIGURE_TYPE = 13, 17, 24


class Annotations:
    """Captions take the best places in the order that they are drawn."""

    def __init__(
        self,
        painter: QPainter,
        sheet: Sheet,
        on_screen: Callable[[ArrayLike], Points],
        unit_px: float,
    ) -> None:
        self._painter, self._sheet = painter, sheet
        self._on_screen, self._unit_px = on_screen, unit_px
        self._size = np.array([painter.window().width(), painter.window().height()])
        self._room = CaptionRoom(self._size)
        margins = sheet.case.margins
        self._room.protect_margins(margins, sheet.drawing, on_screen, _CLEAR_RADIUS * unit_px)

    def draw_margins(self, *, is_tinted: bool) -> None:
        if is_tinted:
            inside = QPainterPath()
            for each in self._sheet.drawing.lines.get(TUMOR_STYLE, ()):
                inside.addPolygon(polygon(self._on_screen(each)))
            self._painter.fillPath(inside, QColor.fromRgbF(*TUMOR_FILL))
        self._draw_lines(0)
        for approach, _, is_sure in calipers(self._sheet.case.margins):
            ends = self._on_screen([approach.inner_at, approach.edge_at])
            self._draw_span(ends, _WHITE if is_sure else _FEARED)

    def draw_nearest_edge(self) -> None:
        """Last of all. Only the rings go over it."""
        for urgency in (1, 2):
            self._draw_lines(urgency)
        for approach, _, is_sure in calipers(self._sheet.case.margins):
            ends = self._on_screen([approach.inner_at, approach.edge_at])
            if not is_sure:
                self._draw_ring(ends[1], _TARGET_RADIUS, _TARGET)
            elif math.dist(*ends) < _SHORTEST_SPAN * self._unit_px:
                self._draw_ring(ends[1], _RING_RADIUS, _WHITE)

    def draw_marks(self) -> None:
        diamond = np.array([(0, -7), (7, 0), (0, 7), (-7, 0)]) * self._unit_px
        self._painter.setPen(QPen(QColor("black"), 1.5 * self._unit_px))
        self._painter.setBrush(QColor("white"))
        for marker in self._sheet.case.notes.orientation.markers:
            corners = self._on_screen(marker.at) + diamond
            self._painter.drawPolygon(polygon(corners))
            self._room.protect_box(corners.min(axis=0), corners.max(axis=0))

    def draw_path(self, points: ArrayLike) -> None:
        stroke(self._painter, _WHITE, [self._on_screen(points)], self._unit_px)

    def draw_notice(self, text: str, across: float) -> None:
        """At the top, this share of the way across."""
        set_type(self._painter, _SMALL_TYPE * self._unit_px)
        size = caption_size(self._painter, text)
        corner = self._room.place(size, self._size * (across, 0), over_lines=True)
        caption(self._painter, text, corner, theme.CAUTION)

    def draw_scale_bar(self, px_per_mm: float) -> None:
        painter, unit_px = self._painter, self._unit_px
        set_type(painter, _SMALL_TYPE * unit_px)
        length_mm = round_length(130 * unit_px / px_per_mm)
        text, length_px = f"{length_mm:g} mm", length_mm * px_per_mm
        width, height = caption_size(painter, text)
        size = np.array([max(length_px, width) + 16 * unit_px, height + 12 * unit_px])
        left, top = self._room.place(size, self._size * (0, 1), over_lines=True)
        middle = left + size[0] / 2
        caption(painter, text, np.array([middle - width / 2, top]))
        bar = QRectF(middle - length_px / 2, top + height + 2 * unit_px, length_px, 4 * unit_px)
        painter.fillRect(bar, "white")

    def draw_compass(self) -> None:
        painter, unit_px = self._painter, self._unit_px
        set_type(painter, _SMALL_TYPE * unit_px)
        arms, plates = [], {}
        for name, bearing_deg in self._sheet.case.notes.orientation.axes.items():
            bearing = math.radians(bearing_deg)
            way = np.array([math.sin(bearing), -math.cos(bearing)])
            tip, barb = 20 * unit_px * way, 4 * unit_px * way[::-1] * (1, -1)
            neck, size = tip - 7 * unit_px * way, caption_size(painter, name)
            arms += [np.array([-tip, tip]), np.array([neck - barb, tip, neck + barb])]
            plates[name] = tip + size * (0.62 * way + [[-0.5], [0.5]])
        if not plates:
            return
        points = np.concatenate([*arms, *plates.values()])
        low, size = points.min(axis=0), np.ptp(points, axis=0)
        centre = self._room.place(size, self._size * (1, 0), over_lines=True) - low
        self._stroke_boldly(_WHITE, [centre + each for each in arms], 0.8)
        for name, (corner, _) in plates.items():
            caption(painter, name, centre + corner)

    def name_calipers(self) -> None:
        set_type(self._painter, _FIGURE_TYPE * self._unit_px, bold=True)
        for approach, text, is_sure in calipers(self._sheet.case.margins):
            inner, edge = self._on_screen([approach.inner_at, approach.edge_at])
            outward = edge - (inner if approach.distance_mm > 0.3 else self._size / 2)
            outward *= _CLEAR_RADIUS * self._unit_px / max(float(np.hypot(*outward)), 1e-6)
            colour, gap = ("white", _RING_RADIUS) if is_sure else (theme.CAUTION, _TARGET_RADIUS)
            self._name(text, edge, outward, colour, gap)

    def name_marks(self) -> None:
        set_type(self._painter, _SMALL_TYPE * self._unit_px)
        for marker in self._sheet.case.notes.orientation.markers:
            self._name(marker.name, self._on_screen(marker.at), (0, 4 * self._unit_px), "white", 7)

    def draw_ruler(self, ends_in_picture: ArrayLike, text: str) -> None:
        ends = self._on_screen(ends_in_picture)
        self._draw_span(ends, _WHITE)
        self._room.protect_line(ends, _RING_RADIUS * self._unit_px)
        set_type(self._painter, _RULER_TYPE * self._unit_px, bold=True)
        self._name(text, ends.mean(axis=0), (0, -4 * self._unit_px), "white", 2)

    def _draw_lines(self, urgency: int) -> None:
        for style, lines in self._sheet.drawing.lines.items():
            if style.urgency == urgency:
                stroke(self._painter, style, [*map(self._on_screen, lines)], self._unit_px)

    def _name(self, text: str, at: Points, offset: ArrayLike, colour: str, gap: float) -> None:
        """A caption, joined to within `gap` units of what it names."""
        size = caption_size(self._painter, text)
        corner = self._room.place(size, np.add(at, offset))
        self._stroke_boldly(Style("", colour), [leader(corner, size, at, gap * self._unit_px)])
        caption(self._painter, text, corner, colour)

    def _draw_span(self, ends: Points, style: Style) -> None:
        """A line with a bar across each end, unless it has hardly any length."""
        length_px = math.dist(*ends)
        if length_px >= _SHORTEST_SPAN * self._unit_px:
            across = (ends[1] - ends[0])[::-1] * (1, -1) * 7 * self._unit_px / length_px
            bars = (np.array([end - across, end + across]) for end in ends)
            self._stroke_boldly(style, [ends, *bars])

    def _draw_ring(self, centre: Points, radius: float, style: Style) -> None:
        self._painter.setBrush(Qt.BrushStyle.NoBrush)
        for each in (_shadow_of(style), style):
            self._painter.setPen(QPen(QColor(each.colour), 1.3 * each.width * self._unit_px))
            self._painter.drawEllipse(QPointF(*centre), *[radius * self._unit_px] * 2)

    def _stroke_boldly(self, style: Style, lines: list[Points], weight: float = 1) -> None:
        for each in (_shadow_of(style), style):
            stroke(self._painter, each, lines, weight * self._unit_px)


def _shadow_of(style: Style) -> Style:
    return Style("", "black", style.width + 1.6)
