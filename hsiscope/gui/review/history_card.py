"""Every saved revision of the labels: to look at, and to restore."""

from PySide6.QtCore import Signal

from hsiscope.core.labels import LabelImage
from hsiscope.gui.review.editor import LabelEditor
from hsiscope.gui.review.label_files import LabelImport, export_labels
from hsiscope.gui.review.page import short_list
from hsiscope.gui.session import Session
from hsiscope.gui.widgets import Card, Text, button, row, tool_button
from hsiscope.workflows.review.labelling import Provenance, restore_labels


class HistoryCard(Card):
    """`viewed` is the earlier revision that has been picked, as it would be restored."""

    changed = Signal()

    def __init__(self, session: Session, editor: LabelEditor) -> None:
        self.import_button = tool_button(
            "import",
            "Import GeoJSON, ImageScope XML or a label image",
            lambda: self._import.start(),
        )
        self.export_button = tool_button(
            "export",
            "Export as GeoJSON or a label image",
            lambda: export_labels(self, session, editor),
        )
        super().__init__("History", None, self.import_button, self.export_button)
        self._editor, self._lane = editor, session.new_lane()
        self._import = LabelImport(self, session, editor)
        self.viewed: tuple[LabelImage, Provenance] | None = None
        self.list, self.status = short_list("Revisions, newest first", 4), Text()
        self.restore_button = button("Restore", "history", self._restore, "Make these the labels")
        self.retry_button = button("Save again", None, editor.save_again)
        self.add(self.list)
        self.add(row(self.status, self.restore_button, self.retry_button, stretch=self.status))
        self._listed: object = None
        self.list.currentRowChanged.connect(self._view)
        editor.changed.connect(self.view_newest)
        editor.saved.connect(self._refresh)
        self._refresh()

    @property
    def viewed_number(self) -> int:
        return self.list.count() - self.list.currentRow()

    @property
    def _row_in_force(self) -> int:
        """The newest that is not a correction of the prediction, or -1."""
        revisions = self._editor.open.revisions if self._editor.open else []
        return next((i for i, each in enumerate(revisions[::-1]) if not each.is_correction), -1)

    def view_newest(self) -> None:
        self.list.setCurrentRow(self._row_in_force)
        self._refresh()

    def _refresh(self) -> None:
        kept = self._editor.open
        if kept is not self._listed:
            self._listed = kept
            self.list.clear()
        revisions = kept.revisions if kept else []
        for number, each in enumerate(revisions[self.list.count() :], self.list.count() + 1):
            made = Provenance.parse(each.source)
            when = f"{each.saved_at.astimezone():%d %b %H:%M}"
            self.list.insertItem(
                0, f"{number}   {when} · {made.edit or each.source} · {each.operator}"
            )
        if not self.viewed and not self._lane.is_busy:
            self.list.setCurrentRow(self._row_in_force)
        self.restore_button.setVisible(self.viewed is not None)
        self.retry_button.setVisible(self._editor.has_unsaved)
        self.export_button.setEnabled(bool(revisions))
        if self._editor.has_unsaved:
            self.status.say("Some edits are not saved.", "danger")
        elif kept and (revisions or kept.saves_pending):
            origins = (self.viewed[1] if self.viewed else kept.history.provenance).origins
            state = "Earlier." if self.viewed else "Saving…" if kept.saves_pending else "Saved."
            self.status.say(f"{state} From: {', '.join(origins)}." if origins else state)
        else:
            self.status.say("Each edit is saved as it is made.")

    def _view(self, index: int) -> None:
        kept, number = self._editor.open, self.viewed_number
        self._lane.cancel()
        if kept and index not in (-1, self._row_in_force):
            self._lane.run(lambda _: restore_labels(kept.study, kept.scan_id, number), self._show)
        elif self.viewed:
            self._show(None)

    def _show(self, viewed: tuple[LabelImage, Provenance] | None) -> None:
        self.viewed = viewed
        self._refresh()
        self.changed.emit()

    def _restore(self) -> None:
        if self.viewed:
            self._editor.change(*self.viewed)
            self.view_newest()
