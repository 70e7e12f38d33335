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
from hsiscope.gui.application import make_application
from hsiscope.gui.main_window import MainWindow
application = make_application()
window = MainWindow()
window.show()
window.repaint()
os._exit(0)
"""
BARE = "from PySide6.QtWidgets import *; a = QApplication([]); w = QWidget(); w.show(); w.repaint()"
TRAINING_S = 20


def best_of_five_s(*arguments):
    def once():
        started_s = time.perf_counter()
        subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - started_s

    return min(once() for _ in range(5))


class Watch:
    """Runs the event loop until a condition holds, noting its longest pause."""

    def until(self, condition, start=lambda: None):
        """Returns when that was. The time that `start` takes counts as a pause."""
        from PySide6.QtCore import QEventLoop, Qt, QTimer

        loop, timer, ticks_s = QEventLoop(), QTimer(interval=2), [time.perf_counter()]
        start()
        timer.setTimerType(Qt.TimerType.PreciseTimer)
        timer.timeout.connect(
            lambda: (ticks_s.append(time.perf_counter()), condition() and loop.quit())
        )
        timer.start()
        loop.exec()
        timer.stop()
        self.stall_ms = 1000 * max(b - a for a, b in pairwise(ticks_s))
        return ticks_s[-1]


def timed(name, start, is_done):
    watch, started_s = Watch(), time.perf_counter()
    taken_s = watch.until(is_done, start) - started_s
    print(f"{name}: {taken_s:.2f} s, longest stall {watch.stall_ms:.0f} ms", flush=True)


def spy_on(kind, method):
    """The list to which each call of a method will add its argument."""
    seen, original = [], getattr(kind, method)
    setattr(kind, method, lambda self, argument: (seen.append(argument), original(self, argument)))
    return seen


def time_scans(window):
    from PySide6.QtWidgets import QApplication

    from hsiscope.gui.margins.workspace import MarginsWorkspace
    from hsiscope.gui.scan.scan_run import ScanRun
    from hsiscope.gui.scan.workspace import ScanWorkspace

    scan, margins = window.workspace(ScanWorkspace), window.workspace(MarginsWorkspace).state
    watch, overlay = Watch(), window.viewer.image.overlay
    bands, sweeps = spy_on(ScanRun, "_on_band"), spy_on(ScanRun, "_on_sweep_ended")
    watch.until(lambda: scan.references.button.isEnabled() and window.model.card)
    ends_s = time.perf_counter() + 5
    timed("idle, for the machine's own pauses", lambda: None, lambda: time.perf_counter() > ends_s)
    timed("references", scan.references.button.click, scan.scan_button.isEnabled)
    scan.specimen.piece.setCurrentIndex(scan.specimen.piece.findData("resection"))
    for patient in ("P1", "P3", "P5"):  # each has tumor, to train on
        scan.specimen.patient.setText(patient)
        # While the ids are read, the simulator lays out its phantom as a technician would have.
        watch.until(lambda: scan.bench.worker.is_idle, scan.scan_button.click)
        stalls_ms, pressed_s = [watch.stall_ms], time.perf_counter()
        yes = QApplication.activeModalWidget().defaultButton()
        drawn_s = watch.until(lambda: overlay.image is not None, yes.click)
        stalls_ms.append(watch.stall_ms)
        measured_s = watch.until(lambda: margins.sheet)
        stalls_ms.append(watch.stall_ms)
        watch.until(lambda: scan.result.text() and scan.scan_button.isEnabled())
        sweep_s, last_s = sweeps[-1].sweep_s, bands[-1].read_at_s
        print(
            f"Scan to margin: {measured_s - pressed_s - sweep_s:.2f} s more than the sweep's "
            f"{sweep_s:.2f} s ({last_s - sweep_s - pressed_s:.2f} s before it; after it, the "
            f"overlay in {drawn_s - last_s:.2f} s and the margin in {measured_s - last_s:.2f} s), "
            f"longest stall {max(*stalls_ms, watch.stall_ms):.0f} ms"
        )


def time_files(window, folder):
    from hsiscope.workflows.files.exporting import export_cube

    session, model, shown = window.session, window.model, window.session.shown

    def export(progress):
        export_cube(shown.opened, folder / "export.ome.tif", shown.layers, progress=progress)

    timed("export", lambda: session.run_task("Exporting", export, id), lambda: not session.has_task)
    timed(
        "opening a scan",
        lambda: session.open_cube(session.scans[0].path),
        lambda: session.shown.path != shown.path and session.shown.picture is not None,
    )
    timed("assessing it", model.assess_shown, lambda: not model.is_assessing)


def time_training(window):
    from hsiscope.gui.train.workspace import TrainWorkspace

    train, errors = window.workspace(TrainWorkspace), []
    window.session.failed.connect(errors.append)
    timed("opening Train", lambda: window.turn_to(TrainWorkspace), lambda: train.classes.items)
    timed("training, to its first point", train.train_button.click, lambda: train.curves.points)
    ends_s = time.perf_counter() + TRAINING_S
    timed("  with live curves", lambda: None, lambda: time.perf_counter() > ends_s)
    timed("  and cancelled", train.cancel, lambda: not train.unfinished_work())
    train.recipe.names.setCurrentText("lda")
    for name, button in (
        ("training lda", train.train_button),
        ("cross-validating lda", train.validation.start_button),
    ):
        timed(name, button.click, lambda: not train.unfinished_work())
    assert not errors, errors


def main(folder):
    os.environ["HSISCOPE_HOME"] = str(folder)
    keep_blas_single_threaded()
    bare_s = best_of_five_s("-c", BARE)
    print(f"window drawn: {best_of_five_s('-c', START):.2f} s (bare Qt: {bare_s:.2f} s)")
    from hsiscope.gui.application import make_application
    from hsiscope.gui.main_window import MainWindow

    make_application()
    window = MainWindow()
    window.show()
    time_scans(window)
    time_files(window, folder)
    time_training(window)
    window.close_now()
    print(f"--help: {best_of_five_s('-m', 'hsiscope', '--help'):.2f} s")
    info_s = best_of_five_s("-m", "hsiscope", "info", window.session.shown.path)
    print(f"info: {info_s:.2f} s (importing numpy: {best_of_five_s('-c', 'import numpy'):.2f} s)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
