"""Measuring pixel size on a picture of a ruler."""

from collections.abc import Callable
from typing import override

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PySide6.QtWidgets import QDoubleSpinBox, QWidget

from hsiscope.core.errors import CalibrationError
from hsiscope.gui import theme
from hsiscope.gui.dialogs import FormDialog, resize_within_screen
from hsiscope.gui.viewer.image_view import ImageView
from hsiscope.gui.widgets import Text, row
from hsiscope.spectra.picture import Picture

_TICKS_SPANNED = 10
_SHORTEST_PX = 20


class RulerDialog(FormDialog):
    """A line to lay along the ruler. If its ticks were found, the line already spans ten."""

    def __init__(
        self,
        parent: QWidget,
        picture: Picture,
        tick_step_px: NDArray[np.float64] | None,
        binning: int,
        accepted_with: Callable[[float], None],
    ) -> None:
        super().__init__(parent, "Measure pixel size", "Save in the rig")
        self._binning, self._accepted_with = binning, accepted_with
        centre = np.array(picture.shape[1::-1]) / 2
        half = (
            centre * [0.5, 0] if tick_step_px is None else tick_step_px[::-1] * _TICKS_SPANNED / 2
        )
        pen = pg.mkPen(theme.CAUTION, width=3)
        self.line = pg.LineSegmentROI([centre - half, centre + half], pen=pen, handlePen=pen)
        view = ImageView()
        view.set_picture(picture)
        view.box.addItem(self.line, ignoreBounds=True)
        self.length = QDoubleSpinBox(suffix=" mm", minimum=0.01, maximum=1000, value=_TICKS_SPANNED)
        self.outcome = Text(name="heading", wrap=False)
        advice = (
            "No ticks were found. Drag the ends of the line onto two marks, far apart."
            if tick_step_px is None
            else f"The line spans {_TICKS_SPANNED} of the finest ticks. Check it, or drag it."
        )
        self.body.addWidget(Text(advice))
        self.body.addWidget(view, 1)
        self.body.addLayout(row(Text("The line is", wrap=False), self.length, None, self.outcome))
        self.line.sigRegionChanged.connect(self._refresh)
        self.length.valueChanged.connect(self._refresh)
        self._refresh()
        resize_within_screen(self, 780, 640)

    @override
    def apply(self) -> None:
        if self._length_px() < _SHORTEST_PX:
            raise CalibrationError("The line is too short to measure by. Drag its ends apart.")
        self._accepted_with(self._pixel_size_um())

    def _length_px(self) -> float:
        start, end = self.line.listPoints()
        return float(np.hypot(end.x() - start.x(), end.y() - start.y()))

    def _pixel_size_um(self) -> float:
        return round(1000 * self.length.value() / (max(self._length_px(), 1) * self._binning), 3)

    def _refresh(self) -> None:
        self.outcome.setText(f"One pixel is {self._pixel_size_um():.2f} µm")
