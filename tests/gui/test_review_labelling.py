import subprocess
import sys

import numpy as np
import pytest
import tifffile
from PIL import Image
from PySide6.QtCore import Qt

from hsiscope.core.errors import InputError
from hsiscope.core.labels import LabelImage
from hsiscope.formats.label_image import read_labels
from hsiscope.gui.filing_dialogs import SubjectDialog
from hsiscope.gui.review.class_card import ClassDialog
from hsiscope.gui.review.label_files import CodesDialog
from hsiscope.gui.review.workspace import ReviewWorkspace
from hsiscope.study.study import Study
from hsiscope.workflows.files.opening import OpenOptions
from tests.gui.reviewer import drag, open_review
from tests.spectra.phantom_cubes import strokes

CONTROL = Qt.KeyboardModifier.ControlModifier


class Desk:
    """The Labels page on a margin piece whose true labels have been set aside."""

    def __init__(self, user, study):
        self.user, self.study, self.scan = user, study, study.scans()[2]
        self.truth = read_labels(self.scan.labels)
        study.add_labels(self.scan.id, LabelImage(self.truth.codes * 0, self.truth.classes), "")
        self.window, self.review = open_review(user, self.scan.path, "labels")
        self.page, self.image = self.review.labels, self.window.viewer.image

    def press(self, keys, *modifiers):
        self.user.qtbot.keyClicks(self.window, keys, *modifiers)

    def saved(self):
        """The codes on disk, once every edit so far has got there."""
        self.user.until(
            lambda: self.review.editor.open and not self.review.editor.open.saves_pending
        )
        return tifffile.imread(self.study.label_revisions(self.scan.id)[-1].path)

    def source(self):
        self.saved()
        return self.study.label_revisions(self.scan.id)[-1].source

    def is_by_model(self):
        self.saved()
        return read_labels(self.study.label_revisions(self.scan.id)[-1].path).by_model


@pytest.fixture
def desk(user, phantom_study):
    return Desk(user, phantom_study)


def test_each_tool_is_saved_as_it_is_used_and_can_be_undone_and_restored(user, desk):
    desk.press("d3[[[")
    drag(desk.image, (20, 10), (20, 40), release=False)
    assert desk.image.overlay.image[20, 25, :3].tolist() == [255, 214, 10]
    drag(desk.image, (20, 10), (20, 40))
    brushed = desk.saved()
    assert np.flatnonzero(brushed[:, 25] == 3).tolist() == [18, 19, 20, 21, 22]
    desk.press("e")
    drag(desk.image, (10, 25), (30, 25))
    assert desk.saved()[20, [20, 25, 30]].tolist() == [3, 0, 3]
    desk.press("2p")
    for corner in ((50, 10), (50, 30), (70, 30), (90, 90)):
        drag(desk.image, corner)
    user.qtbot.keyClick(desk.window, Qt.Key.Key_Backspace)
    user.qtbot.keyClick(desk.window, Qt.Key.Key_Return)
    assert np.sum(desk.saved() == 2) == pytest.approx(200, abs=25)
    desk.press("1l")
    desk.page.protect_box.click()
    drag(desk.image, (45, 5), (45, 35), (75, 35), (75, 5))
    assert desk.saved()[[52, 68], [28, 12]].tolist() == [2, 1]
    assert desk.source() == "drawn; last edit: lasso"

    everything = desk.saved()
    desk.press("zzzzzz", CONTROL)
    assert not desk.saved().any()
    desk.press("yyyy", CONTROL)
    np.testing.assert_array_equal(desk.saved(), everything)

    history = desk.page.history
    history.list.setCurrentRow(history.list.count() - 3)
    user.until(lambda: desk.window.viewer.layers.preview)
    np.testing.assert_array_equal(desk.window.viewer.layers.preview.labels.codes, brushed)
    np.testing.assert_array_equal(desk.saved(), everything)
    user.click(history.restore_button)
    np.testing.assert_array_equal(desk.saved(), brushed)
    assert desk.window.viewer.layers.preview is None


def test_wand_preview_and_prediction_become_labels_only_when_asked(user, desk):
    desk.press("1w")
    drag(desk.image, (2, 2))
    user.until(lambda: desk.window.session.shown.labels.codes.any())
    assert np.mean((desk.saved() == 1) == (desk.truth.codes == 1)) > 0.97
    drawn, kept = strokes(desk.truth.codes, 0), desk.review.editor.open
    desk.review.editor.change(LabelImage(drawn, desk.truth.classes), kept.history.provenance)
    desk.press("q")
    user.until(lambda: desk.window.viewer.layers.preview)
    np.testing.assert_array_equal(desk.saved(), drawn)
    user.click(desk.page.suggestions.accept_button)
    assert np.mean(desk.saved() == desk.truth.codes) > 0.85
    assert desk.source() == "drawn + quick classifier; last edit: accepted"
    desk.press("e")
    drag(desk.image, (10, 25), (30, 25))
    assert desk.is_by_model()

    desk.press("zz", CONTROL)
    assert not desk.is_by_model()
    user.until(lambda: desk.window.model.card)
    desk.window.model.assess_shown()
    user.until(lambda: desk.window.session.shown.prediction)
    np.testing.assert_array_equal(desk.saved(), drawn)
    user.click(desk.page.suggestions.prediction_button)
    prediction = desk.window.session.shown.prediction
    np.testing.assert_array_equal(desk.saved(), np.where(drawn, drawn, prediction.labels.codes))
    assert desk.source().startswith(f"drawn + model {prediction.model_id}")
    assert desk.is_by_model()


