"""Spectra of points, regions and classes; maps; and a second scan to compare with."""

from collections.abc import Callable
from pathlib import Path
from typing import override

from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QListWidgetItem

from hsiscope.core.cube import Values
from hsiscope.core.typehints import choices_of
from hsiscope.gui.review.class_means import ClassMeans
from hsiscope.gui.review.compare import CompareCard
from hsiscope.gui.review.map_card import MapCard
from hsiscope.gui.review.page import (
    FIGURE_FILTERS,
    Page,
    on_other_cube,
    save_file,
    short_list,
    swatch,
    whole_cube,
)
from hsiscope.gui.review.regions import Region, Regions, colour_of
from hsiscope.gui.review.toolbox import Toolbox
from hsiscope.gui.review.tools import Lasso, Polygon
from hsiscope.gui.widgets import Card, Text, button, choice, row, tool_button
from hsiscope.gui.workspace import Shared
from hsiscope.spectra.regions import region_spectra
from hsiscope.spectra.views import Curve, View

_LINE_NAMES = {"solid": "", "dashed": ", dashed", "dotted": ", dotted"}


class SpectraPage(Page):
    title = "Spectra"

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self.regions, self.maps = Regions(shared), MapCard(shared, self._reference)
        self.compare = CompareCard(shared, self.maps)
        self.class_means = ClassMeans(self.session, self.compare)
        image, add = self.viewer.image, self.regions.add
        self.toolbox = Toolbox(image, {"lasso": Lasso(image, add), "polygon": Polygon(image, add)})
        self._model = shared.model
        self._listed: list[Region] = []
        self.selected: Region | None = None
        self._lay_out()
        QShortcut("Delete", self, self._remove)
        for signal in (
            self.regions.changed,
            self.class_means.changed,
            self.viewer.probe.pins_changed,
        ):
            signal.connect(self._refresh)
        self.viewer.probe.pins_changed.connect(self.maps.reference_changed)
        self.list.currentRowChanged.connect(self._select)
        self.view.currentIndexChanged.connect(self._refresh)
        self.toolbox.changed.connect(lambda: self._hint.setText(self.toolbox.hint))
        self._model.changed.connect(self._offer_normal)
        on_other_cube(self.session, self._start_over)
        self._offer_normal()

    @override
    def set_active(self, is_active: bool) -> None:
        super().set_active(is_active)
        for part in (self.maps, self.class_means):
            part.set_active(is_active)
        self.regions.set_visible(is_active)
        self.viewer.favour_plot(is_active)
        self._start_over()

    @override
    def cancel(self) -> None:
        self.toolbox.drop_sketch()

    def _lay_out(self) -> None:
        self.remove_button = tool_button(
            "delete-outline", "Remove the region (Delete)", self._remove
        )
        self.save_button = tool_button("export", "Save the spectra: CSV, PNG or SVG", self._save)
        self.view = choice("How spectra are plotted and saved")
        for view in choices_of(View):
            self.view.addItem(view.capitalize(), view)
        self.list, self._hint = (
            short_list("Regions and classes", 6),
            Text(self.toolbox.hint, "muted"),
        )
        self._hint.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self.card = Card("Spectra", None, self.remove_button, self.save_button)
        self.card.add(row(self.toolbox, self.view, stretch=self.view), self._hint, self.list)
        self.normal_button = button(
            "Use the region as own normal",
            None,
            self._use_as_normal,
            "The model then compares this patient's tissue with it. It must be known to be normal",
        )
        self.card.add(self.class_means, self.normal_button)
        for card in (self.card, self.maps, self.compare):
            self.cards.addWidget(card)

    def _start_over(self) -> None:
        has_cube = whole_cube(self.session) is not None
        self.toolbox.drop_sketch()
        self.toolbox.arm(self.is_active and has_cube)
        self.compare.set_active(self.is_active)
        self.setEnabled(has_cube)
        self._refresh()

    def _means(self) -> list[Curve]:
        shown = self.session.shown
        return [
            Curve.of(shown.opened.cube, each.name, each.colour, each.spectra)
            for each in self.regions.items
            if shown and each.spectra
        ] + self.class_means.curves

    def _refresh(self) -> None:
        regions, means = self.regions.items, self._means() if self.is_active else []
        newest = [each for each in regions if each not in self._listed][-1:]
        selected = next(iter(newest), self.selected if self.selected in regions else None)
        self._listed = list(regions)
        self.list.blockSignals(True)
        self.list.clear()
        for each in regions:
            counted = f" ({each.spectra.count:,} pixels)" if each.spectra else ""
            self.list.addItem(QListWidgetItem(swatch(each.colour), each.name + counted))
        for curve in self.class_means.curves:
            text = curve.describe() + _LINE_NAMES[curve.line]
            self.list.addItem(QListWidgetItem(swatch(curve.colour), text))
        self.list.setCurrentRow(regions.index(selected) if selected else -1)
        self.list.blockSignals(False)
        self._select(self.list.currentRow())
        self.save_button.setEnabled(bool(means or self.viewer.probe.pins))
        self.viewer.plot.show_means(means)
        view: View = self.view.currentData() if self.is_active else "reflectance"
        if view != self.viewer.plot.view:
            self.viewer.plot.set_view(view)

    def _select(self, index: int) -> None:
        selected = self._listed[index] if 0 <= index < len(self._listed) else None
        for each in (self.remove_button, self.normal_button):
            each.setEnabled(selected is not None)
        if selected is not self.selected:
            self.selected = selected
            self.maps.reference_changed()

    def _remove(self) -> None:
        if self.selected:
            self.regions.remove(self.selected)

    def _offer_normal(self) -> None:
        self.normal_button.setVisible(bool(self._model.card and self._model.card.takes_normal))

    def _use_as_normal(self) -> None:
        if (shown := self.session.shown) and self.selected:
            self._model.use_normal(shown.path, shown.options, self.selected.mask)

    def _reference(self) -> Callable[[], Values] | None:
        shown, region, pins = self.session.shown, self.selected, list(self.viewer.probe.pins)
        if shown and region in self.regions.items and region:
            return lambda: region_spectra(shown.opened.cube, region.mask).mean
        return (lambda: shown.opened.cube.spectrum(*pins[-1])) if shown and pins else None

    def _save(self) -> None:
        shown, view, pins = (
            self.session.shown,
            self.view.currentData(),
            dict(self.viewer.probe.pins),
        )
        regions, classes = list(self.regions.items), self.class_means.curves

        def write(path: Path) -> None:
            from hsiscope.workflows.review.curves import point_curve
            from hsiscope.workflows.review.plotting import save_spectra

            assert shown
            cube = shown.opened.cube
            curves = [point_curve(cube, pixel, colour_of(name)) for pixel, name in pins.items()]
            curves += [
                Curve.of(cube, r.name, r.colour, region_spectra(cube, r.mask)) for r in regions
            ]
            save_spectra(curves + classes, view, path, overwrite=True)

        save_file(
            self, self.session, "the spectra", {"CSV table": "*.csv", **FIGURE_FILTERS}, write
        )
