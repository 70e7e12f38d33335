"""What a model is for, and whether it can serve a cube."""

from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from hsiscope.core.cube import CubeInfo, ValueKind
from hsiscope.core.errors import ModelError
from hsiscope.core.labels import Classes, Role
from hsiscope.core.wavelengths import Wavelengths, describe_bands, interpolation_matrix
from hsiscope.learning.recipes import Recipe, recipe_named

if TYPE_CHECKING:
    from hsiscope.acquisition.protocol import Protocol

FORMAT_VERSION = 2
#: With tumor from fewer, a threshold errs further towards calling tumor.
ENOUGH_PATIENTS = 10

_END_TOLERANCE_NM = 1.0
_COARSEST_RATIO = 4.0


class Validation(BaseModel):
    """Figures from held-out patients, each scored by a member that never trained on them.

    The threshold behind `sensitivity` and `specificity` was settled on the same patients.
    """

    patients: int
    mean_auc: float
    worst_auc: float
    sensitivity: float | None = None
    specificity: float | None = None


class OperatingPoint(BaseModel):
    """A line that calibrates the log odds of tumor, and the probability at which it is called."""

    slope: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 1.0
    intercept: Annotated[float, Field(allow_inf_nan=False)] = 0.0
    threshold: Annotated[float, Field(gt=0, lt=1)] = 0.5


class BandImportance(BaseModel):
    """For each band that a quick scan chose from, the share of class separation that it brings."""

    wavelengths_nm: Wavelengths
    worth: tuple[float, ...]


