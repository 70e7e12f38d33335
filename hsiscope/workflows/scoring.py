"""Scoring one label file against another."""

import math
from pathlib import Path

from hsiscope.core.errors import InputError
from hsiscope.core.labels import Classes
from hsiscope.formats.label_image import read_label_notes, read_labels
from hsiscope.formats.tiff_stack import SUFFIXES
from hsiscope.margins.scores import LabelScores, score_labels


def score_files(
    predicted: Path,
    truth: Path,
    classes: Classes | None = None,
    pixel_size_um: float | None = None,
    edge_mm: float = 0.0,
) -> tuple[LabelScores, bool]:
    """The scores, and whether they are from a simulated scan.

    The pixel size is the one given, or else the one that either file notes.
    """
    images = [read_labels(path, classes) for path in (predicted, truth)]
    notes = [_notes(path) for path in (predicted, truth)]
    if pixel_size_um is None:
        sizes_um = {
            size for each in notes if isinstance(size := each.get("pixel_size_um"), float | int)
        }
        if len(sizes_um) > 1:
            raise InputError("The two files give different pixel sizes.", "Give --pixel-size-um.")
        pixel_size_um = sizes_um.pop() if sizes_um else None
    if pixel_size_um is not None and not 0 < pixel_size_um < math.inf:
        raise InputError(f"The pixel size must be a positive number of µm, not {pixel_size_um:g}.")
    scores = score_labels(images[0], images[1], pixel_size_um, edge_mm)
    if scores.accuracy is None:
        raise InputError(f"{truth.name} has no labelled tissue to score against.")
    return scores, any(each.get("simulated") for each in notes)


def _notes(path: Path) -> dict[str, object]:
    notes = read_label_notes(path) if path.suffix.lower() in SUFFIXES else {}
    return {**notes, **notes.get("prediction", {})}
