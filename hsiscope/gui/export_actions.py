"""The File menu's exports."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QMenu, QWidget

from hsiscope.core.progress import Progress
from hsiscope.gui.dialogs import choose_file, choose_folder
from hsiscope.gui.theme import icon
from hsiscope.gui.workspace import Shared
from hsiscope.workflows.files.releasing import ExportOptions, View, export_shown, suggested_name
from hsiscope.workflows.files.viewing import Shown

_RAW_KINDS = {"OME-TIFF": "*.ome.tif"}
_KINDS = {**_RAW_KINDS, "ENVI": "*.hdr", "MATLAB": "*.mat", "The picture as seen": "*.png"}


class ExportActions(QObject):
    def __init__(self, window: QWidget, shared: Shared, menu: QMenu) -> None:
        super().__init__(window)
        self._window, self._session, self._viewer = window, shared.session, shared.viewer
        self._lane = self._session.new_lane()
        self.cube_action = menu.addAction(
            icon("export-variant"), "&Export…", "Ctrl+E", lambda: self._export(raw=False)
        )
        self.cube_action.setToolTip("Save the cube or its picture for other programs (Ctrl+E)")
        self.raw_action = menu.addAction("Export raw &counts…", lambda: self._export(raw=True))
        self.study_action = menu.addAction("Export a &training set…", self._export_study)
        self.identified_action = menu.addAction("&Keep ids in the next export")
        self.identified_action.setCheckable(True)
        self._session.shown_changed.connect(self._refresh)
        self._session.study_changed.connect(self._refresh)
        self._refresh()

    def _export(self, raw: bool) -> None:
        if (shown := self._session.shown) is None:
            return

        def write(path: Path) -> None:
            # The dialog has confirmed replacing the file named, and the files that go with it.
            options = self._options(raw, overwrite=path.exists())
            view = self._view(shown) if path.suffix.lower() == ".png" else None
            self._run(
                path, options, lambda report: export_shown(shown, path, options, report, view)
            )

        def ask(name: str) -> None:
            kinds, start = (
                _RAW_KINDS if raw else _KINDS,
                self._session.preferences.last_folder() / name,
            )
            choose_file(self._window, self._title("Export"), kinds, write, start, saving=True)

        self._lane.run(lambda _: suggested_name(shown), ask)

    def _export_study(self) -> None:
        if (study := self._session.study) is None:
            return

        def write(folder: Path) -> None:
            def work(progress: Progress) -> None:
                from hsiscope.workflows.files.training_set import export_training_set

                export_training_set(study, folder, options, progress)

            options = self._options(raw=False, overwrite=False)
            self._run(folder, options, work)

        title = self._title("Choose an empty folder for the training set")
        choose_folder(self._window, title, write, self._session.preferences.last_folder())

    def _options(self, raw: bool, overwrite: bool) -> ExportOptions:
        """Keeping ids is asked for each time, so that it is never left on by mistake."""
        identified = self.identified_action.isChecked()
        self.identified_action.setChecked(False)
        return ExportOptions(raw, identified, overwrite)

    def _run(self, path: Path, options: ExportOptions, work: Callable[[Progress], object]) -> None:
        news = f"Exported {path} ({'with ids' if options.identified else 'de-identified'})"
        self._session.preferences.note_folder_of(path)
        self._session.run_task("Exporting", work, lambda _: self._session.noted.emit(news))

    def _view(self, shown: Shown) -> View | None:
        """None if the viewer is not showing this cube. Its title, with the ids, is left out."""
        image, now = self._viewer.image, self._session.shown
        if not (image.isVisible() and now and now.opened is shown.opened):
            return None
        grabbed = image.grab().toImage().convertToFormat(QImage.Format.Format_RGBX8888)
        pixels = np.frombuffer(grabbed.constBits(), np.uint8).reshape(grabbed.height(), -1, 4)
        return View(pixels[..., :3].copy(), "False colour" in self._viewer.header.badges)

    def _title(self, action: str) -> str:
        return f"{action} ({'with ids' if self.identified_action.isChecked() else 'de-identified'})"

    def _refresh(self) -> None:
        shown = self._session.shown
        is_whole = shown is not None and shown.bands_committed is None
        self.cube_action.setEnabled(is_whole)
        self.raw_action.setEnabled(is_whole and bool(shown and shown.opened.references))
        self.study_action.setEnabled(any(each.labels for each in self._session.scans))
