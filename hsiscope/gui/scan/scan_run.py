"""One scan in the window, from pressing Scan to its saved result."""

from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, Signal

from hsiscope.acquisition.devices import Phantom
from hsiscope.core.labels import LabelImage
from hsiscope.core.progress import Progress
from hsiscope.formats.label_image import read_labels
from hsiscope.gui.active_model import ASSESSING, ActiveModel
from hsiscope.gui.scan.bench import Bench
from hsiscope.gui.session import Session
from hsiscope.processes.analysis import BandResult
from hsiscope.study.entries import ScanEntry, Subject
from hsiscope.study.study import Study
from hsiscope.workflows.files.opening import OpenedCube, OpenOptions, open_file
from hsiscope.workflows.files.viewing import Shown
from hsiscope.workflows.scans.recording import Committed, settle_interrupted


class ScanRun(QObject):
    """Tells the analysis process of each band that the instrument process commits.

    Every result is addressed to this scan's file, so none can land on a later specimen.
    """

    #: A fraction of the sweep.
    progressed = Signal(str, float)
    #: The `ScanEntry` as it ended, or None if no band was taken.
    ended = Signal(object)

    def __init__(
        self, session: Session, bench: Bench, model: ActiveModel, with_model: bool
    ) -> None:
        super().__init__(session)
        self._session, self._bench, self._analysis = session, bench, model.analysis
        self._model, self._with_model = model, with_model
        self._folder = bench.study_folder
        self._scan: ScanEntry | None = None
        self._is_whole = self._is_analysis_broken = self._awaits_opening = False
        self._so_far: dict[str, Any] = {}
        self._lane = session.new_lane()

    def start(self, subject: Subject, phantom: Phantom) -> None:
        self._bench.run(
            "scan",
            "scan",
            *(self._folder, self._bench.protocol, subject, phantom),
            event=self._on_band,
            done=self._on_sweep_ended,
            failed=self._on_sweep_ended,
        )
        self._session.problems.mend(ASSESSING)
        self._session.show(None)
        self._session.scan_started.emit(subject)

    def _on_band(self, band: Committed) -> None:
        scan = self._scan = band.scan
        self._is_whole = band.index + 1 == scan.planned_bands
        if band.index == 0:
            self._update(scan=scan)
            normal = self._model.normal_for(scan.subject.patient)
            self._analysis.submit(
                "follow",
                scan,
                self._with_model,
                normal and normal.reference,
                failed=self._on_analysis_fault,
            )
            self._lane.run(
                lambda _: open_file(scan.path, while_recording=True),
                self._on_opened,
                failed=self._on_opened,
            )
        if not self._is_analysis_broken:
            self._analysis.submit("add_band", done=self._on_result, failed=self._on_analysis_fault)
        self._update(bands_committed=band.index + 1)
        self.progressed.emit(
            f"Band {band.index + 1} of {scan.planned_bands}", (band.index + 1) / scan.planned_bands
        )

    def _on_opened(self, outcome: OpenedCube | Exception) -> None:
        session = self._session
        is_overtaken = self._awaits_opening and (session.is_camera_busy or session.shown)
        if isinstance(outcome, Exception):
            self._on_analysis_fault(outcome)
        elif not is_overtaken:
            session.show(Shown(outcome, OpenOptions(), **self._so_far))
        if self._awaits_opening:
            self._settle()

    def _on_result(self, result: BandResult | None) -> None:
        if result and result.picture is not None:
            self._update(picture=result.picture, is_true_colour=result.is_true_colour)
        if result and result.prediction and self._scan:
            judged = replace(self._scan, quality=result.quality)
            self._update(prediction=result.prediction, scan=judged)

    def _update(self, **changes: Any) -> None:
        """Change what is on show, or what will be once the file has been opened."""
        assert self._scan
        self._so_far |= changes
        self._session.update_shown(self._scan.path, **changes)

    def _on_analysis_fault(self, error: Exception) -> None:
        # The sweep goes on: the scan is worth having, and can be assessed afterwards.
        if not self._is_analysis_broken:
            self._is_analysis_broken = True
            self._session.report(error, ASSESSING)

    def _on_sweep_ended(self, _: object) -> None:
        def failed(error: Exception) -> None:
            self._session.report(error, ASSESSING)
            self._settle()

        if not self._is_whole:
            self._settle()
            return
        self._analysis.submit(
            "file_results", self._folder, self._scan, done=lambda _: self._settle(), failed=failed
        )

    def _settle(self) -> None:
        """Read back what is on disk, which is what counts however the sweep ended."""
        scan, self._awaits_opening = self._scan, self._lane.is_busy
        if self._awaits_opening:
            return

        def load(_: Progress) -> tuple[ScanEntry | None, LabelImage | None]:
            if scan is None:
                return None, None
            settle_interrupted(study := Study(self._folder), scan)
            saved = study.scan(scan.id)
            return saved, read_labels(saved.labels) if saved.labels else None

        def failed(error: Exception) -> None:
            self._session.report(error)
            self._end(None, None)

        self._lane.run(load, lambda loaded: self._end(*loaded), failed=failed)

    def _end(self, scan: ScanEntry | None, labels: LabelImage | None) -> None:
        session, shown = self._session, self._session.shown
        if scan and shown and shown.path == scan.path:
            if self._is_analysis_broken or not scan.complete:
                session.open_cube(scan.path)
            else:
                session.update_shown(scan.path, scan=scan, labels=labels, bands_committed=None)
        elif shown is None:
            session.show(None)
        if scan:
            session.open_study(self._folder)
        self.ended.emit(scan)
        if scan and scan.complete:
            session.scan_finished.emit(scan)
        session.drop_lane(self._lane)
        self.deleteLater()
