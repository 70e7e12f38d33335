"""Tiny labelled cubes in which tumor is easy to find, and a way to run commands on them."""

import json

import numpy as np
from typer.testing import CliRunner

from hsiscope.cli.main import app
from hsiscope.core.cube import CubeInfo, StoredCube
from hsiscope.core.labels import STANDARD_CLASSES, LabelImage
from hsiscope.formats.label_image import write_label_tiff
from hsiscope.learning.cohort import prepare
from hsiscope.learning.examples import Example
from hsiscope.learning.shelf import Shelf

WAVELENGTHS_NM = np.arange(450.0, 901, 25)
#: The only wavelength at which tumor differs.
TELLING_NM = 750.0
SIDE = 40
CUBE_OPTIONS = ["--wavelengths", "450:900:25", "--pixel-size-um", "100", "--reflectance"]
INFO = CubeInfo(tuple(WAVELENGTHS_NM.tolist()), 100.0, "reflectance")
PIECES = ("tumor", "normal", "margin")


def toy_piece(patient, piece):
    """(band, row, col) reflectance, and its codes."""
    rng = np.random.default_rng([patient, PIECES.index(piece)])
    own = np.random.default_rng(patient)
    codes = np.ones((SIDE, SIDE), np.uint8)
    codes[4:-4, 4:-4] = 3 if piece == "tumor" else 2
    if piece == "margin":
        codes[4:-4, 4 : 15 + patient % 8] = 3
    slope = np.linspace(0, 1, len(WAVELENGTHS_NM))
    normal = (0.12 + 0.3 * slope) * np.exp(own.normal(0, 0.04) + own.normal(0, 0.04) * slope)
    tumor = normal * np.where(WAVELENGTHS_NM == TELLING_NM, 1.12, 1)
    spectra = np.array([0 * normal, 0 * normal + 0.03, normal, tumor])
    values = spectra[codes].transpose(2, 0, 1) * rng.normal(1, 0.05, codes.shape)
    return (values * rng.normal(1, 0.02, values.shape)).astype(np.float32), codes


def toy_examples(patients, pieces=PIECES, first=0):
    return [
        Example(
            f"{patient}-{piece}",
            f"id{patient}",
            StoredCube(values, INFO),
            LabelImage(codes, STANDARD_CLASSES),
        )
        for patient in range(first, first + patients)
        for piece in pieces
        for values, codes in [toy_piece(patient, piece)]
    ]


def toy_cohort(recipe, patients=6, shelf=None):
    return prepare(toy_examples(patients), recipe, shelf or Shelf())


def write_cohort(folder, patients, relabel=lambda patient, codes: codes):
    """Every id and file name holds the word MARKER."""
    lines = ["patient,cube,labels"]
    for patient in range(patients):
        for piece in PIECES:
            values, codes = toy_piece(patient, piece)
            stem = f"MARKER{patient}-{piece}"
            np.save(folder / f"{stem}.npy", values.transpose(1, 2, 0))
            labels = LabelImage(relabel(patient, codes), STANDARD_CLASSES)
            write_label_tiff(folder / f"{stem}.tif", labels, {})
            lines.append(f"MARKER{patient},{stem}.npy,{stem}.tif")
    (folder / "cohort.csv").write_text("\n".join(lines))
    return folder / "cohort.csv"


def run(*arguments):
    """A command's JSON. A user's mistake is raised."""
    result = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)
