"""The middle of the window: it draws whatever the session has on show."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QSplitter, QVBoxLayout, QWidget

from hsiscope.core.cube import Values
from hsiscope.core.labels import LabelImage
from hsiscope.core.prediction import REASON_TEXT, Reason
from hsiscope.core.progress import Progress
from hsiscope.gui import theme
from hsiscope.gui.session import Session
from hsiscope.gui.viewer.header import Header
from hsiscope.gui.viewer.image_view import ImageView
from hsiscope.gui.viewer.legend import Legend
from hsiscope.gui.viewer.spectrum_plot import SpectrumPlot
from hsiscope.gui.viewer.view_bar import ViewBar
from hsiscope.gui.widgets import Text, Tone, button, row, tool_button
from hsiscope.processes.instrument import CameraFrame
from hsiscope.spectra.overlay import overlay_rgba
from hsiscope.spectra.picture import Picture, grey_picture
from hsiscope.workflows.files.viewing import Shown

Pixel = tuple[int, int]

_WELCOME = (
    "To scan, capture references and then press Scan.\n\n"
    "To look at a cube, pick a scan from the study, or drop a file here."
)
_HINT = "Point at the picture for a spectrum; click to pin it."
_PIN_REACH_PX = 10
_BACKGROUND_ALPHA = 190


@dataclass(frozen=True, eq=False)
class Backdrop:
    """A picture in place of the cube's colours, such as a map."""

    picture: Picture
    heading: str
    #: Its colour scale, as `Legend.describe_scale` takes it.
    scale: tuple[Picture, float, float] | None = None


@dataclass(frozen=True, eq=False)
class Preview:
    """Drawn in place of the labels. It is faint beside `given`, the labels that it adds to."""

    labels: LabelImage
    heading: str
    given: LabelImage | None = None


