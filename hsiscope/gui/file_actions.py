"""Opening studies and cubes, importing and watching: the File menu's work."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from hsiscope.core.cube import CubeInfo
from hsiscope.core.progress import Progress
from hsiscope.formats.readers import distinct_cubes
from hsiscope.gui.export_actions import ExportActions
from hsiscope.gui.filing_dialogs import SubjectDialog
from hsiscope.gui.folder_watcher import FolderWatcher
from hsiscope.gui.open_dialog import CUBE_FILTERS, OpenDialog
from hsiscope.gui.preferences import default_study, documents_folder
from hsiscope.gui.session import OPENING
from hsiscope.gui.theme import icon
from hsiscope.gui.widgets import choose_file, choose_folder
from hsiscope.gui.workspace import Shared
from hsiscope.study.entries import ScanEntry, Subject
from hsiscope.study.folder import is_study
from hsiscope.study.study import Study
from hsiscope.workflows.files.importing import id_from_name, import_cube
from hsiscope.workflows.files.opening import OpenOptions, open_file
from hsiscope.workflows.files.surveying import Survey, survey_cube
from hsiscope.workflows.files.watching import FolderWatch


class FileActions(QObject):
    def __init__(self, window: QWidget, shared: Shared, menu: QMenu) -> None:
        super().__init__(window)
        self._window, self._session = window, shared.session
        self._last_folder = shared.session.preferences.last_folder
        self._lane = shared.session.new_lane(OPENING)
        self.watcher = FolderWatcher(shared)
        menu.addAction(icon("folder-plus-outline"), "&New study…", "Ctrl+N", self.new_study)
        menu.addAction(icon("folder-open-outline"), "Open &study…", "Ctrl+Shift+O", self.pick_study)
        self.open_action = menu.addAction(
            icon("cube-outline"), "&Open cube…", "Ctrl+O", self.pick_cube
        )
        menu.addAction("Open a capture or band &folder…", self._pick_cube_folder)
        self._recent = menu.addMenu("Open &recent")
        self._recent.aboutToShow.connect(self._list_recent)
        menu.addSeparator()
        self.import_action = menu.addAction(
            icon("import"), "&Import into the study…", "Ctrl+I", self._import_shown_or_picked
        )
        self._session.import_requested.connect(self._import_shown_or_picked)
        self.watch_action = menu.addAction(
            icon("folder-eye-outline"), "&Watch a folder…", self._watch
        )
        menu.addSeparator()
        self.exports = ExportActions(window, shared, menu)
        self.export_action = self.exports.cube_action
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
            self._ask_about(cubes[0], partial(self._import, cubes))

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

    def _import_shown_or_picked(self) -> None:
        def picked(path: Path) -> None:
            self._ask_about(path, partial(self._import, [path]))

        shown = self._session.shown
        if shown and shown.scan is None:
            self._import([shown.path], shown.options)
        else:
            choose_file(self._window, "Import a cube", CUBE_FILTERS, picked, self._last_folder())

    def _import(self, paths: list[Path], options: OpenOptions) -> None:
        self._lane.run(
            lambda _: {each: open_file(each, options).cube.info for each in paths},
            partial(self._ask_ids, options),
        )

    def _ask_ids(self, options: OpenOptions, cubes: dict[Path, CubeInfo]) -> None:
        session, paths = self._session, list(cubes)

        def file_under(ids: dict[str, str]) -> None:
            size_um = size_field.value() if size_field else None
            sized = replace(options, pixel_size_um=size_um or None)

            def work(progress: Progress) -> tuple[Study, ScanEntry]:
                study = self._study_for(simulated)
                for path, info in cubes.items():
                    subject = Subject(**{"specimen": id_from_name(path), **ids})
                    own = options if info.pixel_size_um else sized
                    scan = import_cube(study, path, subject, own, progress=progress)
                return study, scan

            def imported(outcome: tuple[Study, ScanEntry]) -> None:
                session.open_study(outcome[0].folder)
                session.open_cube(outcome[1].path)
                session.noted.emit(f"Imported {what} into {outcome[0].folder.name}.")

            session.run_task("Importing", work, imported)

        what = paths[0].name if len(paths) == 1 else f"{len(paths)} cubes"
        simulated = cubes[paths[0]].simulated
        about = f"Copy {what} into {self._folder_for(simulated).name}. The original stays as it is."
        texts = ("Import", about, "Import")
        fields, blanks = (
            {"patient": "", "specimen": "", "face": "1"},
            {"specimen": "the file's name"},
        )
        dialog = SubjectDialog(self._window, session, texts, fields, file_under, blanks)
        are_sized = all(each.pixel_size_um for each in cubes.values())
        size_field = None if are_sized else dialog.ask_pixel_size()
        dialog.open()

    def _watch(self) -> None:
        def begin(folder: Path, patient: str | None, options: OpenOptions) -> None:
            def started(watch: FolderWatch) -> None:
                self._session.open_study(watch.study.folder)
                self.watcher.start(watch)

            self._lane.run(
                lambda _: FolderWatch(folder, self._study_for(False), patient, options), started
            )

        def chosen(folder: Path) -> None:
            def ask_details(ids: dict[str, str]) -> None:
                then = partial(begin, folder, ids.get("patient"))
                about = "What is given here applies to every cube that arrives."
                OpenDialog(self._window, folder, OpenOptions(), then, about, watching=True).open()

            texts = (
                "Watch a folder",
                f"Cubes in {folder.name} will be imported and assessed.",
                "Next",
            )
            blanks = {"patient": "the name of each cube's subfolder"}
            SubjectDialog(
                self._window, self._session, texts, {"patient": ""}, ask_details, blanks
            ).open()

        choose_folder(self._window, "Choose the folder to watch", chosen, self._last_folder())

    def _study_for(self, simulated: bool) -> Study:
        study, folder = self._session.study, self._folder_for(simulated)
        return study if study and study.folder == folder else Study.open_or_create(folder)

    def _folder_for(self, simulated: bool) -> Path:
        """The open study's. The simulator's own study gives way to the default for real tissue."""
        study = self._session.study
        if study is None or (study.folder == default_study(True) and not simulated):
            return default_study(simulated)
        return study.folder

    def _list_recent(self) -> None:
        self._recent.clear()
        for path in self._session.preferences.recent():
            self._recent.addAction(str(path).replace("&", "&&"), partial(self.open, path))
        if self._recent.isEmpty():
            self._recent.addAction("Nothing yet").setEnabled(False)
