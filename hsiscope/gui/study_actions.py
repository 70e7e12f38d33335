"""Correcting and checking the open study: the browser's menu."""

from collections.abc import Callable
from dataclasses import asdict

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from hsiscope.core.progress import Progress
from hsiscope.gui.dialogs import message_box
from hsiscope.gui.filing_dialogs import SubjectDialog
from hsiscope.gui.history_dialog import Rows, TableDialog
from hsiscope.gui.session import Session
from hsiscope.gui.theme import icon
from hsiscope.gui.widgets import Text, Tone, button, row
from hsiscope.study.audit import audit_trail
from hsiscope.study.entries import ScanEntry, Subject
from hsiscope.study.study import Study
from hsiscope.study.verification import Verification, verify_study

_UNDO_OFFERED_MS = 30_000


class StudyActions(QObject):
    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent)
        self._parent, self._session = parent, session
        #: The scan that the menu acts on.
        self.scan: ScanEntry | None = None
        self._last_trashed: ScanEntry | None = None
        self.menu = QMenu(parent)
        add = self.menu.addAction
        self.move_action = add(
            icon("account-switch-outline"), "&Move to another patient or specimen…", self._move
        )
        self.trash_action = add(
            icon("delete-outline"), "Put in the &trash", lambda: self._trash(True)
        )
        self.trash_action.setShortcut(QKeySequence.StandardKey.Delete)
        self.trash_action.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        self.restore_action = add(icon("delete-restore"), "&Restore", lambda: self._trash(False))
        self.scan_history_action = add("This scan's &history", lambda: self._history(self.scan))
        self.menu.addSeparator()
        self.history_action = add(icon("history"), "&Audit trail", lambda: self._history(None))
        self.verify_action = add(
            icon("shield-check-outline"), "&Verify", lambda: self._verify(False)
        )
        self.rebuild_action = add("Re&build the catalog", lambda: self._verify(True))
        self.undo_button = button("Undo", "undo", self._undo, "Take it out of the trash")
        self.undo_line = QWidget()
        self.undo_line.setLayout(row(Text("Put in the trash.", "muted"), None, self.undo_button))
        self.undo_line.hide()
        self._undo_timer = QTimer(self, interval=_UNDO_OFFERED_MS, singleShot=True)
        self._undo_timer.timeout.connect(self._refresh)
        session.study_changed.connect(self._refresh)
        session.camera_busy_changed.connect(self._refresh)
        self._refresh()

    def aim_at(self, scan: ScanEntry | None) -> None:
        self.scan = scan
        self._refresh()

    def _refresh(self) -> None:
        study, scan, last = self._session.study, self.scan, self._last_trashed
        may_change = bool(study and not study.is_read_only and not self._session.is_camera_busy)
        for action in (self.move_action, self.trash_action, self.restore_action):
            action.setEnabled(may_change and scan is not None)
        self.trash_action.setVisible(not (scan and scan.is_trashed))
        self.restore_action.setVisible(bool(scan and scan.is_trashed))
        self.scan_history_action.setEnabled(scan is not None)
        self.history_action.setEnabled(study is not None)
        self.verify_action.setEnabled(study is not None)
        self.rebuild_action.setEnabled(may_change)
        is_here = last and study and last.path.is_relative_to(study.folder)
        self.undo_line.setVisible(bool(is_here) and self._undo_timer.isActive())

    def _change(
        self, work: Callable[[Study], str | None], news: str, trashed: ScanEntry | None
    ) -> None:
        """`work` may return a warning, which needs more notice than the status bar gets."""

        def changed(warning: str | None) -> None:
            if warning:
                message_box(self._parent, f"{news}\n\n{warning}").open()
            self._last_trashed = trashed
            self._undo_timer.start()
            self._session.noted.emit(news)
            self._session.refresh_study()

        if study := self._session.study:
            self._session.run_task("Saving", lambda _: work(study), changed)

    def _move(self) -> None:
        if (scan := self.scan) is None:
            return

        def move(ids: dict[str, str]) -> None:
            from hsiscope.workflows.margins.moving import move_and_explain

            to = Subject(**ids)
            self._change(
                lambda study: move_and_explain(study, scan, to)[1],
                f"Moved to {to.describe()}.",
                None,
            )

        texts = (
            "Move a scan",
            "Its labels and results go with it, and the move is recorded.",
            "Move",
        )
        SubjectDialog(self._parent, self._session, texts, asdict(scan.subject), move).open()

    def _trash(self, is_trashed: bool, scan: ScanEntry | None = None) -> None:
        if aimed := scan or self.scan:
            news = f"{aimed.subject.describe()} is {'in' if is_trashed else 'out of'} the trash."
            trashed = aimed if is_trashed else None
            self._change(lambda study: study.set_trashed(aimed.id, is_trashed), news, trashed)

    def _undo(self) -> None:
        self._trash(False, self._last_trashed)

    def _history(self, scan: ScanEntry | None) -> None:
        if (study := self._session.study) is None:
            return

        def read(_: Progress) -> Rows:
            return [
                (
                    f"{each.at.astimezone():%Y-%m-%d %H:%M:%S}",
                    each.operator,
                    each.subject,
                    each.what,
                )
                for each in reversed(audit_trail(study, scan.id if scan else None))
            ]

        def show(rows: Rows) -> None:
            about = f"{scan.subject.describe() if scan else study.folder.name}, newest first"
            headings = ["When", "Who", "Scan", "What"]
            TableDialog(self._parent, "Audit trail", (about, "muted"), headings, rows).open()

        self._session.run_task("Reading the history", read, show)

    def _verify(self, rebuild: bool) -> None:
        if (study := self._session.study) is None:
            return

        def show(found: Verification) -> None:
            rows = [("Problem", each) for each in found.problems]
            rows += [("Harmless", each) for each in found.remarks]
            tone: Tone = "danger" if found.problems else "good"
            TableDialog(
                self._parent, "Verify", (found.summary(), tone), ["", "Finding"], rows
            ).open()
            self._session.refresh_study()

        def check(progress: Progress) -> Verification:
            return verify_study(study.folder, rebuild=rebuild, progress=progress)

        self._session.run_task("Verifying", check, show)
