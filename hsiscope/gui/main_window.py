"""The window: study on the left, viewer in the middle, the workspace's steps on the right."""

from importlib.metadata import version
from pathlib import Path
from typing import override

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon, QShortcut
from PySide6.QtWidgets import (
    QMainWindow,
    QSplitter,
    QStackedWidget,
    QTabBar,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from hsiscope.core.notices import RESEARCH_USE
from hsiscope.gui import theme
from hsiscope.gui.active_model import ActiveModel
from hsiscope.gui.dialogs import confirm, message_box
from hsiscope.gui.file_actions import FileActions
from hsiscope.gui.margins.workspace import MarginsWorkspace
from hsiscope.gui.problems import Banner
from hsiscope.gui.review.workspace import ReviewWorkspace
from hsiscope.gui.scan.workspace import ScanWorkspace
from hsiscope.gui.session import Session
from hsiscope.gui.study_browser import StudyBrowser
from hsiscope.gui.train.workspace import TrainWorkspace
from hsiscope.gui.viewer.viewer import Viewer
from hsiscope.gui.widgets import Activity, Text, named, row
from hsiscope.gui.workspace import Shared, Workspace
from hsiscope.study.folder import is_study
from hsiscope_resources import ICON

WORKSPACES: tuple[type[Workspace], ...] = (
    ScanWorkspace,
    MarginsWorkspace,
    ReviewWorkspace,
    TrainWorkspace,
)


_NOTE_MS = 12_000


class MainWindow(QMainWindow):
    def __init__(self, path: Path | None = None) -> None:
        super().__init__()
        self.setWindowTitle("hsiscope")
        self.setWindowIcon(QIcon(str(ICON)))
        self.setAcceptDrops(True)
        self.session = Session(self)
        self.model, self.viewer = ActiveModel(self.session), Viewer(self.session)
        shared = Shared(self.session, self.model, self.viewer)
        self.files = FileActions(self, shared, self.menuBar().addMenu("&File"))
        self.browser = StudyBrowser(self.session)
        self.browser.add(self.files.imports.watcher)
        self.workspaces = [each(shared) for each in WORKSPACES]
        self._may_close = self._is_closed = False
        self._lay_out()
        self._add_status_bar()
        for each in self.workspaces:
            each.add_menus(self.menuBar())
        self.menuBar().addMenu("&Help").addAction("&About hsiscope", self._show_about)
        self.browser.open_requested.connect(self.files.pick_study)
        self.browser.tree.clicked.connect(self._show_clicked_scan)
        self.session.shown_changed.connect(self._on_shown)
        QShortcut("Esc", self, self._cancel)
        self.resize(1366, 740)
        if geometry := self.session.preferences.get("geometry"):
            self.restoreGeometry(geometry)
            self._columns.restoreState(self.session.preferences.get("columns"))
        titles, last = (
            [each.title for each in WORKSPACES],
            self.session.preferences.get("workspace"),
        )
        self.tabs.setCurrentIndex(titles.index(last) if last in titles else 0)
        self._turn_to(self.tabs.currentIndex())
        self.tabs.currentChanged.connect(self._turn_to)
        QTimer.singleShot(0, self, lambda: self._start(path))

    def show_within_screen(self) -> None:
        """On a small or scaled-up screen, the steps would otherwise lie beyond its edge."""
        room = self.screen().availableSize()
        if self.width() > room.width() or self.height() > room.height():
            self.showMaximized()
        else:
            self.show()

    def workspace[W: Workspace](self, kind: type[W]) -> W:
        return next(each for each in self.workspaces if isinstance(each, kind))

    def turn_to(self, kind: type[Workspace]) -> None:
        self.tabs.setCurrentIndex(self.workspaces.index(self.workspace(kind)))

    @override
    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    @override
    def dropEvent(self, event: QDropEvent) -> None:
        urls = event.mimeData().urls()
        self.files.drop([Path(url.toLocalFile()) for url in urls if url.isLocalFile()])

    @override
    def closeEvent(self, event: QCloseEvent) -> None:
        unfinished = [work for each in self.workspaces if (work := each.unfinished_work())]
        unfinished += ["An export or other work"] * self.session.has_task
        if unfinished and not self._may_close:
            event.ignore()
            question = f"{unfinished[0]} is under way. Stop it and quit?"
            confirm(self, question, "Stop and quit", self.close_now)
        elif not self._is_closed:
            self._is_closed = True
            self.session.preferences.note("geometry", self.saveGeometry())
            self.session.preferences.note("columns", self._columns.saveState())
            self.session.preferences.note("workspace", WORKSPACES[self.tabs.currentIndex()].title)
            self.viewer.remember_layout()
            for each in self.workspaces:
                each.shut_down()
            self.model.analysis.shut_down()
            self.session.shut_down()

    def close_now(self) -> None:
        """Close without asking about unfinished work."""
        self._may_close = True
        self.close()

    def _start(self, path: Path | None) -> None:
        if self._is_closed:
            return
        last_study = self.session.preferences.path("study")
        if last_study and is_study(last_study):
            self.session.open_study(last_study)
        if path:
            self.files.open(path)
        for each in self.workspaces:
            each.start()
        self.model.load(self.model.path)

    def _lay_out(self) -> None:
        self.tabs = named(QTabBar(drawBase=False, expanding=False), "workspaces")
        self.tabs.setUsesScrollButtons(False)
        self._panels, self._centres = QStackedWidget(), QStackedWidget()
        self._centres.addWidget(self.viewer)
        for number, each in enumerate(self.workspaces, 1):
            index = self.tabs.addTab(theme.icon(each.icon_name), each.title)
            self.tabs.setTabToolTip(index, f"Ctrl+{number}")
            QShortcut(f"Ctrl+{number}", self, lambda i=index: self.tabs.setCurrentIndex(i))
            self._panels.addWidget(each)
            if each.centre:
                self._centres.addWidget(each.centre)
        shortcuts = []
        for action in (self.files.open_action, self.files.exports.cube_action):
            shortcuts.append(
                QToolButton(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            )
            shortcuts[-1].setDefaultAction(action)

        self.banner = Banner(self.session.problems)
        self._columns = QSplitter(childrenCollapsible=False, handleWidth=8)
        letter_px = self.fontMetrics().horizontalAdvance("0")
        self.browser.setMinimumWidth(20 * letter_px)
        self._panels.setMinimumWidth(40 * letter_px)
        for index, column in enumerate((self.browser, self._centres, self._panels)):
            self._columns.addWidget(column)
            self._columns.setStretchFactor(index, int(column is self._centres))
        self._columns.setSizes([31 * letter_px, 800, 42 * letter_px])
        self.setCentralWidget(central := QWidget())
        layout = QVBoxLayout(central)
        layout.setContentsMargins(8, 0, 8, 0)
        layout.addLayout(row(self.tabs, None, *shortcuts))
        layout.addWidget(self.banner)
        layout.addWidget(self._columns, 1)

    def _add_status_bar(self) -> None:
        self.activity = Activity()
        self.activity.cancelled.connect(self.session.cancel_task)
        self.activity.cancel_button.setStyleSheet("padding: 0 10px;")
        self.statusBar().addPermanentWidget(self.activity)
        self.statusBar().addPermanentWidget(Text(RESEARCH_USE, "muted", wrap=False))
        self.session.noted.connect(lambda text: self.statusBar().showMessage(text, _NOTE_MS))
        self.session.progressed.connect(
            lambda step, fraction: (
                self.activity.report(step, fraction) if step else self.activity.hide()
            )
        )

    def _turn_to(self, index: int) -> None:
        chosen = self.workspaces[index]
        self._panels.setCurrentWidget(chosen)
        self._centres.setCurrentWidget(chosen.centre or self.viewer)
        for each in sorted(self.workspaces, key=lambda each: each is chosen):
            each.set_active(each is chosen)

    def _on_shown(self, before: object) -> None:
        shown = self.session.shown
        is_other = shown is not None and shown.opened is not getattr(before, "opened", None)
        if shown and is_other and shown.scan is None:
            self.turn_to(ReviewWorkspace)

    def _show_clicked_scan(self) -> None:
        if isinstance(self._panels.currentWidget(), TrainWorkspace):  # it has no picture
            self.turn_to(ReviewWorkspace)

    def _cancel(self) -> None:
        self.workspaces[self.tabs.currentIndex()].cancel()

    def _show_about(self) -> None:
        text = f"hsiscope {version('hsiscope')}\nHyperspectral imaging of surgical specimens."
        box = message_box(self, f"{text}\n\n{RESEARCH_USE}")
        box.setIconPixmap(self.windowIcon().pixmap(64))
        box.open()
