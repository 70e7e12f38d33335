"""A row of tools, of which one is in hand."""

from PySide6.QtCore import Signal
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QButtonGroup, QToolButton, QWidget

from hsiscope.gui.review.page import toggle
from hsiscope.gui.review.tools import Polygon
from hsiscope.gui.viewer.image_view import ImageView, Tool
from hsiscope.gui.widgets import row

# Each tool's icon, key and use.
_TOOLS = {
    "pointer": ("cursor-default-outline", "M", "Pointer: drag to pan, and click to pin a spectrum"),
    "brush": ("brush", "D", "Brush: drag to paint. [ and ] change its size"),
    "eraser": ("eraser", "E", "Eraser: drag to remove labels"),
    "polygon": ("vector-polygon", "P", "Polygon: click each corner, then press Enter"),
    "lasso": ("lasso", "L", "Lasso: drag around an area"),
    "wand": ("auto-fix", "W", "Wand: click to fill the area with a spectrum like that one"),
}


class Toolbox(QWidget):
    changed = Signal()

    def __init__(self, image: ImageView, tools: dict[str, Tool]) -> None:
        super().__init__()
        self._image, self._tools, self._is_armed = image, tools, False
        self.buttons: dict[str, QToolButton] = {}
        group = QButtonGroup(self)
        for name in ("pointer", *tools):
            icon_name, key, tip = _TOOLS[name]
            self.buttons[name] = toggle(icon_name, tip, key)
            group.addButton(self.buttons[name])
        self.buttons["pointer"].setChecked(True)
        group.buttonToggled.connect(lambda _, is_on: self._take_up() if is_on else None)
        self.setLayout(row(*self.buttons.values()))
        if isinstance(polygon := tools.get("polygon"), Polygon):
            # Only while it is in hand, or these keys would be lost to every list and field.
            self._keys = [QShortcut(key, self, polygon.finish) for key in ("Return", "Enter")]
            self._keys.append(QShortcut("Backspace", self, polygon.take_back))
        self._take_up()

    @property
    def chosen(self) -> str:
        return next(name for name, each in self.buttons.items() if each.isChecked())

    @property
    def hint(self) -> str:
        panning = "" if self.chosen == "pointer" else " The right button pans."
        return f"{_TOOLS[self.chosen][2]}.{panning}"

    def arm(self, is_armed: bool) -> None:
        """Give the picture the tool in hand, or take it away."""
        if is_armed != self._is_armed:
            self._is_armed = is_armed
            self._image.set_tool(self._tools.get(self.chosen) if is_armed else None)

    def drop_sketch(self) -> None:
        for each in self._tools.values():
            each.put_down()

    def _take_up(self) -> None:
        if self._is_armed:
            self._image.set_tool(self._tools.get(self.chosen))
        for key in self._keys:
            key.setEnabled(self.chosen == "polygon")
        self.changed.emit()
