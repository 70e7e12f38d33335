import numpy as np
import pytest
import spectral
from sklearn.decomposition import PCA

from hsiscope.core.cube import CubeInfo, StoredCube
from hsiscope.core.errors import InputError
from hsiscope.core.labels import STANDARD_CLASSES, LabelImage
from hsiscope.spectra.haemoglobin import BloodFit
from hsiscope.spectra.maps import make_map
from hsiscope.spectra.reduction import Overview
from hsiscope.spectra.suggesting import QuickClassifier, similar_region
from tests.spectra.phantom_cubes import WAVELENGTHS_NM, phantom_cube, strokes


def test_oxygenation_and_blood_follow_the_phantoms_own():
    cube, truth = phantom_cube(31)
    oxygenation, blood = (make_map(cube, kind).values[0] for kind in ("oxygenation", "haemoglobin"))
    tissue, fitted = (truth["codes"] > 1) & ~truth["glare"], np.isfinite(oxygenation)
    assert fitted[tissue].mean() > 0.9
    assert fitted[truth["codes"] == 1].mean() < 0.05
    both = tissue & fitted
    assert np.median(np.abs(oxygenation - truth["oxygenation"])[both]) < 10
    assert np.corrcoef(blood[both], truth["blood"][both])[0, 1] > 0.7


@pytest.mark.parametrize("species", ["pig", "rat", "human"])
@pytest.mark.parametrize("brightness", [10, 20, 30])
def test_a_real_kidney_without_its_blood_supply_has_less_oxygen(shared_data, species, brightness):
    """The published spectra are scaled to sum to 1, so their true level is unknown."""
    path = shared_data / "organ-spectra" / "kidney_perfusion.csv"
    table = np.genfromtxt(path, delimiter=",", names=True)
    fit = BloodFit(table["wavelength_nm"], range(len(table)))
    spectra = np.column_stack(
        [table[f"{species}_{each}_mean"] for each in ("physiological", "malperfused")]
    )
    perfused, malperfused = fit(brightness * spectra[fit.bands])[1]
    assert perfused > 65
    assert malperfused < perfused - 15


def test_glare_is_found():
    cube, truth = phantom_cube(31)
    found = make_map(cube, "glare").values[0] == 1
    assert truth["glare"][found].mean() > 0.8
    assert found[truth["glare"]].mean() > 0.6


def test_angles_are_spectral_pythons():
    cube, _ = phantom_cube(31)
    reference = cube.spectrum(40, 50)
    expected = spectral.spectral_angles(
        np.moveaxis(cube.read(), 0, 2).astype(float), reference[None]
    )
    found = make_map(cube, "angle", reference).values[0]
    np.testing.assert_allclose(found, np.degrees(expected[..., 0]), atol=0.06)


def test_components_are_scikit_learns():
    cube, _ = phantom_cube(31)
    logs = np.log(cube.read().reshape(91, -1).T.clip(0) + 0.02)
    found = make_map(cube, "pca").values.reshape(3, -1)
    for own, other in zip(found[:2], PCA(2).fit_transform(logs).T, strict=True):
        assert abs(np.corrcoef(own, other)[0, 1]) > 0.98


def test_signal_to_noise_of_known_noise_with_a_bad_band_and_an_invalid_pixel():
    smooth = 0.4 + 0.1 * np.sin(np.linspace(0, 2 * np.pi, 91))[:, None, None]
    values = smooth + np.random.default_rng(0).normal(0, 0.01, (91, 40, 40))
    values[50, 3, 3] = np.nan
    made = make_map(StoredCube(values, bad_bands=(7,)), "snr")
    assert np.argwhere(np.isnan(made.values[0])).tolist() == [[3, 3]]
    assert np.nanmedian(made.values) == pytest.approx(40, rel=0.05)
    assert np.ptp(made.picture()[3, 3]) == 0


@pytest.mark.parametrize(
    ("kind", "info", "message"),
    [
        ("oxygenation", CubeInfo(WAVELENGTHS_NM[:8]), "needs reflectance"),
        ("oxygenation", CubeInfo(tuple(range(450, 850, 50)), kind="reflectance"), "apart"),
        ("angle", CubeInfo(), "pick a pixel"),
        ("snr", CubeInfo(), "9 bands"),
    ],
)
def test_a_map_that_the_cube_cannot_give_is_refused(kind, info, message):
    with pytest.raises(InputError, match=message):
        make_map(StoredCube(np.ones((8, 20, 20)), info), kind)


def test_the_wand_stops_at_another_spectrum_of_the_same_brightness():
    rising = np.linspace(0.2, 0.6, 20)[:, None, None]
    values = np.tile(rising, (1, 30, 40)) + np.random.default_rng(0).normal(0, 0.005, (20, 30, 40))
    values[:, :, 15:20] = rising[::-1]
    found = similar_region(Overview.of(StoredCube(values)), (5, 5), 0.1)
    np.testing.assert_array_equal(found, np.tile(np.arange(40) < 15, (30, 1)))


def test_a_few_strokes_label_a_phantom_and_are_themselves_kept():
    cube, truth = phantom_cube(31)
    classifier, drawn = QuickClassifier(Overview.of(cube)), strokes(truth["codes"], 0)
    found = classifier.suggest(LabelImage(drawn, STANDARD_CLASSES)).codes
    assert np.mean(found == truth["codes"]) > 0.85
    np.testing.assert_array_equal(found[drawn > 0], drawn[drawn > 0])
    # With no stroke on the stage, the stage is neither normal nor tumor.
    found = classifier.suggest(LabelImage(drawn * (drawn > 1), STANDARD_CLASSES)).codes
    assert np.mean(found[truth["codes"] == 1] == 0) > 0.97
    with pytest.raises(InputError, match="two classes"):
        classifier.suggest(LabelImage(drawn * (drawn == 3), STANDARD_CLASSES))
