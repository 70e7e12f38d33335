"""The card from which a recipe is cross-validated, and which shows how it did."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QCheckBox

from hsiscope.gui.preferences import documents_folder
from hsiscope.gui.session import Session
from hsiscope.gui.train.model_table import FigureTable
from hsiscope.gui.widgets import Activity, Card, Text, button, tipped
from hsiscope.margins.scores import figure_text
from hsiscope.processes.trainer import Headlines

_COLUMNS = {
    "Method": "The chosen recipe, and then the baselines on the same folds",
    "AUC": "The mean over patients, each scored by a model that never saw them",
    "95% interval": "Of that mean",
    "Worst": "The AUC of the worst patient",
    "Sens.": "Sensitivity, at a threshold settled on other patients",
    "Spec.": "Specificity, at that threshold",
}
_INVITATION = "How well would the chosen recipe do on a new patient?"
_REPORT = "report.html"


def next_folder() -> Path:
    """The first without a report, so that a cancelled run finds the folds that it finished."""
    root, number = documents_folder() / "Cross-validations", 1
    while (root / f"Run {number}" / _REPORT).exists():
        number += 1
    return root / f"Run {number}"


class CrossValidationCard(Card):
    def __init__(self, session: Session, start: Callable[[], None]) -> None:
        self.start_button = button(
            "Cross-validate",
            "account-switch-outline",
            start,
            "Train and score in turns, split by patient. It needs two patients or more",
        )
        self.report_button = button(
            "Open the report",
            "open-in-new",
            lambda: session.open_outside(self._folder / _REPORT),
            "Every patient's figures, ROC curves and overlays",
        )
        self.own_normal = tipped(
            QCheckBox("Own normal"), "Also score each patient against their all-normal scan"
        )
        corner = (self.report_button, self.own_normal, self.start_button)
        super().__init__("Cross-validation", None, *corner)
        self.table, self.activity, self.caption = FigureTable(_COLUMNS), Activity(), Text()
        self._folder = Path()
        self.add(self.table, self.activity, self.caption)
        self.clear()

    def clear(self) -> None:
        self.table.hide()
        self.report_button.hide()
        self.caption.say(_INVITATION)

    def show_headlines(self, headlines: Headlines, folder: Path) -> None:
        self._folder = folder
        self.table.clear()
        for method, own in headlines.methods.items():
            interval = "–".join(map(figure_text, own.auc_interval or [None]))
            rest = map(figure_text, (own.worst_auc, own.sensitivity, own.specificity))
            self.table.add_row([method, figure_text(own.mean_auc), interval, *rest])
        whom = "simulated phantoms" if headlines.simulated else "patients"
        basis = f"{headlines.patients} {whom} in {headlines.folds} folds."
        self.caption.say(" ".join([basis, *headlines.notes]))
        self.table.setFixedHeight((len(headlines.methods) + 1) * (self.fontMetrics().height() + 8))
        self.table.show()
        self.report_button.show()
