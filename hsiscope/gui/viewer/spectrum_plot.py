"""The spectrum under the pointer, beside any that are pinned."""

import numpy as np
import pyqtgraph as pg

from hsiscope.core.cube import Cube, Values
from hsiscope.gui import theme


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
        self.getAxis("left").setWidth(56)
        self.cursor_curve = self._curve(theme.TEXT)
        self.pinned_curves: list[pg.PlotDataItem] = []
        self.band_marker = pg.InfiniteLine(pen=pg.mkPen(theme.ACCENT))
        self.addItem(self.band_marker, ignoreBounds=True)
        self.set_cube(None)

    def set_cube(self, cube: Cube | None) -> None:
        """Set the axes up for a cube, and clear the curves."""
        wavelengths_nm = cube.info.wavelengths_nm if cube else (450.0, 900.0)
        self.positions = np.array(wavelengths_nm or range(cube.shape[0] if cube else 0), float)
        self._is_reflectance = cube is None or cube.info.kind == "reflectance"
        self.setLabel("bottom", "Wavelength (nm)" if wavelengths_nm else "Band")
        self.setLabel("left", "Reflectance" if self._is_reflectance else "As stored")
        self.setXRange(self.positions.min(), self.positions.max(), padding=0.01)
        self.band_marker.hide()
        self.show_spectra(None, [])

    def show_spectra(self, cursor: Values | None, pinned: list[tuple[str, Values]]) -> None:
        """`pinned` pairs a colour with a spectrum. Spectra may stop short of the last band."""
        while len(self.pinned_curves) > len(pinned):
            self.removeItem(self.pinned_curves.pop())
        while len(self.pinned_curves) < len(pinned):
            self.pinned_curves.append(self._curve(theme.TEXT))
        for curve, (colour, values) in zip(self.pinned_curves, pinned, strict=True):
            curve.setPen(colour, width=2)
            self._draw(curve, values)
        self._draw(self.cursor_curve, cursor)
        spectra = [values for _, values in pinned] + ([] if cursor is None else [cursor])
        self._fit_vertically(np.concatenate([np.zeros(0), *spectra]))

    def _curve(self, colour: str) -> pg.PlotDataItem:
        return self.plot(pen=pg.mkPen(colour, width=2), connect="finite", antialias=True)

    def _draw(self, curve: pg.PlotDataItem, values: Values | None) -> None:
        if values is None or not np.isfinite(values).any():
            curve.setData([], [])
        else:
            order = np.argsort(self.positions[: len(values)], kind="stable")
            curve.setData(self.positions[order], values[order])

    def _fit_vertically(self, values: Values) -> None:
        values = values[np.isfinite(values)]
        if self._is_reflectance:
            # A steady axis lets the eye compare pixels; a few wild bands must not rescale it.
            low, high = 0.0, max(1.0, float(np.percentile(values, 95)) if values.size else 0)
        elif values.size:
            low, high = min(float(values.min()), 0), float(values.max())
        else:
            return
        self.setYRange(low, high if high > low else low + 1, padding=0.04)
