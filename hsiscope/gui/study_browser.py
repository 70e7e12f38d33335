"""The study's patients and their scans."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from hsiscope.gui import theme
from hsiscope.gui.session import Session
from hsiscope.gui.widgets import Card, Text, tool_button
from hsiscope.study.entries import ScanEntry

_PATH = Qt.ItemDataRole.UserRole


class StudyBrowser(Card):
    open_requested = Signal()

    def __init__(self, session: Session) -> None:
        opener = tool_button(
            "folder-open-outline", "Open a study", lambda: self.open_requested.emit()
        )
        super().__init__("Study", None, opener)
        self._session = session
        self.summary = Text()
        self.tree = QTreeWidget()
        self.tree.setHeaderHidden(True)
        self.tree.setIndentation(14)
        self.tree.setUniformRowHeights(True)
        self.add(self.summary, self.tree)
        self.tree.currentItemChanged.connect(self._open)
        self.tree.itemClicked.connect(self._open)
        session.study_changed.connect(self._list)
        session.shown_changed.connect(self._follow)
        session.camera_busy_changed.connect(self.tree.setDisabled)
        self._list()

    def _list(self) -> None:
        study, scans = self._session.study, self._session.scans
        count = f"{len(scans)} scan{'s' * (len(scans) != 1)}"
        self.summary.say(
            f"{study.folder.name} · {count}"
            if study
            else "None is open. Your first scan starts one."
        )
        self.summary.setToolTip(str(study.folder) if study else "")
        self.tree.blockSignals(True)
        self.tree.clear()
        patients: dict[str, QTreeWidgetItem] = {}
        for scan in reversed(scans):
            if (patient := scan.subject.patient) not in patients:
                patients[patient] = QTreeWidgetItem(self.tree, [patient])
                patients[patient].setExpanded(True)
            item = QTreeWidgetItem(patients[patient], [_caption(scan)])
            item.setData(0, _PATH, scan.path)
            item.setIcon(0, theme.icon(*_mark(scan)))
        self.tree.blockSignals(False)
        self._follow()

    def _follow(self) -> None:
        shown = self._session.shown
        items = self.tree.findItems("", Qt.MatchFlag.MatchContains | Qt.MatchFlag.MatchRecursive)
        current = next(
            (each for each in items if shown and each.data(0, _PATH) == shown.path), None
        )
        self.tree.blockSignals(True)
        self.tree.setCurrentItem(current or self.tree.invisibleRootItem())
        self.tree.blockSignals(False)

    def _open(self, item: QTreeWidgetItem | None) -> None:
        path, shown = item.data(0, _PATH) if item else None, self._session.shown
        if path and not (shown and shown.path == path):
            self._session.open_cube(path)


def _caption(scan: ScanEntry) -> str:
    when = f"{scan.taken_at.astimezone():%d %b %H:%M}"
    return f"{scan.subject.specimen} · {when if scan.complete else 'incomplete'}"


def _mark(scan: ScanEntry) -> tuple[str, str]:
    if not scan.complete or (scan.quality and scan.quality.verdict == "bad"):
        return "alert-circle-outline", theme.DANGER
    return "cube-outline", theme.MUTED
