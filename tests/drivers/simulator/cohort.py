"""Noisy pixels sampled from phantom patients, and how well a linear classifier does on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_auc_score

from hsiscope.acquisition.devices import Phantom, Site
from hsiscope_drivers.simulator import sensor
from hsiscope_drivers.simulator.phantom import build_specimen

WAVELENGTHS_NM = np.arange(450.0, 901, 5)
PIXELS_PER_PIECE = 400
#: Each band is exposed so that white reaches 70% of full scale.
WHITE_ELECTRONS = 0.7 * sensor.FULL_SCALE_COUNTS / sensor.COUNTS_PER_ELECTRON
WHITE_FRAMES = 4

_VIGNETTING = sensor.vignetting()


@dataclass(frozen=True)
class Patient:
    """Tissue pixels of a tumor, a normal and a margin piece, with glare and blood left in."""

    spectra: np.ndarray
    is_tumor: np.ndarray
    in_margin_piece: np.ndarray
    #: The median spectrum of a second normal piece, which is never scored.
    own_normal: np.ndarray


class Auc(NamedTuple):
    pooled: float
    patient_mean: float
    margin_piece_mean: float
    worst_patient: float


def sample_piece(phantom: Phantom) -> tuple[np.ndarray, np.ndarray]:
    """Calibrated spectra with shot and read noise, and whether each is tumor."""
    specimen = build_specimen(phantom)
    rng = np.random.default_rng([phantom.patient_seed, phantom.piece_seed, *phantom.piece.encode()])
    codes = specimen.truth.labels.codes
    chosen = rng.choice(np.flatnonzero(codes > 1), PIXELS_PER_PIECE)
    rows, cols = np.unravel_index(chosen, codes.shape)
    white = WHITE_ELECTRONS * _VIGNETTING[rows, cols, None]
    signal = np.minimum(specimen.spectra(rows, cols, WAVELENGTHS_NM) * white, WHITE_ELECTRONS / 0.7)
    signal = rng.normal(signal, np.sqrt(signal + sensor.READ_NOISE_ELECTRONS**2))
    white = rng.normal(white, np.sqrt(white / WHITE_FRAMES), signal.shape)
    return np.maximum(signal / white, 1e-3), codes[rows, cols] == 3


def sample_patient(seed: int, site: Site = "oral") -> Patient:
    pieces = [sample_piece(Phantom(seed, piece, site)) for piece in ("tumor", "normal", "margin")]
    spectra, is_tumor = (np.concatenate(each) for each in zip(*pieces, strict=True))
    reference, _ = sample_piece(Phantom(seed, "normal", site, piece_seed=1))
    in_margin_piece = np.arange(len(spectra)) >= 2 * PIXELS_PER_PIECE
    return Patient(spectra, is_tumor, in_margin_piece, np.median(reference, axis=0))


def _rgb(patient: Patient) -> np.ndarray:
    """A colour camera's three broad channels."""
    channels = np.exp(-0.5 * ((WAVELENGTHS_NM[:, None] - [600, 545, 460]) / [35, 35, 25]) ** 2)
    return patient.spectra @ (channels / channels.sum(axis=0))


FEATURES: dict[str, Callable[[Patient], np.ndarray]] = {
    "reflectance": lambda patient: patient.spectra,
    "log reflectance": lambda patient: np.log(patient.spectra),
    "RGB": _rgb,
    "log RGB": lambda patient: np.log(_rgb(patient)),
    "log over own normal": lambda patient: np.log(patient.spectra / patient.own_normal),
}


def lda_auc(train: Sequence[Patient], test: Sequence[Patient], features: str) -> Auc:
    extract = FEATURES[features]
    model = LinearDiscriminantAnalysis(solver="lsqr").fit(
        np.concatenate([extract(each) for each in train]),
        np.concatenate([each.is_tumor for each in train]),
    )
    scores = [model.decision_function(extract(each)) for each in test]
    # A goiter patient has no tumor, and so no AUC of their own.
    scored = [pair for pair in zip(test, scores, strict=True) if pair[0].is_tumor.any()]
    by_patient = [roc_auc_score(each.is_tumor, score) for each, score in scored]
    by_margin = [
        roc_auc_score(each.is_tumor[each.in_margin_piece], score[each.in_margin_piece])
        for each, score in scored
    ]
    pooled = roc_auc_score(np.concatenate([each.is_tumor for each in test]), np.concatenate(scores))
    return Auc(pooled, np.mean(by_patient), np.mean(by_margin), min(by_patient))


def spectral_distances(patients: Sequence[Patient]) -> tuple[float, float]:
    """RMS differences in median log spectrum: two patients' normals, and tumor against normal."""
    patients = [each for each in patients if each.is_tumor.any()]
    normal = np.log([np.median(each.spectra[~each.is_tumor], axis=0) for each in patients])
    tumor = np.log([np.median(each.spectra[each.is_tumor], axis=0) for each in patients])
    return np.sqrt(2 * normal.var(axis=0, ddof=1).mean()), np.sqrt(((tumor - normal) ** 2).mean())
