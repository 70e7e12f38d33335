"""The browser at 5,000 scans, and saving a brush stroke after 25,000 records.

python -m tests.benchmarks.large_study
"""

import os
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

from hsiscope.core.labels import STANDARD_CLASSES, LabelImage
from hsiscope.study.records import RecordFolder
from hsiscope.study.study import Study
from tests.small_studies import add_scan

SCANS, RECORDS = 5000, 25_000


def fill(folder):
    """One real scan, then records that list its file again and again."""
    study = Study.open_or_create(folder)
    file, records = study.journal.relative(add_scan(study).path), RecordFolder(folder / "records")
    record = records.read(2)
    for n in range(RECORDS):
        ids = {"scan": f"{n % SCANS:012x}", "patient": f"P{n // 5:04d}", "specimen": f"S{n % 5}"}
        origin = {"face": "1", "bands": 5, "source": "a.hdr", "fingerprint": "", "simulated": False}
        kind, more = (
            ("scan_imported", origin) if n < SCANS else ("labels_saved", {"source": "brush"})
        )
        record = records.write(n + 3, kind, {**ids, **more, "file": file}, {}, record.digest)


def took_ms(work):
    start = time.perf_counter()
    work()
    return 1000 * (time.perf_counter() - start)


def stroke_ms(study):
    codes = np.zeros((1040, 1392), np.uint8)
    codes[300:600, 400:900] = 3
    scan_id, labels = study.scans()[0].id, LabelImage(codes, STANDARD_CLASSES)
    return statistics.median(
        took_ms(lambda: study.add_labels(scan_id, labels, "brush")) for _ in range(15)
    )


def browse(folder):
    from PySide6.QtWidgets import QApplication

    from hsiscope.gui.session import Session
    from hsiscope.gui.study_browser import StudyBrowser
    from hsiscope.gui.theme import apply_theme

    application = QApplication([])
    apply_theme(application)
    browser = StudyBrowser(session := Session(application))
    browser.resize(260, 700)
    browser.show()
    application.processEvents()
    start, holds = time.perf_counter(), []
    session.open_study(folder)
    while not browser.listed.scans:
        holds.append(took_ms(application.processEvents))
        time.sleep(0.002)
    print(f"Listed in {time.perf_counter() - start:.2f} s; longest hold {max(holds):.0f} ms")
    bar = browser.tree.verticalScrollBar()
    steps = {
        "search": [lambda t=t: browser.search.setText(t) for t in ("p", "p0", "p04", "p041", "")],
        "filter": [lambda i=i: browser.filter.setCurrentIndex(i) for i in (1, 2, 3, 4, 5, 0)],
        "scroll": [lambda v=v: bar.setValue(v) for v in range(0, SCANS, 250)],
    }
    for name, actions in steps.items():
        times = [took_ms(lambda act=act: (act(), browser.grab())) for act in actions]
        median_ms = statistics.median(times)
        print(f"{name}, with redraw: median {median_ms:.0f} ms, worst {max(times):.0f} ms")
    session.shut_down()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(HSISCOPE_HOME=scratch, QT_QPA_PLATFORM="offscreen")
        small, large = Study.open_or_create(Path(scratch) / "small"), Path(scratch) / "large"
        add_scan(small)
        fill(large)
        print(
            f"Building the catalog from the records: {took_ms(lambda: Study(large)) / 1000:.1f} s"
        )
        print(f"Opening it again: {took_ms(lambda: Study(large)):.1f} ms")
        large_ms, small_ms = stroke_ms(Study(large)), stroke_ms(small)
        print(f"Saving a stroke: {large_ms:.0f} ms, against {small_ms:.0f} ms in a new study")
        browse(large)
