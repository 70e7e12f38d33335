"""Reading spectra off the picture: under the pointer, and at pins."""

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from hsiscope.core.cube import Values
from hsiscope.core.prediction import REASON_TEXT, Reason
from hsiscope.core.progress import Progress
from hsiscope.gui import theme
from hsiscope.gui.session import Session
from hsiscope.gui.viewer.image_view import ImageView
from hsiscope.gui.viewer.spectrum_plot import SpectrumPlot
from hsiscope.gui.widgets import Text, button, row
from hsiscope.workflows.files.viewing import Shown

type Pixel = tuple[int, int]

_HINT = "Point at the picture for a spectrum; click to pin it."
_PIN_REACH_PX = 10


class Probe(QWidget):
    """The line under the plot. `pins` gives each pinned pixel's colour."""

    pins_changed = Signal()

    def __init__(self, session: Session, image: ImageView, plot: SpectrumPlot) -> None:
        super().__init__()
        self._session, self._image, self._plot = session, image, plot
        self._lane = session.new_lane()
        self.readout = Text(tone="muted", wrap=False)
        self.readout.setMinimumWidth(1)
        self.clear_pins_button = button("Clear pins", "pin-off-outline", self.clear_pins)
        self.clear_pins_button.setFlat(True)
        self.setLayout(row(self.readout, self.clear_pins_button, stretch=self.readout))
        self.pins: dict[Pixel, str] = {}
        #: Cleared by a workspace that has its own use for clicks.
        self.pins_on_click = True
        self._cursor: Pixel | None = None
        image.hovered.connect(self.point_at)
        image.clicked.connect(lambda pixel: self.toggle_pin(pixel) if self.pins_on_click else None)

    def toggle_pin(self, pixel: Pixel) -> None:
        """Pin a pixel's spectrum, or remove the pin that is already there."""
        if self._session.shown is None:
            return
        reach_px = _PIN_REACH_PX * self._image.box.viewPixelSize()[0]
        if near := [pin for pin in self.pins if np.hypot(*np.subtract(pin, pixel)) <= reach_px]:
            del self.pins[near[0]]
        else:
            if len(self.pins) == len(theme.SERIES):
                del self.pins[next(iter(self.pins))]
            self.pins[pixel] = next(c for c in theme.SERIES if c not in self.pins.values())
        self.draw()
        self.pins_changed.emit()

    def clear_pins(self) -> None:
        self.pins.clear()
        self.draw()
        self.pins_changed.emit()

    def point_at(self, pixel: Pixel | None) -> None:
        if pixel and pixel != self._cursor and self._session.shown:
            self._cursor = pixel
            self._draw_spectra()

    def forget(self) -> None:
        """Drop the places marked on a cube that is no longer on show."""
        self.pins.clear()
        self._cursor = None

    def draw(self) -> None:
        spots = [
            {"pos": (c + 0.5, r + 0.5), "brush": colour} for (r, c), colour in self.pins.items()
        ]
        self._image.pins.setData(spots)
        self.clear_pins_button.setEnabled(bool(self.pins))
        self._draw_spectra()

    def _draw_spectra(self) -> None:
        shown, cursor, pins = self._session.shown, self._cursor, dict(self.pins)
        hint = _HINT if shown else ""
        self.readout.setText(_describe_pixel(shown, cursor) if shown and cursor else hint)
        if shown is None:
            self._lane.cancel()
            return

        def spectrum(row: int, col: int) -> Values:
            window = (slice(shown.bands), slice(row, row + 1), slice(col, col + 1))
            return shown.opened.cube.read(*window).ravel()

        def read(_: Progress) -> tuple[Values | None, list[tuple[str, Values]]]:
            pinned = [(colour, spectrum(*pixel)) for pixel, colour in pins.items()]
            return (spectrum(*cursor) if cursor else None), pinned

        self._lane.run(read, lambda spectra: self._plot.show_spectra(*spectra))


def _describe_pixel(shown: Shown, pixel: Pixel) -> str:
    parts = [f"Row {pixel[0]}, column {pixel[1]}"]
    for name, layer in shown.layers.items():
        names = {each.code: each.name for each in layer.classes}
        if found := names.get(int(layer.codes[pixel])):
            parts.append(f"{'predicted' if name == 'prediction' else 'labelled'} {found}")
        elif name == "prediction":
            reason = shown.prediction and REASON_TEXT.get(Reason(shown.prediction.reasons[pixel]))
            parts.append(f"not assessed: {reason}" if reason else "not assessed")
    return " · ".join(parts)
