import csv

import numpy as np
import pytest
import tifffile
from PySide6.QtCore import QRectF, Qt
from scipy.ndimage import binary_erosion

from hsiscope.workflows.files.opening import open_file
from tests.gui.reviewer import drag, open_review


def test_regions_classes_views_maps_and_export(user, phantom_study, tmp_path):
    scan = phantom_study.scans()[2]
    window, review = open_review(user, scan.path, "spectra")
    page, viewer, values = review.spectra, window.viewer, open_file(scan.path).cube.read()
    assert review.spectra.selected is None
    user.click(page.toolbox.buttons["lasso"])
    drag(viewer.image, (40, 40), (40, 60), (60, 60), (60, 40))
    user.until(lambda: viewer.plot.mean_curves)
    mask = review.spectra.selected.mask
    assert (mask[50, 50], mask.sum()) == (True, pytest.approx(400, abs=45))
    mean = np.nanmean(values[:, mask], axis=1)
    np.testing.assert_allclose(viewer.plot.mean_curves[0].yData, mean, rtol=1e-4)
    page.view.setCurrentText("Absorbance")
    np.testing.assert_allclose(viewer.plot.mean_curves[0].yData, -np.log10(mean), rtol=1e-4)

    page.class_means.scan_box.click()
    page.class_means.study_box.click()
    user.until(lambda: len(viewer.plot.mean_curves) == 5)
    user.click(page.save_button)
    user.pick(tmp_path / "out.csv")
    user.until((tmp_path / "out.csv").exists)
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["band"] == "0"]
    assert [row["counted"] for row in rows] == ["pixels"] * 3 + ["patients"] * 2
    assert float(rows[0]["mean"]) == pytest.approx(-np.log10(mean[0]), rel=1e-4)

    page.maps.kind.setCurrentText("Spectral angle")
    user.until(lambda: viewer.backdrop)
    np.testing.assert_allclose(page.maps.made.reference, mean, rtol=1e-4)
    np.testing.assert_array_equal(viewer.image.picture.image, page.maps.made.picture())

    # Nothing of this page follows the user to another workspace, or to another scan.
    window.tabs.setCurrentIndex(0)
    assert (viewer.backdrop, viewer.plot.mean_curves, viewer.plot.view) == (None, [], "reflectance")
    window.session.open_cube(phantom_study.scans()[0].path)
    user.until(lambda: review.spectra.selected is None)
    assert window.banner.isHidden()


def test_a_second_scan_follows_the_first(user, phantom_study):
    first, second = phantom_study.scans()[2::3]
    window, review = open_review(user, first.path, "spectra")
    compare, viewer, cube = review.spectra.compare, window.viewer, open_file(second.path).cube
    user.click(compare.open_button)
    user.pick(second.path)
    user.until(compare.image.isVisible)
    shift = (cube.shape[1] - window.session.shown.opened.cube.shape[1]) // 2
    viewer.image.box.setRange(QRectF(40, 50, 20, 20), padding=0)
    assert compare.image.box.viewRect().center().toTuple() == pytest.approx(
        (50 + shift, 60 + shift)
    )
    viewer.image.hovered.emit((60, 50))
    expected = cube.spectrum(60 + shift, 50 + shift)
    user.until(lambda: np.array_equal(viewer.plot.compared_curve.yData, expected))
    user.click(viewer.bar.band_button)
    user.until(lambda: compare.image.picture.image.ndim == 2)
    assert compare.header.badges == ["SIMULATED"]


def test_a_region_serves_as_own_normal_until_it_is_dropped(user, phantom_study):
    scan, other = phantom_study.scans()[2], phantom_study.scans()[-1]
    normal = binary_erosion(tifffile.imread(scan.labels) == 2, np.ones((21, 21)))
    row, col = np.argwhere(normal)[normal.sum() // 2]
    window, review = open_review(user, scan.path, "spectra")
    session, card = window.session, review.assess_card
    user.click(review.spectra.toolbox.buttons["lasso"])
    corners = ((-10, -10), (-10, 10), (10, 10), (10, -10))
    drag(window.viewer.image, *((row + down, col + right) for down, right in corners))
    user.click(review.spectra.normal_button)
    user.until(lambda: window.model.normal_for(scan.subject.patient))
    review.tabs.setCurrentIndex(0)
    assert card.normal.choice.currentText() == "the marked region"
    user.click(card.assess_button)
    user.until(lambda: session.shown.prediction and session.shown.prediction.own_normal)

    for each, expected in ((other, "none"), (scan, "the marked region")):
        session.open_cube(each.path)
        user.until(lambda text=expected: card.normal.choice.currentText() == text)
    user.qtbot.keyClick(card.normal.choice, Qt.Key.Key_Home)
    user.click(card.assess_button)
    user.until(lambda: not session.shown.prediction.own_normal)
