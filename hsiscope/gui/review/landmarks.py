"""Pairs of points, clicked on the specimen and on the slide."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from hsiscope.gui.review.page import short_list, toggle
from hsiscope.gui.viewer.image_view import ImageView, Point
from hsiscope.gui.widgets import Text, column, row, tool_button
from hsiscope.histology.masks import Points


class Landmarks(QWidget):
    """`pairs` is (n, 4): x and y in the slide's full-resolution pixels, then in the cube's."""

    changed = Signal()

    def __init__(self, slide_image: ImageView, cube_image: ImageView) -> None:
        super().__init__()
        self._images = (slide_image, cube_image)
        self._downsample = (1.0, 1.0)
        self._is_active = False
        self._half: dict[int, Point] = {}
        self.pairs: Points = np.zeros((0, 4))
        self.add_button = toggle("map-marker-plus-outline", "Add landmarks", "A", "Landmarks")
        self.remove_button = tool_button("delete-outline", "Remove the landmark", self._remove)
        self.list, self._prompt = short_list("Landmarks", 3), Text()
        buttons = row(self.add_button, self._prompt, None, self.remove_button)
        self.setLayout(column(buttons, self.list))
        for side, image in enumerate(self._images):
            image.clicked.connect(lambda pixel, side=side: self._click(side, pixel))
        self.add_button.toggled.connect(self.drop_half)
        self.show_errors(())

    def start(self, pairs: Points, downsample: tuple[float, float]) -> None:
        self.pairs, self._downsample, self._half = pairs, downsample, {}
        self.show_errors(())

    def set_active(self, is_active: bool) -> None:
        self._is_active = is_active
        self.add_button.setChecked(False)
        self._draw()

    def drop_half(self) -> None:
        self._half = {}
        self._draw()

    def show_errors(self, errors_mm: Sequence[float]) -> None:
        self.list.clear()
        for index in range(len(self.pairs)):
            missed = f"missed by {errors_mm[index]:.2f} mm when left out" if errors_mm else ""
            self.list.addItem(f"{index + 1}   {missed}")
        self.list.setCurrentRow(len(self.pairs) - 1)
        self.list.setVisible(len(self.pairs) > 0)
        self.remove_button.setEnabled(len(self.pairs) > 0)
        self._draw()

    def _click(self, side: int, pixel: tuple[int, int]) -> None:
        if not self.add_button.isChecked():
            return
        self._half[side] = (pixel[1] + 0.5, pixel[0] + 0.5)
        if len(self._half) == 2:
            pair = [*np.multiply(self._half[0], self._downsample), *self._half[1]]
            self._set(np.vstack([self.pairs, pair]))
        self._draw()

    def _remove(self) -> None:
        self._set(np.delete(self.pairs, self.list.currentRow(), axis=0))

    def _set(self, pairs: Points) -> None:
        self.start(pairs, self._downsample)
        self.changed.emit()

    def _draw(self) -> None:
        sides = (self.pairs[:, :2] / self._downsample, self.pairs[:, 2:])
        for side, (image, placed) in enumerate(zip(self._images, sides, strict=True)):
            points = [*map(tuple, placed), *([self._half[side]] if side in self._half else [])]
            image.set_numbered(dict(enumerate(points, 1)) if self._is_active else {})
        prompt = "Click a spot on either picture."
        if self._half:
            prompt = f"Now the same spot on the {'specimen' if 0 in self._half else 'slide'}."
        self._prompt.say(prompt if self.add_button.isChecked() else "")
