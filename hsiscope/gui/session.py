"""The state that all workspaces share: the study, the cube on show, and what went wrong."""

import logging
import traceback
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from PySide6.QtCore import QObject, QUrl, Signal
from PySide6.QtGui import QDesktopServices

from hsiscope.core.errors import Cancelled, HsiscopeError
from hsiscope.core.progress import Progress
from hsiscope.gui.background import Lane
from hsiscope.gui.preferences import Preferences
from hsiscope.spectra.picture import pseudo_rgb
from hsiscope.study.entries import ScanEntry
from hsiscope.study.study import Study
from hsiscope.workflows.files.opening import OpenOptions
from hsiscope.workflows.files.viewing import Shown, load_for_viewing

T = TypeVar("T")

_log = logging.getLogger(__name__)


class Session(QObject):
    """Read the attributes; change them through the methods, which signal."""

    #: The study, or its list of scans, has changed.
    study_changed = Signal()
    #: `shown` has changed. The argument is what it was before, or None.
    shown_changed = Signal(object)
    #: A `CameraFrame` from live view or a white, to draw in place of any cube.
    frame_arrived = Signal(object)
    #: The camera has been taken or released. While it is taken, no other cube can be opened.
    camera_busy_changed = Signal(bool)
    #: Scan was pressed and confirmed for this `Subject`.
    scan_started = Signal(object)
    #: This `ScanEntry` is whole, with its prediction and quality verdict saved.
    scan_finished = Signal(object)
    failed = Signal(str)
    noted = Signal(str)
    #: A step and its fraction, for the status bar. An empty step means that it has ended.
    progressed = Signal(str, float)
    #: The status bar's Cancel was pressed.
    cancel_requested = Signal()
    #: The user wants the cube on show to be copied into the study.
    import_requested = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.preferences = Preferences()
        self.study: Study | None = None
        self.scans: list[ScanEntry] = []
        self.shown: Shown | None = None
        self.is_camera_busy = False
        self._lanes: list[Lane] = []
        self._study_lane, self._cube_lane, self._task_lane = (self.new_lane() for _ in range(3))
        self._study_folder: Path | None = None

    def new_lane(self) -> Lane:
        """A lane whose faults are shown to the user, and which ends with the window."""
        self._lanes.append(Lane(self, self.report))
        return self._lanes[-1]

    def drop_lane(self, lane: Lane) -> None:
        self._lanes.remove(lane)
        lane.shut_down()
        lane.deleteLater()

    def report(self, error: BaseException) -> None:
        if isinstance(error, Cancelled):
            self.noted.emit(str(error))
        elif isinstance(error, HsiscopeError):
            self.failed.emit(error.without_options)
        else:
            # An error's text may quote an id or a path, so the log gets only where it arose.
            trace = getattr(error, "trace", "") or "".join(traceback.format_tb(error.__traceback__))
            _log.error("Unexpected %s\n%s", type(error).__name__, trace)
            self.failed.emit(f"Something unexpected went wrong: {error!r}. Saved work is safe.")

    def open_outside(self, path: Path) -> None:
        """Open a file in the program that the system has for its kind."""
        if not QDesktopServices.openUrl(QUrl.fromLocalFile(str(path))):
            self.failed.emit(f"No program on this computer would open {path}.")

    @property
    def has_task(self) -> bool:
        return self._task_lane.is_busy

    def run_task(self, step: str, work: Callable[[Progress], T], done: Callable[[T], None]) -> None:
        """Do one long piece of work, such as an export, with progress and Cancel in the status
        bar."""
        if self.has_task:
            self.failed.emit("Wait for the work shown in the status bar, or cancel it.")
            return

        def ended(then: Callable[[Any], None], outcome: Any) -> None:
            self.progressed.emit("", 0)
            then(outcome)

        self.progressed.emit(step, 0)
        self._task_lane.run(
            work,
            lambda result: ended(done, result),
            self.progressed.emit,
            lambda error: ended(self.report, error),
        )

    def cancel_task(self) -> None:
        self._task_lane.cancel()
        self.cancel_requested.emit()
        self.progressed.emit("", 0)

    def open_study(self, folder: Path, *, create: bool = False) -> None:
        def load(_: Progress) -> tuple[Study, list[ScanEntry]]:
            study = Study.open_or_create(folder) if create else Study(folder)
            return study, study.scans()

        def failed(error: Exception) -> None:
            self._study_folder = self.study.folder if self.study else None
            self.report(error)

        self._study_folder = folder
        self._study_lane.run(load, self._set_study, failed=failed)

    def refresh_study(self) -> None:
        """List the scans again, after something has been added to the study."""
        if self._study_folder:
            self.open_study(self._study_folder)

    def open_cube(self, path: Path, options: OpenOptions | None = None) -> None:
        def opened(shown: Shown) -> None:
            self.show(shown)
            self._cube_lane.run(
                lambda progress: pseudo_rgb(shown.opened.cube, progress),
                lambda drawn: self.update_shown(path, picture=drawn[0], is_true_colour=drawn[1]),
            )

        if self.require_camera_idle():
            self._cube_lane.run(lambda _: load_for_viewing(path, options), opened)

    def show(self, shown: Shown | None) -> None:
        self._cube_lane.cancel()
        self._set_shown(shown)

    def update_shown(self, path: Path, **changes: Any) -> None:
        """Change fields of what is on show, unless another cube has since taken its place."""
        if self.shown and self.shown.path == path:
            self._set_shown(replace(self.shown, **changes))

    def set_camera_busy(self, is_busy: bool) -> None:
        if is_busy != self.is_camera_busy:
            self.is_camera_busy = is_busy
            self.camera_busy_changed.emit(is_busy)

    def require_camera_idle(self) -> bool:
        if self.is_camera_busy:
            self.failed.emit(
                "The camera is in use. Stop live view, or let the sweep finish, first."
            )
        return not self.is_camera_busy

    def shut_down(self) -> None:
        for lane in self._lanes:
            lane.shut_down()

    def _set_shown(self, shown: Shown | None) -> None:
        before, self.shown = self.shown, shown
        self.shown_changed.emit(before)

    def _set_study(self, loaded: tuple[Study, list[ScanEntry]]) -> None:
        study, self.scans = loaded
        is_other = self.study is None or self.study.folder != study.folder
        self.study = study
        if is_other:
            self.preferences.set("study", study.folder)
            self.preferences.add_recent(study.folder)
        if self.shown and self.shown.scan:
            entry = next((each for each in self.scans if each.id == self.shown.scan.id), None)
            if entry:
                self.update_shown(self.shown.path, scan=entry)
            elif not self.is_camera_busy:
                self._set_shown(None)  # a cube that is being opened in its place goes on
        self.study_changed.emit()
