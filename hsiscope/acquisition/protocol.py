"""A protocol: the settings of a sweep, which can be saved as TOML and used again."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, field_serializer, field_validator

from hsiscope.acquisition.devices import CameraMode, Region
from hsiscope.core.errors import InputError
from hsiscope.core.wavelengths import (
    Wavelengths,
    checked_wavelengths,
    format_wavelengths,
    parse_wavelengths,
    wavelength_range,
)
from hsiscope.formats.toml_settings import read_settings, write_settings

FORMAT_VERSION = 1

type Positive = Annotated[float, Field(gt=0)]
type FrameCount = Annotated[int, Field(ge=1, le=64)]


class Protocol(BaseModel):
    """What to sweep and how.

    Attributes:
        wavelengths_nm: A list, or text such as `450:900:5`. It is always swept upward, the
            direction in which liquid crystals settle fastest.
        exposure_ms: One exposure for every band. None sets each band's on the white tile.
        max_exposure_ms: The longest that automatic exposure may choose.
        frames: Frames averaged for each band of a scan.
        reference_frames: Frames averaged for each band of a dark or white.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    wavelengths_nm: Wavelengths = wavelength_range(450, 900, 5)
    exposure_ms: Positive | None = None
    max_exposure_ms: Positive = 500.0
    binning: Annotated[int, Field(ge=1, le=16)] = 1
    region: Region | None = None
    gain: float | None = None
    frames: FrameCount = 1
    reference_frames: FrameCount = 4

    @field_validator("wavelengths_nm", mode="before")
    @classmethod
    def _from_text(cls, value: Any) -> Any:
        try:
            values = parse_wavelengths(value) if isinstance(value, str) else value
            return sorted(set(checked_wavelengths(values)))
        except (InputError, TypeError) as error:
            raise ValueError(str(error)) from error

    @field_serializer("wavelengths_nm")
    def _as_text(self, value: Wavelengths) -> str:
        return format_wavelengths(value)

    @property
    def camera_mode(self) -> CameraMode:
        return CameraMode(self.binning, self.region, self.gain)


def read_protocol(path: Path) -> Protocol:
    return read_settings(Protocol, path, FORMAT_VERSION)


def write_protocol(protocol: Protocol, path: Path, *, overwrite: bool = False) -> None:
    write_settings(protocol, path, FORMAT_VERSION, overwrite)
