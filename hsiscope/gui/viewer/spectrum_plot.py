"""The spectrum under the pointer, beside any that are pinned and the means of regions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt

from hsiscope.core.cube import Cube, Values
from hsiscope.gui import theme
from hsiscope.spectra.views import Curve, View, axis_title, in_view

_LINES = {
    "solid": Qt.PenStyle.SolidLine,
    "dashed": Qt.PenStyle.DashLine,
    "dotted": Qt.PenStyle.DotLine,
}
_SPREAD_ALPHA = 38


class SpectrumPlot(pg.PlotWidget):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(background=theme.CANVAS, enableMenu=False)
        self.setMinimumHeight(110)
        self.setMouseEnabled(x=False, y=False)
        self.hideButtons()
        self.showGrid(x=True, y=True, alpha=0.15)
        self.getPlotItem().setContentsMargins(4, 8, 12, 2)
        for side in ("left", "bottom"):
            axis = self.getAxis(side)
            axis.setPen(theme.LINE)
            axis.setTextPen(theme.MUTED)
            axis.enableAutoSIPrefix(False)
            axis.setStyle(maxTickLevel=1)
        self.getAxis("left").setWidth(64)
        self.view: View = "reflectance"
        self.cursor_curve = self._curve(theme.TEXT)
        #: The spectrum under the pointer in a second cube.
        self.compared_curve = self._curve(theme.CAUTION)
        self.pinned_curves: list[pg.PlotDataItem] = []
        self.mean_curves: list[pg.PlotDataItem] = []
        self._spreads: list[pg.FillBetweenItem] = []
        self._means: Sequence[Curve] = ()
        self._extent_of_means: list[Values] = []
        self.band_marker = pg.InfiniteLine(pen=pg.mkPen(theme.ACCENT))
        self.addItem(self.band_marker, ignoreBounds=True)
        self.set_cube(None)

    def set_cube(self, cube: Cube | None) -> None:
        """Set the axes up for a cube, and clear the curves."""
        wavelengths_nm = cube.info.wavelengths_nm if cube else (450.0, 900.0)
        self.positions = np.array(wavelengths_nm or range(cube.shape[0] if cube else 0), float)
        self._is_reflectance = cube is None or cube.info.kind == "reflectance"
        self.setLabel("bottom", "Wavelength (nm)" if wavelengths_nm else "Band")
        self.setXRange(self.positions.min(), self.positions.max(), padding=0.01)
        self.band_marker.hide()
        self._points: tuple[Values | None, list[tuple[str, Values]]] = (None, [])
        self._means = ()
        self.set_view(self.view)

    def set_view(self, view: View) -> None:
        self.view = view
        self.setLabel("left", axis_title(view, self._is_reflectance))
        self.show_compared(None, ())
        self.show_means(self._means)

    def show_spectra(self, cursor: Values | None, pinned: list[tuple[str, Values]]) -> None:
        """`pinned` pairs a colour with a spectrum. Spectra may stop short of the last band."""
        self._points = cursor, pinned
        while len(self.pinned_curves) > len(pinned):
            self.removeItem(self.pinned_curves.pop())
        while len(self.pinned_curves) < len(pinned):
            self.pinned_curves.append(self._curve(theme.TEXT))
        drawn = [self._draw_point(self.cursor_curve, cursor, self.positions)]
        for curve, (colour, values) in zip(self.pinned_curves, pinned, strict=True):
            curve.setPen(colour, width=2)
            drawn.append(self._draw_point(curve, values, self.positions))
        # Beside means the pointer does not move the axis: it is they that are being compared.
        fitted = [*self._extent_of_means, *drawn[1:]] if self._means else drawn
        self._fit_vertically(np.concatenate(fitted))

    def show_compared(self, spectrum: Values | None, positions: Sequence[float]) -> None:
        self._draw_point(self.compared_curve, spectrum, positions)

    def show_means(self, means: Sequence[Curve]) -> None:
        """Each with a band of one standard deviation."""
        for item in (*self.mean_curves, *self._spreads):
            self.removeItem(item)
        self._means, self._extent_of_means = means, []
        self.mean_curves, self._spreads = [], []
        for each in means:
            mean, sd = each.viewed(self.view)
            self.mean_curves.append(self._curve(each.colour, _LINES[each.line]))
            _draw(self.mean_curves[-1], each.positions, mean)
            order = np.argsort(each.positions, kind="stable")
            order = order[np.isfinite(mean + sd)[order]]
            edges = [(mean + side * sd)[order] for side in (-1, 1)]
            curves = (pg.PlotCurveItem(np.take(each.positions, order), edge) for edge in edges)
            self._spreads.append(pg.FillBetweenItem(*curves, brush=(*each.colour, _SPREAD_ALPHA)))
            self.addItem(self._spreads[-1])
            self._extent_of_means += edges
        self.show_spectra(*self._points)

    def _curve(self, colour: object, style: Qt.PenStyle = Qt.PenStyle.SolidLine) -> pg.PlotDataItem:
        pen = pg.mkPen(colour, width=2, style=style)
        return self.plot(pen=pen, connect="finite", antialias=True)

    def _draw_point(self, curve: pg.PlotDataItem, values: Values | None, positions: Any) -> Values:
        values = (
            np.zeros(0, np.float32) if values is None else in_view(values, positions, self.view)
        )
        _draw(curve, positions, values)
        return values

    def _fit_vertically(self, values: Values) -> None:
        values = values[np.isfinite(values)]
        is_plain = self.view == "reflectance"
        if self._is_reflectance and is_plain and not self._means:
            # A steady axis lets the eye compare pixels; a few wild bands must not rescale it.
            low, high = 0.0, max(1.0, float(np.percentile(values, 95)) if values.size else 0)
        elif values.size:
            low, high = float(values.min()), float(values.max())
            low, high = (min(low, 0), high * 1.2) if is_plain else (low, high)
        else:
            return
        self.setYRange(low, high if high > low else low + 1, padding=0.04)


def _draw(curve: pg.PlotDataItem, positions: Sequence[float], values: Values) -> None:
    if np.isfinite(values).any():
        order = np.argsort(positions[: len(values)], kind="stable")
        curve.setData(np.take(positions, order), values[order])
    else:
        curve.setData([], [])
