import os

import pytest
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QMessageBox

from hsiscope.acquisition.protocol import write_protocol
from hsiscope.acquisition.rig_settings import write_rig
from hsiscope.gui.main_window import MainWindow
from hsiscope.gui.preferences import Preferences, config_folder
from hsiscope.gui.scan import bench
from hsiscope.gui.theme import apply_theme
from tests.gui.clicker import shown_windows

PATIENCE_MS = 60_000


class User:
    """Works real widgets as a person would: only what is visible and enabled."""

    def __init__(self, qtbot):
        self.qtbot = qtbot
        self.windows = []

    def launch(self, path=None, rig=None, protocol=None):
        """Open the window, as if `rig` and `protocol` had been chosen last time."""
        if rig:
            write_rig(rig, config_folder() / "rig.toml", overwrite=True)
            Preferences().set("rig", config_folder() / "rig.toml")
        if protocol:
            write_protocol(protocol, config_folder() / "protocol.toml", overwrite=True)
        self.windows.append(MainWindow(path))
        self.windows[-1].show()
        return self.windows[-1]

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

    def click(self, button):
        self.until(lambda: button.isVisible() and button.isEnabled())
        self.qtbot.mouseClick(button, Qt.MouseButton.LeftButton)

    def type(self, field, text):
        field.selectAll()
        self.qtbot.keyClicks(field, text)

    def dialog(self, kind):
        """The dialog of this class, once it is on screen."""

        def showing():
            return [each for each in shown_windows() if isinstance(each, kind)]

        self.until(showing)
        return showing()[0]

    def answer(self, button_text):
        """Press a button of the question on screen, and return the question."""
        box = self.dialog(QMessageBox)
        question = box.text()
        self.click(next(each for each in box.buttons() if each.text() == button_text))
        return question

    def pick(self, path):
        """Type a path into the file dialog on screen."""
        dialog = self.dialog(QFileDialog)
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()

    def point_at(self, image, row, col):
        """Where a pixel's centre is in an `ImageView`'s viewport."""
        return image.mapFromScene(image.box.mapViewToScene(QPointF(col + 0.5, row + 0.5)))


@pytest.fixture(scope="session")
def themed(qapp, tmp_path_factory):
    # A socket that is not there, so that the print dialog asks no real print server.
    os.environ["CUPS_SERVER"] = str(tmp_path_factory.getbasetemp() / "no-cups")
    qapp.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    apply_theme(qapp)


@pytest.fixture
def user(qtbot, themed, monkeypatch):
    monkeypatch.setattr(bench, "_SERVICE", "tests.gui.held_sweeps:HoldableInstruments")
    user = User(qtbot)
    yield user
    for window in user.windows:
        window.close_now()
        window.deleteLater()
    # At once, or the next test could find a dialog that this one left open.
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
