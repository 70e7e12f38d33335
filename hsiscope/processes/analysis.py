"""The process that holds the model, loaded ahead of the scan, and follows each sweep."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.errors import ModelError
from hsiscope.core.prediction import Prediction
from hsiscope.learning.model_card import ModelCard
from hsiscope.learning.own_normal import NormalReference
from hsiscope.processes.link import Link
from hsiscope.spectra.picture import Picture
from hsiscope.spectra.quality import Quality
from hsiscope.study.entries import ScanEntry
from hsiscope.study.lookup import filed_at
from hsiscope.study.study import Study
from hsiscope.workflows.files.opening import OpenOptions, open_file
from hsiscope.workflows.models.assessing import LiveAssessment, load_predictor
from hsiscope.workflows.own_normal import reference_from_scan

if TYPE_CHECKING:
    from hsiscope.learning.inference import Predictor

_PREVIEW_INTERVAL_S = 0.25


@dataclass(frozen=True, eq=False)
class BandResult:
    """What a band changed. Most change nothing that is worth drawing."""

    picture: Picture | None
    is_true_colour: bool
    prediction: Prediction | None
    quality: Quality | None


class AnalysisService:
    """Each public method is a job that the window can submit."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._predictor: Predictor | None = None
        self._live: LiveAssessment | None = None
        self._drawn_at_s = 0.0
        self._is_drawn = False

    def close(self) -> None:
        pass

    def load_model(self, path: Path) -> ModelCard:
        self._predictor = load_predictor(path)
        return self._predictor.card

    def normal_reference(
        self, path: Path, options: OpenOptions, mask: NDArray[np.bool_] | None
    ) -> NormalReference:
        return reference_from_scan(self._loaded(), path, None, mask, options)

    def follow(self, scan: ScanEntry, with_model: bool, normal: NormalReference | None) -> None:
        """Start on a scan whose sweep has begun."""
        self._live = None
        self._live = LiveAssessment(
            scan.path, self._loaded() if with_model else None, normal=normal
        )
        self._drawn_at_s, self._is_drawn = 0.0, False

    def add_band(self) -> BandResult | None:
        live = self._live
        if not (live and live.colour):
            return None
        live.add_next_band()
        is_final = not live.colour.awaits_bands_after(live.bands_added - 1)
        is_due = time.monotonic() > self._drawn_at_s + _PREVIEW_INTERVAL_S
        picture = None
        if not self._is_drawn and (is_final or (is_due and not self._link.has_backlog)):
            picture, self._is_drawn, self._drawn_at_s = live.picture(), is_final, time.monotonic()
        return BandResult(picture, live.colour.is_true_colour, live.prediction, live.quality)

    def file_results(self, folder: Path, scan: ScanEntry) -> None:
        """Save the prediction and the quality verdict of the scan that was followed."""
        from hsiscope.workflows.scans.scanning import file_results

        live, self._live = self._live, None
        file_results(Study(folder), scan, live)

    def predict(
        self, path: Path, options: OpenOptions, normal: NormalReference | None
    ) -> Prediction:
        """Assess a file. The result is saved with it if it is a scan in a study."""
        cube = open_file(path, options).cube
        prediction = self._loaded().predict(cube, self._link.progress, normal)
        if (filed := filed_at(path)) and not filed.study.is_read_only:
            filed.study.add_prediction(filed.scan.id, prediction)
        return prediction

    def _loaded(self) -> Predictor:
        if self._predictor is None:
            raise ModelError("No model is loaded. Choose one first.")
        return self._predictor
