"""A seeded random user, who presses whatever is visible and enabled."""

import random
import time
from collections import deque

from PySide6.QtCore import QEventLoop, QPoint, Qt, QTimer
from PySide6.QtPrintSupport import QPrintDialog
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSlider,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QFileDialog,
    QGraphicsView,
    QLineEdit,
    QMenu,
    QTabBar,
    QWidget,
)
from shiboken6 import isValid

from hsiscope.gui.scan.device_form import DeviceForm

TEXTS = ["", " ", "P1", "0", "-3", "1e9", "2,5", "<b>x", "=1+1", "a/b", "500:600:20", "x" * 80]
KEYS = [
    Qt.Key.Key_Escape,
    Qt.Key.Key_Return,
    Qt.Key.Key_Space,
    Qt.Key.Key_Delete,
    *"bcefglopw123[]zy",
]
LEFT = Qt.MouseButton.LeftButton


def pause(duration_ms):
    """Unlike `QTest.qWait`, this lets Python's other threads run."""
    loop = QEventLoop()
    QTimer.singleShot(duration_ms, loop.quit)
    loop.exec()


def shown_windows():
    """An earlier window's menus may be collected while they are being listed."""
    return [each for each in QApplication.topLevelWidgets() if isValid(each) and each.isVisible()]


class Clicker:
    """File dialogs get one of `inputs`, or a new name in `scratch`. `trail` is the latest acts."""

    def __init__(self, window, seed, inputs, scratch):
        self.window, self.random = window, random.Random(seed)
        self.inputs, self.scratch = inputs, scratch
        self.trail, self.acts = deque(maxlen=12), 0

    def run(self, *, acts=None, seconds=None):
        deadline_s = time.monotonic() + (seconds or 1e9)
        while self.acts < (acts or 1e9) and time.monotonic() < deadline_s:
            self.acts += 1
            self.act()
            pause(self.random.choice([1, 1, 5, 20, 20, 150]))

    def act(self):
        front = QApplication.activePopupWidget() or QApplication.activeModalWidget()
        if isinstance(front, QFileDialog):
            return self._answer_file_dialog(front)
        if isinstance(front, QPrintDialog):
            return front.reject()  # there may be a real printer
        if isinstance(front, QMenu):
            front.close()
            return self._trigger(front.actions())
        top = front or self.random.choice([self.window] * 3 + shown_windows())
        if top is self.window and self.random.random() < 0.08:
            menus = [each.menu() for each in top.menuBar().actions()]
            return self._trigger([action for menu in menus for action in menu.actions()])
        widgets = [each for each in top.findChildren(QWidget) if self._weight(each)]
        if not widgets or self.random.random() < 0.06:
            key = self.random.choice(KEYS)
            self.trail.append(f"key {key}")
            top.activateWindow()
            modifier = self.random.choice(["NoModifier"] * 4 + ["ControlModifier"])
            return QTest.keyClick(top, key, getattr(Qt.KeyboardModifier, modifier))
        (widget,) = self.random.choices(widgets, [self._weight(each) for each in widgets])
        name = widget.text() if isinstance(widget, QAbstractButton) else ""
        self.trail.append(f"{type(widget).__name__} {name or widget.toolTip()}")
        return self._work(widget)

    def _weight(self, widget):
        if not (widget.isVisible() and widget.isEnabled()) or _could_reach_out(widget):
            return 0
        kinds = {
            QGraphicsView: 6,
            QAbstractItemView: 3,
            QTabBar: 2,
            QAbstractButton | QComboBox: 1,
            QLineEdit | QAbstractSlider | QAbstractSpinBox: 0.4,
        }
        is_canvas = widget.hasMouseTracking() and not widget.children() and widget.width() > 300
        return next((each for kind, each in kinds.items() if isinstance(widget, kind)), is_canvas)

    def _work(self, widget):
        if isinstance(widget, QAbstractButton) and getattr(widget, "menu", lambda: None)():
            widget.menu().aboutToShow.emit()
            self._trigger(widget.menu().actions())
        elif isinstance(widget, QAbstractButton):
            QTest.mouseClick(widget, LEFT)
        elif isinstance(widget, QLineEdit):
            widget.selectAll()
            QTest.keyClicks(widget, self.random.choice(TEXTS))
            QTest.keyClick(widget, Qt.Key.Key_Tab)
        elif isinstance(widget, QComboBox | QAbstractSlider | QAbstractSpinBox):
            for _ in range(self.random.randint(1, 3)):
                if isValid(widget):
                    QTest.keyClick(widget, self.random.choice([Qt.Key.Key_Up, Qt.Key.Key_Down]))
        else:
            self._draw(widget.viewport() if hasattr(widget, "viewport") else widget)

    def _draw(self, surface):
        """A click or a drag, biased to the middle, or in a list to the top, where things are."""
        height = (
            min(surface.height(), 250) if isinstance(surface.parent(), QAbstractItemView) else 0
        )
        points = [
            QPoint(
                int(self.random.triangular(0, surface.width())),
                int(self.random.uniform(0, height) or self.random.triangular(0, surface.height())),
            )
            for _ in range(self.random.choice([1, 1, 2, 4]))
        ]
        QTest.mousePress(surface, LEFT, pos=points[0])
        for point in points[1:]:
            pause(12)
            if isValid(surface):
                QTest.mouseMove(surface, point)
        if isValid(surface):
            QTest.mouseRelease(surface, LEFT, pos=points[-1])

    def _trigger(self, actions):
        usable = [
            each
            for each in actions
            if each.isEnabled() and each.text() and not each.menu() and "Quit" not in each.text()
        ]
        if usable:
            action = self.random.choice(usable)
            self.trail.append(f"action {action.text()}")
            action.trigger()

    def _answer_file_dialog(self, dialog):
        fresh = self.scratch / f"out{self.acts}"
        if dialog.fileMode() == QFileDialog.FileMode.Directory:
            fresh.mkdir()
            path = self.random.choice([fresh] + [each for each in self.inputs if each.is_dir()] * 3)
        elif dialog.acceptMode() == QFileDialog.AcceptMode.AcceptSave:
            path = fresh
        else:
            path = self.random.choice([each for each in self.inputs if each.is_file()])
        self.trail.append(f"{dialog.windowTitle()}: {path.name}")
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept() if self.random.random() < 0.85 else dialog.reject()


def _could_reach_out(widget):
    """Drivers and ports stay as they are, so that nothing but the simulator is ever spoken to."""
    while widget and not isinstance(widget, DeviceForm):
        widget = widget.parentWidget()
    return widget is not None
