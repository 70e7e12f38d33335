"""Opening, importing, browsing, watching and exporting in the real window."""

import numpy as np
import pytest
import scipy.io
import tifffile
from PIL import Image
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent

from hsiscope.gui.filing_dialogs import SubjectDialog
from hsiscope.gui.history_dialog import TableDialog
from hsiscope.gui.open_dialog import OpenDialog
from hsiscope.gui.preferences import Preferences
from hsiscope.study.entries import Subject
from hsiscope.study.pseudonyms import scan_pseudonyms
from hsiscope.workflows.files.exporting import export_cube
from hsiscope.workflows.files.opening import open_file
from tests.foreign_files import NM, counts, write_envi
from tests.small_studies import LABELS, add_scan


def drop(window, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(str(each)) for each in paths])
    buttons = (Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier)
    window.dropEvent(QDropEvent(QPointF(9, 9), Qt.DropAction.CopyAction, data, *buttons))


def listed(window):
    return [each.subject.describe() for each in window.browser.listed.scans]


def click_row(user, window, number):
    tree = window.browser.tree
    at = tree.visualRect(window.browser.listed.index(number)).center()
    user.qtbot.mouseClick(tree.viewport(), Qt.MouseButton.LeftButton, pos=at)
    wanted = window.browser.listed.scans[number].path
    user.until(lambda: window.session.shown and window.session.shown.path == wanted)


def test_a_raw_capture_opens_with_the_references_beside_it(user, shared_data):
    window = user.launch()
    drop(window, *(shared_data / "corn-kernel-raw").iterdir())
    dialog = user.dialog(OpenDialog)
    assert (dialog.dark.text(), dialog.white.text()) == (
        "dark_reference_crop.hdr",
        "white_reference_crop.hdr",
    )
    user.click(dialog.accept_button)
    user.until(lambda: window.viewer.image.picture.image is not None)
    assert window.session.shown.opened.cube.spectrum(15, 21)[100] == pytest.approx(
        0.18543, abs=1e-6
    )


def test_the_window_asks_what_a_file_leaves_open_and_imports_it(user, tmp_path):
    scipy.io.savemat(tmp_path / "two.mat", {"a": counts() + 1, "b": counts()})
    window = user.launch(tmp_path / "two.mat")
    dialog = user.dialog(OpenDialog)
    assert "several cubes" in dialog.question.text()
    dialog.variable.setCurrentText("b")
    user.type(dialog.wavelengths, "500:600:50")
    user.click(dialog.accept_button)
    user.until(lambda: "3 wavelengths" in dialog.problem.text())
    assert "--" not in dialog.question.text() + dialog.problem.text()
    user.type(dialog.wavelengths, "500:700:50")
    user.click(dialog.accept_button)
    user.until(lambda: window.session.shown)

    window.files.imports.import_action.trigger()
    filing = user.dialog(SubjectDialog)
    user.click(filing.accept_button)
    assert "patient id" in filing.problem.text()
    user.type(filing.fields["patient"], "<b>P")
    user.click(filing.accept_button)
    user.until(lambda: listed(window) == ["<b>P · two"] and window.session.shown.scan)
    cube = window.session.shown.opened.cube
    assert cube.info.wavelengths_nm == NM
    np.testing.assert_array_equal(cube.read().transpose(1, 2, 0), counts())


def test_a_truncated_file_gets_a_message_until_it_is_dismissed_or_mended(user, tmp_path):
    window = user.launch(path := write_envi(tmp_path / "c--1.hdr", counts(), lines=9))
    user.until(lambda: "truncated" in window.banner.text.text())
    assert not window.findChildren(OpenDialog)
    user.click(window.banner.dismiss_button)
    assert window.banner.isHidden()

    drop(window, path)
    user.until(window.banner.isVisible)
    drop(window, write_envi(path, counts()))
    user.click(user.dialog(OpenDialog).accept_button)
    user.until(lambda: window.session.shown)
    assert window.banner.isHidden()


def test_a_recent_file_is_remembered_without_waiting_for_the_disk(user, tmp_path):
    window = user.launch(path := write_envi(tmp_path / "c.hdr", counts()))
    user.click(user.dialog(OpenDialog).accept_button)
    user.until(lambda: window.session.shown)
    assert (window.session.preferences.recent(), Preferences().recent()) == ([path], [])
    window.close_now()
    assert (Preferences().recent(), Preferences().last_folder()) == ([path], tmp_path)


