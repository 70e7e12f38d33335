"""The window's start, its stalls, and how soon a result follows the sweep.

`python -m tests.benchmarks.window`, on a display or with QT_QPA_PLATFORM=offscreen.
"""

import os
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from hsiscope.core.threads import keep_blas_single_threaded

START = """
import os
from PySide6.QtWidgets import QApplication
from hsiscope.gui.main_window import MainWindow
from hsiscope.gui.theme import apply_theme
application = QApplication([])
apply_theme(application)
window = MainWindow()
window.show()
window.repaint()
os._exit(0)
"""
BARE = "from PySide6.QtWidgets import *; a = QApplication([]); w = QWidget(); w.show(); w.repaint()"


def best_of_five_s(*arguments):
    def once():
        started_s = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - started_s

    return min(once() for _ in range(5))


class Watch:
    """Runs the event loop until a condition holds, noting its longest pause."""

    def until(self, condition):
        from PySide6.QtCore import QEventLoop, Qt, QTimer

        loop, timer, ticks_s = QEventLoop(), QTimer(interval=2), [time.perf_counter()]
        timer.setTimerType(Qt.TimerType.PreciseTimer)
        timer.timeout.connect(
            lambda: (ticks_s.append(time.perf_counter()), condition() and loop.quit())
        )
        timer.start()
        loop.exec()
        timer.stop()
        self.stall_ms = 1000 * max(b - a for a, b in pairwise(ticks_s))
        return ticks_s[-1]


def main(folder):
    os.environ["HSISCOPE_HOME"] = str(folder)
    keep_blas_single_threaded()
    bare_s = best_of_five_s("-c", BARE)
    print(f"window drawn: {best_of_five_s('-c', START):.2f} s (bare Qt: {bare_s:.2f} s)")
    from PySide6.QtWidgets import QApplication

    from hsiscope.gui.main_window import MainWindow
    from hsiscope.gui.margins.workspace import MarginsWorkspace
    from hsiscope.gui.scan.scan_run import ScanRun
    from hsiscope.gui.scan.workspace import ScanWorkspace
    from hsiscope.gui.theme import apply_theme
    from hsiscope.workflows.files.exporting import export_cube

    application, watch = QApplication([]), Watch()
    apply_theme(application)
    window = MainWindow()
    window.show()
    scan, session, image = window.workspace(ScanWorkspace), window.session, window.viewer.image
    watch.until(lambda: scan.references_button.isEnabled() and window.model.card)
    scan.references_button.click()
    watch.until(scan.scan_button.isEnabled)
    print(f"references: longest stall {watch.stall_ms:.0f} ms")

    margins = window.workspace(MarginsWorkspace).state
    bands, on_band = [], ScanRun._on_band
    ScanRun._on_band = lambda run, band: (bands.append(band), on_band(run, band))
    scan.piece.setCurrentIndex(scan.piece.findData("resection"))
    for number in range(3):
        scan.patient.setText(f"P{number}")
        scan.scan_button.click()
        pressed_s = time.perf_counter()
        application.activeModalWidget().defaultButton().click()
        drawn_s = watch.until(lambda: image.overlay.image is not None)
        stalls_ms = [watch.stall_ms]
        measured_s = watch.until(lambda: margins.sheet)
        stalls_ms.append(watch.stall_ms)
        watch.until(lambda: scan.result.text() and scan.scan_button.isEnabled())
        print(
            f"scan: first band {bands[-91].read_at_s - pressed_s:.2f} s after Scan, "
            f"overlay {drawn_s - bands[-1].read_at_s:.2f} s after the last band, "
            f"margin {measured_s - bands[-1].read_at_s:.2f} s after it, "
            f"longest stall {max(*stalls_ms, watch.stall_ms):.0f} ms"
        )

    shown, started_s = session.shown, time.perf_counter()
    path = folder / "export.ome.tif"
    session.run_task(
        "Exporting", lambda p: export_cube(shown.opened, path, shown.layers, progress=p), id
    )
    ended_s = watch.until(lambda: not session.has_task)
    print(f"export: {ended_s - started_s:.2f} s, longest stall {watch.stall_ms:.0f} ms")
    started_s = time.perf_counter()
    session.open_cube(session.scans[0].path)
    drawn_s = watch.until(
        lambda: session.shown.path != shown.path and session.shown.picture is not None
    )
    print(f"opening a scan: {drawn_s - started_s:.2f} s, longest stall {watch.stall_ms:.0f} ms")
    window.close_now()
    print(f"--help: {best_of_five_s('-m', 'hsiscope', '--help'):.2f} s")
    info_s = best_of_five_s("-m", "hsiscope", "info", shown.path)
    print(f"info: {info_s:.2f} s (importing numpy: {best_of_five_s('-c', 'import numpy'):.2f} s)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
