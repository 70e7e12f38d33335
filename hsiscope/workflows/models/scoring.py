"""Scoring one label file against another."""

import math
from pathlib import Path

from hsiscope.core.cube import require_pixel_size
from hsiscope.core.errors import InputError
from hsiscope.core.labels import Classes
from hsiscope.formats.label_image import read_labels_and_info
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
    images, infos = zip(
        *(read_labels_and_info(p, classes) for p in (predicted, truth)), strict=True
    )
    if pixel_size_um is None:
        sizes_um = [each.pixel_size_um for each in infos if each.pixel_size_um is not None]
        if sizes_um and not math.isclose(min(sizes_um), max(sizes_um), rel_tol=1e-3):
            raise InputError("The two files give different pixel sizes.", "Give --pixel-size-um.")
        pixel_size_um = sizes_um[0] if sizes_um else None
    require_pixel_size(pixel_size_um)
    scores = score_labels(images[0], images[1], pixel_size_um, edge_mm)
    if scores.accuracy is None:
        raise InputError(f"{truth.name} has no labelled tissue to score against.")
    return scores, any(each.simulated for each in infos)