def test_the_browser_finds_moves_trashes_and_restores(user, study):
    ann, _, _ = (
        add_scan(study, Subject(*each)) for each in (("Ann", "x"), ("Bob", "x"), ("Bob", "y"))
    )
    study.add_labels(ann.id, LABELS, "brush")
    ((pseudonym, _),) = scan_pseudonyms(study, [ann])
    window = user.launch(study.folder)
    browser, actions = window.browser, window.browser.study_actions
    user.until(lambda: listed(window) == ["Bob · y", "Bob · x", "Ann · x"])
    user.until(lambda: browser.listed.thumbnail_of(ann))
    for typed, found in (("X bob", ["Bob · x"]), (pseudonym.patient, ["Ann · x"]), ("nobody", [])):
        user.type(browser.search, typed)
        assert listed(window) == found
    browser.search.clear()
    browser.filter.setCurrentText("Labelled")
    assert listed(window) == ["Ann · x"]
    browser.filter.setCurrentText("All scans")
    assert window.session.shown is None

    click_row(user, window, 0)
    actions.move_action.trigger()
    dialog = user.dialog(SubjectDialog)
    user.type(dialog.fields["patient"], "ANN")
    user.click(dialog.accept_button)
    user.until(lambda: listed(window)[0] == window.viewer.header.title.text() == "Ann · y")

    actions.trash_action.trigger()
    user.until(lambda: len(listed(window)) == 2 and window.session.shown is None)
    assert not actions.trash_action.isEnabled()
    browser.filter.setCurrentText("Trash")
    assert listed(window) == ["Ann · y"]
    user.click(actions.undo_button)
    user.until(lambda: listed(window) == [])
    assert len(study.scans()) == 3

    actions.history_action.trigger()
    history = user.dialog(TableDialog)
    assert history.table.model().index(0, 3).data() == "Took it out of the trash"
    history.reject()
    ann.path.unlink()
    actions.verify_action.trigger()
    assert "1 problem" in user.dialog(TableDialog).verdict.text()


def test_exports_keep_ids_only_when_asked_and_only_once(user, study, tmp_path):
    scan = add_scan(study, Subject("Secret", "x"))
    study.add_labels(scan.id, LABELS, "brush")
    window = user.launch(scan.path)
    exports = window.files.exports
    user.until(lambda: window.viewer.image.picture.image is not None and window.session.scans)
    exports.identified_action.trigger()
    for name in ("with.ome.tif", "without.ome.tif", "seen.png"):
        exports.cube_action.trigger()
        user.pick(tmp_path / name)
        user.until(lambda name=name: (tmp_path / name).exists() and not window.session.has_task)
    assert "Secret" in tifffile.tiffcomment(tmp_path / "with.ome.tif")
    assert "Secret" not in tifffile.tiffcomment(tmp_path / "without.ome.tif")
    with Image.open(tmp_path / "seen.png") as picture:
        assert picture.height > window.viewer.image.height()
    (tmp_path / "set").mkdir()
    exports.study_action.trigger()
    user.pick(tmp_path / "set")
    user.until(lambda: (tmp_path / "set" / "training.csv").exists())


def test_a_watched_folders_cube_is_imported_assessed_and_shown(user, phantom_study, tmp_path):
    (tmp_path / "in").mkdir()
    window = user.launch(phantom_study.folder)
    user.until(lambda: window.session.study)
    window.files.imports.watch_action.trigger()
    user.pick(tmp_path / "in")
    filing = user.dialog(SubjectDialog)
    user.type(filing.fields["patient"], "New")
    user.qtbot.keyClick(filing.fields["patient"], Qt.Key.Key_Return)
    user.click(user.dialog(OpenDialog).accept_button)
    user.until(window.files.imports.watcher.isVisible)
    export_cube(open_file(phantom_study.scans()[2].path), tmp_path / "in" / "piece.hdr", {})
    user.until(lambda: window.session.shown and window.session.shown.prediction)
    scan = window.session.shown.scan
    assert scan.subject.describe() == "New · piece"
    assert len(phantom_study.notes(scan.id, "margins")) == 1
    user.click(window.files.imports.watcher.stop_button)
    assert window.files.imports.watcher.isHidden()
