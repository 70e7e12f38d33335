"""Lines and captions that stay legible over tissue."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QPainter, QPen, QPolygonF

from hsiscope.margins.drawing import Style
from hsiscope.margins.outline import Points

PLATE = QColor(13, 15, 18, 215)

_DASH_PX = 7


def polygon(xy: Points) -> QPolygonF:
    return QPolygonF([QPointF(x, y) for x, y in xy.tolist()])


def stroke(painter: QPainter, style: Style, lines: list[Points], unit_px: float) -> None:
    """Draw lines given as (x, y) on screen.

    They go as separate segments, because Qt is slow to outline one long, wide line.
    """
    segments = []
    for xy in lines:
        if style.is_dashed:
            way = np.append(0, np.linalg.norm(np.diff(xy, axis=0), axis=1).cumsum())
            count = 2 * min(max(int(way[-1] / (2 * _DASH_PX * unit_px)), 2), 2000)
            stops = np.linspace(0, way[-1], count, endpoint=False)
            ends = np.column_stack([np.interp(stops, way, axis) for axis in xy.T]).reshape(-1, 4)
        else:
            ends = np.hstack([xy[:-1], xy[1:]])
        segments += [QLineF(*each) for each in ends.tolist()]
    cap = Qt.PenCapStyle.FlatCap if style.is_dashed else Qt.PenCapStyle.RoundCap
    painter.setPen(QPen(QColor(style.colour), 1.3 * style.width * unit_px, c=cap))
    painter.drawLines(segments)


def set_type(painter: QPainter, size_px: float, bold: bool = False) -> None:
    font = painter.font()
    font.setPixelSize(max(round(size_px), 1))
    font.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    painter.setFont(font)


def caption_size(painter: QPainter, text: str) -> Points:
    metrics = painter.fontMetrics()
    return np.array(
        [metrics.horizontalAdvance(text) + metrics.height() / 2, metrics.height() * 1.1]
    )


def caption(painter: QPainter, text: str, corner: Points, colour: str = "white") -> None:
    """Text on a dark plate, whose top left is at `corner`."""
    plate = QRectF(*corner, *caption_size(painter, text))
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(PLATE)
    painter.drawRoundedRect(plate, 4, 4)
    painter.setPen(QColor(colour))
    painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, text)
