"""The whole of one scan in one process: sweep, overlay, verdict."""

import time
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from hsiscope.acquisition.relay import Relay
from hsiscope.acquisition.runner import SweepRunner
from hsiscope.core.cube import CubeInfo
from hsiscope.core.errors import ModelError
from hsiscope.core.labels import LabelImage
from hsiscope.core.prediction import Prediction
from hsiscope.core.progress import Progress, silent
from hsiscope.spectra.quality import judge_scan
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


def require_model_fits(card: ModelCard, runner: SweepRunner, calibrated: bool) -> None:
    """Refuse before the sweep what the model would refuse after it."""
    info: CubeInfo = replace(planned_info(runner), kind="reflectance" if calibrated else "stored")
    if card.pixel_size_um and info.pixel_size_um is None:
        raise ModelError(
            "The model needs the rig's pixel size, which has not been measured.",
            "Run `hsiscope calibrate pixel-size`.",
        )
    try:
        card.require_serves(info, runner.shape[0])
    except ModelError as error:  # whose advice is for a cube's file
        raise ModelError(error.without_options) from error


def scan_specimen(
    runner: SweepRunner,
    study: Study,
    subject: Subject,
    predictor: Predictor | None = None,
    *,
    calibrated: bool = True,
    normal: NormalReference | None = None,
    truth: LabelImage | None = None,
    progress: Progress = silent,
) -> ScanResult:
    """Scan what is under the camera into `study`, with its prediction and quality verdict."""
    if predictor:
        require_model_fits(predictor.card, runner, calibrated)
        predictor.require_takes(normal)
    live: LiveAssessment | None = None
    whole_scan: ScanEntry | None = None
    overlay_s: float | None = None

    def follow(band: Committed) -> None:
        nonlocal live, whole_scan, overlay_s
        live = live or LiveAssessment(band.scan.path, predictor, draws=False, normal=normal)
        live.add_next_band()
        if live.is_complete:
            whole_scan = band.scan
            overlay_s = time.perf_counter() - band.read_at_s if predictor else None
        progress("Scanning", live.bands_added / runner.shape[0])

    try:
        # Bands wait in the file, so assessment may lag without holding up the sweep.
        with Relay(follow, "assessment") as relay:
            recorded = record_scan(
                runner, study, subject, calibrated=calibrated, truth=truth, on_band=relay.send
            )
    finally:
        # A shutter that fails after the last band takes nothing from the scan.
        if whole_scan:
            file_results(study, whole_scan, live)
    assert live
    return ScanResult(study.scan(recorded.scan.id), live.prediction, recorded.sweep_s, overlay_s)


def file_results(study: Study, scan: ScanEntry, live: LiveAssessment | None) -> None:
    """Save what `live` made of a whole scan. The quality verdict is reached here if need be."""
    live = live if live and live.opened.path == scan.path else None
    quality = live.quality if live else None
    if quality is None and (opened := open_file(scan.path)).references:
        quality = judge_scan(opened.raw, opened.cube)
    # The verdict goes first, so that no prediction is ever on record without it.
    if quality:
        study.add_quality(scan.id, quality)
    if live and live.prediction:
        study.add_prediction(scan.id, live.prediction)
