"""The shapes and labels of the phantoms."""

import numpy as np
import pytest
from scipy import ndimage
from sklearn.metrics import roc_auc_score

from hsiscope.acquisition.devices import Phantom, Region
from hsiscope.core.labels import STANDARD_CLASSES, codes_present
from hsiscope_drivers.simulator.phantom import build_specimen
from hsiscope_drivers.simulator.scene import STAGE_REFLECTANCE, slices_of
from hsiscope_drivers.simulator.textures import mottle

PX_PER_MM = 40


def extent_mm(codes):
    (box,) = ndimage.find_objects((codes > 1).astype(np.uint8))
    return tuple((side.stop - side.start) / PX_PER_MM for side in box)


@pytest.fixture(scope="module")
def margins():
    return [build_specimen(Phantom(seed)) for seed in range(16)]


@pytest.mark.parametrize("seed", range(3))
def test_a_patients_pieces_hold_what_they_are_called_and_differ_in_size(seed):
    sizes = set()
    for piece, expected in (("tumor", [1, 3]), ("normal", [1, 2]), ("margin", [1, 2, 3])):
        labels = build_specimen(Phantom(seed, piece)).truth.labels
        assert labels.classes == STANDARD_CLASSES
        assert labels.codes.shape == (1040, 1392)
        assert codes_present(labels.codes) == expected
        assert labels.codes.all()
        assert 6 <= max(extent_mm(labels.codes)) <= 16.5
        assert ndimage.center_of_mass(labels.codes > 1) == pytest.approx((520, 696), abs=40)
        sizes.add(extent_mm(labels.codes))
    assert len(sizes) == 3


@pytest.mark.parametrize("seed", range(12))
def test_resections_take_the_four_clearances_in_turn(seed):
    codes = build_specimen(Phantom(seed, "resection")).truth.labels.codes
    assert max(extent_mm(codes)) >= 20
    assert ndimage.label(codes > 1)[1] == ndimage.label(codes == 1)[1] == 1
    assert (codes[[0, -1]] == 1).all()
    assert (codes[:, [0, -1]] == 1).all()
    depth_mm = ndimage.distance_transform_edt(codes > 1) / PX_PER_MM
    closest_mm = depth_mm[codes == 3].min(initial=np.inf)
    assert np.digitize(closest_mm, [1, 5, 99]) == seed % 4


def test_oral_tissue_types_agree_with_the_labels(margins):
    seen = set()
    for specimen in margins:
        types, codes = specimen.truth.tissue_types, specimen.truth.labels.codes
        assert [(each.name, each.role) for each in types.classes] == [
            ("background", "background"),
            ("epithelium", "benign"),
            ("muscle", "benign"),
            ("gland", "benign"),
            ("fat", "benign"),
            ("SCC", "malignant"),
        ]
        assert np.array_equal(np.array([0, 1, 2, 2, 2, 2, 3], np.uint8)[types.codes], codes)
        seen.update(codes_present(types.codes))
    assert seen == {1, 2, 3, 4, 5, 6}


def test_a_thyroid_patient_has_one_diagnosis_and_goiter_is_not_tumor():
    is_tumor = {}
    for seed in range(4):
        lesion = build_specimen(Phantom(seed, "tumor", "thyroid")).truth
        margin = build_specimen(Phantom(seed, "margin", "thyroid", piece_seed=1)).truth
        _, code = codes_present(lesion.tissue_types.codes)
        assert codes_present(margin.tissue_types.codes) == [1, 2, code]
        is_tumor[lesion.tissue_types.classes[code - 1].name] = (lesion.labels.codes == 3).any()
    assert is_tumor == {"goiter": False, "classical PTC": True, "follicular PTC": True, "MTC": True}


def test_most_fronts_have_satellites(margins):
    islands = [ndimage.label(each.truth.labels.codes == 3)[1] for each in margins]
    assert np.mean(np.array(islands) > 1) > 0.5


def test_glare_is_bright_and_pooled_blood_dark_and_both_keep_their_labels(margins):
    glare, pooled, tissue, green = (
        np.concatenate([pick(each)[slices_of(each.box)].ravel() for each in margins])
        for pick in (
            lambda each: each.glare,
            lambda each: each.pooled_blood,
            lambda each: each.truth.labels.codes > 1,
            lambda each: each.reflectance(560),
        )
    )
    assert tissue[glare | pooled].all()
    assert 0.005 < glare.sum() / tissue.sum() < 0.05
    assert 0.002 < pooled.sum() / tissue.sum() < 0.05
    assert (
        np.median(green[pooled]) < 0.5 * np.median(green[tissue]) < 0.25 * np.median(green[glare])
    )
    assert green[glare].max() > 1


def test_place_in_a_margin_piece_says_nothing_of_tumor(margins):
    depths, is_tumor = [], []
    for specimen in margins:
        codes = specimen.truth.labels.codes[::4, ::4]
        depths.append(ndimage.distance_transform_edt(codes > 1)[codes > 1])
        is_tumor.append(codes[codes > 1] == 3)
    assert roc_auc_score(np.concatenate(is_tumor), np.concatenate(depths)) == pytest.approx(
        0.5, abs=0.05
    )
    offsets = np.array([ndimage.center_of_mass(each.truth.labels.codes == 3) for each in margins])
    assert len({tuple(quadrant) for quadrant in offsets > (520, 696)}) == 4


def test_windows_and_single_pixels_match_the_whole_band(margins):
    specimen = margins[1]
    whole = specimen.reflectance(600)
    hanging_off = specimen.reflectance(600, Region(-10, 600, 600, 900))
    np.testing.assert_allclose(hanging_off[10:, :792], whole[:590, 600:], rtol=1e-5)
    assert (specimen.reflectance(600, Region(0, 0, 9, 9)) == np.float32(STAGE_REFLECTANCE)).all()
    rows, cols = np.random.default_rng(0).integers(1040, size=(2, 500))
    spectra = specimen.spectra(rows, cols, np.array([500.0, 600.0]))
    np.testing.assert_allclose(spectra[:, 1], whole[rows, cols], rtol=1e-5)


def test_mottle_has_the_spread_and_the_scale_asked_for():
    field = mottle(np.random.default_rng(0), (900, 1000), {0.1: 2.0})
    assert field.std() == pytest.approx(2, rel=0.04)
    # White noise blurred by sigma has an autocorrelation of 1/e at two sigma.
    for axis in (0, 1):
        correlation = np.mean(field * np.roll(field, 8, axis)) / field.var()
        assert correlation == pytest.approx(np.exp(-1), abs=0.04)


def test_even_the_steepest_edge_is_lit(margins):
    for specimen in margins:
        tissue = specimen.truth.labels.codes[slices_of(specimen.box)] > 1
        assert specimen.maps.shading[ndimage.binary_erosion(tissue)].min() > 0.2
