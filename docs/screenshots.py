"""Take the manual's screenshots again, from the real window on the simulator.

python docs/screenshots.py
"""

import os
import tempfile
from pathlib import Path

from PIL import Image
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QTabBar

from hsiscope.gui.application import make_application
from hsiscope.gui.main_window import MainWindow
from hsiscope.gui.margins.workspace import MarginsWorkspace
from hsiscope.gui.review.workspace import ReviewWorkspace
from hsiscope.gui.scan.workspace import ScanWorkspace

IMAGES = Path(__file__).parent / "images"
PIECES = [("Demo 1", "margin"), ("Demo 2", "margin"), ("Demo 9", "resection")]


def pause(duration_ms):
    loop = QEventLoop()
    QTimer.singleShot(duration_ms, loop.quit)
    loop.exec()


def wait_for(condition):
    while not condition():
        pause(50)


def save(window, name):
    pause(4000)
    path = IMAGES / f"{name}.png"
    window.grab().save(str(path))
    Image.open(path).convert("RGB").save(path, optimize=True)


def main():
    application = make_application()
    window = MainWindow()
    window.resize(1366, 768)
    window.show()
    scan, viewer = window.workspace(ScanWorkspace), window.viewer
    wait_for(lambda: scan.references.button.isEnabled() and window.model.card)
    scan.references.button.click()
    for count, (patient, piece) in enumerate(PIECES, 1):
        wait_for(scan.scan_button.isEnabled)
        scan.specimen.patient.setText(patient)
        scan.specimen.specimen.setText(piece.capitalize())
        scan.specimen.piece.setCurrentIndex(scan.specimen.piece.findData(piece))
        scan.scan_button.click()
        application.activeModalWidget().defaultButton().click()
        wait_for(lambda count=count: len(window.session.scans) == count and scan.result.text())
    for pixel in ((520, 700), (400, 420)):
        viewer.probe.toggle_pin(pixel)
    window.statusBar().clearMessage()
    save(window, "scan")
    window.turn_to(MarginsWorkspace)
    save(window, "margins")
    window.turn_to(ReviewWorkspace)
    window.workspace(ReviewWorkspace).findChild(QTabBar).setCurrentIndex(2)
    save(window, "review")
    window.close_now()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(HSISCOPE_HOME=home, LOGNAME="demo")  # the operator
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
        main()
