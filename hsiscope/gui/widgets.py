"""Small widgets and layouts that every panel uses."""

from collections.abc import Callable, Iterable
from typing import Literal

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QProgressBar,
    QPushButton,
    QToolButton,
    QVBoxLayout,
    QWidget,
)
from superqt import QElidingLabel

from hsiscope.gui.theme import icon

type Tone = Literal["plain", "muted", "good", "caution", "danger"]


def tipped[W: QWidget](widget: W, tip: str) -> W:
    """The same widget, with a tooltip that screen readers get as its name too."""
    widget.setToolTip(tip)
    widget.setAccessibleName(tip)
    return widget


def named[W: QWidget](widget: W, name: str) -> W:
    """The same widget, under a name that the style sheet selects on."""
    widget.setObjectName(name)
    return widget


def restyle(widget: QWidget, name: str, value: object) -> None:
    """Set a property that the style sheet selects on."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().polish(widget)


class Text(QLabel):
    """A label that never reads its text as markup, so an id such as `<b>` shows as typed."""

    def __init__(self, text: str = "", tone: Tone = "plain", name: str = "", wrap: bool = True):
        super().__init__(text)
        self.setObjectName(name)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(wrap)
        self.setProperty("tone", tone)

    def say(self, text: str, tone: Tone = "muted") -> None:
        """Change text and tone. With no text, take no room."""
        self.setText(text)
        restyle(self, "tone", tone)
        self.setHidden(not text)


def eliding_text(name: str = "") -> QElidingLabel:
    """One line that shortens to fit. Like `Text`, it never reads markup."""
    made = named(QElidingLabel(), name)
    made.setTextFormat(Qt.TextFormat.PlainText)
    return made


def button(
    text: str, icon_name: str | None, on_click: Callable[[], object], tip: str = ""
) -> QPushButton:
    made = QPushButton(icon(icon_name), f" {text}") if icon_name else QPushButton(text)
    made.setToolTip(tip)
    made.setAutoDefault(False)
    # A clicked button that then hides would pass the focus, and stray keys, to an id field.
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.clicked.connect(lambda: on_click())
    return made


def toggle_button(text: str, icon_name: str | None, tip: str, key: str = "") -> QPushButton:
    made = button(text, icon_name, lambda: None, f"{tip} ({key})" if key else tip)
    made.setCheckable(True)
    made.setShortcut(key)
    return made


def tool_button(icon_name: str, tip: str, on_click: Callable[[], object]) -> QToolButton:
    made = tipped(QToolButton(), tip)
    made.setIcon(icon(icon_name))
    made.setAutoRaise(True)
    made.clicked.connect(lambda: on_click())
    return made


def choice(tip: str) -> QComboBox:
    """A drop-down list that a long entry cannot widen."""
    made = tipped(QComboBox(), tip)
    made.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    made.setMinimumContentsLength(8)
    return made


def row(*items: QWidget | QLayout | None, stretch: QWidget | None = None) -> QHBoxLayout:
    """Side by side. None is empty space that grows, and so is the widget given as `stretch`."""
    return _filled(QHBoxLayout(), items, stretch, 6)


def column(
    *items: QWidget | QLayout | None, stretch: QWidget | None = None, spacing: int = 6
) -> QVBoxLayout:
    """One above another, as in `row`."""
    return _filled(QVBoxLayout(), items, stretch, spacing)


def _filled[L: QBoxLayout](
    layout: L, items: Iterable[QWidget | QLayout | None], stretch: QWidget | None, spacing: int
) -> L:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(spacing)
    for item in items:
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item)
        else:
            layout.addWidget(item, int(item is stretch))
    return layout


class Card(QFrame):
    """One step of a workspace, with a number that turns into a tick."""

    def __init__(self, title: str, number: int | None = None, *corner: QWidget) -> None:
        super().__init__()
        self.setObjectName("card")
        self._number, self._mark = number, Text(str(number), name="number")
        self._mark.setFixedSize(20, 20)
        self._mark.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.body = QVBoxLayout(self)
        self.body.setContentsMargins(10, 7, 10, 9)
        self.body.setSpacing(5)
        heading = Text(title, name="heading", wrap=False)
        self.body.addLayout(row(*([self._mark] if number else []), heading, None, *corner))

    def add(self, *items: QWidget | QLayout) -> None:
        for item in items:
            if isinstance(item, QLayout):
                self.body.addLayout(item)
            else:
                self.body.addWidget(item)

    def set_done(self, is_done: bool) -> None:
        self._mark.say("✓" if is_done else str(self._number), "good" if is_done else "plain")


class Activity(QWidget):
    """What is under way, how far it has got, and Cancel. Hidden when nothing is."""

    cancelled = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.text, self.bar = Text(tone="muted", wrap=False), QProgressBar(textVisible=False)
        self.bar.setMinimumWidth(90)
        self.cancel_button = button("Cancel", None, self.cancelled.emit, "Stop (Esc)")
        self.setLayout(row(self.text, self.bar, self.cancel_button, stretch=self.bar))
        self.hide()

    def report(self, step: str, fraction: float | None = None) -> None:
        self.text.setText(step)
        self.bar.setRange(0, 0 if fraction is None else 1000)
        self.bar.setValue(int(1000 * (fraction or 0)))
        self.show()
