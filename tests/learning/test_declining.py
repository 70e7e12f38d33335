"""What is familiar, on spectra whose kinds are known."""

import numpy as np
import pytest

from hsiscope.learning.encoding import Encoder
from hsiscope.learning.novelty import STRICT, Novelty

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
