"""The File menu, and opening studies and cubes."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from hsiscope.formats.readers import distinct_cubes
from hsiscope.gui.dialogs import choose_file, choose_folder
from hsiscope.gui.export_actions import ExportActions
from hsiscope.gui.import_actions import ImportActions
from hsiscope.gui.open_dialog import CUBE_FILTERS, OpenDialog
from hsiscope.gui.preferences import documents_folder
from hsiscope.gui.session import OPENING
from hsiscope.gui.theme import icon
from hsiscope.gui.workspace import Shared
from hsiscope.study.folder import is_study
from hsiscope.workflows.files.opening import OpenOptions
from hsiscope.workflows.files.surveying import Survey, survey_cube


class FileActions(QObject):
    def __init__(self, window: QWidget, shared: Shared, menu: QMenu) -> None:
        super().__init__(window)
        self._window, self._session = window, shared.session
        self._last_folder = shared.session.preferences.last_folder
        self._lane = shared.session.new_lane(OPENING)
        menu.addAction(icon("folder-plus-outline"), "&New study…", "Ctrl+N", self.new_study)
        menu.addAction(icon("folder-open-outline"), "Open &study…", "Ctrl+Shift+O", self.pick_study)
        self.open_action = menu.addAction(
            icon("cube-outline"), "&Open cube…", "Ctrl+O", self.pick_cube
        )
        menu.addAction("Open a capture or band &folder…", self._pick_cube_folder)
        self._recent = menu.addMenu("Open &recent")
        self._recent.aboutToShow.connect(self._list_recent)
        menu.addSeparator()
        self.imports = ImportActions(window, shared, menu, self._ask_about)
        menu.addSeparator()
        self.exports = ExportActions(window, shared, menu)
        menu.addSeparator()
        menu.addAction("&Quit", QKeySequence.StandardKey.Quit, window.close)

    def open(self, path: Path) -> None:
        """Open a study, one of its scans, or any cube."""
        if not self._session.require_camera_idle():
            return
        path = path.resolve()
        if path.name in ("study.json", "study.sqlite"):
            path = path.parent
        if is_study(path):
            self._session.open_study(path)
        else:
            self._ask_about(path, lambda options: self._show(path, options))

    def drop(self, paths: Sequence[Path]) -> None:
        """One cube is opened. Several are offered for import."""
        cubes = distinct_cubes(paths)
        if len(cubes) == 1:
            self.open(cubes[0])
        elif cubes:
            self.imports.import_cubes(cubes)

    def new_study(self) -> None:
        def create(folder: Path) -> None:
            if self._session.require_camera_idle():
                self._session.open_study(folder, create=True)

        choose_folder(self._window, "Choose a folder for the new study", create, documents_folder())

    def pick_study(self) -> None:
        choose_folder(self._window, "Open a study", self.open, documents_folder())

    def pick_cube(self) -> None:
        choose_file(self._window, "Open a cube", CUBE_FILTERS, self.open, self._last_folder())

    def _pick_cube_folder(self) -> None:
        choose_folder(self._window, "Open a capture or band folder", self.open, self._last_folder())

    def _ask_about(self, path: Path, then: Callable[[OpenOptions], None]) -> None:
        def surveyed(found: Survey) -> None:
            if found.study:
                self._session.open_study(found.study.folder)
            if found.question:
                asking = (found.suggested, then, found.question, found.choices)
                OpenDialog(self._window, path, *asking).open()
            else:
                then(OpenOptions())

        self._lane.run(lambda _: survey_cube(path), surveyed)

    def _show(self, path: Path, options: OpenOptions) -> None:
        self._session.open_cube(path, options)
        self._session.preferences.add_recent(path)
        self._session.preferences.note_folder_of(path)

    def _list_recent(self) -> None:
        self._recent.clear()
        for path in self._session.preferences.recent():
            self._recent.addAction(str(path).replace("&", "&&"), partial(self.open, path))
        if self._recent.isEmpty():
            self._recent.addAction("Nothing yet").setEnabled(False)
