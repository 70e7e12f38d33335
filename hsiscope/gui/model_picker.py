"""Showing and choosing the active model."""

from PySide6.QtWidgets import QMenu, QToolButton, QWidget

from hsiscope.core.prediction import FAIR_SPECIFICITY
from hsiscope.gui.active_model import ActiveModel
from hsiscope.gui.dialogs import choose_file
from hsiscope.gui.widgets import Text, row, tool_button
from hsiscope.learning.model_card import ModelCard
from hsiscope_resources import DEMO_MODEL

MODEL_SUFFIX = ".safetensors"
MODEL_FILTERS = {"Models": f"*{MODEL_SUFFIX}"}


class ModelPicker(QWidget):
    """The model's name and standing. Put `menu_button` in the corner of its card."""

    def __init__(self, model: ActiveModel) -> None:
        super().__init__()
        self._model = model
        self.summary = Text()
        self.menu_button = tool_button("folder-open-outline", "Choose a model", lambda: None)
        menu = QMenu(self)
        menu.addAction("Open a model…", self.choose)
        menu.addAction("Use the demo model", lambda: model.load(DEMO_MODEL))
        self.menu_button.setMenu(menu)
        self.menu_button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        self.setLayout(row(self.summary))
        model.changed.connect(self._refresh)
        self._refresh()

    def choose(self) -> None:
        choose_file(self, "Open a model", MODEL_FILTERS, self._model.load)

    def _refresh(self) -> None:
        model = self._model
        if model.is_loading or model.card is None:
            self.summary.say("Loading the model…" if model.is_loading else "No model is loaded.")
        else:
            self.summary.say(f"{model.name}. {_standing(model.card)}")


def _standing(card: ModelCard) -> str:
    if card.validation is None:
        return "Not validated: it draws an overlay but gives no verdict on tumor."
    patients = f"{card.validation.patients} unseen {'phantom ' * card.simulated}patient"
    text = f"AUC {card.validation.mean_auc:.3f} on {patients}{'s' * (card.validation.patients > 1)}"
    specificity = card.validation.specificity
    if specificity is not None and specificity < FAIR_SPECIFICITY:
        text += f", but specificity only {specificity:.2f}"
    return f"{text}."
