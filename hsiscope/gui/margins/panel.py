"""One result as the surgeon reads it, in the window's middle or on a whole screen."""

from typing import override

from PySide6.QtCore import QSize
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QGridLayout, QPushButton, QWidget

from hsiscope.gui.margins.canvas import Canvas, Layer
from hsiscope.gui.margins.readout import Line, Readout, result_lines
from hsiscope.gui.margins.sheet import Sheet
from hsiscope.gui.margins.strip import StripView
from hsiscope.gui.widgets import Text, row, toggle_button


class MarginPanel(QWidget):
    """`is_large` puts the figures beside the picture, in type to be read across a room."""

    def __init__(self, *, is_large: bool) -> None:
        super().__init__()
        self._is_large = is_large
        self.readout, self.canvas, self.strip = Readout(), Canvas(), StripView()
        self.bare_button = toggle_button(
            "Bare tissue", "eye-outline", "Hide all that is drawn", "Space"
        )
        self.probability_button = toggle_button(
            "Probability", "gradient-horizontal", "Show the map", "P"
        )
        self.ruler_button = toggle_button("Ruler", "ruler", "Drag on the picture to measure", "R")
        toggles = (self.bare_button, self.probability_button, self.ruler_button)
        for each in toggles:
            each.toggled.connect(self._refresh)
        self.instruction = Text(tone="good")
        self.buttons = row(*toggles, self.instruction, stretch=self.instruction)
        self.buttons.setContentsMargins(*(12, 8, 12, 8) if is_large else (0, 6, 0, 0))
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(0)
        grid.addWidget(self.readout, *(1, 1, 2, 1) if is_large else (0, 0, 1, 1))
        grid.addWidget(self.canvas, 1, 0)
        grid.addWidget(self.strip, 2, 0)
        grid.addLayout(self.buttons, 3, 0, 1, -1)
        grid.setRowStretch(1, 1)

    def show_sheet(
        self, sheet: Sheet | None, placeholder: str = "", notice: Line | None = None
    ) -> None:
        before = self.canvas.sheet
        if not (sheet and before and sheet.case.source is before.case.source):
            self.bare_button.setChecked(False)  # or the next specimen would seem free of tumor
        self.canvas.placeholder = placeholder
        self.canvas.set_sheet(sheet)
        self.strip.sheet = sheet
        lines = result_lines(sheet, self._is_large) if sheet else []
        self.readout.set_lines([notice, *lines] if notice else lines)
        self._refresh()

    def set_instruction(self, text: str) -> None:
        """While there is one, the canvas takes clicks and drags for a tool."""
        self.instruction.setText(text)
        self.canvas.is_drawing = bool(text)
        if text:
            self.ruler_button.setChecked(False)
        self._refresh()

    @override
    def resizeEvent(self, event: QResizeEvent) -> None:
        self.strip.setFixedHeight(max(self.height() // 6, 122))
        if self._is_large:
            self.readout.setFixedWidth(self.width() * 32 // 100)
            self.readout.smallest_px = type_px = max(self.height() / 40, 12)
            self.setStyleSheet(
                f"QPushButton {{ font-size: {type_px:.0f}px; padding: 0.4em 0.7em; }}"
            )
            for each in self.findChildren(QPushButton):
                each.setIconSize(QSize(1, 1) * type_px)
        else:
            self.readout.smallest_px = type_px = max(
                self.height() / 56, self.fontMetrics().ascent()
            )
            self.readout.setFixedHeight(round(12.5 * type_px))

    def _refresh(self) -> None:
        images = self.canvas.sheet.images if self.canvas.sheet else {}
        self.bare_button.setEnabled(bool(images))
        self.ruler_button.setEnabled(bool(images))
        self.probability_button.setEnabled("probability" in images)
        shows_map = self.probability_button.isChecked() and "probability" in images
        covered: Layer = "probability" if shows_map else "hatched"
        self.canvas.layer = "bare" if self.bare_button.isChecked() else covered
        self.canvas.set_ruling(self.ruler_button.isChecked())
        self.strip.layer = self.canvas.layer
        self.strip.update()
