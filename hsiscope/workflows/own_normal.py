"""Taking a scan, or a marked part of one, as a patient's known-normal tissue."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.errors import ModelError
from hsiscope.formats.label_image import read_labels
from hsiscope.learning.own_normal import NormalReference
from hsiscope.margins.scores import codes_of, having
from hsiscope.study.entries import id_key
from hsiscope.study.lookup import filed_at
from hsiscope.workflows.files.opening import OpenOptions, open_file

if TYPE_CHECKING:
    from hsiscope.learning.inference import Predictor


def reference_from_scan(
    predictor: "Predictor",
    path: Path,
    patient: str | None,
    mask: NDArray[np.bool_] | None = None,
    options: OpenOptions | None = None,
) -> NormalReference:
    """A reference for assessing `patient`, from a whole scan or its pixels in `mask`.

    It refuses a scan that its study files under another patient, has labelled as tumor there, or
    judged bad. Whose a cube outside any study is cannot be checked.
    """
    cube = open_file(path, options).cube
    scan = filed.scan if (filed := filed_at(path)) else None
    if scan:
        if patient is not None and id_key(patient) != id_key(scan.subject.patient):
            raise ModelError(
                f"The normal reference is from the patient {scan.subject.patient}, not {patient}. "
                "Use normal tissue of the same patient."
            )
        if scan.quality and scan.quality.verdict == "bad":
            raise ModelError("The normal reference is a scan that was judged bad. Scan it again.")
    reference = predictor.normal_reference(cube, mask)
    if scan and scan.labels:
        labels = read_labels(scan.labels)
        is_tumor = having(labels.codes, codes_of(labels, "malignant"))
        if (is_tumor if mask is None else is_tumor & (mask != 0)).any():
            raise ModelError(
                "The normal reference holds tissue labelled as tumor. Use other tissue."
            )
    return replace(reference, scan_id=scan.id) if scan else reference
