"""Labelling by hand, with help from the spectra."""

from dataclasses import replace
from functools import partial
from typing import override

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QCheckBox, QSlider, QWidget

from hsiscope.core.labels import UNLABELLED, LabelClass
from hsiscope.gui.review.class_card import ClassCard
from hsiscope.gui.review.editor import LabelEditor
from hsiscope.gui.review.history_card import HistoryCard
from hsiscope.gui.review.needs_study import NeedsStudyCard
from hsiscope.gui.review.page import Page, on_other_cube
from hsiscope.gui.review.suggestions import SpectralTools, SuggestionCard
from hsiscope.gui.review.toolbox import Toolbox
from hsiscope.gui.review.tools import Brush, Lasso, Picker, Polygon
from hsiscope.gui.viewer.image_view import Point
from hsiscope.gui.viewer.layers import Preview
from hsiscope.gui.widgets import Card, Text, column, row, tipped, tool_button
from hsiscope.gui.workspace import Shared
from hsiscope.histology.masks import Mask, polygon_mask
from hsiscope.workflows.review.labelling import DRAWN

_BRUSH_SIZES_PX = (1, 2, 3, 5, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192)
_STROKE_ALPHA = 220
_READ_AFTER_MS = 80


class LabelsPage(Page):
    title = "Labels"

    def __init__(self, shared: Shared, editor: LabelEditor) -> None:
        super().__init__(shared)
        self.editor, self.spectral = editor, SpectralTools(self.session)
        image = self.viewer.image
        self._brushes = {
            name: Brush(image, self._start_stroke, partial(self._end_stroke, name))
            for name in ("brush", "eraser")
        }
        self.toolbox = Toolbox(
            image,
            {
                **self._brushes,
                "polygon": Polygon(image, partial(self._fill, "polygon")),
                "lasso": Lasso(image, partial(self._fill, "lasso")),
                "wand": Picker(image, self._wand),
            },
        )
        self.classes, self.history = ClassCard(editor), HistoryCard(self.session, editor)
        self.suggestions = SuggestionCard(self.session, editor, self.spectral)
        self.needs_study = NeedsStudyCard(self.session, editor)
        self._stroke_class: LabelClass | None = None
        # Not at once, or the page's first drawing would share the interpreter with the imports.
        self._read_soon = QTimer(self, singleShot=True, interval=_READ_AFTER_MS)
        self._read_soon.timeout.connect(self.spectral.prepare)
        self._lay_out()
        for key, action in (
            ("Ctrl+Z", editor.undo),
            ("Ctrl+Shift+Z", editor.redo),
            ("Ctrl+Y", editor.redo),
            ("[", lambda: self.size_slider.setValue(self.size_slider.value() - 1)),
            ("]", lambda: self.size_slider.setValue(self.size_slider.value() + 1)),
        ):
            QShortcut(key, self, action)
        sliders = (self.size_slider.valueChanged, self.tolerance_slider.valueChanged)
        for signal in (editor.changed, self.toolbox.changed, *sliders):
            signal.connect(self._refresh)
        self.history.changed.connect(self._draw_preview)
        self.suggestions.changed.connect(self._draw_preview)
        on_other_cube(self.session, self.toolbox.drop_sketch)
        self._refresh()

    @override
    def set_active(self, is_active: bool) -> None:
        super().set_active(is_active)
        self._refresh()
        self.viewer.layers.show_background(is_active)
        if is_active:
            self._draw_preview()
            self.viewer.layers.show_labels()
        else:
            self.history.view_newest()
            self.viewer.layers.set_preview(None)

    @override
    def cancel(self) -> None:
        self.toolbox.drop_sketch()
        self.history.view_newest()

    def _lay_out(self) -> None:
        self.undo_button = tool_button("undo", "Undo (Ctrl+Z)", self.editor.undo)
        self.redo_button = tool_button("redo", "Redo (Ctrl+Shift+Z)", self.editor.redo)
        self.size_slider = tipped(QSlider(Qt.Orientation.Horizontal), "Brush size ([ and ])")
        self.size_slider.setRange(0, len(_BRUSH_SIZES_PX) - 1)
        self.size_slider.setValue(_BRUSH_SIZES_PX.index(16))
        self.tolerance_slider = tipped(
            QSlider(Qt.Orientation.Horizontal), "How far a spectrum may differ from the one clicked"
        )
        self.tolerance_slider.setRange(2, 60)
        self.tolerance_slider.setValue(15)
        self._setting, self._hint = Text(wrap=False), Text(tone="muted")
        self._setting.setMinimumWidth(self.fontMetrics().horizontalAdvance("Tolerance 88% "))
        self._hint.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self.protect_box = QCheckBox("Paint only where there is no label")
        draw = Card("Draw", None, self.undo_button, self.redo_button)
        draw.add(row(self.toolbox, None), self._hint)
        draw.add(row(self._setting, self.size_slider, self.tolerance_slider), self.protect_box)
        self._editing = QWidget()
        self._editing.setLayout(column(self.classes, draw, self.suggestions, self.history))
        self.cards.addWidget(self.needs_study)
        self.cards.addWidget(self._editing)

    def _refresh(self) -> None:
        kept, is_wand = self.editor.open, self.toolbox.chosen == "wand"
        can_edit = kept is not None and not kept.study.is_read_only
        size_px = _BRUSH_SIZES_PX[self.size_slider.value()]
        for brush in self._brushes.values():
            brush.diameter_px = size_px
            if kept is None:
                brush.discard()
        self._editing.setEnabled(can_edit)
        self.toolbox.arm(can_edit and self.is_active)
        self.undo_button.setEnabled(kept is not None and kept.history.can_undo)
        self.redo_button.setEnabled(kept is not None and kept.history.can_redo)
        self.size_slider.setVisible(not is_wand)
        self.tolerance_slider.setVisible(is_wand)
        tolerance = self.tolerance_slider.value()
        self._setting.setText(f"Tolerance {tolerance}%" if is_wand else f"Brush {size_px} px")
        self._hint.setText(self.toolbox.hint)
        if can_edit and self.is_active:
            self._read_soon.start()
        else:
            self._read_soon.stop()

    def _draw_preview(self) -> None:
        kept, viewed, suggested = self.editor.open, self.history.viewed, self.suggestions.suggested
        if not self.is_active:
            return
        if viewed:
            self.viewer.layers.set_preview(
                Preview(viewed[0], f"Revision {self.history.viewed_number}")
            )
        elif kept and suggested:
            self.viewer.layers.set_preview(
                Preview(suggested, "Preview, not saved", kept.history.labels)
            )
        else:
            self.viewer.layers.set_preview(None)

    def _start_stroke(self) -> tuple[int, ...]:
        self.history.view_newest()
        self.viewer.layers.show_labels()
        self._stroke_class = chosen = (
            None if self.toolbox.chosen == "eraser" else self.classes.chosen
        )
        return (*chosen.colour, _STROKE_ALPHA) if chosen else (0, 0, 0, 0)

    def _end_stroke(self, tool: str, stroke: Mask) -> None:
        self._paint(tool, self._stroke_class, stroke)
        self.viewer.layers.redraw()

    def _fill(self, tool: str, corners: list[Point]) -> None:
        if kept := self.editor.open:
            shape = kept.history.labels.codes.shape
            self._paint(tool, self.classes.chosen, polygon_mask(corners, shape))

    def _wand(self, pixel: tuple[int, int]) -> None:
        found = partial(self._paint, "wand", self.classes.chosen)
        self.spectral.wand(pixel, self.tolerance_slider.value() / 100, found)

    def _paint(self, tool: str, chosen: LabelClass | None, mask: Mask) -> None:
        kept = self.editor.open
        if kept is None or (chosen and chosen not in kept.history.labels.classes):
            return
        labels = kept.history.labels
        if chosen and self.protect_box.isChecked():
            mask = mask & (labels.codes == UNLABELLED)
        codes = np.where(mask, chosen.code if chosen else UNLABELLED, labels.codes)
        provenance = kept.history.provenance.after(tool, DRAWN if chosen else "")
        self.editor.change(replace(labels, codes=codes), provenance)
        if self.is_active:
            self.viewer.layers.show_labels()
