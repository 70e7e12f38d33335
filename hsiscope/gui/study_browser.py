"""The study's scans, newest first, with search and filters."""

import html
from collections.abc import Callable, Sequence

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QLineEdit, QToolButton, QTreeView

from hsiscope.gui.scan_list import ScanList, ScanRow, trouble_with
from hsiscope.gui.session import Session
from hsiscope.gui.study_actions import StudyActions
from hsiscope.gui.widgets import Card, Text, choice, row, tipped, tool_button
from hsiscope.study.entries import ScanEntry, id_key
from hsiscope.study.pseudonyms import known_pseudonyms
from hsiscope.study.study import Study
from hsiscope.workflows.files.viewing import Shown

_TRASH = "Trash"
_FILTERS: dict[str, Callable[[ScanEntry], object]] = {
    "All scans": lambda scan: True,
    "Labelled": lambda scan: scan.labels,
    "Not labelled": lambda scan: not scan.labels,
    "Assessed": lambda scan: scan.prediction,
    "Not assessed": lambda scan: not scan.prediction,
    "Bad or incomplete": trouble_with,
    _TRASH: lambda scan: True,
}

#: Each scan, with the text that a search looks in.
type _Index = list[tuple[ScanEntry, str]]


class StudyBrowser(Card):
    open_requested = Signal()

    def __init__(self, session: Session) -> None:
        opener = tool_button(
            "folder-open-outline", "Open a study", lambda: self.open_requested.emit()
        )
        more = tool_button("dots-vertical", "Move, trash, history and verify", lambda: None)
        super().__init__("Study", None, opener, more)
        self._session, self._lane = session, session.new_lane()
        self._index: _Index = []
        self.study_actions = StudyActions(self, session)
        more.setMenu(self.study_actions.menu)
        more.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.summary, self.empty = Text(), Text()
        self.search = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        tipped(self.search, "Find by id, pseudonym, date, operator or imported file (Ctrl+F)")
        self.filter = choice("Which scans to list")
        self.filter.addItems(list(_FILTERS))
        self.listed, self.tree = ScanList(session), QTreeView()
        self.tree.setModel(self.listed)
        self.tree.setItemDelegate(ScanRow(self.listed))
        self.tree.setHeaderHidden(True)
        self.tree.setRootIsDecorated(False)
        self.tree.setUniformRowHeights(True)
        self.tree.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.tree.addAction(self.study_actions.trash_action)
        finding = row(self.search, self.filter, stretch=self.search)
        self.add(self.summary, finding, self.empty, self.tree, self.study_actions.undo_line)

        self._is_following = False
        self.search.textChanged.connect(self._list)
        self.filter.currentIndexChanged.connect(self._list)
        self.tree.selectionModel().selectionChanged.connect(self._open_selected)
        self.tree.customContextMenuRequested.connect(self._show_menu)
        QShortcut(QKeySequence.StandardKey.Find, self, self.search.setFocus)
        session.study_changed.connect(self._reindex)
        session.shown_changed.connect(self._on_shown)
        session.camera_busy_changed.connect(self.tree.setDisabled)
        self._list()

    def _reindex(self) -> None:
        def indexed(index: _Index) -> None:
            self._index = index
            self._list()

        if study := self._session.study:
            scans = self._session.scans
            self._lane.run(lambda _: _search_index(study, scans), indexed)

    def _list(self) -> None:
        study, chosen = self._session.study, self.filter.currentText()
        words, passes = id_key(self.search.text()).split(), _FILTERS[chosen]
        index = [each for each in self._index if each[0].is_trashed == (chosen == _TRASH)]
        total = len(index)
        for word in words:
            index = [each for each in index if word in each[1]]
        scans = [scan for scan, _ in index if passes(scan)]
        scroll = self.tree.verticalScrollBar().value()
        self.listed.set_scans(scans)
        self.tree.verticalScrollBar().setValue(scroll)

        count = (
            f"{len(scans):,} of " * (len(scans) != total) + f"{total:,} scan{'s' * (total != 1)}"
        )
        if study:
            facts = [study.folder.name, count, *["read-only"] * study.is_read_only]
            self.summary.say(" · ".join(facts))
            self.summary.setToolTip(f"<span>{html.escape(str(study.folder))}</span>")
        else:
            self.summary.say("None is open. Your first scan starts one.")
        nothing = (
            "The trash is empty." if chosen == _TRASH else "Scan a specimen, or import a cube."
        )
        self.empty.say("" if scans or not study else "No scan matches." if total else nothing)
        for each in (self.search, self.filter):
            each.setVisible(study is not None)
        # A scan that would not open stays selected, so that it can be put in the trash.
        shown = self._session.shown
        self._select(self.study_actions.scan or (shown.scan if shown else None))

    def _on_shown(self, before: Shown | None) -> None:
        shown = self._session.shown
        if (shown and shown.path) != (before and before.path):
            self._select(shown.scan if shown else None)

    def _select(self, scan: ScanEntry | None) -> None:
        wanted = scan and scan.id
        place = next((i for i, each in enumerate(self.listed.scans) if each.id == wanted), -1)
        self._is_following = True
        self.tree.setCurrentIndex(self.listed.index(place))
        self._open_selected()
        self._is_following = False

    def _open_selected(self) -> None:
        rows, shown = self.tree.selectionModel().selectedRows(), self._session.shown
        scan = self.listed.scans[rows[0].row()] if rows else None
        self.study_actions.aim_at(scan)
        if scan and not self._is_following and not (shown and shown.path == scan.path):
            self._session.open_cube(scan.path)

    def _show_menu(self, point: QPoint) -> None:
        self.study_actions.menu.popup(self.tree.viewport().mapToGlobal(point))


def _search_index(study: Study, scans: Sequence[ScanEntry]) -> _Index:
    scans = [*scans, *study.scans(trashed=True)][::-1]
    codes = known_pseudonyms(study, scans)

    def text(scan: ScanEntry) -> str:
        day = f"{scan.taken_at.astimezone():%Y-%m-%d %d %B}"
        facts = [scan.subject.describe(), day, scan.operator, scan.source or "", *codes[scan.id]]
        return id_key(" ".join(facts))

    return [(scan, text(scan)) for scan in scans]