def test_a_correction_is_listed_but_is_not_the_labels_until_it_is_restored(user, phantom_study):
    scan = phantom_study.scans()[2]
    truth = read_labels(scan.labels)
    phantom_study.add_correction(scan.id, LabelImage(truth.codes[::-1], truth.classes, True))
    _, review = open_review(user, scan.path, "labels")
    history = review.labels.history
    user.until(lambda: history.list.count() == 2)
    assert history.list.currentRow() == 1
    history.list.setCurrentRow(0)
    user.until(history.restore_button.isVisible)
    user.click(history.restore_button)
    user.until(lambda: phantom_study.scan(scan.id).labels != scan.labels)
    assert read_labels(phantom_study.scan(scan.id).labels).by_model


def test_classes_and_files(user, desk, tmp_path):
    user.click(desk.page.classes.add_button)
    dialog = user.dialog(ClassDialog)
    user.type(dialog.name, "Tumor")
    user.click(dialog.accept_button)
    assert "no other" in dialog.problem.text()
    user.type(dialog.name, "<b>carcinoma")
    user.click(dialog.accept_button)
    desk.page.toolbox.buttons["brush"].click()
    drag(desk.image, (50, 50))
    assert desk.saved()[50, 50] == 4
    added = read_labels(desk.study.label_revisions(desk.scan.id)[-1].path).classes[-1]
    assert (added.name, added.role) == ("<b>carcinoma", "malignant")

    user.click(desk.page.history.export_button)
    user.pick(tmp_path / "out.png")
    user.until(lambda: (tmp_path / "out.png").exists())
    user.click(desk.page.classes.remove_button)
    assert not desk.saved().any()
    exported = read_labels(tmp_path / "out.png")
    assert exported.classes[-1].name == added.name
    Image.fromarray(exported.codes).save(tmp_path / "bare.png")
    user.click(desk.page.history.import_button)
    user.pick(tmp_path / "bare.png")
    dialog = user.dialog(CodesDialog)
    user.type(dialog.field, "4=ink")
    user.click(dialog.accept_button)
    user.until(lambda: desk.window.session.shown.labels.codes.any())
    assert (desk.saved()[50, 50], desk.source()) == (4, "imported")


def test_a_failed_save_is_kept_across_scans_and_a_stroke_never_crosses(user, desk, monkeypatch):
    def full(*_):
        raise InputError("No space left on device.")

    session, other = desk.window.session, desk.study.scans()[0]
    desk.press("d")
    with monkeypatch.context() as patch:
        patch.setattr(Study, "add_labels", full)
        drag(desk.image, (50, 50))
        assert not desk.saved().any()
    assert "No space" in desk.window.banner.text.text()
    assert desk.review.unfinished_work()

    drag(desk.image, (10, 10), (10, 30), release=False)
    for scan in (other, desk.scan):
        session.open_cube(scan.path)
        user.until(
            lambda s=scan: desk.review.editor.open and desk.review.editor.open.scan_id == s.id
        )
        user.qtbot.mouseRelease(desk.image.viewport(), Qt.MouseButton.LeftButton)
    assert len(desk.study.label_revisions(other.id)) == 1
    assert session.shown.labels.codes[50, 50] == 3
    assert "No space" in desk.window.banner.text.text(), "opening a scan mends no failed save"
    user.click(desk.page.history.retry_button)
    assert desk.saved()[50, 50] == 3
    assert not desk.review.unfinished_work()
    assert desk.window.banner.isHidden()


def test_closing_at_once_loses_no_stroke(desk):
    desk.press("d")
    for row in range(5, 100, 10):
        drag(desk.image, (row, 50))
    desk.window.close()
    assert len(desk.study.label_revisions(desk.scan.id)) == 12


def test_a_loose_cube_is_labelled_by_way_of_a_study(user, tmp_path):
    np.save(tmp_path / "a.npy", np.random.default_rng(0).random((40, 40, 5), np.float32))
    window = user.launch()
    window.session.open_cube(tmp_path / "a.npy", OpenOptions(wavelengths="500:700:50"))
    review = window.workspace(ReviewWorkspace)
    user.until(review.cube_card.isVisible)
    review.turn_to(review.labels)
    assert not review.labels.toolbox.isEnabled()
    user.click(review.labels.needs_study.add_button)
    dialog = user.dialog(SubjectDialog)
    user.type(dialog.fields["patient"], "P1")
    user.click(dialog.accept_button)
    user.until(lambda: window.viewer.image.picture.image is not None and review.editor.open)
    user.click(review.labels.toolbox.buttons["brush"])
    drag(window.viewer.image, (20, 20))
    user.until(lambda: window.session.scans and window.session.scans[0].labels)


def test_labelling_needs_no_torch():
    code = "import sys, hsiscope.spectra.suggesting; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