class ModelCard(BaseModel):
    """The metadata of a model file.

    Attributes:
        version: Of the file's format. Version 1 has one ellipsoid around the familiar.
        wavelengths_nm: None if the training cubes had none. Then `bands` must match.
        cell_px: How many training pixels, each way, made one cell of the network's input.
        pixel_size_um: Of a training pixel. None if unknown.
        point: None if it has no malignant class to tell from other tissue.
        takes_normal: Whether it can also use a patient's own normal tissue. `normal_point` and
            `normal_validation` are for that mode.
        band_importance: Only of a quick-scan model, whose `wavelengths_nm` are all to be swept.
        simulated: Whether it trained on phantoms.
        model_labelled: How many of its training cubes had labels that came from a model.
        settings: The recipe's own, enough to build its network again.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    version: int = FORMAT_VERSION
    recipe: str
    classes: Classes
    bands: Annotated[int, Field(gt=0)]
    wavelengths_nm: Wavelengths | None
    cell_px: Annotated[int, Field(gt=0)]
    pixel_size_um: Annotated[float, Field(gt=0)] | None
    input_kind: ValueKind
    site: str | None = None
    simulated: bool
    training_patients: int
    model_labelled: int = 0
    members: Annotated[int, Field(ge=1, le=10)] = 1
    point: OperatingPoint | None = None
    validation: Validation | None = None
    takes_normal: bool = False
    normal_point: OperatingPoint | None = None
    normal_validation: Validation | None = None
    band_importance: BandImportance | None = None
    settings: dict[str, Any] = {}

    @property
    def threshold(self) -> float | None:
        """The probability of tumor at which tissue is called so, without a normal reference."""
        return self.point.threshold if self.point else None

    @property
    def is_quick(self) -> bool:
        return self.band_importance is not None

    @property
    def cell_mm(self) -> float | None:
        return self.cell_px * self.pixel_size_um / 1000 if self.pixel_size_um else None

    @property
    def tissue_indices(self) -> list[int]:
        return self.indices_of("benign", "malignant", "other")

    @property
    def finds_tumor(self) -> bool:
        return bool(self.indices_of("malignant") and self.indices_of("benign", "other"))

    def indices_of(self, *roles: Role) -> list[int]:
        return [index for index, each in enumerate(self.classes) if each.role in roles]

    def operating_point(self, own_normal: bool) -> OperatingPoint | None:
        return self.normal_point if own_normal else self.point

    def quickened(self, protocol: Protocol) -> Protocol:
        """The same sweep, but of only its own bands if it is a quick-scan model."""
        if not (self.is_quick and self.wavelengths_nm):
            return protocol
        return protocol.model_copy(update={"wavelengths_nm": tuple(sorted(self.wavelengths_nm))})

    def as_recipe(self) -> Recipe:
        return recipe_named(self.recipe, **{k: v for k, v in self.settings.items() if k != "name"})

    def require_serves(self, info: CubeInfo, bands: int, bad_bands: tuple[int, ...] = ()) -> None:
        """Raise `ModelError` unless this model can assess such a cube."""
        if self.simulated and not info.simulated:
            raise ModelError(
                "This model was trained on simulated phantoms, so it runs only on simulated "
                "scans. For real tissue, train a model on your own labelled specimens."
            )
        if not info.complete:
            raise ModelError("This scan is incomplete, so it is not classified. Scan it again.")
        self.band_weights(info, bands, bad_bands)
        if self.input_kind == "reflectance" and info.kind != "reflectance":
            raise ModelError(
                "The model takes reflectance, and this cube holds values as stored.",
                "Give --dark and --white, or --reflectance if it is already calibrated.",
            )
        if info.kind != self.input_kind:
            raise ModelError(
                "The model takes values as stored, and this cube holds reflectance. "
                "Train on calibrated cubes to assess calibrated ones."
            )
        self.pixels_per_cell(info)

    def pixels_per_cell(self, info: CubeInfo) -> float:
        """How many of a cube's pixels span one cell of the network's input."""
        if self.pixel_size_um is None:
            return self.cell_px
        if info.pixel_size_um is None:
            raise ModelError(
                f"The model was trained at {self.pixel_size_um:g} µm a pixel, and this cube does "
                "not say what its pixel size is.",
                "Give it with --pixel-size-um.",
            )
        cell_um = self.cell_px * self.pixel_size_um
        if info.pixel_size_um > _COARSEST_RATIO * cell_um:
            raise ModelError(
                f"This cube's pixels ({info.pixel_size_um:g} µm) are too coarse for the model, "
                f"which needs {_COARSEST_RATIO * cell_um:g} µm or finer."
            )
        return cell_um / info.pixel_size_um

    def band_weights(
        self, info: CubeInfo, bands: int, bad_bands: tuple[int, ...] = ()
    ) -> NDArray[np.float64]:
        """Weights (model band, cube band) that resample a cube's spectra for the model."""
        own_nm, cube_nm = self.wavelengths_nm, info.wavelengths_nm
        if own_nm is None:
            if cube_nm is not None or bands != self.bands:
                raise ModelError(
                    f"The model was trained on {self.bands} bands of unknown wavelength, so it "
                    "serves only cubes with as many bands and no wavelengths. This one has "
                    f"{describe_bands(cube_nm) if cube_nm else f'{bands} bands'}."
                )
            return np.eye(bands)
        if cube_nm is None:
            raise ModelError(
                f"The model needs {describe_bands(own_nm)}, and this cube does not give its "
                "wavelengths.",
                "Supply them with --wavelengths.",
            )
        if cube_nm == own_nm and not bad_bands:
            return np.eye(bands)
        good = np.setdiff1d(np.arange(bands), bad_bands)
        good_nm = np.asarray(cube_nm)[good].tolist()
        _require_coverage(own_nm, good_nm or [0.0])
        weights = np.zeros((self.bands, bands))
        weights[:, good] = interpolation_matrix(good_nm, own_nm)
        return weights


def _require_coverage(own_nm: Wavelengths, cube_nm: list[float]) -> None:
    needed, present = np.unique(own_nm), np.unique(cube_nm)
    if present[0] > needed[0] + _END_TOLERANCE_NM or present[-1] < needed[-1] - _END_TOLERANCE_NM:
        raise ModelError(
            f"The model needs wavelengths from {needed[0]:g} to {needed[-1]:g} nm, but the cube "
            f"covers {present[0]:g} to {present[-1]:g} nm. Sweep the model's range, or use a "
            "model trained on these wavelengths."
        )
    spacings_nm = np.diff(needed, prepend=np.nan, append=np.nan)
    nearest_nm = np.nan_to_num(np.fmin(spacings_nm[:-1], spacings_nm[1:]), nan=5.0)
    # A model of a few far-apart bands still wants each one, not a blend from far either side.
    for wavelength_nm, spacing_nm in zip(needed, np.minimum(nearest_nm, 20.0), strict=True):
        if np.abs(present - wavelength_nm).min() <= _END_TOLERANCE_NM:
            continue
        above = np.searchsorted(present, wavelength_nm)
        if present[above] - present[above - 1] > 2 * spacing_nm + 0.01:
            raise ModelError(
                f"The cube has no wavelengths between {present[above - 1]:g} and "
                f"{present[above]:g} nm, where the model needs a band at least every "
                f"{2 * spacing_nm:g} nm. Sweep in finer steps, or train a model on these bands."
            )
