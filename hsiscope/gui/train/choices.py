"""The cards on which specimens, classes and a recipe are chosen."""

from collections import defaultdict

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import (
    QCheckBox,
    QFormLayout,
    QHeaderView,
    QLineEdit,
    QSpinBox,
    QTreeWidget,
    QTreeWidgetItem,
)

from hsiscope.core.labels import Classes
from hsiscope.gui.widgets import Card, Text, choice, row, tipped, tool_button
from hsiscope.learning.recipes import (
    DEFAULT,
    MOST_QUICK_BANDS,
    RECIPES,
    LinearRecipe,
    Recipe,
    recipe_named,
)
from hsiscope.study.entries import ScanEntry

_CHECKED, _UNCHECKED = Qt.CheckState.Checked, Qt.CheckState.Unchecked


def _tree(lines: int, tip: str) -> QTreeWidget:
    tree = tipped(QTreeWidget(), tip)
    tree.setHeaderHidden(True)
    tree.setFixedHeight(lines * (tree.fontMetrics().height() + 7))
    return tree


class SpecimenCard(Card):
    """The study's labelled scans by patient."""

    changed = Signal()

    def __init__(self) -> None:
        every = tool_button("checkbox-multiple-marked-outline", "Tick all, or none", self._toggle)
        super().__init__("Specimens", 1, every)
        self.tree, self.summary = _tree(5, "The scans to train on"), Text()
        self._items: dict[str, QTreeWidgetItem] = {}
        self._listed: list[ScanEntry] = []
        self.tree.itemChanged.connect(lambda item: None if item.childCount() else self._announce())
        self.add(self.tree, self.summary)
        self._announce()

    @property
    def chosen(self) -> list[ScanEntry]:
        return [each for each in self._listed if self._items[each.id].checkState(0) == _CHECKED]

    def list_scans(self, scans: list[ScanEntry], *, keep_choice: bool = False) -> None:
        """With `keep_choice`, scans that have joined the same study are not ticked."""
        if scans == self._listed:
            return
        left_out = {key for key, item in self._items.items() if item.checkState(0) != _CHECKED}
        ids = {each.id for each in scans}
        if keep_choice and ids & self._items.keys():
            left_out |= ids - self._items.keys()
        self.tree.clear()
        self._listed, self._items = scans, {}
        patients: dict[str, QTreeWidgetItem] = {}
        for scan in scans:
            name = scan.subject.patient
            if name not in patients:
                patients[name] = QTreeWidgetItem([name])
                patients[name].setFlags(patients[name].flags() | Qt.ItemFlag.ItemIsAutoTristate)
            item = self._items[scan.id] = QTreeWidgetItem(patients[name], [scan.subject.specimen])
            item.setCheckState(0, _UNCHECKED if scan.id in left_out else _CHECKED)
        self.tree.addTopLevelItems(list(patients.values()))
        self._announce()

    def _toggle(self) -> None:
        state = _UNCHECKED if self.chosen else _CHECKED
        self.tree.blockSignals(True)
        for item in self._items.values():
            item.setCheckState(0, state)
        self.tree.blockSignals(False)
        self._announce()

    def _announce(self) -> None:
        chosen = self.chosen
        patients = len({each.subject.patient for each in chosen})
        text = f"{len(chosen)} of {len(self._listed)} scans, from {patients} patient"
        text += "s" * (patients != 1) + "."
        if not self._listed:
            self.summary.say("Open a study, and label some of its scans in Review.")
        elif 0 < patients < 3:
            self.summary.say(f"{text} It takes three to validate a model.", "caution")
        else:
            self.summary.say(text)
        self.tree.setVisible(bool(self._listed))
        self.set_done(bool(chosen))
        self.changed.emit()


class ClassCard(Card):
    """Each class of tissue, and the name to train it under. Classes of one name are merged."""

    def __init__(self) -> None:
        super().__init__("Classes", 2)
        self.tree = _tree(5, "The classes to train on, and the name that each goes by")
        self.tree.setHeaderLabels(["Labelled as", "Train as"])
        self.tree.setHeaderHidden(False)
        self.tree.header().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.tree.setRootIsDecorated(False)
        self.tree.setEditTriggers(QTreeWidget.EditTrigger.NoEditTriggers)
        self.tree.itemDoubleClicked.connect(lambda item: self.tree.editItem(item, 1))
        self.hint = Text("Double-click to rename, or to merge by name.", "muted")
        self.items: dict[str, QTreeWidgetItem] = {}
        self.add(self.tree, self.hint)
        self.list_classes(())

    @property
    def chosen(self) -> dict[str, list[str]]:
        """For each name to train under, the classes that it takes in."""
        merged = defaultdict(list)
        spellings: dict[str, str] = {}
        for name, item in self.items.items():
            if item.checkState(0) == _CHECKED:
                title = item.text(1).strip() or name
                merged[spellings.setdefault(title.casefold(), title)].append(name)
        return dict(merged)

    def list_classes(self, classes: Classes) -> None:
        tissue = {each.name: each for each in classes if each.role != "background"}
        if list(tissue) != list(self.items):
            self.tree.clear()
            self.items = {name: QTreeWidgetItem(self.tree, [name, name]) for name in tissue}
            for name, item in self.items.items():
                item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)
                item.setCheckState(0, _CHECKED)
                item.setToolTip(0, f"Counts as {tissue[name].role}")
        for widget in (self.tree, self.hint):
            widget.setVisible(bool(tissue))
        self.set_done(bool(tissue))


class RecipeCard(Card):
    def __init__(self) -> None:
        super().__init__("Recipe", 3)
        self.names = choice("How the model is made")
        self.names.addItems(list(RECIPES))
        self.minutes = tipped(QSpinBox(maximum=10_000, suffix=" min"), "The most time to take")
        self.minutes.setSpecialValueText("No limit")
        tip = f"Choose {MOST_QUICK_BANDS} bands, so that a sweep need take only those"
        self.quick = tipped(QCheckBox("Quick scan"), tip)
        self.site = tipped(QLineEdit(placeholderText="Optional, such as tongue"), "The tissue site")
        form = QFormLayout()
        form.addRow("Method", self.names)
        self.about = Text(tone="muted")
        form.addRow("", self.about)
        form.addRow("Time", row(self.minutes, self.quick, stretch=self.minutes))
        form.addRow("Site", self.site)
        self.add(form)
        self.names.currentTextChanged.connect(self._describe)
        self._describe(self.names.currentText())

    def _describe(self, name: str) -> None:
        if name == DEFAULT:
            self.about.setText("Recommended.")
        elif isinstance(RECIPES[name], LinearRecipe):
            self.about.setText("A linear baseline, and the quickest.")
        elif name.endswith("-reduced"):
            self.about.setText("A published network, made small enough for a CPU.")
        else:
            self.about.setText("A published network. Hours to days without a GPU.")

    @property
    def recipe(self) -> Recipe:
        bands = MOST_QUICK_BANDS if self.quick.isChecked() else None
        return recipe_named(self.names.currentText(), quick_bands=bands)
