import json
import sys
from pathlib import Path

import pytest
from PIL import Image
from pypdf import PdfReader
from PySide6.QtCore import QPointF, Qt
from PySide6.QtPrintSupport import QPrintDialog
from PySide6.QtWidgets import QComboBox, QLineEdit, QPushButton

from hsiscope.gui.margins.dialogs import DetailsDialog, SchemeDialog
from hsiscope.gui.margins.workspace import MarginsWorkspace
from hsiscope.gui.scan.workspace import ScanWorkspace
from hsiscope.margins.wording import figure
from hsiscope.study.entries import Subject
from hsiscope.workflows.margins.cases import measure_file
from tests.bench import SMALL_SWEEP, rig_with
from tests.margins.margin_shapes import NORMAL, predict_by_hand

LEFT = Qt.MouseButton.LeftButton


class Desk:
    """The Margins workspace, open on a scan whose prediction was drawn by hand."""

    def __init__(self, user, study):
        self.user, self.study = user, study
        self.scan, self.other = study.scans()[:2]
        self.field = predict_by_hand(study, self.scan)
        predict_by_hand(study, self.other, 0.55)
        self.window = user.launch(study.folder, rig_with(), SMALL_SWEEP)
        self.margins = self.window.workspace(MarginsWorkspace)
        self.window.turn_to(MarginsWorkspace)
        user.until(lambda: self.window.session.scans)
        self.open(self.scan)

    def open(self, scan):
        state = self.margins.state
        self.window.session.open_cube(scan.path)
        self.user.until(
            lambda: (
                state.is_current
                and state.sheet.images
                and state.sheet.case.source.path == scan.path
            )
        )

    def reads(self, text, panel=None):
        self.user.until(lambda: text in (panel or self.margins.panel).readout.text)

    def drag(self, *places_mm):
        canvas, qtbot = self.margins.panel.canvas, self.user.qtbot
        points = [QPointF(*canvas.on_screen(self.field.at(*each))).toPoint() for each in places_mm]
        qtbot.mousePress(canvas, LEFT, pos=points[0])
        for point in points[1:]:
            qtbot.mouseMove(canvas, point)
        qtbot.mouseRelease(canvas, LEFT, pos=points[-1])
        self.user.until(lambda: self.margins.state.is_current)

    def saved(self):
        self.margins.state.flush()
        return measure_file(self.scan.path)


@pytest.fixture
def desk(user, phantom_study):
    desk = Desk(user, phantom_study)
    yield desk
    assert desk.window.banner.isHidden(), desk.window.banner.text.text()


def test_a_few_clicks_orient_the_result_and_one_reports_it(user, desk):
    card = desk.margins.orientation_card
    desk.reads("3 o'clock in the picture")
    user.click(card.direction_button)
    desk.drag((4, 0))
    user.click(card.marker_button)
    desk.drag((-2.5, 4.3))
    desk.reads("2.5 mm\nanterior edge, 4 o'clock from the long suture")

    user.click(card.cut_button)
    desk.drag((0, 0), (1, 0))
    assert "not along the edge" in desk.margins.panel.instruction.text()
    desk.drag((0, 5), (5, 0), (0, -5))
    assert "anterior edge" not in desk.margins.panel.readout.text
    assert desk.saved().margins.closest_mm == pytest.approx((25 + 0.95**2) ** 0.5 - 1.5, abs=0.1)
    user.click(card.undo_button)
    desk.reads("2.5 mm")

    user.click(card.details_button)
    dialog = user.dialog(DetailsDialog)
    user.type(dialog.inks["blue"], "anterior")
    user.click(dialog.accept_button)
    user.click(desk.margins.measure_card.scheme_button)
    dialog = user.dialog(SchemeDialog)
    dialog.near.setValue(6)
    user.click(dialog.accept_button)
    assert "must be larger" in dialog.problem.text()
    dialog.near.setValue(3)
    user.click(dialog.accept_button)
    desk.reads("under 3 mm")

    user.click(desk.margins.report_button)
    user.until(lambda: desk.margins.report_path)
    values = json.loads(Path(desk.margins.report_path).with_suffix(".json").read_bytes())
    assert values["headline"] == "2.5 mm, anterior edge (blue ink), 4 o'clock from the long suture"
    assert values["status"] == desk.saved().margins.status == "under 3 mm"


def test_the_screen_says_when_own_normal_was_used_and_drops_it_if_that_is_moved(user, desk):
    assert "own normal" not in desk.margins.panel.readout.text
    prediction = desk.field.prediction(own_normal=True, normal_scan=desk.scan.id)
    desk.study.add_prediction(desk.other.id, prediction)
    desk.open(desk.other)
    desk.reads("with own normal")
    user.click(desk.margins.display_button)
    desk.reads("2.5 mm", desk.margins.display.panel)
    desk.study.move_scan(desk.scan.id, Subject("Someone else", "S"))
    desk.window.session.refresh_study()
    desk.reads("another patient's")
    assert "2.5 mm" not in desk.margins.display.panel.readout.text


