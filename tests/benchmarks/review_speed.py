"""The Review workspace on a full frame: `python -m tests.benchmarks.review_speed`.

Run it on a display, or with QT_QPA_PLATFORM=offscreen.
"""

import os
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QApplication

from hsiscope.acquisition.devices import Phantom
from hsiscope.acquisition.protocol import Protocol
from hsiscope.acquisition.rig import Rig
from hsiscope.acquisition.runner import SweepRunner
from hsiscope.core.labels import LabelImage
from hsiscope.core.threads import single_threaded_blas
from hsiscope.gui.application import make_application
from hsiscope.gui.main_window import MainWindow
from hsiscope.gui.review.workspace import ReviewWorkspace
from hsiscope.spectra.regions import region_spectra
from hsiscope.study.entries import Subject
from hsiscope.study.study import Study
from hsiscope.workflows.scans.recording import record_scan
from hsiscope.workflows.scans.simulating import ensure_references
from tests.bench import rig_with
from tests.benchmarks.window import Watch, timed
from tests.gui.reviewer import LEFT, drag, send
from tests.spectra.phantom_cubes import strokes

PATH = [(520 + int(300 * np.sin(t)), 700 + int(400 * np.cos(t))) for t in np.linspace(0, 6, 200)]


def full_frame(folder):
    study = Study.open_or_create(folder)
    with Rig(rig_with()) as rig:
        runner = SweepRunner(rig, Protocol(reference_frames=1))
        ensure_references(runner, study)
        truth = rig.place(Phantom(1, "resection"))
        record_scan(runner, study, Subject("P", "S"), truth=truth.labels)
    return study.scans()[0], truth.labels


class Paints(QObject):
    """Counts how often a view is really painted."""

    def __init__(self, view):
        super().__init__()
        self.count = 0
        view.viewport().installEventFilter(self)

    def eventFilter(self, _, event):
        self.count += event.type() == QEvent.Type.Paint
        return False

    def wait(self, earlier):
        while self.count == earlier:
            QApplication.processEvents()
            time.sleep(0.0001)


def rate(name, viewer, held):
    """Each update is waited for and painted before the next move."""
    times_s, plot, image = [], Paints(viewer.plot), Paints(viewer.image)
    for pixel in PATH:
        started_s, before, painted = (
            time.perf_counter(),
            viewer.plot.cursor_curve.yData,
            image.count,
        )
        if held:
            send(viewer.image, QEvent.Type.MouseMove, pixel, held=LEFT)
        else:
            viewer.image.hovered.emit(pixel)
        while viewer.plot.cursor_curve.yData is before:
            plotted = plot.count
            QApplication.processEvents()
            time.sleep(0.0001)
        plot.wait(plotted)
        if held:
            image.wait(painted)
        times_s.append(time.perf_counter() - started_s)
    print(
        f"{name}: {1 / np.mean(times_s):.0f} updates a second "
        f"(95% within {1000 * np.percentile(times_s, 95):.0f} ms)"
    )


def measure_regions(review, cube):
    for side_px in (200, 1000):
        corners = [
            (100, 20),
            (100 + side_px, 20),
            (100 + side_px, 20 + side_px),
            (100, 20 + side_px),
        ]
        regions, name = review.spectra.regions, f"region of {side_px} x {side_px}"
        timed(
            f"{name}, plotted", partial(regions.add, corners), lambda r=regions: r.items[-1].spectra
        )
        first = regions.items[-1].spectra
        timed("  and exact", lambda: None, lambda r=regions: r.items[-1].spectra.is_exact)
        exact = region_spectra(cube, regions.items[-1].mask).mean
        started_s = time.perf_counter()
        np.nanmean(cube.read()[:, regions.items[-1].mask], axis=1)
        print(
            f"  the first was within {np.abs(first.mean / exact - 1).max():.2%}; reading the cube "
            f"and averaging takes {time.perf_counter() - started_s:.2f} s"
        )


def main(folder):
    os.environ["HSISCOPE_HOME"] = str(folder)
    scan, truth = full_frame(folder / "study")
    make_application()
    window = MainWindow(scan.path)
    window.show()
    viewer, review = window.viewer, window.workspace(ReviewWorkspace)
    Watch().until(lambda: viewer.image.picture.image is not None and window.model.card)
    window.turn_to(ReviewWorkspace)
    rate("hover spectrum", viewer, held=False)
    review.turn_to(review.spectra)
    measure_regions(review, window.session.shown.opened.cube)
    rate("hover spectrum beside two regions", viewer, held=False)
    maps = review.spectra.maps
    for index in range(1, maps.kind.count()):
        timed(
            maps.kind.itemText(index), partial(maps.kind.setCurrentIndex, index), lambda: maps.made
        )

    labels, editor = review.labels, review.editor
    timed("Labels page ready", partial(review.turn_to, labels), lambda: labels.spectral.classifier)
    labels.toolbox.buttons["brush"].click()
    drag(viewer.image, PATH[-1], release=False)
    rate("brush, with the hover spectrum", viewer, held=True)
    timed(
        "stroke saved", partial(drag, viewer.image, PATH[0]), lambda: not editor.open.saves_pending
    )
    editor.change(
        LabelImage(strokes(truth.codes, 0), truth.classes), editor.open.history.provenance
    )
    before = editor.open.history.labels
    labels.toolbox.buttons["wand"].click()
    timed(
        "wand",
        partial(drag, viewer.image, (500, 700)),
        lambda: editor.open.history.labels is not before,
    )
    editor.undo()
    Watch().until(lambda: not editor.open.saves_pending)
    timed("quick classifier", labels.suggestions.preview_box.click, lambda: viewer.layers.preview)
    window.close_now()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, single_threaded_blas():
        main(Path(scratch))
