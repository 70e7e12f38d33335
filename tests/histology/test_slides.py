import numpy as np
import pytest
import tifffile
from PIL import Image

from hsiscope.core.errors import InputError
from hsiscope.histology.slide import read_slide


def level(side_px, red):
    image = np.zeros((side_px // 8, side_px, 3), np.uint8)
    image[:] = (red, 100, 200)
    return image


def test_an_svs_is_read_through_a_small_level_and_never_its_label(tmp_path):
    """Laid out as Aperio's: base, thumbnail, smaller levels, label. Each has its own red."""
    path, common = tmp_path / "a.svs", {"metadata": None, "compression": "jpeg"}
    with tifffile.TiffWriter(path) as tiff:
        for image, tile, text in (
            (level(8192, 10), (256, 256), "8192x1024|MPP = 0.25"),
            (level(512, 50), None, "thumbnail"),
            (level(2048, 130), (256, 256), "level"),
            (level(1024, 170), (256, 256), "level"),
            (level(400, 250), None, "label 400x50"),
        ):
            tiff.write(image, tile=tile, description=f"Aperio Image Library v12\n{text}", **common)
    slide = read_slide(path)
    assert (slide.full_size_px, slide.downsample) == ((8192, 1024), (4, 4))
    np.testing.assert_allclose(slide.picture[100, 100], (130, 100, 200), atol=3)


def test_a_pyramid_in_sub_images_with_separate_planes(tmp_path):
    options = {"photometric": "rgb", "planarconfig": "separate", "compression": "zlib"}
    with tifffile.TiffWriter(tmp_path / "a.ome.tif") as tiff:
        tiff.write(np.moveaxis(level(4096, 10), 2, 0), subifds=1, **options)
        tiff.write(np.moveaxis(level(2048, 90), 2, 0), subfiletype=1, **options)
    slide = read_slide(tmp_path / "a.ome.tif")
    assert (slide.downsample, slide.picture[5, 5].tolist()) == ((2, 2), [90, 100, 200])


def test_clear_pixels_are_glass_and_deep_ones_are_scaled(tmp_path):
    Image.new("RGBA", (40, 30), (0, 0, 0, 0)).save(tmp_path / "clear.png")
    assert read_slide(tmp_path / "clear.png").picture.min() == 255
    tifffile.imwrite(tmp_path / "deep.tif", level(80, 128).astype(np.uint16) * 257)
    slide = read_slide(tmp_path / "deep.tif")
    assert slide.picture[0, 0].tolist() == [128, 100, 200]
    assert slide.enlarged(16).full_size_px == (1280, 160)


def test_what_is_no_slide_is_refused(tmp_path):
    tifffile.imwrite(tmp_path / "huge.tif", shape=(20_000, 20_000), dtype="uint8")
    tifffile.imwrite(tmp_path / "cube.tif", np.zeros((9, 20, 20), np.uint16))
    for name in ("a.mrxs", "cut.jpg"):
        (tmp_path / name).write_bytes(b"\xff\xd8")
    for name, message in {
        "huge.tif": "pyramid",
        "cube.tif": "not a colour",
        "a.mrxs": "SVS",
        "cut.jpg": "cut.jpg",
    }.items():
        with pytest.raises(InputError, match=message):
            read_slide(tmp_path / name)
