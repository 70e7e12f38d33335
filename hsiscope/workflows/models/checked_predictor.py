"""The Python API's predictor, which checks a cube from a file as `hsiscope predict` does."""

from dataclasses import dataclass
from pathlib import Path
from typing import override

import numpy as np

from hsiscope.core.cube import Cube
from hsiscope.core.prediction import Prediction
from hsiscope.core.progress import Progress, silent
from hsiscope.learning.features import Mask
from hsiscope.learning.inference import Predictor
from hsiscope.learning.own_normal import NormalReference
from hsiscope.study.lookup import filed_at
from hsiscope.workflows.files.opening import FileCube
from hsiscope.workflows.models.circumstances import Circumstances
from hsiscope.workflows.own_normal import reference_from_opened, require_same_patient


@dataclass(frozen=True, eq=False, kw_only=True)
class _ReferenceFromFile(NormalReference):
    file: Path
    is_whole_cube: bool


class CheckedPredictor(Predictor):
    @override
    def predict(
        self, cube: Cube, progress: Progress = silent, normal: NormalReference | None = None
    ) -> Prediction:
        if not isinstance(cube, FileCube):
            return super().predict(cube, progress, normal)
        if isinstance(normal, _ReferenceFromFile):
            if filed := filed_at(cube.file):
                require_same_patient(normal.file, filed.scan.subject.patient)
            if normal.is_whole_cube and normal.file == cube.file:
                normal = None
        prediction = super().predict(cube.opened.cube, progress, normal)
        return Circumstances.of(cube.opened).noted_on(prediction)

    @override
    def normal_reference(self, cube: Cube, mask: Mask | None = None) -> NormalReference:
        mask = None if mask is None else np.asarray(mask)
        if not isinstance(cube, FileCube):
            return super().normal_reference(cube, mask)
        reference = reference_from_opened(self, cube.opened, mask)
        return _ReferenceFromFile(**vars(reference), file=cube.file, is_whole_cube=mask is None)
