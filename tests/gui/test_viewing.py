import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication

from hsiscope.workflows.files.opening import OpenOptions, open_file


@pytest.fixture
def shown(user, phantom_study):
    """A window showing a phantom's margin piece."""
    scan = phantom_study.scans()[2]
    window = user.launch(scan.path)
    user.until(lambda: window.viewer.image.picture.image is not None)
    return window.viewer, open_file(scan.path).cube


def test_the_spectrum_follows_the_pointer_and_a_click_pins_it(user, shown):
    viewer, cube = shown
    canvas = viewer.image.viewport()
    user.qtbot.mouseClick(
        canvas, Qt.MouseButton.LeftButton, pos=user.point_at(viewer.image, 50, 40)
    )
    user.until(lambda: viewer.plot.pinned_curves)
    user.qtbot.wait(30)  # the scene drops moves that come faster than it redraws
    user.qtbot.mouseMove(canvas, user.point_at(viewer.image, 60, 70))
    user.until(lambda: viewer.probe.readout.text().startswith("Row 60, column 70"))
    user.until(lambda: np.array_equal(viewer.plot.cursor_curve.yData, cube.spectrum(60, 70)))
    wavelengths_nm, pinned = viewer.plot.pinned_curves[0].getData()
    assert wavelengths_nm.tolist() == list(range(450, 901, 5))
    np.testing.assert_array_equal(pinned, cube.spectrum(50, 40))
    user.click(viewer.probe.clear_pins_button)
    user.until(lambda: not viewer.plot.pinned_curves)


def test_the_scale_bar_stays_true_while_zooming(user, shown):
    image = shown[0].image
    widths = []
    for _ in range(3):
        length_px, caption = image.scale_bar()
        number, unit = caption.split()
        pixels = float(number) * (1000 if unit == "mm" else 1) / 100
        on_screen = user.point_at(image, 0, pixels).x() - user.point_at(image, 0, 0).x()
        assert length_px == pytest.approx(on_screen, abs=1.5)
        widths.append(image.box.viewRect().width())
        at, plain = QPointF(200, 150), Qt.KeyboardModifier.NoModifier
        wheel = QWheelEvent(
            at,
            image.viewport().mapToGlobal(at),
            QPoint(),
            QPoint(0, 360),
            Qt.MouseButton.NoButton,
            plain,
            Qt.ScrollPhase.NoScrollPhase,
            False,
        )
        QApplication.sendEvent(image.viewport(), wheel)
    assert widths[0] > widths[1] > widths[2]
    # Never mirrored: rows run down the screen and columns to the right.
    corner = user.point_at(image, 0, 0)
    assert user.point_at(image, 9, 0).y() > corner.y()
    assert user.point_at(image, 0, 9).x() > corner.x()


def test_band_slider_contrast_and_opacity(user, shown):
    viewer, cube = shown
    bar, image = viewer.bar, viewer.image
    user.qtbot.keyClick(bar.band_slider, Qt.Key.Key_End)
    user.until(lambda: image.picture.image.ndim == 2)
    assert bar.band_text.text() == "900 nm"
    last = cube.band(90)
    usual = last < 0.8
    user.until(lambda: np.corrcoef(image.picture.image[usual], last[usual])[0, 1] > 0.995)
    bar.contrast.setValue((30, 200))
    assert list(image.picture.getLevels()) == [30, 200]
    user.qtbot.keyClick(bar.opacity, Qt.Key.Key_Home)
    assert image.overlay.opacity() == 0
    user.click(bar.colour_button)
    assert image.picture.image.ndim == 3


@pytest.mark.parametrize(
    ("value", "darkest", "lightest"), [(0, 0, 0), (65535, 255, 255), (np.nan, 205, 250)]
)
def test_black_saturated_and_invalid_frames_reach_the_screen(
    user, tmp_path, value, darkest, lightest
):
    np.save(tmp_path / "flat.npy", np.full((32, 32, 5), value, np.float32))
    window = user.launch()
    window.session.open_cube(tmp_path / "flat.npy", OpenOptions(wavelengths="900:1300:100"))
    image = window.viewer.image
    user.until(lambda: image.picture.image is not None)

    def greys():
        screen = image.viewport().grab().toImage()
        return sorted(screen.pixelColor(user.point_at(image, 10, col)).red() for col in (10, 14))

    user.until(lambda: greys() == [darkest, lightest])
    assert window.viewer.header.badges == ["Uncalibrated", "False colour"]
    assert image.scale_bar()[1].endswith(" px")
    window.viewer.probe.toggle_pin((3, 3))
    user.until(lambda: window.viewer.plot.pinned_curves)
    assert window.banner.isHidden()
