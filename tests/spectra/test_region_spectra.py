import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from scipy.signal import savgol_filter

from hsiscope.core.cube import StoredCube
from hsiscope.spectra import regions
from hsiscope.spectra.regions import Spectra, class_spectra, region_spectra
from hsiscope.spectra.views import Curve, in_view


@given(arrays(np.uint8, (12, 9), elements={"min_value": 0, "max_value": 3}))
def test_means_and_spreads_are_numpys_across_strips_and_invalid_values(monkeypatch, codes):
    monkeypatch.setattr(regions, "_STRIP_VALUES", 100)
    values = np.random.default_rng(0).normal(60_000, 2, (5, 12, 9)).astype(np.float32)
    values[1, ::3, ::2] = np.nan
    found = class_spectra(StoredCube(values), codes)
    assert set(found) == set(codes[codes > 0])
    for code, spectra in found.items():
        chosen = np.ma.masked_invalid(values[:, codes == code].astype(float))
        assert spectra.count == chosen.shape[1]
        np.testing.assert_allclose(spectra.mean, chosen.mean(axis=1).filled(np.nan), rtol=1e-6)
        several = chosen.count(axis=1) > 1
        np.testing.assert_allclose(
            spectra.sd[several], chosen[several].std(axis=1, ddof=1), atol=1e-3
        )


def test_a_quick_mean_skips_rows_only_of_a_large_region(monkeypatch):
    monkeypatch.setattr(regions, "_QUICK_VALUES", 20_000)
    values = np.random.default_rng(0).uniform(0, 1, (4, 200, 200)).astype(np.float32)
    mask = np.ones((200, 200), bool)
    quick = region_spectra(StoredCube(values), mask, quick=True)
    assert (quick.is_exact, quick.count) == (False, 40_000)
    np.testing.assert_allclose(quick.mean, values.mean(axis=(1, 2)), atol=0.02)
    mask[20:] = False
    assert region_spectra(StoredCube(values), mask, quick=True).is_exact


def test_views():
    nm = np.arange(450.0, 550, 5)
    spectrum = np.random.default_rng(0).uniform(0.1, 0.9, len(nm)).astype(np.float32)
    slope = savgol_filter(spectrum, 5, 1, deriv=1, delta=5)
    np.testing.assert_allclose(in_view(spectrum, nm, "derivative"), slope, atol=1e-6)
    shuffled = np.random.default_rng(1).permutation(len(nm))
    found = in_view(spectrum[shuffled], nm[shuffled], "derivative")
    np.testing.assert_allclose(found, slope[shuffled], atol=1e-6)
    odd = np.array([0.1, 0.01, 0, np.nan], np.float32)
    np.testing.assert_allclose(in_view(odd, nm, "absorbance"), [1, 2, np.nan, np.nan], rtol=1e-6)
    assert np.nanmean(in_view(odd, nm, "normalised")) == pytest.approx(1)


def test_normalising_takes_shading_out_of_the_spread():
    shaded = np.outer(np.linspace(0.5, 1, 9), [0.2, 0.4, 0.6]).astype(np.float32)
    curve = Curve("a", (0, 0, 0), Spectra.of(shaded), (500, 600, 700), True, False)
    assert curve.viewed("reflectance")[1].min() > 0.03
    np.testing.assert_allclose(curve.viewed("normalised"), [[0.5, 1, 1.5], [0, 0, 0]], atol=1e-6)
