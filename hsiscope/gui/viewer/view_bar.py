"""The controls under the picture: colour or one band, contrast, and the overlay."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QButtonGroup, QComboBox, QSlider, QToolButton, QWidget
from superqt import QRangeSlider

from hsiscope.gui import theme
from hsiscope.gui.widgets import Text, row, tipped, tool_button

_LAYER_NAMES = {"prediction": "Prediction", "labels": "Labels"}


class ViewBar(QWidget):
    """Only widgets. The viewer listens to them."""

    def __init__(self) -> None:
        super().__init__()
        self.colour_button = self._mode("Colour", "Pseudo-RGB from all bands (C)", "C")
        self.band_button = self._mode("Band", "One band in grey (B)", "B")
        modes = QButtonGroup(self)
        modes.addButton(self.colour_button)
        modes.addButton(self.band_button)
        self.colour_button.setChecked(True)
        self.band_slider = tipped(QSlider(Qt.Orientation.Horizontal), "Band")
        self.band_slider.actionTriggered.connect(lambda: self.band_button.setChecked(True))
        self.band_text = Text(wrap=False)
        self.band_text.setMinimumWidth(self.fontMetrics().horizontalAdvance("8888 nm"))
        self.contrast = QRangeSlider(Qt.Orientation.Horizontal)
        self.contrast.setToolTip("Contrast: the black and white points")
        self.contrast.setRange(0, 255)
        self.contrast.setValue((0, 255))
        self.contrast.barColor = theme.DISABLED
        reset = tool_button("contrast-circle", "Reset contrast", self.reset_contrast)
        self.layer = tipped(QComboBox(), "Overlay (O turns it off and on)")
        self.layer.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.opacity = tipped(QSlider(Qt.Orientation.Horizontal), "Overlay opacity")
        self.opacity.setRange(0, 100)
        self.opacity.setValue(60)
        for slider in (self.band_slider, self.contrast, self.opacity):
            slider.setMinimumWidth(30)
        self.offer_layers([], None)
        self.setLayout(
            row(
                *(self.colour_button, self.band_button, self.band_slider, self.band_text),
                *(reset, self.contrast, self.layer, self.opacity),
                stretch=self.band_slider,
            )
        )

    def reset_contrast(self) -> None:
        self.contrast.setValue((0, 255))

    def offer_layers(self, names: list[str], chosen: str | None) -> None:
        self.layer.blockSignals(True)
        self.layer.clear()
        for name in filter(names.__contains__, _LAYER_NAMES):
            self.layer.addItem(_LAYER_NAMES[name], name)
        self.layer.addItem("No overlay", "")
        self.layer.setCurrentIndex(self.layer.findData(chosen if chosen in names else ""))
        self.layer.blockSignals(False)
        self.layer.setEnabled(bool(names))
        self.opacity.setEnabled(bool(names))

    def toggle_overlay(self) -> None:
        self.layer.setCurrentIndex(self.layer.count() - 1 if self.layer.currentData() else 0)

    def _mode(self, text: str, tip: str, key: str) -> QToolButton:
        made = tipped(QToolButton(), tip)
        made.setText(text)
        made.setCheckable(True)
        made.setShortcut(key)
        return made
