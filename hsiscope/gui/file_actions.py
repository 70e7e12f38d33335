"""Opening studies and cubes, and exporting: the File menu's work."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from hsiscope.core.cube import CubeInfo
from hsiscope.core.errors import HsiscopeError
from hsiscope.core.progress import Progress
from hsiscope.formats.readers import likely_references
from hsiscope.gui.open_dialog import CUBE_FILTERS, OpenDialog
from hsiscope.gui.preferences import documents_folder
from hsiscope.gui.session import Session
from hsiscope.gui.theme import icon
from hsiscope.gui.widgets import choose_file, choose_folder
from hsiscope.study.study import Study
from hsiscope.workflows.exporting import export_cube
from hsiscope.workflows.opening import OpenOptions, open_file


class FileActions(QObject):
    def __init__(self, window: QWidget, session: Session, menu: QMenu) -> None:
        super().__init__(window)
        self._window, self._session = window, session
        self._lane = session.new_lane()
        menu.addAction(icon("folder-plus-outline"), "&New study…", "Ctrl+N", self.new_study)
        menu.addAction(icon("folder-open-outline"), "Open &study…", "Ctrl+Shift+O", self.pick_study)
        self.open_action = menu.addAction(
            icon("cube-outline"), "&Open cube…", "Ctrl+O", self.pick_cube
        )
        self._recent = menu.addMenu("Open &recent")
        self._recent.aboutToShow.connect(self._list_recent)
        menu.addSeparator()
        self.export_action = menu.addAction(
            icon("export-variant"), "&Export…", "Ctrl+E", self.export
        )
        menu.addSeparator()
        menu.addAction("&Quit", QKeySequence.StandardKey.Quit, window.close)
        session.shown_changed.connect(self._refresh)
        self._refresh()

    def open(self, path: Path) -> None:
        """Open a study, one of its scans, or any cube."""
        if not self._session.require_camera_idle():
            return
        path = path.resolve()
        if path.name in ("study.json", "study.sqlite"):
            path = path.parent
        if path.is_dir():
            self._session.open_study(path)
        else:
            self._lane.run(lambda _: _survey(path), lambda found: self._open_cube(path, *found))

    def new_study(self) -> None:
        def create(folder: Path) -> None:
            if self._session.require_camera_idle():
                self._session.open_study(folder, create=True)

        choose_folder(self._window, "Choose a folder for the new study", create, documents_folder())

    def pick_study(self) -> None:
        choose_folder(self._window, "Open a study", self.open, documents_folder())

    def pick_cube(self) -> None:
        choose_file(self._window, "Open a cube", CUBE_FILTERS, self.open, self._last_folder())

    def export(self) -> None:
        session, shown = self._session, self._session.shown
        if shown is None:
            return

        def write(path: Path) -> None:
            # The dialog has confirmed replacing the file named, and the files that go with it.
            overwrite = path.exists()

            def work(progress: Progress) -> None:
                export_cube(
                    shown.opened, path, shown.layers, overwrite=overwrite, progress=progress
                )

            session.preferences.set("folder", path.parent)
            session.run_task("Exporting", work, lambda _: session.noted.emit(f"Exported {path}"))

        kinds = {"OME-TIFF": "*.ome.tif", "ENVI": "*.hdr"}
        choose_file(self._window, "Export the cube", kinds, write, self._last_folder(), saving=True)

    def _open_cube(self, path: Path, study: Study | None, question: OpenOptions | None) -> None:
        def show(options: OpenOptions | None) -> None:
            self._session.open_cube(path, options)
            self._session.preferences.add_recent(path)
            self._session.preferences.set("folder", path.parent)

        if study:
            self._session.open_study(study.folder)
        if question:
            OpenDialog(self._window, path, question, show).open()
        else:
            show(None)

    def _last_folder(self) -> Path:
        return self._session.preferences.path("folder") or Path.home()

    def _list_recent(self) -> None:
        self._recent.clear()
        for path in self._session.preferences.recent():
            self._recent.addAction(str(path).replace("&", "&&"), partial(self.open, path))
        if self._recent.isEmpty():
            self._recent.addAction("Nothing yet").setEnabled(False)

    def _refresh(self) -> None:
        shown = self._session.shown
        self.export_action.setEnabled(shown is not None and shown.bands_committed is None)


def _survey(path: Path) -> tuple[Study | None, OpenOptions | None]:
    """The study that a file belongs to, and the options to suggest if the user should be asked."""
    try:
        info = open_file(path).cube.info
    except HsiscopeError as error:
        if "--" not in str(error):  # only an error that names an option can be met by the dialog
            raise
        info = CubeInfo()
    study = Study.holding(path)
    beside = likely_references(path) if info.kind != "reflectance" and not study else None
    needs_asking = beside or info.wavelengths_nm is None
    return study, OpenOptions(*beside or ()) if needs_asking else None
