"""Copying cubes into a study: those chosen, or those that arrive in a folder."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QMenu, QWidget

from hsiscope.core.cube import CubeInfo
from hsiscope.core.progress import Progress
from hsiscope.gui.dialogs import choose_file, choose_folder
from hsiscope.gui.filing_dialogs import SubjectDialog
from hsiscope.gui.folder_watcher import FolderWatcher
from hsiscope.gui.open_dialog import CUBE_FILTERS, OpenDialog
from hsiscope.gui.preferences import default_study
from hsiscope.gui.session import OPENING
from hsiscope.gui.theme import icon
from hsiscope.gui.workspace import Shared
from hsiscope.study.entries import ScanEntry, Subject
from hsiscope.study.study import Study
from hsiscope.workflows.files.importing import id_from_name, import_cube
from hsiscope.workflows.files.opening import OpenOptions, open_file
from hsiscope.workflows.files.watching import FolderWatch

#: Asks what a cube's file leaves open, if anything, and then calls back with the answers.
type AskAbout = Callable[[Path, Callable[[OpenOptions], None]], None]


class ImportActions(QObject):
    def __init__(self, window: QWidget, shared: Shared, menu: QMenu, ask_about: AskAbout) -> None:
        super().__init__(window)
        self._window, self._session, self._ask_about = window, shared.session, ask_about
        self._last_folder = shared.session.preferences.last_folder
        self._lane = shared.session.new_lane(OPENING)
        self.watcher = FolderWatcher(shared)
        self.import_action = menu.addAction(
            icon("import"), "&Import into the study…", "Ctrl+I", self._import_shown_or_picked
        )
        self._session.import_requested.connect(self._import_shown_or_picked)
        self.watch_action = menu.addAction(
            icon("folder-eye-outline"), "&Watch a folder…", self._watch
        )

    def import_cubes(self, paths: list[Path]) -> None:
        """What is said of the first holds for all."""
        self._ask_about(paths[0], partial(self._import, paths))

    def _import_shown_or_picked(self) -> None:
        def picked(path: Path) -> None:
            self.import_cubes([path])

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
        if session.study and session.study.folder != self._folder_for(simulated):
            about += " That study will open, since real tissue never joins simulated scans."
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
