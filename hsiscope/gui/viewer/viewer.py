"""The middle of the window: it draws whatever the session has on show."""

from dataclasses import dataclass

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QSplitter, QWidget

from hsiscope.gui.session import Session
from hsiscope.gui.viewer.header import Header
from hsiscope.gui.viewer.image_view import ImageView
from hsiscope.gui.viewer.layers import Layers
from hsiscope.gui.viewer.legend import Legend
from hsiscope.gui.viewer.probe import Probe
from hsiscope.gui.viewer.spectrum_plot import SpectrumPlot
from hsiscope.gui.viewer.view_bar import ViewBar
from hsiscope.gui.widgets import Tone, column, row, tool_button
from hsiscope.processes.instrument import CameraFrame
from hsiscope.spectra.picture import Picture, grey_picture
from hsiscope.workflows.files.viewing import Shown

_WELCOME = (
    "To scan, capture references and then press Scan.\n\n"
    "To look at a cube, pick a scan from the study, or drop a file here."
)


@dataclass(frozen=True, eq=False)
class Backdrop:
    """A picture in place of the cube's colours, such as a map."""

    picture: Picture
    heading: str
    #: Its colour scale, as `Legend.describe_scale` takes it.
    scale: tuple[Picture, float, float] | None = None


class Viewer(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._band_lane = session, session.new_lane()
        self.header, self.image, self.bar = Header(), ImageView(), ViewBar()
        self.plot = SpectrumPlot()
        self.layers = Layers(session, self.image, self.bar)
        self.probe = Probe(session, self.image, self.plot)
        self.backdrop: Backdrop | None = None
        self._covered_layer = ""
        self._scale, self._pictures = Legend(), QSplitter(childrenCollapsible=False)
        self._lay_out()
        session.shown_changed.connect(self._on_shown)
        session.frame_arrived.connect(self._on_frame)
        self.bar.band_button.toggled.connect(self._draw_picture)
        self.bar.band_slider.valueChanged.connect(self._draw_picture)
        self.bar.contrast.valueChanged.connect(lambda levels: self.image.set_levels(*levels))
        QShortcut("O", self, self.bar.toggle_overlay)
        QShortcut("F", self, self.image.fit)
        self._on_shown(None)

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

    def favour_plot(self, is_favoured: bool) -> None:
        """Give the spectra more of the height, or the usual share, each as last dragged."""
        self._heights_key = "plot_large" if is_favoured else "plot_usual"
        self._rows.setSizes(self._heights[self._heights_key])

    def remember_layout(self) -> None:
        for key, heights in self._heights.items():
            self._session.preferences.note(key, heights)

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
        self.image.float_in_corner(self._scale, on_left=True)
        self._pictures.addWidget(self.image)
        self.header.line.addWidget(tool_button("fit-to-screen", "Fit (F)", self.image.fit))
        self._rows = splitter = QSplitter(Qt.Orientation.Vertical, childrenCollapsible=False)
        for parts in (
            column(self.header, self._pictures, self.bar, stretch=self._pictures, spacing=4),
            column(self.plot, self.probe, stretch=self.plot, spacing=4),
        ):
            splitter.addWidget(pane := QWidget())
            pane.setLayout(parts)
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
            self.probe.forget()
            self.image.set_picture(None)
            self.bar.colour_button.setChecked(True)
        if is_new:
            self.backdrop = self.layers.preview = None
            self.plot.set_cube(shown.opened.cube if shown else None)
            self.image.pixel_size_um = shown.opened.cube.info.pixel_size_um if shown else None
        self.bar.setEnabled(shown is not None)
        self.bar.band_slider.blockSignals(True)
        self.bar.band_slider.setMaximum(shown.bands - 1 if shown else 0)
        self.bar.band_slider.blockSignals(False)
        self.layers.offer(before if not is_new else None)
        self._draw_picture()
        self.layers.draw()
        self.probe.draw()

    def _on_frame(self, frame: CameraFrame) -> None:
        self.image.pixel_size_um = frame.planned.pixel_size_um
        self.image.set_picture(frame.picture)
        badges: list[tuple[str, Tone]] = [("SIMULATED", "caution")] * frame.planned.simulated
        self.header.set(f"Camera · {frame.wavelength_nm:g} nm · {frame.exposure_ms:.3g} ms", badges)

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


def _is_showing(image: ImageView, picture: Picture) -> bool:
    current = image.picture.image
    return current is not None and np.may_share_memory(current, picture)
