"""The whole of one scan in one process: sweep, overlay, verdict."""

import time
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from hsiscope.acquisition.relay import Relay
from hsiscope.acquisition.runner import SweepRunner
from hsiscope.core.cube import CubeInfo
from hsiscope.core.labels import LabelImage
from hsiscope.core.prediction import Prediction
from hsiscope.core.progress import Progress, silent
from hsiscope.spectra.quality import Quality, judge_scan
from hsiscope.study.entries import ScanEntry, Subject
from hsiscope.study.study import Study
from hsiscope.workflows.files.opening import open_file
from hsiscope.workflows.models.assessing import LiveAssessment
from hsiscope.workflows.scans.recording import Committed, record_scan
from hsiscope.workflows.scans.references import planned_info

if TYPE_CHECKING:
    from hsiscope.learning.inference import Predictor
    from hsiscope.learning.model_card import ModelCard
    from hsiscope.learning.own_normal import NormalReference


@dataclass(frozen=True)
class ScanResult:
    """`overlay_s` runs from the last band's readout to the finished prediction."""

    scan: ScanEntry
    prediction: Prediction | None
    sweep_s: float
    overlay_s: float | None


def require_model_fits(card: "ModelCard", runner: SweepRunner, calibrated: bool) -> None:
    """Refuse before the sweep what the model would refuse after it."""
    info: CubeInfo = replace(planned_info(runner), kind="reflectance" if calibrated else "stored")
    card.require_serves(info, runner.shape[0])


def scan_specimen(
    runner: SweepRunner,
    study: Study,
    subject: Subject,
    predictor: "Predictor | None" = None,
    *,
    calibrated: bool = True,
    normal: "NormalReference | None" = None,
    truth: LabelImage | None = None,
    progress: Progress = silent,
) -> ScanResult:
    """Scan what is under the camera into `study`, with its prediction and quality verdict."""
    if predictor:
        require_model_fits(predictor.card, runner, calibrated)
        predictor.require_takes(normal)
    follower = _Follower(predictor, normal, progress, runner.shape[0])
    try:
        # Bands wait in the file, so assessment may lag without holding up the sweep.
        with Relay(follower.add, "assessment") as relay:
            recorded = record_scan(
                runner, study, subject, calibrated=calibrated, truth=truth, on_band=relay.send
            )
    finally:
        # A shutter that fails after the last band takes nothing from the scan.
        if follower.whole_scan and follower.assessment:
            quality = follower.assessment.quality()
            file_results(study, follower.whole_scan, follower.prediction, quality)
    scan = study.scan(recorded.scan.id)
    return ScanResult(scan, follower.prediction, recorded.sweep_s, follower.overlay_s)


def file_results(
    study: Study, scan: ScanEntry, prediction: Prediction | None, quality: Quality | None
) -> None:
    """Save a whole scan's prediction and its quality verdict, which is reached here if need be."""
    if quality is None and (opened := open_file(scan.path)).references:
        quality = judge_scan(opened.raw, opened.cube)
    # The verdict goes first, so that no prediction is ever on record without it.
    if quality:
        study.add_quality(scan.id, quality)
    if prediction:
        study.add_prediction(scan.id, prediction)


class _Follower:
    def __init__(
        self,
        predictor: "Predictor | None",
        normal: "NormalReference | None",
        progress: Progress,
        bands: int,
    ) -> None:
        self._normal = normal
        self._predictor, self._progress, self._bands = predictor, progress, bands
        self.assessment: LiveAssessment | None = None
        self.prediction: Prediction | None = None
        self.overlay_s: float | None = None
        self.whole_scan: ScanEntry | None = None

    def add(self, band: Committed) -> None:
        if self.assessment is None:
            self.assessment = LiveAssessment(
                band.scan.path, self._predictor, draws=False, normal=self._normal
            )
        self.assessment.add_next_band()
        self.prediction = self.assessment.prediction()
        if self.prediction:
            self.overlay_s = time.perf_counter() - band.read_at_s
        if self.assessment.is_complete:
            self.whole_scan = band.scan
        self._progress("Scanning", (band.index + 1) / self._bands)
