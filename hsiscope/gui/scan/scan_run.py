"""One scan in the window, from pressing Scan to its saved result."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from hsiscope.acquisition.devices import Phantom
from hsiscope.core.progress import Progress
from hsiscope.gui.active_model import ActiveModel
from hsiscope.gui.scan.bench import Bench
from hsiscope.gui.session import Session
from hsiscope.processes.analysis import BandResult
from hsiscope.study.entries import ScanEntry, Subject
from hsiscope.study.study import Study
from hsiscope.workflows.files.opening import OpenOptions, open_file
from hsiscope.workflows.files.viewing import Shown, load_for_viewing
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
        self._is_whole = self._is_analysis_broken = False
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
        self._session.show(None)
        self._session.scan_started.emit(subject)

    def _on_band(self, band: Committed) -> None:
        scan = self._scan = band.scan
        self._is_whole = band.index + 1 == scan.planned_bands
        if band.index == 0:
            normal = self._model.normal_for(scan.subject.patient)
            self._analysis.submit(
                "follow",
                scan,
                self._with_model,
                normal and normal.reference,
                failed=self._on_analysis_fault,
            )
            opened = open_file(scan.path, while_recording=True)
            self._session.show(Shown(opened, OpenOptions(), scan, bands_committed=1))
        if not self._is_analysis_broken:
            self._analysis.submit(
                "add_band", done=partial(self._on_result, scan), failed=self._on_analysis_fault
            )
        self._session.update_shown(scan.path, bands_committed=band.index + 1)
        self.progressed.emit(
            f"Band {band.index + 1} of {scan.planned_bands}", (band.index + 1) / scan.planned_bands
        )

    def _on_result(self, scan: ScanEntry, result: BandResult | None) -> None:
        if result and result.picture is not None:
            self._session.update_shown(
                scan.path, picture=result.picture, is_true_colour=result.is_true_colour
            )
        if result and result.prediction:
            judged = replace(scan, quality=result.quality)
            self._session.update_shown(scan.path, prediction=result.prediction, scan=judged)

    def _on_analysis_fault(self, error: Exception) -> None:
        # The sweep goes on: the scan is worth having, and can be assessed afterwards.
        if not self._is_analysis_broken:
            self._is_analysis_broken = True
            self._session.report(error)

    def _on_sweep_ended(self, _: object) -> None:
        def failed(error: Exception) -> None:
            self._session.report(error)
            self._settle()

        if not self._is_whole:
            self._settle()
            return
        self._analysis.submit(
            "file_results", self._folder, self._scan, done=lambda _: self._settle(), failed=failed
        )

    def _settle(self) -> None:
        """Read back what is on disk, which is what counts however the sweep ended."""
        scan = self._scan

        def load(_: Progress) -> Shown | None:
            if scan is None:
                return None
            settle_interrupted(Study(self._folder), scan)
            return load_for_viewing(scan.path)

        def failed(error: Exception) -> None:
            self._session.report(error)
            self._end(None)

        self._lane.run(load, self._end, failed=failed)

    def _end(self, final: Shown | None) -> None:
        session, shown = self._session, self._session.shown
        if final and shown and shown.path == final.path:
            if self._is_analysis_broken or not final.opened.cube.info.complete:
                session.open_cube(final.path)
            else:
                layers = {"labels": final.labels, "prediction": shown.prediction}
                session.update_shown(final.path, scan=final.scan, bands_committed=None, **layers)
        elif shown is None:
            session.show(None)
        if final:
            session.open_study(self._folder)
        self.ended.emit(final.scan if final else None)
        if final and final.scan and final.scan.complete:
            session.scan_finished.emit(final.scan)
        session.drop_lane(self._lane)
        self.deleteLater()