def test_a_direction_is_taken_from_the_specimen_and_not_from_a_crumb(user, desk):
    crumbed = desk.field.disc(NORMAL, 0.8, 6.2, 2).prediction()
    desk.window.session.update_shown(desk.scan.path, prediction=crumbed)
    user.until(lambda: "Pieces" in desk.margins.measure_card.figures.text())
    user.click(desk.margins.orientation_card.direction_button)
    desk.drag((6, 0))
    desk.reads("anterior edge")


def test_the_ruler_the_bare_tissue_and_the_threshold(user, desk):
    panel, card = desk.margins.panel, desk.margins.measure_card
    user.click(panel.ruler_button)
    desk.drag((-3, 0), (0, 4))
    assert panel.canvas.ruler_text == "5.0 mm"

    def is_tumor_drawn():
        image = panel.canvas.grab().toImage()
        middle = round(panel.canvas.on_screen(desk.field.at(0, 0))[1])
        return any(image.pixelColor(x, middle).name() == "#ffd60a" for x in range(image.width()))

    assert is_tumor_drawn()
    user.click(panel.bare_button)
    assert not is_tumor_drawn()

    faint = desk.field.disc(NORMAL, 0.8, -3.65, malignancy=0.45).prediction()
    desk.window.session.update_shown(desk.scan.path, prediction=faint)
    desk.reads("–2.5 mm")
    assert is_tumor_drawn(), "a new result is never hidden"
    for percent in (45, 30, 15):
        card.slider.setValue(percent)
    desk.reads("Threshold changed to 0.15")
    assert "under 1 mm" in panel.readout.text
    desk.open(desk.other)
    assert "Threshold" not in panel.readout.text


def test_a_correction_reaches_the_surgeon_and_the_study_only_once_it_is_signed(user, desk):
    card, display = desk.margins.pathologist_card, desk.margins.display
    user.click(desk.margins.display_button)
    user.click(card.remove_button)
    desk.drag((-3, 3), (4, 3), (4, -3), (-3, -3))
    desk.reads("No tumor detected")
    assert "2.5 mm" in display.panel.readout.text
    assert desk.saved().review is None
    assert not desk.margins.report_button.isEnabled()
    assert not card.sign_button.isEnabled()

    desk.open(desk.other)
    assert "2.5 mm" in display.panel.readout.text, "browsing must not change the surgeon's screen"
    assert desk.margins.unfinished_work()
    desk.open(desk.scan)
    user.type(card.name, "A. Name")
    user.click(card.sign_button)
    desk.reads("corrected by A. Name", display.panel)
    assert desk.saved().margins.status == "no tumor detected"

    user.click(card.withdraw_button)
    user.answer("Back to the prediction")
    desk.reads("2.5 mm", display.panel)
    user.click(card.sign_button)
    desk.reads("confirmed by A. Name")
    assert desk.saved().review.name == "A. Name"


def test_the_surgeons_screen_goes_blank_for_a_new_scan_unless_held(user, desk):
    window, display = desk.window, desk.margins.display
    scan, texts = window.workspace(ScanWorkspace), []
    window.session.scan_started.connect(lambda _: texts.append(display.panel.readout.text))
    user.click(desk.margins.display_button)
    assert display.isFullScreen()
    window.turn_to(ScanWorkspace)
    user.until(lambda: window.model.card)
    user.click(scan.references.button)

    def sweep(specimen):
        user.until(scan.scan_button.isEnabled)
        user.type(scan.specimen.specimen, specimen)
        user.click(scan.scan_button)
        with user.qtbot.waitSignal(desk.margins.state.scan_measured, timeout=60_000):
            user.answer("Yes, scan")
        return desk.study.scans()[-1]

    first = sweep("First")
    assert texts == [""]
    (recorded,) = desk.study.notes(first.id, "margins")
    margins = measure_file(first.path).margins
    assert recorded.value["status"] == margins.status != "not assessed"
    desk.reads(figure(margins), display.panel)

    user.click(display.hold_button)
    sweep("Second")
    for text in (texts[1], display.panel.readout.text):
        assert "First" in text
        assert "not the latest" in text
    user.click(display.hold_button)
    assert "Second" in display.panel.readout.text

    desk.study.set_trashed(desk.study.scans()[-1].id, True)
    window.session.refresh_study()
    user.until(lambda: not display.panel.readout.text)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the dialog is the system's own")
def test_the_printed_page_is_the_report(user, desk, tmp_path):
    user.click(desk.margins.print_button)
    dialog = user.dialog(QPrintDialog)
    printers = dialog.findChild(QComboBox, "printers")
    printers.setCurrentIndex(printers.count() - 1)
    assert "PDF" in printers.currentText()
    dialog.findChild(QLineEdit, "filename").setText(str(tmp_path / "paper.pdf"))
    user.click(next(each for each in dialog.findChildren(QPushButton) if each.text() == "&Print"))
    user.until(lambda: "paper.pdf" in desk.window.statusBar().currentMessage())

    (page,) = PdfReader(tmp_path / "paper.pdf").pages
    written = Image.open(desk.margins.report_path.with_suffix(".png"))
    assert page.images[0].image.convert("RGB").tobytes() == written.convert("RGB").tobytes()
