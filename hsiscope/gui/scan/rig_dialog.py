"""Choosing a rig's drivers and ports, testing each device, and saving the rig file."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, override

from PySide6.QtWidgets import (
    QDialogButtonBox,
    QDoubleSpinBox,
    QFormLayout,
    QLineEdit,
    QScrollArea,
    QWidget,
)

from hsiscope.acquisition.rig_settings import RigSettings, simulator_rig
from hsiscope.formats.toml_settings import validated
from hsiscope.gui.dialogs import FormDialog, choose_file, resize_within_screen
from hsiscope.gui.preferences import config_folder
from hsiscope.gui.scan.bench import Bench
from hsiscope.gui.scan.device_form import DeviceForm
from hsiscope.gui.widgets import Card, button, column, row, tool_button

RIG_FILTERS = {"Rig files": "*.toml"}


class RigDialog(FormDialog):
    def __init__(self, parent: QWidget, bench: Bench) -> None:
        super().__init__(parent, "Set up the rig", "Save and connect")
        self._bench = bench
        # A new rig starts on the simulator's drivers, but never with its pixel size or tile.
        drivers = simulator_rig()
        self._base = RigSettings(
            filter=drivers.filter, camera=drivers.camera, shutter=drivers.shutter
        )
        #: The one file that may be replaced. A file that cannot be read is not it.
        self._confirmed_path: Path | None = None
        self.attempt(self._start_from_file)
        base = self._base
        self._is_open = True
        self.finished.connect(lambda: setattr(self, "_is_open", False))
        second = base.filter[1] if len(base.filter) > 1 else None
        self.filter = DeviceForm("Filter", "filter", base.filter[0], optional=False)
        self.second_filter = DeviceForm("Second filter head", "filter", second, optional=True)
        self.camera = DeviceForm("Camera", "camera", base.camera, optional=False)
        self.shutter = DeviceForm("Shutter or light", "shutter", base.shutter, optional=False)
        columns = (
            column(self._about(), self.filter, self.second_filter, None),
            column(self.camera, self.shutter, None),
        )
        area = QScrollArea(widgetResizable=True)
        area.setWidget(page := QWidget())
        page.setLayout(both := row(*columns))
        for index in range(2):
            both.setStretch(index, 1)
        self.body.addWidget(area)
        self.test_button = button("Test devices", "stethoscope", lambda: self.attempt(self._test))
        self.buttons.addButton(self.test_button, QDialogButtonBox.ButtonRole.ResetRole)
        resize_within_screen(self, 880, 620)

    @override
    def apply(self) -> None:
        path = Path(self.path.text().strip() or self.path.placeholderText())
        self._bench.save_rig(self._settings(), path, overwrite=path == self._confirmed_path)

    @override
    def reject(self) -> None:
        if self._bench.connected is None and self._bench.task != "connecting":
            self._bench.use_rig(self._bench.rig_path)
        super().reject()

    def _start_from_file(self) -> None:
        if settings := self._bench.settings_on_disk():
            self._base, self._confirmed_path = settings, self._bench.rig_path

    def _about(self) -> Card:
        base = self._base
        self.name = QLineEdit(base.name)
        self.path = QLineEdit(str(self._confirmed_path or ""))
        self.path.setPlaceholderText(str(config_folder() / "rig.toml"))
        self.pixel_size = QDoubleSpinBox(suffix=" µm", decimals=3, maximum=1e5)
        self.pixel_size.setSpecialValueText("unknown: measure it from the Rig menu")
        self.pixel_size.setValue(base.pixel_size_um or 0)
        self.tile = QDoubleSpinBox(decimals=3, maximum=1.1, singleStep=0.01)
        self.tile.setSpecialValueText("the table in the rig file")
        self.tile.setValue(
            0 if isinstance(base.white_reflectance, tuple) else base.white_reflectance
        )
        self.tile.setToolTip("The reflectance on the tile's certificate")
        self.lifetime = QDoubleSpinBox(suffix=" h", decimals=1, minimum=0.1, maximum=1000)
        self.lifetime.setValue(base.reference_lifetime_h)
        browse = tool_button(
            "folder-open-outline",
            "Save as",
            lambda: choose_file(self, "Save the rig as", RIG_FILTERS, self._set_path, saving=True),
        )
        form = QFormLayout()
        form.addRow("Name", self.name)
        form.addRow("File", row(self.path, browse))
        form.addRow("Pixel size", self.pixel_size)
        form.addRow("White tile reflects", self.tile)
        form.addRow("References last", self.lifetime)
        card = Card("Rig")
        card.add(form)
        return card

    def _set_path(self, path: Path) -> None:
        self._confirmed_path = path
        self.path.setText(str(path))

    def _settings(self) -> RigSettings:
        heads = [self.filter.choice(), self.second_filter.choice()]
        values = {
            "name": self.name.text().strip(),
            "pixel_size_um": self.pixel_size.value() or None,
            "white_reflectance": self.tile.value() or self._base.white_reflectance,
            "reference_lifetime_h": self.lifetime.value(),
            "filter": [each for each in heads if each],
            "camera": self.camera.choice(),
            "shutter": self.shutter.choice(),
        }
        return validated(RigSettings, {**dict(self._base), **values})

    def _test(self) -> None:
        settings = self._settings()
        in_order = [
            self.shutter,
            *[self.filter, self.second_filter][: len(settings.filter)],
            self.camera,
        ]
        for form in in_order:
            form.verdict.say("Testing…")
        waiting: Iterator[DeviceForm] = iter(in_order)

        def ended(_: Any) -> None:
            if self._is_open:
                for form in waiting:
                    form.verdict.say("Not tested.")
                self.test_button.setEnabled(True)

        self.test_button.setEnabled(False)
        self._bench.test_devices(
            settings,
            lambda report: next(waiting).show_report(report) if self._is_open else None,
            ended,
        )
