"""Editing a specimen's details, and a study's scheme."""

from collections.abc import Callable, Iterable
from typing import override

from PySide6.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QFormLayout, QLineEdit, QWidget

from hsiscope.core.typehints import choices_of
from hsiscope.formats.toml_settings import validated
from hsiscope.gui.dialogs import FormDialog
from hsiscope.gui.widgets import Text, tipped
from hsiscope.margins.orientation import MAX_NAME_CHARACTERS, Side, SpecimenDetails
from hsiscope.margins.scheme import SCHEMES, Scheme

_SITES = ("oral", "tongue", "oropharynx", "larynx", "hypopharynx", "nasal", "thyroid", "salivary")
_INKS = ("black", "blue", "green", "orange", "red", "yellow")


def name_box(choices: Iterable[str], tip: str) -> QComboBox:
    """Offers names, and takes any other."""
    box = tipped(QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert), tip)
    box.setLineEdit(QLineEdit(maxLength=MAX_NAME_CHARACTERS))
    box.addItems(list(dict.fromkeys(choices)))
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    return box


class DetailsDialog(FormDialog):
    def __init__(
        self,
        parent: QWidget,
        details: SpecimenDetails,
        model_site: str | None,
        save: Callable[[SpecimenDetails], None],
    ) -> None:
        super().__init__(parent, "Specimen", "Save")
        self._save = save
        self.site = name_box(["", model_site or "", *_SITES], "Where the tissue came from")
        self.site.setCurrentText(details.site)
        self.side = QComboBox()
        self.side.addItems(choices_of(Side))
        self.side.setCurrentText(details.side)
        self.faces = tipped(QLineEdit(", ".join(details.faces)), "Those not scanned are listed")
        self.inks = {
            ink: QLineEdit(details.inks.get(ink, ""), placeholderText="not used")
            for ink in dict.fromkeys([*_INKS, *details.inks])
        }
        form = QFormLayout()
        form.addRow(Text("These hold for every face of the specimen.", "muted"))
        form.addRow("Site", self.site)
        if model_site:
            form.addRow("", Text(f"The model gives a verdict only for: {model_site}", "muted"))
        form.addRow("Side", self.side)
        form.addRow("Faces to scan", self.faces)
        form.addRow(Text("Ink key: the edge that each colour marks", name="heading"))
        for ink, field in self.inks.items():
            form.addRow(ink.capitalize(), field)
        self.body.addLayout(form)
        self.setMinimumWidth(400)

    @override
    def apply(self) -> None:
        values = {
            "site": self.site.currentText(),
            "side": self.side.currentText(),
            "faces": list(filter(str.strip, self.faces.text().replace(";", ",").split(","))),
            "inks": {ink: field.text() for ink, field in self.inks.items() if field.text().strip()},
        }
        self._save(validated(SpecimenDetails, values))


class SchemeDialog(FormDialog):
    def __init__(self, parent: QWidget, scheme: Scheme, save: Callable[[Scheme], None]) -> None:
        super().__init__(parent, "Scheme", "Save")
        self._save = save
        self.name = QLineEdit(
            "Custom" if scheme in SCHEMES else scheme.name, maxLength=MAX_NAME_CHARACTERS
        )
        self.near, self.far = (
            QDoubleSpinBox(decimals=1, minimum=least, maximum=50, singleStep=0.5, suffix=" mm")
            for least in (0.1, 0)
        )
        self.far.setSpecialValueText("none")
        for box, limit_mm in zip((self.near, self.far), scheme.limits_mm, strict=False):
            box.setValue(limit_mm)
        self.is_far = QCheckBox("Exactly the second limit is in the farthest category")
        self.is_far.setChecked(scheme.upper_limit_is_far)
        form = QFormLayout()
        form.addRow(Text("The scheme holds for the whole study.", "muted"))
        form.addRow("Name", self.name)
        form.addRow("First limit", self.near)
        form.addRow("Second limit", self.far)
        form.addRow(self.is_far)
        self.body.addLayout(form)

    @override
    def apply(self) -> None:
        values = {
            "name": self.name.text(),
            "limits_mm": [box.value() for box in (self.near, self.far) if box.value()],
            "upper_limit_is_far": self.is_far.isChecked(),
        }
        self._save(validated(Scheme, values))
