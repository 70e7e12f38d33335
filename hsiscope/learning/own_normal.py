"""A patient's known-normal tissue, as much of it as a model needs. Importable without torch."""

from dataclasses import dataclass

from hsiscope.core.cube import Values
from hsiscope.core.prediction import UNFILED


@dataclass(frozen=True, eq=False)
class NormalReference:
    """Made by `Predictor.normal_reference`, and good only for the model that made it.

    Attributes:
        profiles: For each of the model's members, its maps' means.
        area_mm2: Of the tissue that was used. None if the pixel size is unknown.
        tumor_probability: Its mean, as the model sees the tissue without a reference.
        scan_id: Of the scan that it was taken from, if a study holds that.
    """

    model_id: str
    profiles: tuple[Values, ...]
    area_mm2: float | None
    tumor_probability: float
    scan_id: str = UNFILED
