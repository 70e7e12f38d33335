"""Why there is nothing to label yet, and the way to put that right."""

from hsiscope.gui.review.editor import LabelEditor
from hsiscope.gui.review.page import whole_cube
from hsiscope.gui.session import Session
from hsiscope.gui.widgets import Card, Text, button, restyle


class NeedsStudyCard(Card):
    """Hidden while the labels on show can be edited."""

    def __init__(self, session: Session, editor: LabelEditor) -> None:
        super().__init__("Labels are kept in a study")
        self._session, self._editor, self._why = session, editor, Text()
        self.add_button = button(
            "Import this cube into a study…", None, self._session.import_requested.emit
        )
        restyle(self.add_button, "primary", True)
        self.add(self._why, self.add_button)
        editor.changed.connect(self._refresh)
        self._session.shown_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        shown, kept = whole_cube(self._session), self._editor.open
        is_loose, why = shown is not None and shown.scan is None, ""
        if shown is None:
            why = "Pick a scan from the study, or open a file."
        elif is_loose:
            why = "There every edit is saved as you make it. The cube's own file is not changed."
        elif kept and kept.study.is_read_only:
            why = "This study is read-only. Copy it to a folder that you can write to."
        self._why.say(why)
        self.add_button.setVisible(is_loose)
        self.setHidden(not why)
