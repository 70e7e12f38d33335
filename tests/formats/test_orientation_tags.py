"""Images that ask a viewer to turn or mirror them."""

import numpy as np
import pytest
import tifffile
from PIL import Image

from hsiscope.core.errors import InputError
from hsiscope.core.labels import STANDARD_CLASSES
from hsiscope.formats.label_image import read_labels
from hsiscope.histology.slide import read_slide
from hsiscope.workflows.files.opening import open_file

CODES = np.triu(np.full((8, 8), 3, np.uint8))


def save(path, array, orientation):
    if path.suffix == ".tif":
        tifffile.imwrite(path, array, extratags=[(274, "H", 1, orientation, True)])
    else:
        exif = Image.Exif()
        exif[274] = orientation
        Image.fromarray(array).save(path, exif=exif)
    return path


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_labels_that_may_be_turned_are_refused(tmp_path, name):
    for plain in (0, 1):
        labels = read_labels(save(tmp_path / name, CODES, plain), STANDARD_CLASSES)
        np.testing.assert_array_equal(labels.codes, CODES)
    for orientation in range(2, 9):
        with pytest.raises(InputError, match=f"{name}: Its orientation tag.*its cube"):
            read_labels(save(tmp_path / name, CODES, orientation), STANDARD_CLASSES)


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif"])
def test_a_slide_that_may_be_turned_is_refused(tmp_path, name):
    assert read_slide(save(tmp_path / name, CODES, 1)).full_size_px == (8, 8)
    with pytest.raises(InputError, match=r"turned by 90°.*its outlines"):
        read_slide(save(tmp_path / name, CODES, 6))


@pytest.mark.parametrize("bands", [None, "png", "tif"])
@pytest.mark.parametrize("orientation", [1, 4])
def test_a_cube_is_read_as_stored_and_says_so(tmp_path, bands, orientation):
    if bands:
        for nm in range(500, 505):
            save(tmp_path / f"{nm}nm.{bands}", CODES, orientation)
    else:
        save(tmp_path / "a.tif", np.stack([CODES] * 5), orientation)
    opened = open_file(tmp_path if bands else tmp_path / "a.tif")
    np.testing.assert_array_equal(opened.cube.band(0), CODES)
    assert ["mirrored top to bottom" in each for each in opened.remarks] == [True] * (
        orientation > 1
    )
