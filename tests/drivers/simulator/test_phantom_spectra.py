"""The phantoms' spectra: their physics, their likeness to real tissue, and how hard they are."""

import math

import numpy as np
import pytest
from scipy import ndimage

from hsiscope.acquisition.devices import Phantom
from hsiscope_drivers.simulator.optics import OpticalMaps, absorption_per_cm
from hsiscope_drivers.simulator.phantom import build_specimen
from hsiscope_resources import TISSUE_ABSORPTION
from tests.drivers.simulator.cohort import lda_auc, sample_patient, spectral_distances


def test_reflectance_follows_the_diffusion_formula():
    # 1% blood, 70% saturated, and 75% water at 800 nm, where all three spectra are nearly flat.
    absorption = 0.007 * 4.37 + 0.003 * 4.08 + 0.75 * 0.02
    scattering = 18 * (800 / 500) ** -1.3
    diffuse = math.exp(-7.8 / math.sqrt(3 * (1 + scattering / absorption)))
    amounts = np.array([[0.007], [0.003], [0.75], [0], [0], [0]], np.float32) / 18
    maps = OpticalMaps(amounts, *np.array([[1.3], [0.9], [0.01]], np.float32))
    assert maps.reflectance(800)[0] == pytest.approx(0.9 * diffuse + 0.01, rel=0.01)


def test_absorption_is_averaged_over_the_passband():
    rows = [line for line in TISSUE_ABSORPTION.read_text().splitlines() if line[0].isdigit()]
    table_nm, oxygenated = np.loadtxt(rows, delimiter=",", usecols=(0, 1), unpack=True)
    fine = np.interp(np.arange(500, 650, 0.1), table_nm, oxygenated)
    sigma_nm = 7 * (575 / 550) ** 2 / 2.3548
    expected = ndimage.gaussian_filter1d(fine, sigma_nm / 0.1)[750]
    assert expected < 0.95 * fine[750]
    assert absorption_per_cm(575)[0] == pytest.approx(expected, rel=0.003)


@pytest.mark.parametrize(
    ("site", "code", "organ"),
    [
        pytest.param("oral", 2, "stomach", id="epithelium"),
        pytest.param("oral", 3, "muscle", id="muscle"),
        pytest.param("oral", 4, "pancreas", id="gland"),
        pytest.param("oral", 5, "omentum", id="fat"),
        pytest.param("thyroid", 2, "kidney", id="thyroid"),
    ],
)
def test_spectra_have_the_shape_of_the_nearest_real_organ(shared_data, site, code, organ):
    table = np.genfromtxt(
        shared_data / "organ-spectra" / "pig_organs.csv", delimiter=",", names=True
    )
    spectra = []
    for seed in range(10):
        specimen = build_specimen(Phantom(seed, "normal", site))
        rows, cols = np.nonzero((specimen.truth.tissue_types.codes == code) & ~specimen.glare)
        if rows.size:
            pixels = specimen.spectra(rows[::97], cols[::97], table["wavelength_nm"])
            spectra.append(np.median(pixels / pixels.sum(axis=1, keepdims=True), axis=0))
    simulated, real = np.mean(spectra, axis=0), table[f"{organ}_mean"]
    real = real / real.sum()
    assert np.corrcoef(simulated, real)[0, 1] > 0.95
    assert np.abs(simulated - real).sum() < 0.12


@pytest.fixture(scope="module", params=["oral", "thyroid"])
def patients(request):
    return [sample_patient(seed, request.param) for seed in range(36)]


@pytest.mark.parametrize(
    ("spectra", "rgb"), [("reflectance", "RGB"), ("log reflectance", "log RGB")]
)
def test_unseen_patients_are_as_hard_as_real_ones_and_spectra_beat_rgb(patients, spectra, rgb):
    auc, rgb_auc = (lda_auc(patients[:20], patients[20:], each) for each in (spectra, rgb))
    assert 0.75 < auc.pooled < 0.88
    assert 0.75 < auc.patient_mean < 0.88
    assert rgb_auc.pooled < auc.pooled - 0.07
    assert rgb_auc.patient_mean < auc.patient_mean - 0.03


def test_the_patients_own_normal_helps(patients):
    plain = lda_auc(patients[:20], patients[20:], "log reflectance")
    referenced = lda_auc(patients[:20], patients[20:], "log over own normal")
    assert referenced.pooled > plain.pooled + 0.03


def test_patients_differ_more_than_tumor_differs_from_normal(patients):
    between_patients, tumor_to_normal = spectral_distances(patients)
    assert between_patients > 1.5 * tumor_to_normal
