"""From launch to export, on the full-frame simulator."""

import numpy as np
import spectral
import tifffile

from hsiscope.gui.scan.workspace import ScanWorkspace
from hsiscope.study.study import Study
from tests.bench import rig_with


def test_three_clicks_reach_an_overlay_whose_export_other_tools_read(user, tmp_path):
    window = user.launch(rig=rig_with(virtual_clock=True))
    scan, viewer = window.workspace(ScanWorkspace), window.viewer
    user.until(lambda: window.model.card)
    assert not scan.scan_button.isEnabled()

    user.click(scan.references.button)
    user.click(scan.scan_button)
    assert "Demo 1" in user.answer("Yes, scan")
    user.until(lambda: scan.result.text().startswith("Saved") and window.session.scans)
    user.until(lambda: viewer.image.overlay.image is not None)

    assert viewer.bar.layer.currentText() == "Prediction"
    assert viewer.image.picture.image.shape == (1040, 1392, 3)
    assert viewer.header.badges == ["SIMULATED"]
    assert window.banner.isHidden()

    for name in ("out.ome.tif", "out.hdr"):
        window.files.exports.cube_action.trigger()
        user.pick(tmp_path / name)
        user.until(lambda name=name: (tmp_path / name).exists() and not window.session.has_task)

    study = Study(window.session.study.folder)
    (entry,), (pair,) = study.scans(), study.references()
    band = 33
    raw, dark, white = (
        tifffile.imread(path, key=band).astype(float)
        for path in (entry.path, pair.dark, pair.white)
    )
    expected = np.where(raw < 65535, 0.99 * (raw - dark) / (white - dark), np.nan)
    envi = spectral.open_image(str(tmp_path / "out.hdr"))
    assert envi.shape == (1040, 1392, 91)
    assert envi.bands.centers == list(range(450, 901, 5))
    np.testing.assert_allclose(envi.read_band(band), expected, rtol=1e-5)
    truth, predicted = tifffile.imread(entry.labels), tifffile.imread(entry.prediction)
    np.testing.assert_array_equal(
        spectral.open_image(str(tmp_path / "out.labels.hdr")).read_band(0), truth
    )
    with tifffile.TiffFile(tmp_path / "out.ome.tif") as tiff:
        images = {series.name: series for series in tiff.series}
        np.testing.assert_allclose(tiff.pages[band].asarray(), expected, rtol=1e-5)
        np.testing.assert_array_equal(images["labels"].asarray(), truth)
        np.testing.assert_array_equal(images["prediction"].asarray(), predicted)
        channels = tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"][0]["Pixels"]["Channel"]
    assert [each["EmissionWavelength"] for each in channels] == list(range(450, 901, 5))
    assert np.mean(predicted[truth == 1] == 1) > 0.95
    assert np.mean(predicted[truth == 3] == 3) > np.mean(predicted[truth == 2] == 3)
