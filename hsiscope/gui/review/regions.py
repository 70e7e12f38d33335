"""Regions drawn on the picture, each with its mean spectrum."""

from dataclasses import dataclass
from itertools import count

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QGraphicsPathItem

from hsiscope.core.labels import Colour
from hsiscope.gui import theme
from hsiscope.gui.review.page import on_other_cube, whole_cube
from hsiscope.gui.review.tools import path_through
from hsiscope.gui.viewer.image_view import Point
from hsiscope.gui.workspace import Shared
from hsiscope.histology.masks import Mask, polygon_mask
from hsiscope.spectra.regions import Spectra, region_spectra


def colour_of(name: str) -> Colour:
    colour = QColor(name)
    return colour.red(), colour.green(), colour.blue()


@dataclass(eq=False)
class Region:
    name: str
    colour: Colour
    mask: Mask
    outline: QGraphicsPathItem
    spectra: Spectra | None = None


class Regions(QObject):
    """A large region gets a mean from some of its rows at once, and the exact one soon after."""

    changed = Signal()

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared.session)
        self._session, self._image = shared.session, shared.viewer.image
        self._lane, self._numbers = self._session.new_lane(), count(1)
        self.items: list[Region] = []
        on_other_cube(self._session, self.clear)

    def add(self, corners: list[Point]) -> None:
        shown = whole_cube(self._session)
        if shown and (mask := polygon_mask(corners, shown.opened.cube.shape[1:])).any():
            number = next(self._numbers)
            colour = theme.SERIES[(number + 1) % len(theme.SERIES)]  # pins take the first two
            outline = self._image.add_path(theme.CANVAS, path_through(corners), width_px=5)
            self._image.add_path(colour, outline.path()).setParentItem(outline)
            self.items.append(Region(f"Region {number}", colour_of(colour), mask, outline))
            self._average()

    def remove(self, region: Region) -> None:
        self.items.remove(region)
        self._image.box.removeItem(region.outline)
        self._average()

    def clear(self) -> None:
        self._numbers = count(1)
        while self.items:
            self._image.box.removeItem(self.items.pop().outline)
        self._average()

    def set_visible(self, is_visible: bool) -> None:
        for each in self.items:
            each.outline.setVisible(is_visible)

    def _average(self) -> None:
        shown = self._session.shown
        self._lane.cancel()
        waiting = [each for each in self.items if each.spectra is None]
        waiting += [each for each in self.items if each.spectra and not each.spectra.is_exact]
        if shown and waiting:
            region, cube, quick = waiting[0], shown.opened.cube, waiting[0].spectra is None

            def done(spectra: Spectra) -> None:
                region.spectra = spectra
                self._average()

            self._lane.run(lambda step: region_spectra(cube, region.mask, step, quick=quick), done)
        self.changed.emit()
