"""Made-up training specimens must still mean what their labels say."""

import numpy as np
import pytest

from hsiscope.learning.classifiers.patient_spread import Piece
from hsiscope.learning.classifiers.virtual_patients import VirtualPatients
from hsiscope.learning.recipes import RECIPES
from tests.learning.toy import toy_cohort

CONTRAST, OFFSET_SPREAD, ROUGHNESS = 3.0, 2.0, 0.5


@pytest.fixture(scope="module")
def crops():
    """Of patients with one map, who differ only by an offset, and have no all-tumor piece."""
    rng, pieces = np.random.default_rng(0), []
    for patient, offset in enumerate(OFFSET_SPREAD * np.array([-1, 1, -1, 1])):
        for tumor_cols in (0, 20):
            tumor = np.tile(np.arange(40) < tumor_cols, (40, 1))
            level = rng.normal(offset + CONTRAST * tumor, ROUGHNESS)
            planes = np.array([level, np.ones_like(level), ~tumor, tumor], np.float32)
            pieces.append(Piece(patient, planes, 1, not tumor_cols))
    card = toy_cohort(RECIPES["lda"], 1).card.model_copy(update={"takes_normal": True})
    patients = VirtualPatients(pieces, card)
    return [crop for _ in range(60) for crop in zip(*patients.batch(8, rng), strict=True)]


def levels(crops, kind):
    found = (maps[0][shares[kind] > 0.99] for maps, _, _, _, shares in crops)
    return [each if each.size > 100 else np.full(2, np.nan) for each in found]


def test_they_keep_the_contrast_the_texture_and_the_spread_between_patients(crops):
    normal, tumor = (np.array([each.mean() for each in levels(crops, kind)]) for kind in (0, 1))
    assert np.nanmedian(tumor - normal) == pytest.approx(CONTRAST, abs=0.1)
    assert np.nanstd(normal) == pytest.approx(OFFSET_SPREAD, rel=0.2)
    assert np.nanmedian([e.std() for e in levels(crops, 0)]) == pytest.approx(ROUGHNESS, rel=0.1)


def test_some_are_all_tumor_and_some_are_larger_than_any_piece(crops):
    assert any(shares[1].any() and not shares[0].any() for *_, shares in crops)
    assert max(usable.sum() for _, usable, *_ in crops) > 2 * 40 * 40


def test_a_reference_is_the_patients_normal_tissue_but_for_a_few_that_are_tumor(crops):
    referred = [each for each in crops if each[3]]
    gaps = np.array([e[2][0] for e in referred]) - [each.mean() for each in levels(referred, 0)]
    gaps = gaps[np.isfinite(gaps)]
    assert np.median(np.abs(gaps)) < 0.5
    assert 0 < np.mean(gaps > CONTRAST / 2) < 0.1
