"""A prediction on disk: `STEM.labels.tif`, `STEM.probability.tif` and `STEM.reasons.tif`."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from hsiscope.core.errors import InputError
from hsiscope.core.prediction import Prediction
from hsiscope.formats.files import writing
from hsiscope.formats.label_image import (
    LABELS_SUFFIX,
    PREDICTION_PARTS,
    read_label_notes,
    read_labels,
    write_label_tiff,
)
from hsiscope.formats.tiff_stack import SUFFIXES, read_tiff


def prediction_paths(labels_path: Path) -> list[Path]:
    """The probability, reasons and labels files, in the order that they are written."""
    stem = labels_path.name.removesuffix(LABELS_SUFFIX)
    beside = [labels_path.with_name(f"{stem}.{part}.tif") for part in PREDICTION_PARTS]
    return [*beside, labels_path]


def is_prediction(path: Path) -> bool:
    """Whether it is a prediction's labels file."""
    return path.suffix.lower() in SUFFIXES and "prediction" in read_label_notes(path)


def write_prediction(
    labels_path: Path, prediction: Prediction, overwrite: bool = False, *, in_study: bool = False
) -> None:
    """`in_study` marks one whose scan's quality and site are on record only in its study."""
    reference = {"normal_scan": prediction.normal_scan} if in_study else {}
    notes = {"prediction": prediction.facts() | reference, "in_study": in_study}
    options: dict[str, Any] = {
        "photometric": "minisblack",
        "description": json.dumps({"simulated": prediction.simulated}),
    }
    with writing(*prediction_paths(labels_path), overwrite=overwrite) as drafts:
        probability, reasons, labels = drafts
        tifffile.imwrite(probability, prediction.probabilities, metadata=None, **options)
        tifffile.imwrite(reasons, prediction.reasons, metadata=None, compression="zlib", **options)
        write_label_tiff(labels, prediction.labels, notes)


def read_prediction(labels_path: Path) -> Prediction:
    notes = read_label_notes(labels_path).get("prediction")
    if notes is None:
        raise InputError(f"{labels_path.name} holds labels, not a prediction.")
    probability, reasons, _ = prediction_paths(labels_path)
    return Prediction.from_facts(
        read_labels(labels_path),
        np.array(read_tiff(probability).array),
        np.array(read_tiff(reasons).array[0]),
        notes,
    )
