"""The rig file: which drivers to use, and what is known about the optics."""

from importlib.metadata import entry_points
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from hsiscope.acquisition.devices import Device, DriverSettings
from hsiscope.core.errors import InputError
from hsiscope.core.wavelengths import Wavelengths
from hsiscope.formats.toml_settings import read_settings, validated, write_settings

FORMAT_VERSION = 1

type Kind = Literal["filter", "camera", "shutter"]
KINDS: tuple[Kind, ...] = ("filter", "camera", "shutter")

_WAYS_TO_EXTEND = {
    "white_reflectance": "Add the rest of the tile's certificate",
    "band_shifts": "Measure the band shift again",
}


def driver_names(kind: Kind) -> list[str]:
    return sorted(entry_points(group=f"hsiscope.{kind}").names)


def load_driver(kind: Kind, name: str) -> type[Device]:
    found = entry_points(group=f"hsiscope.{kind}", name=name.lower())
    if not found:
        raise InputError(
            f"No {kind} driver is called {name!r}. Installed: {', '.join(driver_names(kind))}."
        )
    try:
        driver: type[Device] = next(iter(found)).load()
    except Exception as error:
        raise InputError(f"The {kind} driver {name!r} cannot be loaded: {error}") from error
    return driver


class DeviceChoice(BaseModel):
    """A driver's name. Every other key is one of that driver's own settings."""

    model_config = ConfigDict(extra="allow", frozen=True)

    driver: str

    def resolve(self, kind: Kind) -> tuple[type[Device], DriverSettings]:
        driver = load_driver(kind, self.driver)
        try:
            return driver, validated(driver.Settings, self.model_extra or {})
        except InputError as error:
            raise InputError(f"In the settings of the {self.driver} {kind}: {error}") from error


class RigSettings(BaseModel):
    """One instrument.

    Attributes:
        pixel_size_um: One unbinned pixel, measured at the specimen. None until it is calibrated.
        white_reflectance: The tile's certificate: one figure, or rows of (nm, reflectance).
        band_shifts: Rows of (nm, down, right): where the image lies, in unbinned pixels.
        virtual_clock: Run a rig of simulators without waiting.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: str = "My rig"
    pixel_size_um: Annotated[float, Field(gt=0)] | None = None
    white_reflectance: float | tuple[tuple[float, float], ...] = 1.0
    reference_lifetime_h: Annotated[float, Field(gt=0)] = 4.0
    band_shifts: tuple[tuple[float, float, float], ...] | None = None
    virtual_clock: bool = False
    filter: Annotated[tuple[DeviceChoice, ...], Field(min_length=1, max_length=2)]
    camera: DeviceChoice
    shutter: DeviceChoice = DeviceChoice(driver="manual")

    @field_validator("filter", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return [value] if isinstance(value, dict) else value

    @field_validator("white_reflectance")
    @classmethod
    def _is_a_fraction(cls, value: Any) -> Any:
        figures = [figure for _, figure in value] if isinstance(value, tuple) else [value]
        if not all(0 < figure <= 1.1 for figure in figures):
            raise ValueError("give a fraction such as 0.99, not a percentage")
        return value

    @model_validator(mode="after")
    def _virtual_time_is_for_simulators(self) -> Self:
        if self.virtual_clock and any(each.driver != "simulator" for _, each in self.choices()):
            raise ValueError("virtual_clock is only for a rig whose drivers are all 'simulator'")
        return self

    def choices(self) -> list[tuple[Kind, DeviceChoice]]:
        """Every device, shutter first so that connecting puts the light out at once."""
        filters: list[tuple[Kind, DeviceChoice]] = [("filter", each) for each in self.filter]
        return [("shutter", self.shutter), *filters, ("camera", self.camera)]

    def tile_reflectance(self, wavelengths_nm: Wavelengths) -> tuple[float, ...]:
        if not isinstance(self.white_reflectance, tuple):
            return (self.white_reflectance,) * len(wavelengths_nm)
        (values,) = _interpolate(self.white_reflectance, wavelengths_nm, "white_reflectance")
        return tuple(values.tolist())

    def band_shifts_px(
        self, wavelengths_nm: Wavelengths, binning: int
    ) -> tuple[tuple[int, int], ...] | None:
        if not self.band_shifts:
            return None
        shifts = _interpolate(self.band_shifts, wavelengths_nm, "band_shifts") / binning
        return tuple((round(down), round(right)) for down, right in shifts.T.tolist())


def simulator_rig(*, virtual_clock: bool = False) -> RigSettings:
    simulator = DeviceChoice(driver="simulator")
    return RigSettings(
        name="Simulator",
        pixel_size_um=25.0,
        white_reflectance=0.99,
        virtual_clock=virtual_clock,
        filter=(simulator,),
        camera=simulator,
        shutter=simulator,
    )


def read_rig(path: Path) -> RigSettings:
    return read_settings(RigSettings, path, FORMAT_VERSION)


def write_rig(settings: RigSettings, path: Path, *, overwrite: bool = False) -> None:
    write_settings(settings, path, FORMAT_VERSION, overwrite)


def _interpolate(rows: tuple[tuple[float, ...], ...], wavelengths_nm: Wavelengths, key: str) -> Any:
    """Each value column of a table by wavelength, at `wavelengths_nm`."""
    if not rows or min(wavelengths_nm) < min(rows)[0] - 1 or max(wavelengths_nm) > max(rows)[0] + 1:
        raise InputError(
            f"The rig's {key} table does not cover {min(wavelengths_nm):g}–"
            f"{max(wavelengths_nm):g} nm. {_WAYS_TO_EXTEND[key]}, or narrow the sweep."
        )
    table_nm, *columns = np.array(sorted(rows)).T
    return np.array([np.interp(wavelengths_nm, table_nm, column) for column in columns])
