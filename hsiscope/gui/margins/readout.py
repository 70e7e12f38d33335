"""Whose specimen it is and its result, in the largest type that fits."""

import re
from typing import NamedTuple, override

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from hsiscope.gui import theme
from hsiscope.gui.margins.painting import set_type
from hsiscope.gui.margins.sheet import Sheet
from hsiscope.margins.drawing import category_styles
from hsiscope.margins.result import Finding
from hsiscope.margins.wording import explanation, figure, place_lines
from hsiscope.workflows.margins.summary import face_text

# "No" on a line of its own would leave "tumor detected" to be read from across the room.
_UNBROKEN_SPACE = re.compile(r"(?<=\d) (?=mm|o'clock)|(?<=\bNo) |(?<=\bNot) ")


class Line(NamedTuple):
    """`size` is relative to the smallest type. A line that does not wrap shrinks to fit."""

    text: str
    size: float
    colour: str = theme.TEXT
    wraps: bool = True


def result_lines(sheet: Sheet, is_large: bool) -> list[Line]:
    case, summary = sheet.case, sheet.summary
    margins, details = case.margins, case.notes.details
    if margins.category is not None:
        colour = category_styles(margins.scheme)[margins.category].colour
    else:
        colour = theme.TEXT if margins.finding is Finding.NO_TUMOR else theme.CAUTION
    scan = case.source.scan
    about = [
        details.side,
        details.site,
        face_text(case.face) if case.notes.orientation.face else "",
    ]
    about += [f"scanned {scan.taken_at.astimezone():%d %b %H:%M}"] if scan else []
    prediction = case.source.prediction
    about += ["with own normal"] if prediction and prediction.own_normal else []
    figure_size, title = 5.6 if is_large else 3.2, case.source.title
    titles = [title]
    if is_large and scan:
        titles = [scan.subject.patient, title.removeprefix(f"{scan.subject.patient} · ")]
    places = place_lines(margins, details)
    first_colour = colour if margins.finding is Finding.INDETERMINATE else theme.TEXT
    return [
        *(Line(each, 0.42 * figure_size, wraps=len(each) > 24) for each in titles),
        Line(" · ".join(filter(None, about)), 1, theme.MUTED),
        Line(figure(margins), figure_size, colour, wraps=is_large and not margins.closest),
        *(Line(each, 0.38 * figure_size, first_colour) for each in places[:1]),
        *(Line(each, 0.26 * figure_size) for each in places[1:] if is_large),
        Line(explanation(margins, details), 1.1),
        Line(" ".join(case.caveats), 1.1, theme.CAUTION),
        Line(
            " ".join([case.review_text, *(summary.sentences() if summary else [])]), 1, theme.MUTED
        ),
    ]


class Readout(QWidget):
    """Its size never follows its text, so the picture stays still as the result changes."""

    def __init__(self) -> None:
        super().__init__()
        self.lines: list[Line] = []
        self.smallest_px = 13.0

    @property
    def text(self) -> str:
        return "\n".join(each.text for each in self.lines)

    def set_lines(self, lines: list[Line]) -> None:
        self.lines = [each._replace(text=each.text.strip()) for each in lines if each.text.strip()]
        self.setAccessibleName(self.text)
        self.update()

    @override
    def paintEvent(self, _: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.CANVAS)
            unit_px = self.smallest_px
            while unit_px > 6 and self._lay_out(painter, unit_px, draws=False) > self.height():
                unit_px *= 0.94
            self._lay_out(painter, unit_px, draws=True)

    def _lay_out(self, painter: QPainter, unit_px: float, *, draws: bool) -> float:
        """Returns the height taken."""
        top, left = self.smallest_px / 2, self.smallest_px * 0.8
        width = self.width() - 2 * left
        for line in self.lines:
            size_px, is_bold = line.size * unit_px, line.size > 1.2
            set_type(painter, size_px, is_bold)
            text = _UNBROKEN_SPACE.sub("\u00a0", line.text)
            unbroken = text.split(" ") if line.wraps else [text]
            widest = max(map(painter.fontMetrics().horizontalAdvance, unbroken))
            set_type(painter, int(size_px * min(width / (widest + 4), 1)), is_bold)
            flags = Qt.TextFlag.TextWordWrap if line.wraps else Qt.TextFlag.TextSingleLine
            box = painter.boundingRect(QRectF(left, top, width, 1e4), flags, text)
            if draws:
                painter.setPen(line.colour)
                painter.drawText(QRectF(left, top, width, 1e4), flags, text)
            top += box.height() + (unit_px * 0.4 if self.height() > self.width() else 0)
        return top
