"""A watched folder, whose cubes are imported and assessed one at a time."""

from pathlib import Path

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from hsiscope.core.errors import HsiscopeError
from hsiscope.core.prediction import Prediction
from hsiscope.core.progress import Progress
from hsiscope.gui.widgets import Text, button, row
from hsiscope.gui.workspace import Shared
from hsiscope.study.entries import ScanEntry
from hsiscope.workflows.files.opening import OpenOptions
from hsiscope.workflows.files.watching import Arrival, FolderWatch, outcome_of

_POLL_MS = 700


class FolderWatcher(QWidget):
    """The line that says what is being watched. Hidden when nothing is."""

    def __init__(self, shared: Shared) -> None:
        super().__init__()
        self._session, self._model = shared.session, shared.model
        self._lane = self._session.new_lane()
        self._watch: FolderWatch | None = None
        self._is_assessing = False
        self._last_shown: Path | None = None
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._poll)
        self.text, self.stop_button = Text(tone="good"), button("Stop", None, self.stop)
        self.text.setMinimumWidth(1)
        self.setLayout(row(self.text, self.stop_button, stretch=self.text))
        self._session.study_changed.connect(self._stop_for_another_study)
        self.hide()

    def start(self, watch: FolderWatch) -> None:
        self._watch = watch
        self._session.problems.mend(self)
        self.text.setText(
            f"Watching {watch.folder.name}" + f" for {watch.patient}" * bool(watch.patient)
        )
        self._timer.start()
        self.show()

    def stop(self) -> None:
        self._watch = None
        self._timer.stop()
        self.hide()

    def _stop_for_another_study(self) -> None:
        study, watch = self._session.study, self._watch
        if watch and study and study.folder != watch.study.folder:
            text = f"Stopped watching {watch.folder.name}: another study is open."
            self._session.complain(text, self)
            self.stop()

    def _poll(self) -> None:
        is_busy = self._session.is_camera_busy or self._model.is_loading or self._is_assessing
        if (
            (watch := self._watch)
            and not (is_busy or self._lane.is_busy)
            and self.window().isVisible()
        ):

            def failed(error: Exception) -> None:
                self.stop()
                self._session.report(error, self)

            self._lane.run(
                lambda report: next(watch.poll(report), None), self._arrived, failed=failed
            )

    def _arrived(self, arrival: Arrival | None) -> None:
        if arrival and arrival.problem:
            self._session.complain(f"Not imported: {arrival.problem.without_options}")
        if not (arrival and (scan := arrival.scan)):
            return
        self._session.refresh_study()
        if self._model.card is None:
            self._finish(scan, "not assessed: no model is loaded.")
            return

        def assessed(outcome: Prediction | Exception) -> None:
            self._is_assessing = False
            if isinstance(outcome, HsiscopeError):
                self._finish(scan, f"not assessed: {outcome.without_options}")
            elif isinstance(outcome, Exception):
                self._session.report(outcome)
            else:
                self._measure(scan, outcome)

        self._is_assessing = True
        normal = self._model.normal_for(scan.subject.patient, scan.path)
        job = (scan.path, OpenOptions(), normal and normal.reference)
        self._model.analysis.submit("predict", *job, done=assessed, failed=assessed)

    def _measure(self, scan: ScanEntry, prediction: Prediction) -> None:
        def measure(_: Progress) -> str:
            from hsiscope.workflows.margins.cases import measure_new_scan

            return outcome_of(measure_new_scan(scan, prediction))

        self._lane.run(measure, lambda outcome: self._finish(scan, outcome))

    def _finish(self, scan: ScanEntry, outcome: str) -> None:
        """Show it, unless the user has turned to another cube."""
        session = self._session
        session.noted.emit(f"Imported {scan.subject.describe()} · {outcome}")
        session.refresh_study()
        is_free = session.shown is None or session.shown.path == self._last_shown
        if is_free and self._watch and not session.is_camera_busy:
            self._last_shown = scan.path
            session.open_cube(scan.path)
