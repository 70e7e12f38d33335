"""Taking a scan, or a marked part of one, as a patient's known-normal tissue."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.errors import ModelError
from hsiscope.learning.own_normal import NormalReference
from hsiscope.margins.scores import codes_of, having
from hsiscope.study.entries import id_key
from hsiscope.study.lookup import filed_at
from hsiscope.workflows.files.opening import OpenedCube, OpenOptions, open_file
from hsiscope.workflows.files.viewing import with_annotations
from hsiscope.workflows.margins.sources import notes_of

if TYPE_CHECKING:
    from hsiscope.learning.inference import Predictor


def reference_from_scan(
    predictor: Predictor,
    path: Path,
    patient: str | None,
    mask: NDArray[np.bool_] | None = None,
    options: OpenOptions | None = None,
) -> NormalReference:
    """A reference for assessing `patient`, from a whole scan or its pixels in `mask`."""
    opened = open_file(path, options)
    if patient is not None:
        require_same_patient(path, patient)
    return reference_from_opened(predictor, opened, mask)


def require_same_patient(reference: Path, patient: str) -> None:
    """Whose a cube outside any study is cannot be checked."""
    filed = filed_at(reference)
    if filed and id_key(own := filed.scan.subject.patient) != id_key(patient):
        raise ModelError(
            f"The normal reference is from the patient {own}, not {patient}. "
            "Use normal tissue of the same patient."
        )


def reference_from_opened(
    predictor: Predictor, opened: OpenedCube, mask: NDArray[np.bool_] | None
) -> NormalReference:
    """Refuses a bad scan, and tissue that its labels or a pathologist's outline call tumor."""
    shown = with_annotations(opened, None)
    if (quality := shown.judged()) and quality.verdict == "bad":
        raise ModelError("The normal reference is a scan that was judged bad. Scan it again.")
    reference = predictor.normal_reference(opened.cube, mask)
    for labels in filter(None, [shown.labels, notes_of(shown).correction]):
        is_tumor = having(labels.codes, codes_of(labels, "malignant"))
        if (is_tumor if mask is None else is_tumor & (mask != 0)).any():
            raise ModelError(
                "The normal reference holds tissue labelled as tumor. Use other tissue."
            )
    return replace(reference, scan_id=shown.scan.id) if shown.scan else reference
