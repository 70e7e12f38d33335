"""Asking for what a cube's file does not say."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import override

from PySide6.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QFormLayout, QLineEdit, QWidget

from hsiscope.core.errors import HsiscopeError, Unstated
from hsiscope.core.wavelengths import format_wavelengths
from hsiscope.gui.background import Lane
from hsiscope.gui.dialogs import FormDialog, choose_file
from hsiscope.gui.widgets import Text, row, tool_button
from hsiscope.workflows.files.opening import OpenOptions, open_file, require_usable

CUBE_FILTERS = {
    "Cubes": "*.hdr *.tif *.tiff *.mat *.npy *.im3 *.dat *.raw *.img *.bil *.bip *.bsq",
    "All files": "*",
}


class OpenDialog(FormDialog):
    """Calls `accepted_with` only with options under which the cube does open.

    With `watching`, `path` is a folder whose cubes have yet to arrive.
    """

    def __init__(
        self,
        parent: QWidget,
        path: Path,
        options: OpenOptions,
        accepted_with: Callable[[OpenOptions], None],
        question: str = "",
        choices: tuple[str, ...] = (),
        *,
        watching: bool = False,
    ) -> None:
        verb = "Watch" if watching else "Open"
        super().__init__(parent, f"{verb} {path.name}", verb)
        self._check = require_usable if watching else partial(open_file, path)
        self._path, self._accepted_with, self._options = path, accepted_with, options
        self._lane = Lane(self)
        self._lane.failed.connect(self._refuse)
        self.finished.connect(self._lane.shut_down)
        self.setMinimumWidth(600)
        self._form = QFormLayout()
        self.variable = QComboBox()
        self._form.addRow("Cube", self.variable)
        self._offer(choices or ((options.variable,) if options.variable else ()))
        self.dark = self._file_field("Dark reference", options.dark, "none", CUBE_FILTERS)
        self.white = self._file_field("White reference", options.white, "none", CUBE_FILTERS)
        self.wavelengths = self._file_field(
            "Wavelengths",
            options.wavelengths,
            "450:900:5, a list, or a file; blank for the cube's own",
            {"Text": "*.csv *.txt *.tsv", "All files": "*"},
        )
        self.pixel_size = QDoubleSpinBox(suffix=" µm", decimals=2, maximum=1e9)
        self.pixel_size.setSpecialValueText("as in the file, if it says")
        self.pixel_size.setValue(options.pixel_size_um or 0)
        self.band_axis = QComboBox()
        self.band_axis.addItems(
            ["as in the file, or as usual for its format", "first", "second", "last"]
        )
        self.band_axis.setCurrentIndex(0 if options.band_axis is None else options.band_axis + 1)
        self.is_reflectance = QCheckBox("The values are already reflectance")
        self.is_reflectance.setChecked(options.is_reflectance)
        self._form.addRow("Pixel size", self.pixel_size)
        self._form.addRow("Band axis", self.band_axis)
        self._form.addRow("", self.is_reflectance)
        self.question = Text()
        self.question.say(question, "plain")
        advice = "Fill in what you know and leave the rest. Nothing is guessed."
        self.body.addWidget(self.question)
        self.body.addWidget(Text(advice, "muted"))
        self.body.addLayout(self._form)

    @override
    def apply(self) -> None:
        dark, white = (each.text().strip() for each in (self.dark, self.white))
        axis = self.band_axis.currentIndex()
        self._options = OpenOptions(
            dark=self._path.parent / dark if dark else None,
            white=self._path.parent / white if white else None,
            wavelengths=self.wavelengths.text().strip() or None,
            pixel_size_um=self.pixel_size.value() or None,
            band_axis=axis - 1 if axis else None,
            is_reflectance=self.is_reflectance.isChecked(),
            variable=self.variable.currentText() or None,
        )

    @override
    def accept(self) -> None:
        """Opening may mean decoding a whole file, so it is tried in the background."""
        options = self._options

        def opened(_: object) -> None:
            self.done(self.DialogCode.Accepted)
            self._accepted_with(options)

        self.problem.say("Opening…")
        self._lane.run(lambda _: self._check(options), opened)

    def _refuse(self, error: Exception) -> None:
        if isinstance(error, Unstated) and error.choices:
            self._offer(error.choices)
        self.problem.say(
            error.without_options if isinstance(error, HsiscopeError) else repr(error), "danger"
        )

    def _offer(self, choices: tuple[str, ...]) -> None:
        self.variable.clear()
        self.variable.addItems(choices)
        self._form.setRowVisible(self.variable, bool(choices))

    def _as_typed(self, value: object) -> str:
        if isinstance(value, Path) and value.is_relative_to(self._path.parent):
            return str(value.relative_to(self._path.parent))
        return format_wavelengths(value) if isinstance(value, tuple) else str(value or "")

    def _file_field(
        self, name: str, value: object, blank: str, filters: dict[str, str]
    ) -> QLineEdit:
        field = QLineEdit(self._as_typed(value), placeholderText=blank)

        def browse() -> None:
            choose_file(
                self, name, filters, lambda path: field.setText(str(path)), self._path.parent
            )

        self._form.addRow(name, row(field, tool_button("folder-open-outline", "Browse", browse)))
        return field
