"""Under the picture: the key to its lines, and the perimeter unrolled."""

from typing import override

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QLinearGradient, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from hsiscope.gui import theme
from hsiscope.gui.margins.canvas import Layer
from hsiscope.gui.margins.painting import set_type, stroke
from hsiscope.gui.margins.sheet import Sheet
from hsiscope.margins.drawing import PROBABILITY_ENDS, Strip

_HEIGHT_UNITS = 130
_HATCHED = "not assessed"


class StripView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.sheet: Sheet | None = None
        self.layer: Layer = "hatched"
        self.setToolTip("The distance to tumor in mm, round the edge by the clock")

    @override
    def paintEvent(self, _: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.CANVAS)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            unit_px = self.height() / _HEIGHT_UNITS
            if self.sheet and self.sheet.case.tissue_map:
                top = self._draw_key(painter, self.sheet, unit_px)
                if strip := self.sheet.drawing.strip:
                    plot = QRectF(self.rect()).adjusted(*np.multiply((48, 28, -12, -20), unit_px))
                    limits_mm = self.sheet.case.margins.scheme.limits_mm
                    self._draw_strip(painter, strip, limits_mm, plot.adjusted(0, top, 0, 0))

    def _draw_key(self, painter: QPainter, sheet: Sheet, unit_px: float) -> float:
        """Returns the middle of its last line."""
        styles = sheet.drawing.legend
        areas = [_HATCHED] * sheet.drawing.has_hatching
        areas += ["probability 0 to 1"] * (self.layer == "probability")
        labels = [*(each.label for each in styles), *areas]
        painter.setOpacity(self.layer != "bare")  # hidden, but the strip stays where it is
        set_type(painter, 12 * unit_px)
        left, middle = 10 * unit_px, 12 * unit_px
        for index, label in enumerate(labels):
            width = painter.fontMetrics().horizontalAdvance(label) + 34 * unit_px
            if left + width - 10 * unit_px > self.width():
                left, middle = 10 * unit_px, middle + 15 * unit_px
            swatch = QRectF(left, middle - 5 * unit_px, 18 * unit_px, 10 * unit_px)
            if index < len(styles):
                line = np.array([(left, middle), (swatch.right(), middle)])
                stroke(painter, styles[index], [line], unit_px)
            elif label == _HATCHED:
                painter.fillRect(swatch, "white")
                painter.setRenderHint(QPainter.RenderHint.NonCosmeticBrushPatterns)
                painter.fillRect(swatch, QBrush(QColor("black"), Qt.BrushStyle.BDiagPattern))
            else:
                blend = QLinearGradient(swatch.topLeft(), swatch.topRight())
                blend.setStops([(at, QColor(*rgba)) for at, rgba in enumerate(PROBABILITY_ENDS)])
                painter.fillRect(swatch, blend)
            painter.setPen(theme.TEXT)
            painter.drawText(QPointF(left + 24 * unit_px, middle + 4 * unit_px), label)
            left += width
        painter.setOpacity(1)
        return middle

    def _draw_strip(
        self, painter: QPainter, strip: Strip, limits_mm: tuple[float, ...], plot: QRectF
    ) -> None:
        unit_px = self.height() / _HEIGHT_UNITS
        top_mm = 2 * limits_mm[-1]
        origin = np.array([plot.left(), plot.bottom()])
        scale = np.array([plot.width() / (strip.length_mm or 1), -plot.height() / top_mm])

        def write(text: str, x: float, y: float) -> None:
            painter.drawText(QRectF(x - 300, y - 50, 600, 100), Qt.AlignmentFlag.AlignCenter, text)

        set_type(painter, 11 * unit_px)
        for limit_mm in (0, *limits_mm, top_mm):
            y = plot.bottom() + limit_mm * scale[1]
            painter.fillRect(QRectF(plot.left(), y, plot.width(), 1), theme.LINE)
            painter.setPen(theme.MUTED)
            if limit_mm:
                write(
                    f"≥ {top_mm:g}" if limit_mm == top_mm else f"{limit_mm:g} mm", 24 * unit_px, y
                )
        for along_mm, hour in strip.ticks:
            text = "12 o'clock" if hour == "12" else hour
            write(
                text,
                plot.left() + along_mm * scale[0] - 14 * unit_px * (hour == "12"),
                plot.bottom() + 11 * unit_px,
            )
        painter.setPen(theme.TEXT)
        for along_mm, name in strip.names:
            write(name, plot.left() + along_mm * scale[0], plot.top() - 9 * unit_px)
        for style, run in strip.runs:
            stroke(
                painter, style, [origin + np.minimum(run, (np.inf, top_mm)) * scale], 0.8 * unit_px
            )
