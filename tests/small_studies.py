"""Tiny scans, for tests that are about studies and not about tissue."""

import numpy as np

from hsiscope.core.cube import CubeInfo
from hsiscope.core.labels import STANDARD_CLASSES, LabelImage
from hsiscope.core.prediction import Prediction
from hsiscope.formats.scan_file import ScanWriter
from hsiscope.study.entries import Subject
from tests.foreign_files import NM, counts

PLANES = counts().transpose(2, 0, 1)
LABELS = LabelImage((PLANES[0] % 4).astype(np.uint8), STANDARD_CLASSES)
SOMEONE = Subject("P", "S")


def add_scan(study, subject=SOMEONE):
    scan_id, path = study.new_scan_path()
    with ScanWriter(path, PLANES.shape, CubeInfo(NM), {}) as writer:
        study.start_scan(scan_id, path, subject, None, len(NM), simulated=False)
        for plane, nm in zip(PLANES, NM, strict=True):
            writer.append(plane, nm, 1)
    study.end_scan(scan_id, len(NM))
    return study.scan(scan_id)


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def prediction_from(labels, simulated=True):
    """What a perfect, validated model for the tongue would say."""
    codes = np.maximum(labels.codes, 1)
    probabilities = np.stack([codes == each.code for each in labels.classes]).astype(np.float32)
    decided, facts = LabelImage(codes, labels.classes), {"site": "tongue"}
    return Prediction(
        decided, probabilities, np.zeros_like(codes), 0.5, "0" * 12, True, simulated, 100, facts
    )
