"""What a study knows of a scan, noted on a prediction that is kept apart from it."""

import zlib
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hsiscope.core.cube import Cube
from hsiscope.core.errors import InputError
from hsiscope.core.prediction import Prediction
from hsiscope.spectra.quality import Quality
from hsiscope.workflows.files.opening import OpenedCube
from hsiscope.workflows.files.viewing import require_fits, with_annotations
from hsiscope.workflows.margins.cases import is_for_another_site
from hsiscope.workflows.margins.sources import notes_of


@dataclass(frozen=True)
class Circumstances:
    quality: Quality | None
    site: str | None
    checksums: frozenset[int]

    @classmethod
    def of(cls, opened: OpenedCube) -> Self:
        shown = with_annotations(opened, None)
        return cls(shown.judged(), notes_of(shown).details.site, _checksums(opened))

    def noted_on(self, prediction: Prediction) -> Prediction:
        return replace(
            prediction,
            scan_quality=self.quality.to_json() if self.quality else None,
            for_another_site=is_for_another_site(prediction, self.site),
            cube_checksums=self.checksums,
        )


def require_made_from(prediction: Prediction, opened: OpenedCube) -> None:
    require_fits(prediction.labels, opened)
    if prediction.cube_checksums and not prediction.cube_checksums & _checksums(opened):
        raise InputError(f"The prediction was made from another cube than {opened.path.name}.")


def _checksums(opened: OpenedCube) -> frozenset[int]:
    """Of its counts and of its reflectance, so that a copy or an export of either is known."""
    return frozenset(map(_checksum_of_middle_row, (opened.raw, opened.cube)))


def _checksum_of_middle_row(cube: Cube) -> int:
    middle = cube.shape[1] // 2
    return zlib.crc32(np.nan_to_num(cube.read(rows=slice(middle, middle + 1))).tobytes())
