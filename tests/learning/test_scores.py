import math

import numpy as np
import pytest
import surface_distance
import tifffile
from scipy import ndimage
from sklearn import metrics

from hsiscope.core.errors import InputError
from hsiscope.core.labels import STANDARD_CLASSES, LabelImage, parse_classes
from hsiscope.formats.label_image import write_label_tiff
from hsiscope.margins.cleanup import clean_up
from hsiscope.margins.scores import auc, hd95_px, roc, score_labels
from tests.learning.foreign import disc
from tests.learning.toy import run

SHAPE = (200, 240)


def labels(tumor):
    return LabelImage(np.where(tumor, 3, 2).astype(np.uint8), STANDARD_CLASSES)


def blobs(seed):
    return ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=SHAPE), 14) > 0.01


@pytest.mark.parametrize("digits", [0, 6])
def test_roc_and_auc_match_scikit_learn_with_and_without_ties(digits):
    rng = np.random.default_rng(digits)
    truth = rng.random(3000) < 0.3
    scores = np.round(truth + rng.normal(size=3000), digits)
    expected = metrics.roc_curve(truth, scores, drop_intermediate=False)
    for mine, theirs in zip(roc(scores, truth), expected, strict=True):
        np.testing.assert_allclose(mine, theirs)
    assert auc(scores, truth) == pytest.approx(metrics.roc_auc_score(truth, scores))
    assert auc(scores, truth | True) is None


def test_rates_match_scikit_learn():
    called, true = blobs(1), blobs(2)
    scores = score_labels(labels(called), labels(true)).tumor
    pair = (true.ravel(), called.ravel())
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(*pair))
    assert scores.sensitivity == pytest.approx(metrics.recall_score(*pair))
    assert scores.specificity == pytest.approx(metrics.recall_score(*pair, pos_label=False))
    assert scores.dice == pytest.approx(metrics.f1_score(*pair))
    assert scores.hd95_mm is None


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("seed", range(4))
def test_hausdorff_distance_matches_an_independent_library(seed):
    first = disc(SHAPE, 100, 110, 60) | disc(SHAPE, 70, 160, 30)
    second = disc(SHAPE, 100 + 4 * seed, 115, 55) | disc(SHAPE, 150, 60 + 5 * seed, 12 + 6 * seed)
    surfaces = surface_distance.compute_surface_distances(first, second, (1, 1))
    expected = surface_distance.compute_robust_hausdorff(surfaces, 95)
    # That library measures between pixels' corners, and weighs each by its length of outline.
    assert hd95_px(first, second) == pytest.approx(expected, abs=1.5)


def test_a_false_positive_region_counts_in_one_distance_only():
    true = disc(SHAPE, 100, 60, 30)
    called = disc(SHAPE, 100, 60, 40) | disc(SHAPE, 100, 200, 15)
    scores = score_labels(labels(called), labels(true), pixel_size_um=50).tumor
    assert scores.hd95_matched_mm == pytest.approx(0.5, abs=0.05)
    assert 5.5 < scores.hd95_mm < 6.3


def test_a_missed_tumor_is_a_failure_and_no_tumor_is_not():
    true, nothing = disc(SHAPE, 100, 60, 30), np.zeros(SHAPE, bool)
    for called in (nothing, disc(SHAPE, 100, 200, 15)):
        scores = score_labels(labels(called), labels(true), 25).tumor
        assert (scores.missed, scores.hd95_matched_mm, scores.dice) == (True, math.inf, 0)
    clean = score_labels(labels(nothing), labels(nothing), 25).tumor
    assert (clean.missed, clean.hd95_mm, clean.sensitivity) == (False, None, None)


def test_declining_lowers_the_rates_but_a_speck_is_no_outline():
    true = disc(SHAPE, 100, 120, 80)
    called = labels(true)
    called.codes[90:110, 110:130] = 0
    scores = score_labels(called, labels(true), 25)
    assert scores.tumor.sensitivity == pytest.approx(1 - 400 / true.sum())
    assert scores.not_assessed == pytest.approx(400 / true.size)
    assert scores.tumor.hd95_mm == 0


def test_background_unlabelled_truth_and_the_edge_are_left_out():
    truth = LabelImage(
        np.pad(np.full((60, 60), 2, np.uint8), 20, constant_values=1), STANDARD_CLASSES
    )
    truth.codes[50, 50] = 0
    called = LabelImage(
        np.pad(np.full((40, 40), 2, np.uint8), 30, constant_values=3), STANDARD_CLASSES
    )
    assert score_labels(called, truth, 25).accuracy == pytest.approx(1599 / 3599)
    assert score_labels(called, truth, 25, edge_mm=0.25).accuracy == 1


def test_labels_that_disagree_on_size_or_meaning_are_refused():
    some = labels(blobs(0))
    with pytest.raises(InputError, match="200 x 240 pixels, but the truth is 100 x 240"):
        score_labels(some, labels(blobs(0)[:100]))
    with pytest.raises(InputError, match="Code 2 is 'normal' in the prediction, but 'tumor'"):
        score_labels(some, LabelImage(some.codes, parse_classes("2=tumor,3=normal")))


def test_the_command_takes_pixel_size_from_the_notes_or_the_option(tmp_path):
    called, true = tmp_path / "called.tif", tmp_path / "true.tif"
    notes = {"prediction": {"pixel_size_um": 50}}
    write_label_tiff(called, labels(disc(SHAPE, 100, 100, 40)), notes)
    tifffile.imwrite(true, labels(disc(SHAPE, 100, 100, 30)).codes)
    named = ["--classes", "1=background,2=normal,3=tumor"]
    result = run("score", called, true, *named)
    assert result["hd95_mm"] == pytest.approx(0.5, abs=0.05)
    assert result["dice"] == pytest.approx(2 * 9 / (9 + 16), abs=0.005)
    assert result["sensitivity"] == 1
    doubled = run("score", called, true, *named, "--pixel-size-um", 100)
    assert doubled["hd95_mm"] == pytest.approx(2 * result["hd95_mm"])
    with pytest.raises(InputError, match="--classes"):
        run("score", called, true)


def test_clean_up_removes_what_is_thin_or_under_a_square_millimetre():
    tissue = np.ones((400, 400), bool)
    tumor = ~tissue
    tumor[:, :200] = True
    tumor[50:85, 50:85] = tumor[250:300, 50:100] = False  # holes of 0.77 and 1.56 mm2
    tumor[50:85, 300:335] = tumor[250:300, 300:350] = True  # and such islands
    tumor[150:156, 200:380] = True  # a thread, 0.15 mm wide
    cleaned = clean_up(tumor, tissue, 25)
    assert [cleaned[67, 67], cleaned[275, 75]] == [True, False]
    assert [cleaned[67, 317], cleaned[275, 325]] == [False, True]
    assert not cleaned[153, 300]


def test_clean_up_keeps_a_small_piece_that_is_all_tumor():
    piece = disc(SHAPE, 50, 50, 15)
    np.testing.assert_array_equal(clean_up(piece, piece, 25), piece)
