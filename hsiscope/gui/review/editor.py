"""The labels of the scan on show, each edit saved as it is made."""

from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from hsiscope.core.labels import LabelImage
from hsiscope.gui.review.page import whole_cube
from hsiscope.gui.session import Session
from hsiscope.study.entries import LabelRevision
from hsiscope.study.study import Study
from hsiscope.workflows.review.labelling import (
    LabelHistory,
    LabelQueue,
    Provenance,
    are_same,
    latest_labels,
    study_of,
)

_LIST_AFTER_MS = 1000


@dataclass(eq=False)
class OpenLabels:
    """One scan's labels, kept with their undo steps for as long as the window is open."""

    study: Study
    scan_id: str
    history: LabelHistory
    revisions: list[LabelRevision]
    saves_pending: int = 0
    #: Set while the newest edit could not be written.
    has_failed: bool = False


class LabelEditor(QObject):
    """`open` is None while the cube on show has no labels to edit, or they are being read."""

    #: The labels have changed, or other ones have been opened.
    changed = Signal()
    #: `revisions`, `saves_pending` or `has_failed` has changed.
    saved = Signal()
    _answered = Signal(object)

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session, self._queue = session, LabelQueue()
        self.open: OpenLabels | None = None
        self._kept: dict[Path, OpenLabels] = {}
        self._is_wanted = self._is_closed = False
        # The cube and labels last seen on show; anything else there has come from elsewhere.
        self._seen: tuple[object, ...] = ()
        self._list_later = QTimer(self, singleShot=True, interval=_LIST_AFTER_MS)
        self._list_later.timeout.connect(session.refresh_study)
        self._answered.connect(self._deliver, Qt.ConnectionType.QueuedConnection)
        session.shown_changed.connect(self._follow)

    @property
    def has_unsaved(self) -> bool:
        return any(each.has_failed for each in self._kept.values())

    def set_wanted(self, is_wanted: bool) -> None:
        """Nothing is read until somebody might edit."""
        self._is_wanted = is_wanted
        self._follow()

    def change(self, labels: LabelImage, provenance: Provenance) -> None:
        if self.open and not are_same(labels, self.open.history.labels):
            self.open.history.change(labels, provenance)
            self._publish(self.open)

    def undo(self) -> None:
        if self.open and self.open.history.can_undo:
            self.open.history.undo()
            self._publish(self.open)

    def redo(self) -> None:
        if self.open and self.open.history.can_redo:
            self.open.history.redo()
            self._publish(self.open)

    def add_note(self, topic: str, value: dict[str, Any]) -> None:
        if kept := self.open:
            self._in_order(lambda: kept.study.add_note(kept.scan_id, topic, value), lambda _: None)

    def save_again(self) -> None:
        for kept in self._kept.values():
            if kept.has_failed:
                self._save(kept)

    def shut_down(self) -> None:
        self._list_later.stop()
        self._is_closed = True
        self.save_again()
        self._queue.finish()

    def _deliver(self, call: Callable[[], None]) -> None:
        if not self._is_closed:
            call()

    def _follow(self) -> None:
        shown = whole_cube(self._session)
        seen = (shown.opened.cube, shown.labels) if shown else ()
        if seen == self._seen:
            return
        self.open, self._seen = None, seen if self._is_wanted else ()
        self.changed.emit()
        if not (shown and shown.scan and self._is_wanted):
            return

        def read() -> OpenLabels:
            study, scan = study_of(shown)
            latest = latest_labels(study, scan.id, shown.opened.cube.shape[1:])
            return OpenLabels(study, scan.id, LabelHistory(*latest), study.label_revisions(scan.id))

        def adopt(found: OpenLabels) -> None:
            if self._seen is not seen:
                return
            kept = self._kept.setdefault(shown.path, found)
            if not (kept.has_failed or are_same(kept.history.labels, found.history.labels)):
                kept.history.change(found.history.labels, found.history.provenance)
            kept.revisions, self.open = found.revisions, kept
            is_on_show = shown.labels and are_same(shown.labels, kept.history.labels)
            if (kept.revisions or kept.has_failed) and not is_on_show:
                self._show(kept)
            self.changed.emit()

        self._in_order(read, adopt)

    def _publish(self, kept: OpenLabels) -> None:
        self._save(kept)
        self._show(kept)
        self.changed.emit()

    def _show(self, kept: OpenLabels) -> None:
        if shown := self._session.shown:
            self._seen = (shown.opened.cube, kept.history.labels)
            self._session.update_shown(shown.path, labels=kept.history.labels)

    def _save(self, kept: OpenLabels) -> None:
        labels, source = kept.history.labels, str(kept.history.provenance)

        def write() -> list[LabelRevision]:
            kept.study.add_labels(kept.scan_id, labels, source)
            return kept.study.label_revisions(kept.scan_id)

        def ended(revisions: list[LabelRevision] | None) -> None:
            kept.saves_pending -= 1
            kept.revisions, kept.has_failed = revisions or kept.revisions, revisions is None
            if not self.has_unsaved:
                self._session.problems.mend(self)
            self._list_later.start()
            self.saved.emit()

        kept.saves_pending += 1
        self._in_order(write, ended, lambda: ended(None))

    def _in_order[T](
        self,
        work: Callable[[], T],
        done: Callable[[T], None],
        failed: Callable[[], None] | None = None,
    ) -> None:
        def finish(future: Future[T]) -> None:
            if error := future.exception():
                self._session.report(error, self if failed else None)
                if failed:
                    failed()
            else:
                done(future.result())

        submitted = self._queue.submit(work)
        submitted.add_done_callback(lambda future: self._answered.emit(lambda: finish(future)))
