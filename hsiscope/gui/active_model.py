"""The model in use, and the analysis process that holds it."""

from pathlib import Path

from PySide6.QtCore import QObject, Signal

from hsiscope.core.cube import CubeInfo
from hsiscope.core.errors import ModelError
from hsiscope.core.prediction import Prediction
from hsiscope.gui.session import Session
from hsiscope.gui.worker_client import WorkerClient
from hsiscope.learning.model_card import ModelCard
from hsiscope_resources import DEMO_MODEL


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

    @property
    def name(self) -> str:
        return "Demo model" if self.path == DEMO_MODEL else self.path.stem

    @property
    def is_assessing(self) -> bool:
        return self._assessing is not None

    def load(self, path: Path) -> None:
        """Make a model the active one. If it will not load, the one before stays."""

        def loaded(card: ModelCard) -> None:
            self.path, self.card, self.is_loading = path, card, False
            self._session.preferences.set("model", "" if path == DEMO_MODEL else path)
            self.changed.emit()

        def failed(error: Exception) -> None:
            self.is_loading = False
            self._session.report(error)
            self.changed.emit()

        self.is_loading = True
        self.analysis.submit("load_model", path, done=loaded, failed=failed)
        self.changed.emit()

    def why_unfit(self, info: CubeInfo, bands: int, bad_bands: tuple[int, ...] = ()) -> str | None:
        """Why the model cannot assess such a cube. None if it can."""
        if self.card is None:
            return "The model is still loading." if self.is_loading else "No model is loaded."
        try:
            self.card.require_serves(info, bands, bad_bands)
        except ModelError as error:
            return str(error)
        return None

    def assess_shown(self) -> None:
        session, shown = self._session, self._session.shown
        if shown is None or self.is_assessing:
            return

        def ended(outcome: Prediction | Exception) -> None:
            self._assessing = None
            session.progressed.emit("", 0)
            if isinstance(outcome, Exception):
                session.report(outcome)
            elif session.shown and session.shown.opened is shown.opened:
                session.update_shown(shown.path, prediction=outcome)
            session.refresh_study()
            self.changed.emit()

        self._assessing = self.analysis.submit(
            "predict",
            shown.path,
            shown.options,
            done=ended,
            failed=ended,
            progress=session.progressed.emit,
        )
        self.changed.emit()

    def _cancel_assessing(self) -> None:
        if self._assessing:
            self.analysis.cancel(self._assessing)

    def _reload(self) -> None:
        # Only after a model that had loaded, or one that kills its process would do so for ever.
        was_loaded, self.card = self.card is not None, None
        if was_loaded:
            self.load(self.path)
