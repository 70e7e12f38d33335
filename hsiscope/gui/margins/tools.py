"""Which button, if any, the next click or drag on the picture belongs to."""

from collections.abc import Callable

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QPushButton

from hsiscope.core.errors import InputError
from hsiscope.gui.margins.panel import MarginPanel
from hsiscope.gui.widgets import toggle_button
from hsiscope.margins.orientation import Point

#: Takes what was drawn. It raises `InputError` if that will not do, and the tool stays in hand.
type Use = Callable[[list[Point]], None]


class Tools(QObject):
    def __init__(self, panel: MarginPanel) -> None:
        super().__init__(panel)
        self._panel = panel
        self._uses: dict[QPushButton, Use] = {}
        panel.canvas.drawn.connect(self._use)
        panel.ruler_button.toggled.connect(lambda is_on: self.put_down() if is_on else None)

    def add(self, text: str, instruction: str, use: Use) -> QPushButton:
        made = toggle_button(text, None, instruction)
        made.clicked.connect(lambda is_on: self._take(made if is_on else None))
        self._uses[made] = use
        return made

    def put_down(self) -> None:
        self._take(None)

    def _take(self, chosen: QPushButton | None) -> None:
        for each in self._uses:
            each.setChecked(each is chosen)
        self._panel.set_instruction(chosen.toolTip() if chosen else "")

    def _use(self, points: list[Point]) -> None:
        try:
            next(use for each, use in self._uses.items() if each.isChecked())(points)
        except InputError as error:
            self._panel.set_instruction(str(error))
        else:
            self.put_down()
