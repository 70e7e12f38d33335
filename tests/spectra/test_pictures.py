import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hsiscope.core.cube import CubeInfo, StoredCube
from hsiscope.core.labels import STANDARD_CLASSES, LabelImage
from hsiscope.core.stream import Block, feed_band
from hsiscope.spectra.binning import cell_means
from hsiscope.spectra.overlay import overlay_rgba
from hsiscope.spectra.picture import PseudoRgb, exposure_picture, grey_picture, pseudo_rgb

SWEEP_NM = tuple(range(450, 901, 5))


def reflectance(values, wavelengths_nm=SWEEP_NM):
    return StoredCube(np.asarray(values, np.float32), CubeInfo(wavelengths_nm, kind="reflectance"))


@pytest.mark.parametrize(("first_nm", "most_levels_off"), [(380, 8), (450, 26)])
def test_a_colour_checker_has_its_cie_colours(first_nm, most_levels_off):
    with warnings.catch_warnings(), np.printoptions():
        warnings.simplefilter("ignore")
        import colour

        patches = colour.SDS_COLOURCHECKERS["ColorChecker N Ohta"].values()
        d65 = colour.SDS_ILLUMINANTS["D65"]
        xyz = np.array([colour.sd_to_XYZ(patch, illuminant=d65) for patch in patches]) / 100
        expected = 255 * colour.XYZ_to_sRGB(xyz).clip(0, 1)
    wavelengths_nm = tuple(range(first_nm, 781, 5))
    spectra = np.array([patch[wavelengths_nm] for patch in patches])
    picture, is_true_colour = pseudo_rgb(reflectance(spectra.T[:, None], wavelengths_nm))
    errors = np.abs(picture[0] - expected)
    assert is_true_colour
    assert errors.max() <= most_levels_off
    assert errors.mean() <= most_levels_off / 5


def test_eighteen_percent_grey_is_srgb_118():
    picture, _ = pseudo_rgb(reflectance(np.full((91, 2, 2), 0.18)))
    assert np.all(picture == 118)


@pytest.mark.parametrize(
    "wavelengths_nm", [(900, 1200, 1500), (650, 750, 850), (450, 600, 900), None]
)
def test_without_the_visible_range_colour_is_false_and_long_waves_are_red(wavelengths_nm):
    picture, is_true_colour = pseudo_rgb(reflectance(np.eye(3)[:, None], wavelengths_nm))
    assert not is_true_colour
    assert picture[0].tolist() == [[0, 0, 255], [0, 255, 0], [255, 0, 0]]


def test_bands_one_at_a_time_give_the_picture_of_the_whole_cube():
    values = np.random.default_rng(0).uniform(0, 0.6, (91, 20, 30))
    values[10, 3, 4] = np.nan
    cube = reflectance(values)
    colour = PseudoRgb(cube)
    feed_band(cube, 0, [colour])
    assert np.ptp(colour.preview(0, cube.band(0)).astype(int), axis=2).max() <= 1  # grey so far
    for band in range(1, 91):
        feed_band(cube, band, [colour])
    assert np.abs(colour.picture().astype(int) - pseudo_rgb(cube)[0]).max() <= 1


def test_a_few_invalid_bands_do_not_change_a_pixels_colour():
    values = np.full((91, 1, 2), 0.18)
    values[[0, 20, 21], 0, 1] = np.nan
    assert np.all(pseudo_rgb(reflectance(values))[0] == 118)


@pytest.mark.parametrize("wavelengths_nm", [SWEEP_NM, None])
@pytest.mark.parametrize(
    ("value", "levels"),
    [(0, {0}), (65535, {255}), (3e38, {255}), (np.nan, {205, 250}), (np.inf, {205, 250})],
)
def test_black_saturated_and_invalid_frames_are_told_apart(wavelengths_nm, value, levels):
    cube = StoredCube(np.full((91, 16, 16), value, np.float32), CubeInfo(wavelengths_nm))
    assert set(np.unique(pseudo_rgb(cube)[0])) == levels
    assert set(np.unique(grey_picture(cube.band(0)))) == levels


def test_live_view_marks_saturation_at_the_cameras_own_level():
    picture = exposure_picture(np.array([[0, 3885, 3886]], np.uint16), 3886)
    assert picture[0].tolist() == [[0, 0, 0], [255, 255, 255], [255, 0, 255]]


def test_not_assessed_is_hatched_and_background_is_clear():
    labels = LabelImage(
        np.repeat(np.arange(4, dtype=np.uint8), 16)[None].repeat(16, 0), STANDARD_CLASSES
    )
    unassessed, background, normal, tumor = np.split(
        overlay_rgba(labels, hatch_unlabelled=True), 4, 1
    )
    assert set(np.unique(unassessed[..., 0])) == {20, 255}
    assert not background[..., 3].any()
    assert (normal[..., :3] == STANDARD_CLASSES[1].colour).all()
    assert (tumor[..., :3] == STANDARD_CLASSES[2].colour).all()
    assert not overlay_rgba(labels, hatch_unlabelled=False)[:, :16, 3].any()


@given(st.integers(1, 13), st.integers(1, 13), st.integers(1, 5), st.floats(0, 0.9))
def test_binning_averages_each_cells_valid_pixels(rows, cols, cell_px, invalid_share):
    rng = np.random.default_rng(rows * cols)
    values = rng.random((2, rows, cols), np.float32)
    values[rng.random(values.shape) < invalid_share] = np.nan
    means = cell_means(Block(slice(0, 2), slice(0, rows), values), cell_px)
    for (band, row, col), mean in np.ndenumerate(means):
        cell = values[band, row * cell_px :, col * cell_px :][:cell_px, :cell_px]
        valid = cell[~np.isnan(cell)]
        assert mean == pytest.approx(valid.mean() if valid.size else np.nan, abs=1e-6, nan_ok=True)
