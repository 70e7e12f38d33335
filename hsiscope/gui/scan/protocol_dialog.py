"""Editing, saving and loading the sweep's settings."""

from collections.abc import Callable
from pathlib import Path
from typing import override

from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialogButtonBox,
    QDoubleSpinBox,
    QFormLayout,
    QLineEdit,
    QSpinBox,
    QWidget,
)

from hsiscope.acquisition.devices import Region
from hsiscope.acquisition.protocol import Protocol, read_protocol, write_protocol
from hsiscope.core.wavelengths import format_wavelengths, parse_wavelengths, wavelength_range
from hsiscope.formats.toml_settings import validated
from hsiscope.gui.dialogs import FormDialog, choose_file
from hsiscope.gui.widgets import Text, button, row

_FILTERS = {"Protocols": "*.toml"}


class ProtocolDialog(FormDialog):
    def __init__(
        self,
        parent: QWidget,
        protocol: Protocol,
        sensor_shape: tuple[int, int],
        accepted_with: Callable[[Protocol], None],
    ) -> None:
        super().__init__(parent, "Sweep settings", "Use")
        self._accepted_with, self._sensor_shape = accepted_with, sensor_shape
        self.first, self.last, self.step = (_number(" nm", 20_000, 1) for _ in range(3))
        self.listed = QLineEdit(placeholderText="or any list, such as 540, 560, 600:700:50")
        self.exposure = _number(" ms", 60_000, 2, "automatic, for each band")
        self.longest = _number(" ms", 60_000, 0)
        self.longest.setToolTip("The longest that automatic exposure may choose")
        self.gain = _number("", 10_000, 2, "the camera's default")
        self.binning = QComboBox()
        self.frames, self.reference_frames = (QSpinBox(minimum=1, maximum=64) for _ in range(2))
        self.whole_field = QCheckBox("The whole field")
        self.region = [QSpinBox(prefix=f"{name} ", maximum=100_000) for name in Region._fields]
        form = QFormLayout()
        to, every, most, for_references = (
            Text(word, wrap=False) for word in ("to", "every", "at most", "for references")
        )
        form.addRow("Wavelengths", row(self.first, to, self.last, every, self.step, None))
        form.addRow("", self.listed)
        form.addRow("Exposure", row(self.exposure, most, self.longest, stretch=self.exposure))
        form.addRow("Gain", self.gain)
        form.addRow("Binning", self.binning)
        form.addRow(
            "Frames averaged", row(self.frames, for_references, self.reference_frames, None)
        )
        form.addRow("Region", self.whole_field)
        form.addRow("", row(*self.region))
        self.body.addLayout(form)
        self.body.addWidget(Text("Most changes call for new references.", "muted"))
        for text, action in (
            ("Defaults", lambda: self._fill(Protocol())),
            ("Load…", lambda: choose_file(self, "Load a protocol", _FILTERS, self.load)),
            (
                "Save…",
                lambda: choose_file(self, "Save a protocol", _FILTERS, self.save, saving=True),
            ),
        ):
            self.buttons.addButton(
                button(text, None, action), QDialogButtonBox.ButtonRole.ResetRole
            )
        self.listed.textChanged.connect(self._refresh)
        self.exposure.valueChanged.connect(self._refresh)
        self.whole_field.toggled.connect(self._refresh)
        self._fill(protocol)

    @override
    def apply(self) -> None:
        self._accepted_with(self._protocol())

    def load(self, path: Path) -> None:
        self.attempt(lambda: self._fill(read_protocol(path)))

    def save(self, path: Path) -> None:
        self.attempt(lambda: write_protocol(self._protocol(), path, overwrite=True))

    def _fill(self, protocol: Protocol) -> None:
        wavelengths_nm, text = protocol.wavelengths_nm, format_wavelengths(protocol.wavelengths_nm)
        self.first.setValue(wavelengths_nm[0])
        self.last.setValue(wavelengths_nm[-1])
        self.step.setValue(wavelengths_nm[1] - wavelengths_nm[0] if ":" in text else 5)
        is_range = self.step.value() > 0 and self._range() == wavelengths_nm
        self.listed.setText("" if is_range else text)
        self.exposure.setValue(protocol.exposure_ms or 0)
        self.longest.setValue(protocol.max_exposure_ms)
        self.gain.setValue(protocol.gain or 0)
        self.binning.clear()
        for factor in sorted({1, 2, 4, 8, protocol.binning}):
            self.binning.addItem(f"{factor} × {factor}" if factor > 1 else "none", factor)
        self.binning.setCurrentIndex(self.binning.findData(protocol.binning))
        self.frames.setValue(protocol.frames)
        self.reference_frames.setValue(protocol.reference_frames)
        self.whole_field.setChecked(protocol.region is None)
        region = protocol.region or (0, 0, *self._sensor_shape)
        for field, value in zip(self.region, region, strict=True):
            field.setValue(value)
        self._refresh()

    def _range(self) -> tuple[float, ...]:
        return wavelength_range(self.first.value(), self.last.value(), self.step.value())

    def _protocol(self) -> Protocol:
        listed = self.listed.text().strip()
        values = {
            "wavelengths_nm": parse_wavelengths(listed) if listed else self._range(),
            "exposure_ms": self.exposure.value() or None,
            "max_exposure_ms": self.longest.value(),
            "gain": self.gain.value() or None,
            "binning": self.binning.currentData(),
            "frames": self.frames.value(),
            "reference_frames": self.reference_frames.value(),
            "region": None if self.whole_field.isChecked() else [f.value() for f in self.region],
        }
        return validated(Protocol, values)

    def _refresh(self) -> None:
        for field in (self.first, self.last, self.step):
            field.setEnabled(not self.listed.text().strip())
        self.longest.setEnabled(not self.exposure.value())
        for part in self.region:
            part.setEnabled(not self.whole_field.isChecked())


def _number(suffix: str, maximum: float, decimals: int, when_zero: str = "") -> QDoubleSpinBox:
    field = QDoubleSpinBox(suffix=suffix, maximum=maximum, decimals=decimals)
    field.setSpecialValueText(when_zero)
    return field
