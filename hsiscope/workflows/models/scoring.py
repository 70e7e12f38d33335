"""Scoring one label file against another."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hsiscope.core.cube import require_pixel_size
from hsiscope.core.errors import InputError
from hsiscope.core.labels import MAX_CODE, Classes, LabelClass, LabelImage, spare_code
from hsiscope.formats.label_image import LabelFile, read_label_file
from hsiscope.margins.scores import LabelScores, score_labels
from hsiscope.study.lookup import filed_at


@dataclass(frozen=True)
class FileScores:
    scores: LabelScores
    simulated: bool
    truth_by_model: bool


def score_files(
    predicted: Path,
    truth: Path,
    classes: Classes | None = None,
    pixel_size_um: float | None = None,
    edge_mm: float = 0.0,
) -> FileScores:
    """Either may be an export or a study's scan, which gives its prediction or its labels.

    If only one file names its classes, `classes` are the other's. The pixel size is the one given,
    or else the one that either file notes.
    """
    files = [_read(predicted, "prediction"), _read(truth, "labels")]
    are_named = all(each.classes for each in files)
    called, true = (e.labels(classes if are_named or not e.classes else None) for e in files)
    if pixel_size_um is None:
        sizes_um = [size for each in files if (size := each.info.pixel_size_um) is not None]
        if sizes_um and not math.isclose(min(sizes_um), max(sizes_um), rel_tol=1e-3):
            raise InputError("The two files give different pixel sizes.", "Give --pixel-size-um.")
        pixel_size_um = sizes_um[0] if sizes_um else None
    require_pixel_size(pixel_size_um)
    scores = score_labels(called, _coded_like(called.classes, true), pixel_size_um, edge_mm)
    if scores.accuracy is None:
        within = f" over {edge_mm:g} mm from the edge" if edge_mm else ""
        raise InputError(f"{truth.name} has no labelled tissue{within} to score against.")
    return FileScores(scores, any(each.info.simulated for each in files), true.by_model)


def _read(path: Path, layer: str) -> LabelFile:
    if filed := filed_at(path):
        scan = filed.scan
        if (file := scan.prediction if layer == "prediction" else scan.labels) is None:
            raise InputError(f"{scan.subject.describe()} has no {layer} yet.")
        path = file
    return read_label_file(path, layer)


def _coded_like(model: Classes, labels: LabelImage) -> LabelImage:
    """The labels with the model's code for each class that it has too."""
    pairs = [(each, _counterpart(each, labels.classes, model)) for each in labels.classes]
    recoded = {own.code: replace(own, code=same.code) for own, same in pairs if same}
    for own in (own for own, same in pairs if not same):
        is_taken = any(each.code == own.code for each in recoded.values())
        spare = is_taken and spare_code([*model, *labels.classes, *recoded.values()])
        recoded[own.code] = replace(own, code=spare or own.code)
    codes = np.zeros(MAX_CODE + 1, np.uint8)
    codes[list(recoded)] = [each.code for each in recoded.values()]
    return replace(labels, codes=codes[labels.codes], classes=tuple(recoded.values()))


def _counterpart(wanted: LabelClass, own: Classes, others: Classes) -> LabelClass | None:
    """The class of the same name, or the only one with its role on both sides."""
    for each in others:
        if each.name.casefold() == wanted.name.casefold():
            return each
    mine, theirs = ([e for e in side if e.role == wanted.role] for side in (own, others))
    return theirs[0] if wanted.role != "other" and len(mine) == len(theirs) == 1 else None
