"""The keys to an overlay's colours, and to a map's."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QBrush, QColor, QImage, QPainter, QPixmap
from PySide6.QtWidgets import QFrame, QGridLayout, QLabel

from hsiscope.core.labels import Classes
from hsiscope.gui.widgets import Text
from hsiscope.spectra.picture import Picture

_SWATCH_PX = 12
_SCALE_PX = 160
_MOST_ROWS = 18
_MOST_LETTERS = 24


class Legend(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("floating")
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(8, 6, 8, 6)
        self._grid.setVerticalSpacing(2)
        self._grid.setSizeConstraint(QGridLayout.SizeConstraint.SetFixedSize)

    def describe(
        self,
        heading: str,
        classes: Classes,
        *,
        with_unassessed: bool,
        with_background: bool = False,
    ) -> None:
        self._start(heading)
        drawn = [each for each in classes if with_background or each.role != "background"]
        rows = [(_swatch(QColor(*each.colour)), each.name) for each in drawn[:_MOST_ROWS]]
        if len(drawn) > _MOST_ROWS:
            rows.append((_swatch(QColor("transparent")), f"and {len(drawn) - _MOST_ROWS} more"))
        if with_unassessed:
            rows.append((_swatch(QColor("white"), is_hatched=True), "not assessed"))
        for index, (swatch, name) in enumerate(rows, 1):
            self._grid.addWidget(swatch, index, 0)
            self._grid.addWidget(Text(name[:_MOST_LETTERS], wrap=False), index, 1)
        self._grid.setColumnStretch(1, 1)
        self.show()

    def describe_scale(self, heading: str, scale: tuple[Picture, float, float] | None) -> None:
        """`scale` is the colours (n, 3) from the lowest value to the highest, and those values."""
        self._start(heading)
        if scale:
            colours, low, high = scale
            strip, pixels = QLabel(), colours.tobytes()
            image = QImage(pixels, len(colours), 1, QImage.Format.Format_RGB888)
            strip.setPixmap(QPixmap.fromImage(image.scaled(_SCALE_PX, _SWATCH_PX)))
            self._grid.addWidget(strip, 1, 0, 1, 2)
            self._grid.addWidget(Text(f"{low:.3g}", wrap=False), 2, 0)
            self._grid.addWidget(Text(f"{high:.3g}", wrap=False), 2, 1, Qt.AlignmentFlag.AlignRight)
        self.show()

    def _start(self, heading: str) -> None:
        for label in self.findChildren(QLabel):
            label.setParent(None)
        self._grid.addWidget(Text(heading, "muted", wrap=False), 0, 0, 1, 2)


def _swatch(colour: QColor, is_hatched: bool = False) -> QLabel:
    pixmap = QPixmap(_SWATCH_PX, _SWATCH_PX)
    pixmap.fill(colour)
    if is_hatched:
        with QPainter(pixmap) as painter:
            for offset in (0, 1, 2):
                painter.setBrushOrigin(offset, 0)
                painter.fillRect(pixmap.rect(), QBrush("black", Qt.BrushStyle.BDiagPattern))
    label = QLabel()
    label.setPixmap(pixmap)
    return label
