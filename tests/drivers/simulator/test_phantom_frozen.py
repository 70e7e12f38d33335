"""Pins the phantom, because every accuracy figure and the demo model depend on it.

A failure here means that seeds give other specimens than before. If that is meant, raise
PHANTOM_VERSION, rebuild the demo model and measure every published figure again.
"""

import numpy as np
import pytest

from hsiscope.acquisition.devices import Phantom
from hsiscope_drivers.simulator.phantom import PHANTOM_VERSION, build_specimen

WAVELENGTHS_NM = np.array([450.0, 560.0, 650.0, 900.0])
PROBE_ROWS, PROBE_COLS = np.array([520, 450]), np.array([696, 740])


def fingerprint(phantom):
    """Areas, positions and reflectances. A hash would not survive another processor's rounding."""
    specimen = build_specimen(phantom)
    types = specimen.truth.tissue_types
    masks = [types.codes == each.code for each in types.classes[1:]]
    tumor = specimen.truth.labels.codes == 3
    areas_px = [int(mask.sum()) for mask in (*masks, tumor, specimen.glare, specimen.pooled_blood)]
    spectra = specimen.spectra(*np.nonzero(types.codes > 1), WAVELENGTHS_NM)
    return {
        "areas_px": areas_px,
        "tumor_centre_px": np.argwhere(tumor).mean(axis=0).tolist(),
        "mean": spectra.mean(axis=0, dtype=float).tolist(),
        "deviation": spectra.std(axis=0, dtype=float).tolist(),
        "probes": specimen.spectra(PROBE_ROWS, PROBE_COLS, WAVELENGTHS_NM).ravel().tolist(),
    }


PINNED = {
    Phantom(0): {
        "areas_px": [33543, 1839, 37744, 50431, 155168, 155168, 4905, 0],
        "tumor_centre_px": [512.0, 794.6],
        "mean": [0.124, 0.1839, 0.4591, 0.4698],
        "deviation": [0.1541, 0.1675, 0.1851, 0.1871],
        "probes": [0.1287, 0.1853, 0.5346, 0.5431, 0.1142, 0.1652, 0.4972, 0.5128],
    },
    Phantom(7, "tumor", piece_seed=2): {
        "areas_px": [0, 0, 0, 0, 161988, 161988, 3125, 722],
        "tumor_centre_px": [508.1, 703.0],
        "mean": [0.0843, 0.1218, 0.3555, 0.389],
        "deviation": [0.0831, 0.0859, 0.1126, 0.1227],
        "probes": [0.0844, 0.1273, 0.4389, 0.4849, 0.09, 0.1336, 0.4145, 0.4556],
    },
    Phantom(5, "resection"): {
        "areas_px": [256643, 109156, 42595, 50449, 156995, 156995, 8308, 4816],
        "tumor_centre_px": [456.2, 635.5],
        "mean": [0.0912, 0.1329, 0.4123, 0.4547],
        "deviation": [0.1026, 0.1095, 0.1348, 0.1405],
        "probes": [0.0831, 0.1224, 0.3926, 0.4417, 0.0799, 0.119, 0.399, 0.4356],
    },
    Phantom(2, "margin", "thyroid"): {
        "areas_px": [43768, 0, 0, 0, 67405, 67405, 2313, 4263],
        "tumor_centre_px": [555.6, 748.4],
        "mean": [0.084, 0.1145, 0.3304, 0.395],
        "deviation": [0.1526, 0.1556, 0.1777, 0.1947],
        "probes": [0.0832, 0.1139, 0.3478, 0.4547, 0.0819, 0.1213, 0.3756, 0.4628],
    },
}
TOLERANCES = {
    "areas_px": 30,
    "tumor_centre_px": 0.3,
    "mean": 2e-4,
    "deviation": 2e-4,
    "probes": 1e-3,
}


@pytest.mark.parametrize("phantom", PINNED, ids=lambda each: f"{each.site}-{each.piece}")
def test_the_phantom_is_frozen(phantom):
    assert PHANTOM_VERSION == 1
    for name, found in fingerprint(phantom).items():
        assert found == pytest.approx(PINNED[phantom][name], abs=TOLERANCES[name]), name
