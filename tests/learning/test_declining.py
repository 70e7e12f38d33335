"""What is familiar, on spectra whose kinds are known."""

import numpy as np
import pytest

from hsiscope.core.cube import StoredCube
from hsiscope.learning.cohort import prepare
from hsiscope.learning.encoding import Encoder
from hsiscope.learning.inference import Predictor
from hsiscope.learning.novelty import STRICT, Novelty
from hsiscope.learning.recipes import RECIPES
from hsiscope.learning.shelf import Shelf
from hsiscope.learning.training import train
from hsiscope.spectra.pooled_blood import pool_mask
from tests.learning.foreign import disc
from tests.learning.toy import INFO, toy_examples

SLOPE = np.linspace(0, 1, 19)[:, None]
KINDS = {
    "muscle": 0.12 + 0.3 * SLOPE,
    "fat": 0.45 + 0.1 * SLOPE,
    "blood": 0.01 + 0.3 * (SLOPE > 0.4),
    "tumor": 0.3 - 0.15 * SLOPE,
}


def spectra(rng, **counts):
    clean = np.hstack([KINDS[kind] * rng.normal(1, 0.05, n) for kind, n in counts.items()])
    return (clean * rng.normal(1, 0.02, clean.shape)).astype(np.float32)


@pytest.mark.parametrize(
    ("kind", "is_declined"), [("muscle", False), ("fat", False), ("tumor", False), ("blood", True)]
)
def test_rare_tissue_is_familiar_but_blood_labelled_as_tissue_is_not(kind, is_declined):
    rng = np.random.default_rng(0)
    classes = [spectra(rng, muscle=4500, fat=400, blood=100), spectra(rng, tumor=80)]
    encoder = Encoder.fit(np.hstack(classes))
    novelty = Novelty.fit([encoder.encode(each) for each in classes], encoder, STRICT)
    strangeness = novelty.strangeness(encoder.encode(spectra(rng, **{kind: 500})), enough=1)
    assert np.mean((strangeness > 1) == is_declined) > 0.97


def test_one_sample_is_enough_and_a_value_that_is_not_a_number_is_strange():
    encoder = Encoder.fit(spectra(np.random.default_rng(0), muscle=50))
    sample = encoder.encode(KINDS["muscle"].astype(np.float32))
    novelty = Novelty.fit([sample], encoder, STRICT)
    assert novelty.strangeness(np.hstack([sample, sample * np.nan]), 1).tolist() == [0, np.inf]


def test_a_pool_is_a_red_spot_and_neither_a_vessel_nor_a_wide_red_tissue():
    redness, tissue = np.zeros((100, 160), np.float32), np.ones((100, 160), bool)
    pool = disc(redness.shape, 30, 40, 8)
    redness[pool] = redness[70, :80] = redness[:, 110:] = 1
    redness[:, :10], tissue[:, :10] = 5, False
    assert np.array_equal(pool_mask(redness, tissue, 0.6, 0.1)[:, :105], pool[:, :105])
    assert not pool_mask(redness, tissue, 0.6, 0.1)[:, 114:].any()


def test_a_tumor_that_is_itself_red_is_not_taken_for_a_pool():
    examples = toy_examples(3)
    for each in examples:
        each.cube.stored[:6, each.labels.codes == 3] *= 0.4
    recipe = RECIPES["lda"]
    predictor = Predictor(train(prepare(examples, recipe, Shelf()), recipe))
    tumor, normal = examples[0].cube.stored, examples[1].cube.stored
    focus = disc(normal.shape[1:], 20, 20, 4)
    codes = predictor.predict(StoredCube(np.where(focus, tumor, normal), INFO)).labels.codes
    assert np.mean(codes[focus] == 3) > 0.9
