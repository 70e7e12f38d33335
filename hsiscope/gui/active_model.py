"""The model in use, and the analysis process that holds it."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QObject, Signal

from hsiscope.core.cube import CubeInfo
from hsiscope.core.errors import ModelError
from hsiscope.core.prediction import Prediction
from hsiscope.gui.session import Session
from hsiscope.gui.worker_client import WorkerClient
from hsiscope.learning.model_card import ModelCard
from hsiscope.study.entries import id_key
from hsiscope.workflows.files.opening import OpenOptions
from hsiscope_resources import DEMO_MODEL

if TYPE_CHECKING:
    from hsiscope.learning.own_normal import NormalReference

#: The cause of a problem that is mended by assessing again.
ASSESSING = "assessing"


@dataclass(frozen=True)
class OwnNormal:
    """Known-normal tissue. It is of whichever patient its scan is filed under at the time."""

    reference: NormalReference
    path: Path
    is_marked: bool


class ActiveModel(QObject):
    """`card` is None until a model has loaded."""

    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self.analysis = WorkerClient(
            "hsiscope.processes.analysis:AnalysisService", "the model", self
        )
        self.analysis.died.connect(self._reload)
        session.cancel_requested.connect(self._cancel_assessing)
        self.path = session.preferences.path("model") or DEMO_MODEL
        self.card: ModelCard | None = None
        self.is_loading = False
        self._assessing: int | None = None
        self._normal: OwnNormal | None = None
        session.study_changed.connect(self._drop_normal_of_another_study)

    @property
    def name(self) -> str:
        return "Demo model" if self.path == DEMO_MODEL else self.path.stem

    @property
    def is_assessing(self) -> bool:
        return self._assessing is not None

    def load(self, path: Path) -> None:
        """Make a model the active one. If it will not load, the one before stays."""

        def loaded(card: ModelCard) -> None:
            self.path, self.card, self.is_loading, self._normal = path, card, False, None
            self._session.preferences.set("model", "" if path == DEMO_MODEL else path)
            self.changed.emit()

        def failed(error: Exception) -> None:
            self.is_loading = False
            self._session.report(error, self)
            self.changed.emit()

        self.is_loading = True
        self._session.problems.mend(self)
        self.analysis.submit("load_model", path, done=loaded, failed=failed)
        self.changed.emit()

    def use_normal(
        self, path: Path, options: OpenOptions, mask: NDArray[np.bool_] | None = None
    ) -> None:
        """Take a cube, or the part of it in `mask`, as its patient's known-normal tissue."""

        def accepted(reference: NormalReference) -> None:
            self._normal = OwnNormal(reference, path, mask is not None)
            self._session.noted.emit("This patient's scans will be compared with that tissue.")
            self.changed.emit()

        def refused(error: Exception) -> None:
            self.drop_normal()
            self._session.report(error, OwnNormal)

        self._session.problems.mend(OwnNormal)
        self.analysis.submit("normal_reference", path, options, mask, done=accepted, failed=refused)

    def drop_normal(self) -> None:
        self._session.problems.mend(OwnNormal)
        self._normal = None
        self.changed.emit()

    def normal_for(self, patient: str | None, path: Path | None = None) -> OwnNormal | None:
        """The reference, only for its own patient or, outside a study, its own cube."""
        normal = self._normal
        if patient and (owner := self._normals_patient()):
            return normal if id_key(owner) == id_key(patient) else None
        return normal if normal and normal.path == path else None

    def why_unfit(self, info: CubeInfo, bands: int, bad_bands: tuple[int, ...] = ()) -> str | None:
        """Why the model cannot assess such a cube. None if it can."""
        if self.card is None:
            return "The model is still loading." if self.is_loading else "No model is loaded."
        try:
            self.card.require_serves(info, bands, bad_bands)
        except ModelError as error:
            return error.without_options
        return None

    def assess_shown(self) -> None:
        session, shown = self._session, self._session.shown
        if shown is None or self.is_assessing:
            return

        def ended(outcome: Prediction | Exception) -> None:
            self._assessing = None
            session.progressed.emit("", 0)
            if isinstance(outcome, Exception):
                session.report(outcome, ASSESSING)
            elif session.shown and session.shown.opened is shown.opened:
                session.update_shown(shown.path, prediction=outcome)
            session.refresh_study()
            self.changed.emit()

        session.problems.mend(ASSESSING)
        normal = self.normal_for(shown.scan.subject.patient if shown.scan else None, shown.path)
        self._assessing = self.analysis.submit(
            "predict",
            shown.path,
            shown.options,
            normal and normal.reference,
            done=ended,
            failed=ended,
            progress=session.progressed.emit,
        )
        self.changed.emit()

    def _cancel_assessing(self) -> None:
        if self._assessing:
            self.analysis.cancel(self._assessing)

    def _normals_patient(self) -> str | None:
        scan_id = self._normal and self._normal.reference.scan_id
        return next((s.subject.patient for s in self._session.scans if s.id == scan_id), None)

    def _drop_normal_of_another_study(self) -> None:
        # The same id in another study is another patient.
        if self._normal and self._normal.reference.scan_id and not self._normals_patient():
            self.drop_normal()

    def _reload(self) -> None:
        # Only after a model that had loaded, or one that kills its process would do so for ever.
        was_loaded, self.card = self.card is not None, None
        if was_loaded:
            self.load(self.path)
