import numpy as np
import tifffile
from PySide6.QtCore import Qt

from tests.gui.reviewer import open_review, open_slide, transfer_outlines
from tests.histology.phantom_slides import section_of


def test_from_a_slide_to_labels(user, phantom_study, tmp_path):
    scan = phantom_study.scans()[2]
    truth = tifffile.imread(scan.labels)
    slide, outlines, pairs = section_of(truth, tmp_path)
    window, review = open_review(user, scan.path, "histology")
    page, viewer = review.histology, window.viewer
    open_slide(user, page, slide, outlines)
    assert page.status.text().startswith("Mirrored")
    assert (page.band.value(), page.accept_button.isEnabled()) == (1, False)

    user.click(page.landmarks.add_button)
    for slide_x, slide_y, cube_x, cube_y in pairs.astype(int):
        for image, pixel in (
            (viewer.image, (cube_y, cube_x)),
            (page.slide_image, (slide_y, slide_x)),
        ):
            at = user.point_at(image, *pixel)
            user.qtbot.mouseClick(image.viewport(), Qt.MouseButton.LeftButton, pos=at)
    user.click(page.landmarks.add_button)
    user.until(lambda: "at 4 landmarks" in page.status.text())
    assert page.band.value() < 0.5
    assert not viewer.probe.pins

    page.look.setCurrentText("Fade")
    page.amount.setValue(100)
    user.until(lambda: np.array_equal(viewer.image.picture.image, page.alignment.on_cube))
    page.look.setCurrentText("Checkerboard")
    user.until(lambda: viewer.backdrop.heading == "Checkerboard")

    transfer_outlines(user, page, phantom_study, scan, truth)

    # The slide goes with its scan, and its landmarks come back with it.
    for each in (phantom_study.scans()[0], scan):
        window.session.open_cube(each.path)
        user.until(lambda e=each: review.editor.open and review.editor.open.scan_id == e.id)
        assert (page.files.slide, page.alignment, len(page.landmarks.pairs)) == (None, None, 0)
    user.click(page.files.slide_button)
    user.pick(slide)
    user.until(lambda: len(page.landmarks.pairs) == 4)
    assert window.banner.isHidden()
