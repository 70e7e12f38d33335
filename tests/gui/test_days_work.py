"""A laboratory's day in one window, in short: scan, label, train, validate, report, export."""

import csv
import json
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import psutil
import pytest
import tifffile
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QDoubleSpinBox, QLabel

from hsiscope.gui.filing_dialogs import SubjectDialog
from hsiscope.gui.margins.workspace import MarginsWorkspace
from hsiscope.gui.open_dialog import OpenDialog
from hsiscope.gui.review.workspace import ReviewWorkspace
from hsiscope.gui.scan.workspace import ScanWorkspace
from hsiscope.gui.train.workspace import TrainWorkspace
from hsiscope.study.study import Study
from tests.bench import FEW_BANDS, rig_with
from tests.foreign_files import counts, write_envi
from tests.gui.held_sweeps import HELD_BANDS, sweeps_held
from tests.gui.reviewer import drag, open_slide, transfer_outlines
from tests.histology.phantom_slides import section_of


class Day:
    def __init__(self, user, folder, opened):
        self.user, self.folder, self.opened = user, folder, opened
        self.window = user.launch(rig=rig_with(), protocol=FEW_BANDS)
        self.session, self.scan = self.window.session, self.window.workspace(ScanWorkspace)
        self.errors = []
        self.session.failed.connect(self.errors.append)

    def turn_to(self, kind):
        self.window.turn_to(kind)
        return self.window.workspace(kind)

    def sweep(self, patient, specimen, interruption=None):
        user, scan, session, before = self.user, self.scan, self.session, len(self.session.scans)
        user.until(scan.scan_button.isEnabled)
        user.type(scan.specimen.patient, patient)
        user.type(scan.specimen.specimen, specimen)
        user.click(scan.scan_button)
        with sweeps_held() if interruption else nullcontext():
            user.answer("Yes, scan")
            if interruption:
                user.until(lambda: session.shown and session.shown.bands_committed == HELD_BANDS)
                interruption()
            user.until(lambda: scan.result.text() and len(session.scans) > before)
        user.until(lambda: not session.is_camera_busy)

    def scan_specimens(self):
        user, scan = self.user, self.scan
        user.click(scan.references.button)
        self.sweep("Ann", "A", lambda: user.click(scan.activity.cancel_button))
        self.sweep("Ann", "B", lambda: psutil.Process(scan.bench.worker.pid).kill())
        assert "crashed or stopped answering" in self.errors.pop()
        for patient in ("Ann", "Bob", "Cyd"):
            self.sweep(patient, "C")
        assert [each.complete for each in self.session.scans] == [False] * 2 + [True] * 3

    def label_and_register(self):
        user, study, entry = self.user, self.session.study, self.session.scans[-1]
        slide, outlines, _ = section_of(truth := tifffile.imread(entry.labels), self.folder)
        review = self.turn_to(ReviewWorkspace)
        review.turn_to(page := review.histology)
        open_slide(user, page, slide, outlines)
        transfer_outlines(user, page, study, entry, truth)

        review.turn_to(review.labels)
        user.click(review.labels.toolbox.buttons["eraser"])
        drag(self.window.viewer.image, (88, 60), (88, 116))
        user.until(lambda: len(study.label_revisions(entry.id)) == 3)
        assert not tifffile.imread(study.scan(entry.id).labels)[88, 60:116].any()

    def train_and_validate(self):
        user, train = self.user, self.turn_to(TrainWorkspace)
        card = train.validation
        user.until(lambda: train.classes.items)
        assert train.specimens.summary.text() == "3 of 3 scans, from 3 patients."
        train.recipe.names.setCurrentText("lda")
        user.click(card.start_button)
        assert train.unfinished_work() == "Cross-validation"
        user.click(card.activity.cancel_button)
        user.click(card.start_button)
        user.until(lambda: not train.unfinished_work())
        assert self.errors == []
        user.click(card.report_button)
        with (self.opened[-1].parent / "patients.csv").open(encoding="utf-8") as file:
            rows = [each for each in csv.DictReader(file) if each["level"] == "pixel"]
        aucs = [float(r["auc"]) for r in rows if float(r["boundary_mm"]) == 0 and r["auc"]]
        assert float(card.table.topLevelItem(0).text(1)) == pytest.approx(np.mean(aucs), abs=1e-3)
        assert card.caption.text().startswith("3 simulated phantoms in 3 folds.")

        user.click(train.train_button)
        user.click(train.models.use_button)
        user.until(lambda: self.window.model.name == "Model 1")

    def report_a_margin(self):
        user = self.user
        self.turn_to(ScanWorkspace)
        self.sweep("Dee", "D")
        margins = self.turn_to(MarginsWorkspace)
        user.click(margins.orientation_card.direction_button)
        canvas = margins.panel.canvas
        beside_the_middle = canvas.rect().center() + QPoint(60, 0)
        user.qtbot.mouseClick(canvas, Qt.MouseButton.LeftButton, pos=beside_the_middle)
        user.until(lambda: margins.state.notes.orientation.axes and margins.state.is_current)
        user.type(margins.pathologist_card.name, "A. Name")
        user.click(margins.pathologist_card.sign_button)
        user.click(margins.display_button)
        user.until(lambda: "confirmed by A. Name" in margins.display.panel.readout.text)
        assert "Dee" in margins.display.panel.readout.text
        margins.display.close()
        user.click(margins.report_button)
        user.click(margins.open_button)
        assert self.opened[-1].read_bytes().startswith(b"%PDF")
        assert json.loads(self.opened[-1].with_suffix(".json").read_bytes())["simulated"]

    def export_the_study(self):
        (out := self.folder / "set").mkdir()
        self.window.files.exports.study_action.trigger()
        self.user.pick(out)
        self.user.until(lambda: list(out.glob("*.csv")) and not self.session.has_task)
        with next(out.glob("*.csv")).open(encoding="utf-8-sig") as file:
            patients = {each["patient"] for each in csv.DictReader(file)}
        assert len(patients) == 4
        assert not patients & {"Ann", "Bob", "Cyd", "Dee"}

    def import_a_cube_with_no_pixel_size(self):
        user, session = self.user, self.session
        self.window.files.imports.import_action.trigger()
        user.pick(write_envi(self.folder / "foreign.hdr", counts().astype("f4") / 65535))
        user.click(user.dialog(OpenDialog).accept_button)
        dialog = user.dialog(SubjectDialog)
        assert any("never joins" in each.text() for each in dialog.findChildren(QLabel))
        user.type(dialog.fields["patient"], "Eve")
        size = dialog.findChild(QDoubleSpinBox)
        dialog.activateWindow()
        user.until(dialog.isActiveWindow)
        size.setFocus(Qt.FocusReason.MouseFocusReason)
        user.until(size.lineEdit().hasSelectedText)
        user.qtbot.keyClicks(size, "40")
        user.click(dialog.accept_button)
        user.until(lambda: session.shown and session.shown.scan.subject.patient == "Eve")
        assert session.shown.opened.cube.info.pixel_size_um == 40
        user.until(lambda: len(session.scans) == 1)  # real tissue never joins the phantoms


def test_a_days_work(user, tmp_path, monkeypatch, caplog):
    opened = []
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr(
        QDesktopServices, "openUrl", lambda url: opened.append(Path(url.toLocalFile())) or True
    )
    day = Day(user, tmp_path, opened)
    day.scan_specimens()
    phantoms = day.session.study.folder
    day.label_and_register()
    day.train_and_validate()
    day.report_a_margin()
    day.export_the_study()
    day.import_a_cube_with_no_pixel_size()
    assert day.errors == []

    patient = day.session.shown.scan.subject.patient
    day.session.run_task("Failing", lambda _: {}[patient], print)
    user.until(day.window.banner.isVisible)
    assert "unexpected" in day.window.banner.text.text()
    assert "Unexpected KeyError" in caplog.text
    assert patient not in caplog.text

    day.window.close_now()
    assert len(Study(phantoms).scans()) == 6
