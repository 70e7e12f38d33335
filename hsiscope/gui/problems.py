"""What has gone wrong, kept until it is mended or dismissed, and the banner that shows it."""

from collections.abc import Hashable

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QFrame

from hsiscope.gui.widgets import Text, row, tool_button


class Problems(QObject):
    """A cause is any key that whoever can mend the problem also knows. None is never mended."""

    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._texts: dict[Hashable, str] = {}

    @property
    def latest(self) -> str:
        return next(reversed(self._texts.values()), "")

    def add(self, text: str, cause: Hashable) -> None:
        self._texts.pop(cause, None)
        self._texts[cause] = text
        self.changed.emit()

    def mend(self, cause: Hashable) -> None:
        if self._texts.pop(cause, None):
            self.changed.emit()

    def dismiss(self) -> None:
        self._texts.clear()
        self.changed.emit()


class Banner(QFrame):
    def __init__(self, problems: Problems) -> None:
        super().__init__()
        self.setObjectName("banner")
        self._problems, self.text = problems, Text()
        self.text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.dismiss_button = tool_button("close", "Dismiss", problems.dismiss)
        self.setLayout(line := row(self.text, self.dismiss_button, stretch=self.text))
        line.setContentsMargins(10, 6, 6, 6)
        problems.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        self.text.setText(self._problems.latest)
        self.setHidden(not self._problems.latest)
