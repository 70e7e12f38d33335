"""Asking for what a cube's file does not say."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QFormLayout, QLineEdit, QWidget

from hsiscope.gui.widgets import FormDialog, Text, choose_file, row, tool_button
from hsiscope.workflows.opening import OpenOptions, open_file

CUBE_FILTERS = {"Cubes": "*.hdr *.tif *.tiff *.npy *.raw *.img *.dat", "All files": "*"}


class OpenDialog(FormDialog):
    """Calls `accepted_with` only with options under which the cube does open."""

    def __init__(
        self,
        parent: QWidget,
        path: Path,
        options: OpenOptions,
        accepted_with: Callable[[OpenOptions], None],
    ) -> None:
        super().__init__(parent, f"Open {path.name}", "Open")
        self._path, self._accepted_with = path, accepted_with
        self.setMinimumWidth(560)
        self._form = QFormLayout()
        self.dark = self._file_field("Dark reference", options.dark, "none", CUBE_FILTERS)
        self.white = self._file_field("White reference", options.white, "none", CUBE_FILTERS)
        self.wavelengths = self._file_field(
            "Wavelengths",
            options.wavelengths,
            "as in the file; or 450:900:5, or a list in a file",
            {"Text": "*.csv *.txt *.tsv", "All files": "*"},
        )
        self.pixel_size = QDoubleSpinBox(suffix=" µm", decimals=2, maximum=1e9)
        self.pixel_size.setSpecialValueText("as in the file")
        self.pixel_size.setValue(options.pixel_size_um or 0)
        self.band_axis = QComboBox()
        self.band_axis.addItems(["as in the file", "first", "second", "last"])
        self.band_axis.setCurrentIndex(0 if options.band_axis is None else options.band_axis + 1)
        self.is_reflectance = QCheckBox("The values are already reflectance")
        self.is_reflectance.setChecked(options.is_reflectance)
        self._form.addRow("Pixel size", self.pixel_size)
        self._form.addRow("Band axis", self.band_axis)
        self._form.addRow("", self.is_reflectance)
        advice = "Fill in what you know and leave the rest. Nothing is guessed."
        self.body.addWidget(Text(advice, "muted"))
        self.body.addLayout(self._form)

    def apply(self) -> None:
        dark, white = (each.text().strip() for each in (self.dark, self.white))
        axis = self.band_axis.currentIndex()
        options = OpenOptions(
            dark=self._path.parent / dark if dark else None,
            white=self._path.parent / white if white else None,
            wavelengths=self.wavelengths.text().strip() or None,
            pixel_size_um=self.pixel_size.value() or None,
            band_axis=axis - 1 if axis else None,
            is_reflectance=self.is_reflectance.isChecked(),
        )
        open_file(self._path, options)
        self._accepted_with(options)

    def _file_field(
        self, name: str, value: object, blank: str, filters: dict[str, str]
    ) -> QLineEdit:
        field = QLineEdit(str(value or ""), placeholderText=blank)

        def browse() -> None:
            choose_file(
                self, name, filters, lambda path: field.setText(str(path)), self._path.parent
            )

        self._form.addRow(name, row(field, tool_button("folder-open-outline", "Browse", browse)))
        return field
