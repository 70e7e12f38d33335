"""The state that all workspaces share: the study, the cube on show, and what went wrong."""

import logging
import traceback
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QUrl, Signal
from PySide6.QtGui import QDesktopServices

from hsiscope.core.errors import Cancelled, HsiscopeError
from hsiscope.core.progress import Progress
from hsiscope.gui.background import Lane
from hsiscope.gui.preferences import Preferences
from hsiscope.gui.problems import Problems
from hsiscope.spectra.picture import pseudo_rgb
from hsiscope.study.entries import ScanEntry
from hsiscope.study.study import Study
from hsiscope.workflows.files.opening import OpenOptions
from hsiscope.workflows.files.viewing import Shown, load_for_viewing

#: The cause of a problem that is mended once some cube opens.
OPENING = "opening"
_CAMERA_IN_USE, _TASK_UNDER_WAY = "camera in use", "task under way"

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
    #: A problem has been added to `problems`.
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
        self.problems = Problems(self)
        self.study: Study | None = None
        self.scans: list[ScanEntry] = []
        self.shown: Shown | None = None
        self.is_camera_busy = False
        self._lanes: list[Lane] = []
        self._study_lane, self._task_lane = self.new_lane(), self.new_lane()
        self._cube_lane = self.new_lane(OPENING)
        self._study_folder: Path | None = None

    def new_lane(self, cause: Hashable = None) -> Lane:
        """A lane that ends with the window. Its faults are shown until its work next succeeds.

        Lanes given one `cause` mend each other's faults.
        """
        self._lanes.append(lane := Lane(self))
        lane.failed.connect(lambda error: self.report(error, cause or lane))
        lane.succeeded.connect(lambda: self.problems.mend(cause or lane))
        return lane

    def drop_lane(self, lane: Lane) -> None:
        self._lanes.remove(lane)
        lane.shut_down()
        lane.deleteLater()

    def report(self, error: BaseException, cause: Hashable = None) -> None:
        """Show an error until `problems.mend(cause)`. An unexpected one waits to be dismissed."""
        if isinstance(error, Cancelled):
            self.noted.emit(str(error))
        elif isinstance(error, HsiscopeError):
            self.complain(error.without_options, cause)
        else:
            # An error's text may quote an id or a path, so the log gets only where it arose.
            trace = getattr(error, "trace", "") or "".join(traceback.format_tb(error.__traceback__))
            _log.error("Unexpected %s\n%s", type(error).__name__, trace)
            self.complain(f"Something unexpected went wrong: {error!r}. Saved work is safe.")

    def complain(self, text: str, cause: Hashable = None) -> None:
        self.problems.add(text, cause)
        self.failed.emit(text)

    def open_outside(self, path: Path) -> None:
        """Open a file in the program that the system has for its kind."""
        self.problems.mend(QDesktopServices)
        if not QDesktopServices.openUrl(QUrl.fromLocalFile(str(path))):
            self.complain(f"No program on this computer would open {path}.", QDesktopServices)

    @property
    def has_task(self) -> bool:
        return self._task_lane.is_busy

    def run_task[T](
        self, step: str, work: Callable[[Progress], T], done: Callable[[T], None]
    ) -> None:
        """Do one long piece of work, such as an export, with progress and Cancel in the status
        bar."""
        if self.has_task:
            self.complain(
                "Wait for the work shown in the status bar, or cancel it.", _TASK_UNDER_WAY
            )
            return

        def ended(then: Callable[[Any], None], outcome: Any) -> None:
            self._end_task()
            then(outcome)

        self.problems.mend(step)
        self.progressed.emit(step, 0)
        self._task_lane.run(
            work,
            lambda result: ended(done, result),
            self.progressed.emit,
            lambda error: ended(partial(self.report, cause=step), error),
        )

    def cancel_task(self) -> None:
        self._task_lane.cancel()
        self.cancel_requested.emit()
        self._end_task()

    def open_study(self, folder: Path, *, create: bool = False) -> None:
        def load(_: Progress) -> tuple[Study, list[ScanEntry]]:
            study = Study.open_or_create(folder) if create else Study(folder)
            return study, study.scans()

        def failed(error: Exception) -> None:
            self._study_folder = self.study.folder if self.study else None
            self.report(error, self._study_lane)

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
            self.problems.mend(_CAMERA_IN_USE)
            self.camera_busy_changed.emit(is_busy)

    def require_camera_idle(self) -> bool:
        if self.is_camera_busy:
            text = "The camera is in use. Stop live view, or let the sweep finish, first."
            self.complain(text, _CAMERA_IN_USE)
        return not self.is_camera_busy

    def shut_down(self) -> None:
        self.preferences.save()
        for lane in self._lanes:
            lane.shut_down()

    def _end_task(self) -> None:
        self.problems.mend(_TASK_UNDER_WAY)
        self.progressed.emit("", 0)

    def _set_shown(self, shown: Shown | None) -> None:
        before, self.shown = self.shown, shown
        self.shown_changed.emit(before)

    def _set_study(self, loaded: tuple[Study, list[ScanEntry]]) -> None:
        study, self.scans = loaded
        is_other = self.study is None or self.study.folder != study.folder
        self.study = study
        if is_other:
            self.preferences.add_recent(study.folder)
            self.preferences.set("study", study.folder)
        if self.shown and self.shown.scan:
            entry = next((each for each in self.scans if each.id == self.shown.scan.id), None)
            if entry:
                self.update_shown(self.shown.path, scan=entry)
            elif not self.is_camera_busy:
                self._set_shown(None)  # a cube that is being opened in its place goes on
        self.study_changed.emit()
