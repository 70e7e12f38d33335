"""A second cube beside the first, panning, zooming and changing band with it."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Signal
from PySide6.QtWidgets import QFrame

from hsiscope.core.progress import Progress
from hsiscope.gui.open_dialog import CUBE_FILTERS
from hsiscope.gui.review.map_card import MapCard
from hsiscope.gui.review.page import pick_file
from hsiscope.gui.viewer.header import Header
from hsiscope.gui.viewer.image_view import ImageView
from hsiscope.gui.widgets import Card, choice, named, row, tool_button
from hsiscope.gui.workspace import Shared
from hsiscope.spectra.overlay import overlay_rgba
from hsiscope.spectra.picture import Picture, grey_picture, pseudo_rgb
from hsiscope.spectra.views import are_comparable
from hsiscope.workflows.files.viewing import Shown, load_for_viewing


class CompareCard(Card):
    """The two pictures share their centre and, if both pixel sizes are known, their scale."""

    changed = Signal()

    def __init__(self, shared: Shared, maps: MapCard) -> None:
        self.open_button = tool_button(
            "folder-open-outline", "Compare with a file", lambda: self._pick()
        )
        super().__init__("Side by side", None, self.open_button)
        self._session, self._viewer = shared.session, shared.viewer
        self._maps = maps
        self.other: Shown | None = None
        self._is_active = self._is_linking = False
        self._lane, self._picture_lane, self._overlay_lane, self._spectrum_lane = (
            self._session.new_lane() for _ in range(4)
        )
        self.scans = choice("The scan to show beside this one")
        self.add(self.scans)
        self.image, self.header = ImageView(), Header()
        self._caption = named(QFrame(), "floating")
        self._caption.setLayout(line := row(self.header))
        line.setContentsMargins(8, 3, 6, 3)
        self.image.float_in_corner(self._caption, on_left=True)
        self._viewer.add_companion(self.image)
        self._connect()
        self._list_scans()

    def set_active(self, is_active: bool) -> None:
        self._is_active = is_active
        is_shown = is_active and self.other is not None and self._session.shown is not None
        self._viewer.show_companion(self.image, is_shown)
        self._viewer.plot.show_compared(None, ())
        if is_shown:
            self._draw_picture()
            self._draw_overlay()
            self._link(self._viewer.image)

    def _connect(self) -> None:
        bar, main = self._viewer.bar, self._viewer.image
        self.scans.activated.connect(lambda: self._open(self.scans.currentData()))
        self._session.study_changed.connect(self._list_scans)
        self._maps.changed.connect(self._draw_picture)
        bar.band_button.toggled.connect(self._draw_picture)
        bar.band_slider.valueChanged.connect(self._draw_picture)
        bar.contrast.valueChanged.connect(lambda levels: self.image.set_levels(*levels))
        bar.layer.currentIndexChanged.connect(self._draw_overlay)
        bar.opacity.valueChanged.connect(lambda value: self.image.overlay.setOpacity(value / 100))
        for image in (main, self.image):
            image.box.sigRangeChanged.connect(lambda *_, image=image: self._link(image))
            image.hovered.connect(lambda pixel, image=image: self._hover(image, pixel))

    def _list_scans(self) -> None:
        chosen = self.other.path if self.other else None
        entries = {
            each.path: f"{each.subject.describe()} · {each.taken_at.astimezone():%d %b %H:%M}"
            for each in self._session.scans
        }
        if chosen and chosen not in entries:
            entries[chosen] = chosen.name
        self.scans.clear()
        self.scans.addItem("No second scan", "")
        for path, text in entries.items():
            self.scans.addItem(text, str(path))
        self.scans.setCurrentIndex(self.scans.findData(str(chosen or "")))

    def _pick(self) -> None:
        pick_file(self, self._session, "Compare with a cube", CUBE_FILTERS, self._open)

    def _open(self, path: Path | str) -> None:
        def load(progress: Progress) -> Shown:
            shown = load_for_viewing(Path(path))
            picture, is_true_colour = pseudo_rgb(shown.opened.cube, progress)
            return replace(shown, picture=picture, is_true_colour=is_true_colour)

        self._lane.cancel()
        if path:
            self._lane.run(load, self._show)
        else:
            self._show(None)

    def _show(self, other: Shown | None) -> None:
        self.other = other
        for lane in (self._picture_lane, self._overlay_lane, self._spectrum_lane):
            lane.cancel()
        self.image.set_overlay(None)
        if other:
            self.header.describe(other, in_colour=True)
            title = self.header.title
            title.setMinimumWidth(min(title.fontMetrics().horizontalAdvance(title.text()) + 8, 220))
            self._caption.adjustSize()
            self.image.pixel_size_um = other.opened.cube.info.pixel_size_um
            self._set_picture(other.picture)
        self._list_scans()
        self.set_active(self._is_active)
        self.changed.emit()

    def _draw_picture(self) -> None:
        other, viewer = self.other, self._viewer
        self._picture_lane.cancel()
        if other is None or not self._is_active:
            return
        cube, shown, made = other.opened.cube, self._session.shown, self._maps.made
        if viewer.bar.colour_button.isChecked():
            self._set_picture(other.picture)
            if made and shown and are_comparable(cube, shown.opened.cube):
                from hsiscope.spectra.maps import matching_picture

                self._picture_lane.run(lambda p: matching_picture(cube, made, p), self._set_picture)
            return
        positions = np.asarray(cube.info.wavelengths_nm or range(cube.shape[0]))
        band = int(
            np.abs(positions - viewer.plot.positions[viewer.bar.band_slider.value()]).argmin()
        )
        self._picture_lane.run(lambda _: grey_picture(cube.band(band)), self._set_picture)

    def _set_picture(self, picture: Picture | None) -> None:
        self._is_linking = (
            True  # a picture of a new size fits itself, which must not move the first
        )
        self.image.set_picture(picture)
        self._is_linking = False
        self._link(self._viewer.image)

    def _draw_overlay(self) -> None:
        name = self._viewer.bar.layer.currentData()
        self._overlay_lane.cancel()
        self.image.set_overlay(None)
        self.image.overlay.setOpacity(self._viewer.image.overlay.opacity())
        if self._is_active and self.other and (layer := self.other.layers.get(name)):
            self._overlay_lane.run(
                lambda _: overlay_rgba(layer, hatch_unlabelled=name == "prediction"),
                self.image.set_overlay,
            )

    def _across(self, source: ImageView, point: QPointF) -> QPointF:
        """The point of the other picture that matches this one."""
        target = self._opposite(source)
        sizes_um = source.pixel_size_um, target.pixel_size_um
        scale = sizes_um[0] / sizes_um[1] if sizes_um[0] and sizes_um[1] else 1
        centre, other_centre = (each.picture.boundingRect().center() for each in (source, target))
        return QPointF(other_centre + (point - centre) * scale)

    def _opposite(self, image: ImageView) -> ImageView:
        return self._viewer.image if image is self.image else self.image

    def _link(self, source: ImageView) -> None:
        is_users = source is not self.image or self.image.underMouse()
        if self.image.isHidden() or self._is_linking or not is_users:
            return
        self._is_linking, seen = True, source.box.viewRect()
        corners = (self._across(source, each) for each in (seen.topLeft(), seen.bottomRight()))
        self._opposite(source).box.setRange(QRectF(*corners), padding=0)
        self._is_linking = False

    def _hover(self, source: ImageView, pixel: tuple[int, int] | None) -> None:
        if pixel is None or self.other is None or self.image.isHidden() or self._is_linking:
            return
        target, cube = self._opposite(source), self.other.opened.cube
        point = self._across(source, QPointF(pixel[1] + 0.5, pixel[0] + 0.5))
        twin = target.pixel_at(target.box.mapViewToScene(point))
        if source is self.image:
            self._viewer.probe.point_at(twin)
        own = pixel if source is self.image else twin
        positions = cube.info.wavelengths_nm or range(cube.shape[0])
        self._spectrum_lane.run(
            lambda _: cube.spectrum(*own) if own else None,
            lambda spectrum: self._viewer.plot.show_compared(spectrum, positions),
        )
