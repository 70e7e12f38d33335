"""Confirming the predicted outline, or correcting it."""

from PySide6.QtWidgets import QLineEdit

from hsiscope.core.errors import InputError
from hsiscope.gui.dialogs import confirm
from hsiscope.gui.margins.state import MarginState
from hsiscope.gui.margins.tools import Tools
from hsiscope.gui.widgets import Card, button, restyle, row, tipped, tool_button
from hsiscope.margins.correction import Loop
from hsiscope.margins.orientation import MAX_NAME_CHARACTERS, Point
from hsiscope.workflows.margins.notes import Review, signed


class PathologistCard(Card):
    def __init__(self, state: MarginState, tools: Tools) -> None:
        self.withdraw_button = tool_button("restore", "Back to the prediction", self._withdraw)
        super().__init__("Pathologist", 3, self.withdraw_button)
        self._state = state
        self.name = QLineEdit(placeholderText="Your name", maxLength=MAX_NAME_CHARACTERS)
        tipped(self.name, "It is saved with the outline, and printed on the report")
        self.name.textChanged.connect(self._refresh)
        self.add_button = tools.add(
            "Add tumor", "Draw round the tumor to add.", lambda path: self._draw(path, True)
        )
        self.remove_button = tools.add(
            "Not tumor", "Draw round what is not tumor.", lambda path: self._draw(path, False)
        )
        self.sign_button = button("", None, self._sign, "Save the outline under your name")
        self.add(
            row(self.add_button, self.remove_button),
            row(self.name, self.sign_button, stretch=self.name),
        )
        state.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        state, has_draft = self._state, self._state.notes.has_draft
        case = state.sheet.case if state.sheet else None
        self.setEnabled(bool(case and case.margins.perimeter and case.source.scan))
        is_signed = bool(case and case.review and not has_draft)
        self.sign_button.setText("Save" if has_draft else "Confirm")
        self.sign_button.setEnabled(bool(self.name.text().strip()) and not is_signed)
        restyle(self.sign_button, "primary", has_draft)
        self.withdraw_button.setEnabled(state.notes.review is not None)
        self.withdraw_button.setToolTip(
            "Discard the loops" if has_draft else "Back to the prediction"
        )
        self.set_done(is_signed)

    def _draw(self, path: list[Point], is_tumor: bool) -> None:
        state = self._state
        if len(set(path)) < 3 or not (state.sheet and state.is_current):
            raise InputError("Hold the button down, and draw right round the region.")
        review = state.sheet.case.with_loop(Loop(points=tuple(path), is_tumor=is_tumor))
        state.threshold = None
        state.edit(review=review)

    def _sign(self) -> None:
        state = self._state
        assert state.sheet
        case, draft = state.sheet.case, state.notes.review if state.notes.has_draft else None
        review = draft or Review(outline_id=case.outline_id, threshold=case.threshold)
        state.edit(review=signed(review, self.name.text()))

    def _withdraw(self) -> None:
        if self._state.notes.has_draft:
            self._state.discard_draft()
        else:
            question = "Set the signed outline aside? It stays in the study's history."
            box = confirm(
                self, question, "Back to the prediction", lambda: self._state.edit(review=None)
            )
            self._state.left.connect(box.reject)
