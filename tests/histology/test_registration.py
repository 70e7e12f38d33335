from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy import ndimage

from hsiscope.core.cube import CubeInfo
from hsiscope.core.errors import InputError
from hsiscope.core.labels import STANDARD_CLASSES
from hsiscope.histology.outlining import read_outlines
from hsiscope.histology.pose import NeedsLandmarks
from hsiscope.histology.slide import Slide
from hsiscope.workflows.review.registering import SlideMatch
from tests.histology.phantom_slides import cut_section, errors_mm, specimen_picture

INFO = CubeInfo(pixel_size_um=25)
NONE = np.zeros((0, 4))


@cache
def case(seed):
    picture, types = specimen_picture(seed, "margin")
    return picture, types, cut_section(types, seed)


def match_of(picture, slide_picture, outlines=None):
    return SlideMatch(picture, INFO, Slide(slide_picture, slide_picture.shape[1::-1]), outlines)


def oval(side_px, radii_px, tissue, ground):
    y, x = np.mgrid[:side_px, :side_px] + 0.5 - side_px / 2
    inside = np.hypot(x / radii_px[0], y / radii_px[1]) < 1
    return np.where(inside[..., None], tissue, ground).astype(np.uint8)


@pytest.mark.parametrize("seed", [40, 41])
def test_a_shrunk_turned_warped_and_torn_section_is_found(seed):
    picture, _, section = case(seed)
    alignment = match_of(picture, section.picture).align(NONE)
    found = alignment.registration
    assert found.is_mirrored == section.is_mirrored
    assert abs((found.turn_degrees - section.turn_degrees + 180) % 360 - 180) < 8
    assert np.median(errors_mm(found.warp, section)) < 0.25
    assert (alignment.error_mm, alignment.band_mm) == (None, 1)


def test_another_specimens_slide_is_not_forced_to_fit():
    with pytest.raises(NeedsLandmarks, match="right slide"):
        match_of(case(40)[0], case(41)[2].picture).align(NONE)


@pytest.mark.parametrize("radii_px", [(100, 100), (130, 80)])
def test_a_symmetric_piece_needs_landmarks_that_are_not_in_a_line(radii_px):
    specimen = oval(300, radii_px, (190, 110, 100), 40)
    match = match_of(specimen, oval(300, np.multiply(radii_px, 0.8), (200, 110, 170), 245))
    spots = np.array([[-60.0, 0], [0, 0], [60, 0], [10, 50]])
    mirrored = np.hstack([spots * [-0.8, 0.8], spots]) + 150
    for too_few in (NONE, mirrored[:2], mirrored[:3]):
        with pytest.raises(NeedsLandmarks, match="more than one way"):
            match.align(too_few)
    alignment = match.align(mirrored)
    assert alignment.registration.is_mirrored
    np.testing.assert_allclose(
        alignment.registration.warp(np.array([[180.0, 110]])), [[126, 118]], atol=2
    )


def test_the_error_is_of_landmarks_left_out_so_a_misplaced_one_shows():
    picture, _, section = case(40)
    landmarks = section.pairs(4)
    landmarks[2, 2] += 40
    alignment = match_of(picture, section.picture).align(landmarks)
    assert alignment.errors_mm[2] == pytest.approx(1.0, abs=0.25)
    assert alignment.band_mm == alignment.error_mm < 0.5
    fitted_px = np.linalg.norm(
        alignment.registration.warp(landmarks[:, 2:]) - landmarks[:, :2], axis=1
    )
    assert fitted_px[2] < 25


def test_half_a_section_is_placed_by_landmarks_alone():
    picture, _, section = case(40)
    half = section.picture.copy()
    half[:, 550:] = 243
    left = replace(section, tissue=section.tissue & (np.arange(1100) < 550))
    found = match_of(picture, half).align(left.pairs(8)).registration
    assert np.median(errors_mm(found.warp, left)) < 0.4


def test_outlines_become_labels_with_a_band_and_choose_among_sections(tmp_path):
    picture, types, section = case(41)
    outlines = read_outlines(section.write_outlines(tmp_path / "a.geojson", "CaP"))
    two_sections = np.hstack([section.picture, case(40)[2].picture])
    alignment = match_of(picture, two_sections, outlines).align(NONE)
    codes = alignment.transfer(STANDARD_CLASSES, {"CaP": "tumor"}, "normal", 0.3).labels.codes
    truth = np.select([types == 1, types == 6], [1, 3], 2)
    for code in (1, 2, 3):
        assert np.mean(truth[codes == code] == code) > 0.99
        assert np.mean(codes[truth == code] == code) > 0.6
    gap_mm = ndimage.distance_transform_edt(codes != 3)[codes == 2].min() * 0.025
    assert gap_mm == pytest.approx(0.6, abs=0.05)
    assert 2 not in alignment.transfer(STANDARD_CLASSES, {"CaP": "tumor"}).labels.codes
    # An outline with no class is not thereby normal.
    unmapped = alignment.transfer(STANDARD_CLASSES, {"CaP": None}, "normal", 0.3).labels.codes
    assert not unmapped[codes == 3].any()


def test_what_cannot_be_registered_is_explained(tmp_path):
    picture, _, section = case(40)
    with pytest.raises(InputError, match="pixel size"):
        SlideMatch(picture, CubeInfo(), Slide(section.picture, (1100, 1100)), None)
    with pytest.raises(InputError, match="No tissue"):
        match_of(picture, np.full((200, 200, 3), 240, np.uint8))
    larger = read_outlines(section.write_outlines(tmp_path / "a.geojson", scale=8))
    with pytest.raises(InputError, match="--downsample"):
        match_of(picture, section.picture, larger)
