"""Label images as other programs save them."""

import numpy as np
import pytest
import tifffile
from PIL import Image

from hsiscope.core.errors import InputError
from hsiscope.core.labels import STANDARD_CLASSES, LabelImage, parse_classes
from hsiscope.formats.label_image import read_labels, write_label_tiff

CODES = np.tile(np.array([3, 3, 3, 1, 1, 2, 0], np.uint8), (6, 1))


def indexed(indices, palette):
    image = Image.fromarray(indices)
    image.putpalette(np.array(palette, np.uint8).tobytes())
    return image


def greys(*levels):
    return [[level] * 3 for level in levels]


SAVED = {
    "grey and opaque": Image.fromarray(CODES).convert("LA"),
    "clear where unpainted": Image.fromarray(np.dstack([CODES] * 3 + [np.sign(CODES) * 255])),
    "indexed by an optimiser": indexed(np.uint8([1, 0, 3, 2])[CODES], greys(1, 0, 3, 2)),
    "indexed, in greys to look at": indexed(CODES, greys(0, 85, 170, 255)),
    "indexed, all black": indexed(CODES, greys(0, 0, 0, 0)),
    "indexed, in colours": indexed(CODES, [[0, 0, 0], [3, 9, 9], [1, 9, 9], [2, 9, 9]]),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_png_gives_the_codes_that_were_meant(tmp_path, how):
    SAVED[how].save(tmp_path / "a.png")
    np.testing.assert_array_equal(read_labels(tmp_path / "a.png", STANDARD_CLASSES).codes, CODES)


def test_grey_in_three_planes_is_read(tmp_path):
    options = {"photometric": "rgb", "planarconfig": "separate"}
    tifffile.imwrite(tmp_path / "a.tif", np.stack([CODES] * 3), **options)
    np.testing.assert_array_equal(read_labels(tmp_path / "a.tif", STANDARD_CLASSES).codes, CODES)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.dstack([CODES, CODES * 0]), "transparency"),
        (np.where(CODES, CODES.astype(int), -1), "holds -1"),
        (np.where(CODES, CODES, np.nan), "holds nan"),
        (np.ones((6, 7, 9)), "If it is a cube"),
    ],
)
def test_what_is_no_image_of_codes_is_named(tmp_path, array, message):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(InputError, match=message):
        read_labels(tmp_path / "a.npy", STANDARD_CLASSES)


def test_code_zero_is_a_class_only_if_it_is_named_as_one(tmp_path):
    np.save(path := tmp_path / "a.npy", [[0, 1, 2]])
    labels = read_labels(path, parse_classes("0=background,1=normal,2=tumor"))
    names = {each.code: each.name for each in labels.classes}
    assert [names[code] for code in labels.codes[0]] == ["background", "normal", "tumor"]
    for word in ("unlabeled", "Not assessed", "ignore"):
        assert read_labels(path, parse_classes(f"0={word},1=normal,2=tumor")).codes[0, 0] == 0
    with pytest.raises(InputError, match="code 1, which no class names"):
        read_labels(path, parse_classes("0=normal,2=tumor"))


def test_a_new_name_never_takes_a_classs_role_or_fills_what_is_unlabelled(tmp_path):
    write_label_tiff(path := tmp_path / "a.tif", LabelImage(CODES, STANDARD_CLASSES), {})
    labels = read_labels(path, parse_classes("0=background,3=lesion"))
    assert [(each.name, each.role) for each in labels.classes[1:]] == [
        ("normal", "benign"),
        ("lesion", "malignant"),
    ]
    np.testing.assert_array_equal(labels.codes, CODES)
    assert read_labels(path, parse_classes("2=normal:other")).classes[1].role == "other"
