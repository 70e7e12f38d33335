import csv

import numpy as np
import pytest
from PySide6.QtCore import QRectF

from hsiscope.workflows.opening import open_file
from tests.gui.reviewer import drag, open_review


def test_regions_classes_views_maps_and_export(user, phantom_study, tmp_path):
    scan = phantom_study.scans()[2]
    window, review = open_review(user, scan.path, "spectra")
    page, viewer, values = review.spectra, window.viewer, open_file(scan.path).cube.read()
    assert review.selected_region is None
    user.click(page.toolbox.buttons["lasso"])
    drag(viewer.image, (40, 40), (40, 60), (60, 60), (60, 40))
    user.until(lambda: viewer.plot.mean_curves)
    mask = review.selected_region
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
    user.until(lambda: review.selected_region is None)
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
