"""Small widgets and layouts that every panel uses."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal, TypeVar

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMessageBox,
    QProgressBar,
    QPushButton,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from hsiscope.core.errors import HsiscopeError
from hsiscope.gui.theme import icon

Tone = Literal["plain", "muted", "good", "caution", "danger"]
W = TypeVar("W", bound=QWidget)


def tipped(widget: W, tip: str) -> W:
    """The same widget, with a tooltip that screen readers get as its name too."""
    widget.setToolTip(tip)
    widget.setAccessibleName(tip)
    return widget


def named(widget: W, name: str) -> W:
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
    layout = QHBoxLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(6)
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


class FormDialog(QDialog):
    """A dialog that stays open, showing why, while `apply` raises `HsiscopeError`."""

    def __init__(self, parent: QWidget, title: str, accept_text: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.problem = Text()
        self.problem.hide()
        self.buttons = QDialogButtonBox()
        self.buttons.addButton("Cancel", QDialogButtonBox.ButtonRole.RejectRole)
        self.accept_button = self.buttons.addButton(
            accept_text, QDialogButtonBox.ButtonRole.AcceptRole
        )
        restyle(self.accept_button, "primary", True)
        self.buttons.accepted.connect(lambda: self.accept() if self.attempt(self.apply) else None)
        self.buttons.rejected.connect(self.reject)
        self.body = QVBoxLayout()
        self.body.setSpacing(8)
        layout = QVBoxLayout(self)
        layout.addLayout(self.body, 1)
        layout.addWidget(self.problem)
        layout.addWidget(self.buttons)
        # Only once it is in the dialog, or Enter in a field would press Cancel.
        self.accept_button.setDefault(True)

    def apply(self) -> None:
        raise NotImplementedError

    def attempt(self, action: Callable[[], object]) -> bool:
        try:
            action()
        except HsiscopeError as error:
            self.problem.say(error.without_options, "danger")
            return False
        self.problem.say("")
        return True


def confirm(
    parent: QWidget,
    question: str,
    yes_text: str,
    on_yes: Callable[[], object],
    on_no: Callable[[], object] = lambda: None,
) -> QMessageBox:
    """Ask without blocking the event loop."""
    box = QMessageBox(QMessageBox.Icon.NoIcon, "hsiscope", "", parent=parent)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(question)
    box.setStyleSheet("QLabel { font-size: 11pt; }")
    yes = box.addButton(yes_text, QMessageBox.ButtonRole.AcceptRole)
    restyle(yes, "primary", True)
    box.setDefaultButton(yes)
    box.setEscapeButton(box.addButton("Cancel", QMessageBox.ButtonRole.RejectRole))
    box.finished.connect(lambda: on_yes() if box.clickedButton() is yes else on_no())
    box.open()
    return box


def choose_file(
    parent: QWidget,
    title: str,
    filters: dict[str, str],
    chosen: Callable[[Path], object],
    start: Path | None = None,
    *,
    saving: bool = False,
) -> None:
    """Pick a file without blocking. `filters` maps each kind's name to its patterns.

    When saving, a name with no ending gets its kind's first, and replacing a file is confirmed.
    """
    names = [f"{name} ({patterns})" for name, patterns in filters.items()]
    dialog = _file_dialog(parent, title, chosen, start)
    dialog.setNameFilters(names)
    if not saving:
        dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    else:
        endings = {
            n: p.split()[0].lstrip("*.") for n, p in zip(names, filters.values(), strict=True)
        }
        dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
        dialog.setDefaultSuffix(endings[names[0]])
        dialog.filterSelected.connect(lambda name: dialog.setDefaultSuffix(endings[name]))
    dialog.open()


def choose_folder(
    parent: QWidget, title: str, chosen: Callable[[Path], object], start: Path | None = None
) -> None:
    dialog = _file_dialog(parent, title, chosen, start)
    dialog.setFileMode(QFileDialog.FileMode.Directory)
    dialog.setOption(QFileDialog.Option.ShowDirsOnly)
    dialog.open()


def _file_dialog(
    parent: QWidget, title: str, chosen: Callable[[Path], object], start: Path | None
) -> QFileDialog:
    dialog = QFileDialog(parent, title, str(start or ""))
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.fileSelected.connect(lambda name: chosen(Path(name)))
    return dialog
