"""How long a full frame's margins take to measure, and to redraw at another threshold.

The baseline is the usual recipe in SciPy, which gives only the closest distance.

Run from the checkout: python -m tests.benchmarks.margin_speed
"""

import os
import statistics
import tempfile
import time
from pathlib import Path

from scipy import ndimage

from hsiscope.workflows.margins.cases import measure
from hsiscope.workflows.margins.sources import Source
from hsiscope.workflows.models.assessing import DEMO, load_predictor
from tests.benchmarks.margin_table import scanned_patients

PHANTOMS = 6
THRESHOLDS = (0.2, 0.35, 0.65, 0.8)


def seconds(work, *arguments):
    started_s = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started_s


def baseline(codes):
    depth_px = ndimage.distance_transform_edt(ndimage.binary_fill_holes(codes > 1))
    return depth_px[codes == 3].min(initial=codes.size)


def main():
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from PySide6.QtWidgets import QApplication

    from hsiscope.gui.margins.panel import MarginPanel
    from hsiscope.gui.margins.sheet import prepare_sheet
    from hsiscope.spectra.picture import pseudo_rgb
    from hsiscope.workflows.margins.reporting import write_report

    application, panel = QApplication([]), MarginPanel(is_large=True)
    panel.resize(1920, 1080)
    panel.show()
    application.processEvents()

    def redraw(sheet, threshold):
        case = measure(sheet.case.source, sheet.case.notes, threshold, sheet.case)
        panel.show_sheet(prepare_sheet(case, sheet.picture, sheet))
        panel.repaint()

    predictor, times_s = load_predictor(DEMO), {}

    def timed(name, work, *arguments):
        times_s.setdefault(name, []).append(seconds(work, *arguments))

    for _, cube, _ in scanned_patients(range(920_000, 920_000 + PHANTOMS), binning=1):
        prediction, picture = predictor.predict(cube), pseudo_rgb(cube)[0]
        source = Source(Path("phantom"), prediction.pixel_size_um, True, prediction)
        sheet = prepare_sheet(measure(source), picture)
        for threshold in THRESHOLDS:
            timed(
                "Baseline: fill holes and a distance transform", baseline, prediction.labels.codes
            )
            timed("Measure (target 0.15 s)", measure, source)
            timed(
                "Redraw at 1920 x 1080 for another threshold (target 0.1 s)",
                redraw,
                sheet,
                threshold,
            )
            timed("The part of that on the event loop (limit 0.05 s)", panel.repaint)
        with tempfile.TemporaryDirectory() as folder:
            timed("Report, given the picture", write_report, sheet.case, Path(folder), picture)
    print("| Full frame | Median s | Worst s |\n|---|---|---|")
    for name, each in times_s.items():
        print(f"| {name} | {statistics.median(each):.3f} | {max(each):.3f} |")


if __name__ == "__main__":
    main()
