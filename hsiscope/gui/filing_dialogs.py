"""Asking whose tissue a scan shows."""

from collections.abc import Callable
from typing import override

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCompleter, QDoubleSpinBox, QFormLayout, QLineEdit, QWidget

from hsiscope.gui.dialogs import FormDialog
from hsiscope.gui.session import Session
from hsiscope.gui.widgets import Text
from hsiscope.study.entries import Subject


class SubjectDialog(FormDialog):
    """Asks for some of a `Subject`'s ids.

    Args:
        texts: The title, an explanation, and the accept button's text.
        fields: Each id to ask for, with its text at first.
        blanks: The ids that may be left empty, and what that then means.
    """

    def __init__(
        self,
        parent: QWidget,
        session: Session,
        texts: tuple[str, str, str],
        fields: dict[str, str],
        accepted_with: Callable[[dict[str, str]], None],
        blanks: dict[str, str] | None = None,
    ) -> None:
        title, explanation, accept_text = texts
        super().__init__(parent, title, accept_text)
        self._accepted_with, self._blanks = accepted_with, blanks or {}
        self.setMinimumWidth(440)
        self.fields = {
            name: QLineEdit(text, placeholderText=self._blanks.get(name, ""))
            for name, text in fields.items()
        }
        patients = QCompleter(sorted({each.subject.patient for each in session.scans}), self)
        patients.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        self.fields["patient"].setCompleter(patients)
        self.form = form = QFormLayout()
        for name, field in self.fields.items():
            form.addRow(name.capitalize(), field)
        self.body.addWidget(Text(explanation, "muted"))
        self.body.addLayout(form)
        self.fields["patient"].setFocus()
        self.fields["patient"].selectAll()

    @override
    def apply(self) -> None:
        texts = {name: field.text().strip() for name, field in self.fields.items()}
        given = {name: text for name, text in texts.items() if text or name not in self._blanks}
        Subject(**{"patient": "any", "specimen": "any", **given})  # refuses an id that will not do
        self._accepted_with(given)

    def ask_pixel_size(self) -> QDoubleSpinBox:
        """Add a field for it, which reads 0 while it is unknown."""
        field = QDoubleSpinBox(suffix=" µm", decimals=2, maximum=1e9)
        field.setSpecialValueText("unknown")
        self.form.addRow("Pixel size", field)
        warning = (
            "The file gives no pixel size. Margins and histology need one, and it cannot be "
            "added after importing."
        )
        self.body.addWidget(Text(warning, "caution"))
        return field
