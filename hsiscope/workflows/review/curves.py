"""The spectra that a researcher compares: of regions, of classes, and of classes over a study."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from hsiscope.core.cube import Cube, Values
from hsiscope.core.errors import InputError
from hsiscope.core.labels import UNLABELLED, Colour, LabelImage
from hsiscope.core.progress import Progress, part_of, silent
from hsiscope.formats.label_image import read_labels
from hsiscope.spectra.maps import find_glare
from hsiscope.spectra.regions import Spectra, class_spectra
from hsiscope.spectra.views import Curve, are_comparable
from hsiscope.study.entries import id_key
from hsiscope.study.study import Study
from hsiscope.workflows.files.opening import open_file
from hsiscope.workflows.models.datasets import is_fit_to_train_on

#: Okabe and Ito's colours.
POINT_COLOURS: tuple[Colour, ...] = ((86, 180, 233), (230, 159, 0), (0, 158, 115), (204, 121, 167))


def point_curve(cube: Cube, pixel: tuple[int, int], colour: Colour) -> Curve:
    spectra = Spectra.of(cube.spectrum(*pixel)[None])
    return Curve.of(cube, f"Row {pixel[0]}, column {pixel[1]}", colour, spectra)


def class_curves(cube: Cube, labels: LabelImage, progress: Progress = silent) -> list[Curve]:
    """One for each class of tissue that is labelled, leaving out glare."""
    tissues = {each.code: each for each in labels.classes if each.role != "background"}
    codes = labels.codes * np.isin(labels.codes, list(tissues))
    if (glare := find_glare(cube)) is not None:
        codes[glare] = UNLABELLED
    return [
        Curve.of(cube, tissues[code].name, tissues[code].colour, spectra)
        for code, spectra in class_spectra(cube, codes, progress).items()
    ]


def study_curves(study: Study, progress: Progress = silent) -> list[Curve]:
    """Each class's mean over patients, and the spread between them.

    Every patient counts once, however much tissue they gave. Incomplete and bad scans are left out.
    """
    scans = [
        (scan, scan.labels) for scan in filter(is_fit_to_train_on, study.scans()) if scan.labels
    ]
    found: dict[str, dict[str, list[Curve]]] = defaultdict(lambda: defaultdict(list))
    cubes = [open_file(scan.path).cube for scan, _ in scans]
    for done, ((scan, labels), cube) in enumerate(zip(scans, cubes, strict=True)):
        if not are_comparable(cube, cubes[0]):
            raise InputError(
                f"{scan.subject.describe()} and {scans[0][0].subject.describe()} differ in their "
                "wavelengths or calibration, so their spectra cannot be averaged."
            )
        report = part_of(progress, "Averaging the study", done, len(scans))
        for curve in class_curves(cube, read_labels(labels), report):
            found[curve.name.casefold()][id_key(scan.subject.patient)].append(curve)
    if not found:
        raise InputError(f"The study {study.folder} has no complete scan with labelled tissue.")
    curves = []
    for patients in found.values():
        first = next(iter(patients.values()))[0]
        spectra = Spectra.of(np.array([_pooled_mean(each) for each in patients.values()]))
        curves.append(replace(first, spectra=spectra, unit="patient", line="dashed"))
    return curves


def _pooled_mean(curves: list[Curve]) -> Values:
    means = np.array([each.spectra.mean for each in curves])
    weights = np.isfinite(means) * [[each.spectra.count] for each in curves]
    totals = weights.sum(axis=0)
    pooled = np.nansum(means * weights, axis=0) / np.where(totals, totals, np.nan)
    return np.asarray(pooled, np.float32)
