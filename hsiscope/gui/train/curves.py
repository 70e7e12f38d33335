"""Live curves of a training run."""

from collections import defaultdict
from typing import Any

import pyqtgraph
from PySide6.QtWidgets import QWidget

from hsiscope.gui import theme
from hsiscope.gui.widgets import row
from hsiscope.learning.run import CurvePoint


class Curves(QWidget):
    """Each member of the model has a colour of its own. Hidden until there is a point."""

    def __init__(self) -> None:
        super().__init__()
        self.points: dict[int, list[CurvePoint]] = defaultdict(list)
        self._lines: dict[int, tuple[Any, Any]] = {}
        self._plots = [_plot(title) for title in ("Training loss", "Accuracy on held-out patients")]
        self._plots[1].setXLink(self._plots[0])
        self._plots[0].addLegend(offset=(-4, 2), labelTextColor=theme.MUTED, verSpacing=-6)
        self.setToolTip("A model averages its members. Each is checked on patients it never saw")
        self.setLayout(row(*self._plots))
        self.hide()

    def clear(self) -> None:
        self.points.clear()
        self._lines.clear()
        for plot in self._plots:
            plot.clear()
        self.hide()

    def add(self, point: CurvePoint) -> None:
        self.show()
        # Members train side by side, so a later one's first point may come first.
        for member in range(len(self._lines), point.member + 1):
            colour = theme.SERIES[member % len(theme.SERIES)]
            pen = pyqtgraph.mkPen(colour, width=2)
            dots = {"symbol": "o", "symbolSize": 6, "symbolBrush": colour, "symbolPen": None}
            self._lines[member] = (
                self._plots[0].plot(pen=pen, name=f"Member {member + 1}"),
                self._plots[1].plot(pen=pen, **dots),
            )
        points = self.points[point.member]
        points.append(point)
        loss, accuracy = self._lines[point.member]
        loss.setData([each.step for each in points], [each.loss for each in points])
        checked = [each for each in points if each.accuracy is not None]
        accuracy.setData([each.step for each in checked], [each.accuracy for each in checked])


def _plot(title: str) -> Any:
    plot = pyqtgraph.PlotWidget(background=theme.CANVAS, enableMenu=False)
    plot.setTitle(title, color=theme.TEXT)
    plot.setLabel("bottom", "Step")
    plot.setMouseEnabled(x=False, y=False)
    plot.hideButtons()
    plot.showGrid(x=False, y=True, alpha=0.15)
    for side in ("left", "bottom"):
        plot.getAxis(side).enableAutoSIPrefix(False)
        plot.getAxis(side).setTextPen(theme.MUTED)
    return plot
