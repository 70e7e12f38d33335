"""Saying which class each name in a file of outlines is."""

from collections.abc import Sequence

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QGridLayout, QWidget

from hsiscope.core.labels import Classes
from hsiscope.gui.review.page import swatch
from hsiscope.gui.widgets import Text, choice, eliding_text

OUTLINE_FILTERS = {"Outlines": "*.geojson *.json *.xml *.annotations"}

_MOST_NAMES = 30


class ClassMapForm(QWidget):
    """A name starts unlabelled unless it is a class's own. Meanings are never guessed."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.choices: dict[str, QComboBox] = {}
        #: For the tissue outside every outline, if it was asked for.
        self.rest: QComboBox | None = None
        self._names: Sequence[str] = ()
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(3)
        for column in (0, 1):
            self._grid.setColumnStretch(column, 1)

    @property
    def mapped(self) -> dict[str, str | None]:
        chosen = {name: each.currentData() for name, each in self.choices.items()}
        return {name: chosen.get(name) for name in self._names}

    def ask(self, names: Sequence[str], classes: Classes, *, with_rest: bool = False) -> None:
        while item := self._grid.takeAt(0):
            if widget := item.widget():
                widget.hide()
                widget.deleteLater()
        self._names = names
        self.choices = {name: self._add_row(name, classes) for name in names[:_MOST_NAMES]}
        for name, each in self.choices.items():
            same = [c.name for c in classes if c.name.casefold() == name.casefold()]
            if not same:
                each.addItem("A new class", name)
            each.setCurrentIndex(each.findData(same[0]) if same else 0)
        if len(names) > _MOST_NAMES:
            more = Text(f"{len(names) - _MOST_NAMES} more names stay unlabelled.", "caution")
            self._grid.addWidget(more, self._grid.rowCount(), 0, 1, 2)
        self.rest = self._add_row("All other tissue", classes) if with_rest and names else None
        for each in filter(None, [*self.choices.values(), self.rest]):
            each.currentIndexChanged.connect(self.changed)

    def _add_row(self, name: str, classes: Classes) -> QComboBox:
        label, made = eliding_text(), choice("The class that this becomes")
        label.setText(name)
        made.addItem("Unlabelled", None)
        for each in classes:
            made.addItem(swatch(each.colour), each.name, each.name)
        index = self._grid.rowCount()
        self._grid.addWidget(label, index, 0)
        self._grid.addWidget(made, index, 1)
        return made
