"""Models side by side, with their validation figures."""

from pathlib import Path

from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem

from hsiscope.gui import theme
from hsiscope.learning.model_card import ModelCard
from hsiscope.margins.scores import figure_text
from hsiscope_resources import DEMO_MODEL

_COLUMNS = {
    "Model": "A tick marks the active one",
    "Recipe": "How it was trained",
    "Bands": "How many wavelengths it needs",
    "Validated on": "Patients held out while it trained",
    "AUC": "The mean over those patients",
    "Worst": "The AUC of the worst of them",
    "Sens.": "Sensitivity, at a threshold settled on those same patients",
    "Spec.": "Specificity, at that threshold",
    "Own normal": "The mean AUC with each patient's own normal tissue as a reference",
}


class FigureTable(QTreeWidget):
    """`columns` maps each heading to its tooltip."""

    def __init__(self, columns: dict[str, str]) -> None:
        super().__init__()
        self.setRootIsDecorated(False)
        self.setHeaderLabels(list(columns))
        for column, tip in enumerate(columns.values()):
            self.headerItem().setToolTip(column, tip)
        self.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.setStyleSheet("QTreeView::item { padding-right: 14px; }")

    def add_row(self, cells: list[str]) -> QTreeWidgetItem:
        return QTreeWidgetItem(self, cells)


class ModelTable(FigureTable):
    def __init__(self) -> None:
        super().__init__(_COLUMNS)
        self.cards: dict[Path, ModelCard] = {}

    @property
    def chosen(self) -> Path | None:
        rows = [self.indexOfTopLevelItem(item) for item in self.selectedItems()]
        return list(self.cards)[rows[0]] if rows else None

    def list_models(self, cards: dict[Path, ModelCard], active: Path, chosen: Path | None) -> None:
        self.clear()
        self.cards = cards
        for path, card in cards.items():
            item = self.add_row(_cells(path, card))
            item.setIcon(0, theme.icon("check", theme.GOOD if path == active else "transparent"))
            if path == chosen:
                self.setCurrentItem(item)


def _cells(path: Path, card: ModelCard) -> list[str]:
    cells = ["Demo model" if path == DEMO_MODEL else path.stem, card.recipe, str(card.bands)]
    scored, referred = card.validation, card.normal_validation
    if scored is None:
        return [*cells, "Not validated"]
    whom = f"{scored.patients} {'phantom' if card.simulated else 'patient'}"
    figures = [scored.mean_auc, scored.worst_auc, scored.sensitivity, scored.specificity]
    figures.append(referred.mean_auc if referred else None)
    return [*cells, whom + "s" * (scored.patients > 1), *map(figure_text, figures)]