class Viewer(QWidget):
    pins_changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.header, self.image, self.bar = Header(), ImageView(), ViewBar()
        self.plot, self.legend = SpectrumPlot(), Legend()
        self.readout = Text(tone="muted", wrap=False)
        self.readout.setMinimumWidth(1)
        self.clear_pins_button = button("Clear pins", "pin-off-outline", self.clear_pins)
        self.clear_pins_button.setFlat(True)
        self.pins: dict[Pixel, str] = {}
        self._cursor: Pixel | None = None
        #: Cleared by a workspace that has its own use for clicks.
        self.pins_on_click = True
        self.backdrop: Backdrop | None = None
        self.preview: Preview | None = None
        self._shows_background, self._covered_layer = False, ""
        self._scale, self._pictures = Legend(), QSplitter(childrenCollapsible=False)
        self._drawn: tuple[object, ...] = ()
        self._band_lane, self._overlay_lane, self._spectra_lane = (
            session.new_lane() for _ in range(3)
        )
        self._lay_out()
        session.shown_changed.connect(self._on_shown)
        session.frame_arrived.connect(self._on_frame)
        self.image.hovered.connect(self.point_at)
        self.image.clicked.connect(
            lambda pixel: self.toggle_pin(pixel) if self.pins_on_click else None
        )
        self.bar.band_button.toggled.connect(self._draw_picture)
        self.bar.band_slider.valueChanged.connect(self._draw_picture)
        self.bar.contrast.valueChanged.connect(lambda levels: self.image.set_levels(*levels))
        self.bar.layer.currentIndexChanged.connect(self._draw_overlay)
        self.bar.opacity.valueChanged.connect(self._set_opacity)
        QShortcut("O", self, self.bar.toggle_overlay)
        QShortcut("F", self, self.image.fit)
        self._set_opacity()
        self._on_shown(None)

    def toggle_pin(self, pixel: Pixel) -> None:
        """Pin a pixel's spectrum, or remove the pin that is already there."""
        if self._session.shown is None:
            return
        reach_px = _PIN_REACH_PX * self.image.box.viewPixelSize()[0]
        if near := [pin for pin in self.pins if np.hypot(*np.subtract(pin, pixel)) <= reach_px]:
            del self.pins[near[0]]
        else:
            if len(self.pins) == len(theme.SERIES):
                del self.pins[next(iter(self.pins))]
            self.pins[pixel] = next(c for c in theme.SERIES if c not in self.pins.values())
        self._draw_pins()
        self.pins_changed.emit()

    def clear_pins(self) -> None:
        self.pins.clear()
        self._draw_pins()
        self.pins_changed.emit()

    def point_at(self, pixel: Pixel | None) -> None:
        if pixel and pixel != self._cursor and self._session.shown:
            self._cursor = pixel
            self._draw_spectra()

    def set_backdrop(self, backdrop: Backdrop | None) -> None:
        """It lasts until another cube is shown, and turns the overlay off meanwhile."""
        earlier, self.backdrop, layer = self.backdrop, backdrop, self.bar.layer
        if backdrop and not earlier:
            self._covered_layer = layer.currentData()
            layer.setCurrentIndex(layer.findData(""))
            self.bar.colour_button.setChecked(True)
        elif earlier and not backdrop and not layer.currentData():
            layer.setCurrentIndex(max(layer.findData(self._covered_layer), 0))
        if backdrop is not earlier:
            self._draw_picture()

    def set_preview(self, preview: Preview | None) -> None:
        """It lasts until another cube is shown."""
        if preview is not self.preview:
            self.preview = preview
            self.show_labels()

    def show_labels(self) -> None:
        """Turn the overlay to the labels or their preview, or else to whatever there is."""
        names = self._layer_names()
        self.bar.offer_layers(
            names, "labels" if "labels" in names else self.bar.layer.currentData()
        )
        self._draw_overlay()

    def redraw_overlay(self) -> None:
        """For a tool that has drawn on the overlay itself."""
        self._drawn = self._drawn[:2]
        self._draw_overlay()

    def show_background(self, is_shown: bool) -> None:
        """Whoever is labelling must see what they have called background."""
        self._shows_background = is_shown
        self._draw_overlay()

    def favour_plot(self, is_favoured: bool) -> None:
        """Give the spectra more of the height, or the usual share, each as last dragged."""
        self._heights_key = "plot_large" if is_favoured else "plot_usual"
        self._rows.setSizes(self._heights[self._heights_key])

    def remember_layout(self) -> None:
        for key, heights in self._heights.items():
            self._session.preferences.set(key, heights)

    def add_companion(self, companion: QWidget) -> None:
        """Keep a second picture beside the first. It takes room only while it is shown."""
        self._pictures.addWidget(companion)
        companion.hide()

    def show_companion(self, companion: QWidget, is_shown: bool) -> None:
        if is_shown == companion.isHidden():
            companion.setVisible(is_shown)
            self._pictures.setSizes([self.width()] * self._pictures.count())
            self.image.fit()

    def _lay_out(self) -> None:
        self.image.float_in_corner(self.legend)
        self.image.float_in_corner(self._scale, on_left=True)
        self._pictures.addWidget(self.image)
        self.header.line.addWidget(tool_button("fit-to-screen", "Fit (F)", self.image.fit))
        self._rows = splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        captions = QWidget()
        captions.setLayout(row(self.readout, self.clear_pins_button, stretch=self.readout))
        for parts in ((self.header, self._pictures, self.bar), (self.plot, captions)):
            splitter.addWidget(pane := QWidget())
            column = QVBoxLayout(pane)
            column.setContentsMargins(0, 0, 0, 0)
            column.setSpacing(4)
            for part in parts:
                column.addWidget(part, int(part in (self._pictures, self.plot)))
        self._heights = {
            key: [int(each) for each in self._session.preferences.get(key) or usual]
            for key, usual in (("plot_large", (570, 420)), ("plot_usual", (720, 270)))
        }
        splitter.splitterMoved.connect(
            lambda: self._heights.update({self._heights_key: splitter.sizes()})
        )
        self.favour_plot(False)
        self.setLayout(row(splitter))

    def _on_shown(self, before: Shown | None) -> None:
        shown = self._session.shown
        is_new = shown is None or before is None or shown.opened is not before.opened
        if shown is None or before is None or shown.path != before.path:
            self.pins.clear()
            self._cursor = None
            self.image.set_picture(None)
            self.bar.colour_button.setChecked(True)
        if is_new:
            self.backdrop = self.preview = None
            self.plot.set_cube(shown.opened.cube if shown else None)
            self.image.pixel_size_um = shown.opened.cube.info.pixel_size_um if shown else None
        self.bar.setEnabled(shown is not None)
        self.bar.band_slider.blockSignals(True)
        self.bar.band_slider.setMaximum(shown.bands - 1 if shown else 0)
        self.bar.band_slider.blockSignals(False)
        self._offer_layers(before if not is_new else None)
        self._draw_picture()
        self._draw_overlay()
        self._draw_pins()

    def _on_frame(self, frame: CameraFrame) -> None:
        self.image.pixel_size_um = frame.planned.pixel_size_um
        self.image.set_picture(frame.picture)
        badges: list[tuple[str, Tone]] = [("SIMULATED", "caution")] * frame.planned.simulated
        self.header.set(f"Camera · {frame.wavelength_nm:g} nm · {frame.exposure_ms:.3g} ms", badges)

    def _offer_layers(self, before: Shown | None) -> None:
        shown = self._session.shown
        layers, earlier = (each.layers if each else {} for each in (shown, before))
        chosen = self.bar.layer.currentData()
        if "prediction" in layers and layers["prediction"] is not earlier.get("prediction"):
            chosen = "prediction"
        elif not earlier:
            chosen = "labels" if layers else None
        chosen = chosen or ("labels" if self.preview and not layers else None)
        if not layers or layers.keys() != earlier.keys() or chosen != self.bar.layer.currentData():
            self.bar.offer_layers(self._layer_names(), chosen)

    def _layer_names(self) -> list[str]:
        shown = self._session.shown
        return [*(shown.layers if shown else ()), *["labels"] * bool(self.preview)]

    def _draw_picture(self) -> None:
        shown, in_colour = self._session.shown, self.bar.colour_button.isChecked()
        self._band_lane.cancel()
        backdrop = self.backdrop if in_colour else None
        if backdrop:
            self._scale.describe_scale(backdrop.heading, backdrop.scale)
        else:
            self._scale.hide()
        self.plot.band_marker.setVisible(shown is not None and not in_colour)
        is_waiting = shown is not None or self._session.is_camera_busy
        self.image.placeholder = "One moment…" if is_waiting else _WELCOME
        if shown is None:
            self.header.set("", [])
            self.bar.band_text.setText("")
            return
        self.header.describe(shown, in_colour and not backdrop)
        cube, band = shown.opened.cube, self.bar.band_slider.value()
        position = self.plot.positions[band]
        self.plot.band_marker.setValue(position)
        text = f"{position:.0f} nm" if cube.info.wavelengths_nm else f"band {band}"
        self.bar.band_text.say(text, "muted" if in_colour else "plain")
        if not in_colour:
            self._band_lane.run(lambda _: grey_picture(cube.band(band)), self.image.set_picture)
        else:
            picture = backdrop.picture if backdrop else shown.picture
            if picture is not None and not _is_showing(self.image, picture):
                self.image.set_picture(picture)

    def _draw_overlay(self) -> None:
        shown, name = self._session.shown, self.bar.layer.currentData()
        is_prediction = name == "prediction"
        preview = self.preview if name == "labels" else None
        layer = preview.labels if preview else shown.layers.get(name) if shown else None
        with_background = self._shows_background and not is_prediction
        earlier, self._drawn = self._drawn, (shown and shown.path, name, layer, with_background)
        if layer is not None and self._drawn == earlier:
            return
        self._overlay_lane.cancel()
        # Labels stay up while their next edit is drawn, or every stroke would flicker.
        if layer is None or is_prediction or self._drawn[:2] != earlier[:2]:
            self.image.set_overlay(None)
        if shown is None or layer is None:
            self.legend.hide()
            return
        heading = preview.heading if preview else "Predicted" if is_prediction else "Labels"
        if is_prediction and shown.prediction and not shown.prediction.validated:
            heading += ", model not validated"
        self.legend.describe(
            heading, layer.classes, with_unassessed=is_prediction, with_background=with_background
        )

        def draw(_: Progress) -> NDArray[np.uint8]:
            rgba = overlay_rgba(layer, hatch_unlabelled=is_prediction)
            alpha = rgba[..., 3]
            if with_background:
                alpha[(alpha == 0) & (layer.codes > 0)] = _BACKGROUND_ALPHA
            if preview and preview.given:
                alpha[:] = np.where(preview.given.codes, 255, alpha // 3 * 2)
            return rgba

        self._overlay_lane.run(draw, self.image.set_overlay)

    def _set_opacity(self) -> None:
        self.image.overlay.setOpacity(self.bar.opacity.value() / 100)

    def _draw_pins(self) -> None:
        spots = [
            {"pos": (c + 0.5, r + 0.5), "brush": colour} for (r, c), colour in self.pins.items()
        ]
        self.image.pins.setData(spots)
        self.clear_pins_button.setEnabled(bool(self.pins))
        self._draw_spectra()

    def _draw_spectra(self) -> None:
        shown, cursor, pins = self._session.shown, self._cursor, dict(self.pins)
        hint = _HINT if shown else ""
        self.readout.setText(_describe_pixel(shown, cursor) if shown and cursor else hint)
        if shown is None:
            self._spectra_lane.cancel()
            return

        def spectrum(row: int, col: int) -> Values:
            window = (slice(shown.bands), slice(row, row + 1), slice(col, col + 1))
            return shown.opened.cube.read(*window).ravel()

        def read(_: Progress) -> tuple[Values | None, list[tuple[str, Values]]]:
            pinned = [(colour, spectrum(*pixel)) for pixel, colour in pins.items()]
            return (spectrum(*cursor) if cursor else None), pinned

        self._spectra_lane.run(read, lambda spectra: self.plot.show_spectra(*spectra))


def _is_showing(image: ImageView, picture: Picture) -> bool:
    current = image.picture.image
    return current is not None and np.may_share_memory(current, picture)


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
