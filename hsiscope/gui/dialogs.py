"""Forms, questions and file pickers. None blocks the event loop."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import (
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QMessageBox,
    QVBoxLayout,
    QWidget,
)

from hsiscope.core.errors import HsiscopeError
from hsiscope.gui.widgets import Text, restyle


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


def resize_within_screen(dialog: QDialog, width_px: int, height_px: int) -> None:
    """Leaving room for its frame, so that its buttons can be reached."""
    dialog.resize(QSize(width_px, height_px).boundedTo(dialog.screen().availableSize() * 0.92))


def message_box(parent: QWidget, text: str) -> QMessageBox:
    """Ready to open. Its text is never read as markup."""
    box = QMessageBox(QMessageBox.Icon.NoIcon, "hsiscope", "", parent=parent)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    box.setStyleSheet("QLabel { font-size: 11pt; }")
    return box


def confirm(
    parent: QWidget,
    question: str,
    yes_text: str,
    on_yes: Callable[[], object],
    on_no: Callable[[], object] = lambda: None,
) -> QMessageBox:
    box = message_box(parent, question)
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
