"""Comparing the models to hand, and putting one to use."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QDialog, QLabel, QVBoxLayout

from hsiscope.gui.active_model import ActiveModel
from hsiscope.gui.dialogs import choose_file
from hsiscope.gui.model_picker import MODEL_FILTERS, MODEL_SUFFIX
from hsiscope.gui.preferences import documents_folder
from hsiscope.gui.session import Session
from hsiscope.gui.train.model_table import ModelTable
from hsiscope.gui.widgets import Card, Text, button
from hsiscope.learning.model_card import ModelCard
from hsiscope.workflows.models.training import read_cards
from hsiscope_resources import DEMO_MODEL

_CAUTION = "Figures compare only between models trained on the same patients and classes."


def models_folder() -> Path:
    return documents_folder() / "Models"


class ModelsCard(Card):
    #: The user wants sweeps to take only the active model's bands.
    sweep_requested = Signal()

    def __init__(self, session: Session, model: ActiveModel) -> None:
        self.use_button = button("Make active", "check", self._use, "Assess scans with this model")
        self.bands_button = button(
            "Bands…", "chart-bell-curve", self._show_bands, "Its wavelengths"
        )
        self.sweep_button = button(
            "Sweep only its bands",
            "flash",
            lambda: self.sweep_requested.emit(),
            "Change the Scan protocol",
        )
        add = button("Add…", "folder-open-outline", self._pick, "Compare a model from a file")
        super().__init__("Models", None, self.bands_button, self.sweep_button, add, self.use_button)
        self._session, self._model, self._lane = session, model, session.new_lane()
        self._added: list[Path] = []
        self.table = ModelTable()
        self.add(self.table, Text(_CAUTION, "muted"))
        self.table.itemSelectionChanged.connect(self._refresh)
        model.changed.connect(lambda: self.list_models() if self.isVisible() else None)
        self._refresh()

    def list_models(self, chosen: Path | None = None) -> None:
        trained = sorted(models_folder().glob(f"*{MODEL_SUFFIX}"))
        paths = [DEMO_MODEL, *trained, *self._added, self._model.path]

        def listed(cards: dict[Path, ModelCard]) -> None:
            self.table.list_models(cards, self._model.path, chosen or self.table.chosen)
            if chosen and chosen not in cards:
                self._session.complain(f"{chosen.name} is not a model that hsiscope reads.", self)
            elif chosen:
                self._session.problems.mend(self)
            self._refresh()

        self._lane.run(lambda _: read_cards(paths), listed)

    def _refresh(self) -> None:
        chosen = self.table.chosen
        is_quick = chosen is not None and self.table.cards[chosen].is_quick
        self.use_button.setEnabled(chosen not in (None, self._model.path))
        self.bands_button.setVisible(is_quick)
        self.sweep_button.setVisible(is_quick)
        self.sweep_button.setEnabled(chosen == self._model.path)

    def _use(self) -> None:
        if self.table.chosen and self._session.require_camera_idle():
            self._model.load(self.table.chosen)

    def _pick(self) -> None:
        def add(path: Path) -> None:
            self._added.append(path)
            self.list_models(path)

        choose_file(self, "Add a model", MODEL_FILTERS, add)

    def _show_bands(self) -> None:
        from hsiscope.learning.plots import band_plot

        if self.table.chosen:
            picture, dialog = QPixmap(), QDialog(self)
            picture.loadFromData(band_plot(self.table.cards[self.table.chosen]))
            dialog.setWindowTitle("Which wavelengths matter")
            QVBoxLayout(dialog).addWidget(QLabel(pixmap=picture))
            dialog.finished.connect(dialog.deleteLater)
            dialog.open()
