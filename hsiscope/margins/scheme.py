"""Named limits that sort a distance into a category."""

import math
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, field_validator

from hsiscope.core.errors import InputError
from hsiscope.formats.toml_settings import read_settings, validated, write_settings
from hsiscope.margins.orientation import MAX_NAME_CHARACTERS

FORMAT_VERSION = 1

type Limit = Annotated[float, Field(ge=0.1, le=50)]


def rounded_down_mm(distance_mm: float) -> float:
    """To the tenth that is shown, so that a figure never reads as further than it is."""
    return math.floor(distance_mm * 10 + 1e-6) / 10


class Scheme(BaseModel):
    """Categories are numbered from 0, the nearest. One limit makes two, and two make three.

    Attributes:
        upper_limit_is_far: Whether exactly the second limit falls in the farthest category.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    name: Annotated[str, Field(min_length=1, max_length=MAX_NAME_CHARACTERS)] = "Custom"
    limits_mm: Annotated[tuple[Limit, ...], Field(min_length=1, max_length=2)]
    upper_limit_is_far: bool = False

    @field_validator("limits_mm")
    @classmethod
    def _require_ascending(cls, limits_mm: tuple[float, ...]) -> tuple[float, ...]:
        if sorted(set(limits_mm)) != list(limits_mm):
            raise ValueError("the second limit must be larger than the first")
        if any(rounded_down_mm(each) != each for each in limits_mm):
            raise ValueError("give the limits to a tenth of a millimetre")
        return limits_mm

    @property
    def categories(self) -> tuple[str, ...]:
        near, far = self.limits_mm[0], self.limits_mm[-1]
        if near == far:
            return f"under {near:g} mm", f"{far:g} mm or more"
        if self.upper_limit_is_far:
            return f"under {near:g} mm", f"{near:g} to under {far:g} mm", f"{far:g} mm or more"
        return f"under {near:g} mm", f"{near:g}-{far:g} mm", f"over {far:g} mm"

    @property
    def starts_mm(self) -> tuple[float, ...]:
        """The least distance in each category after the first.

        A distance is sorted as it is shown, so 5.04 mm is 5.0 mm, and not over 5 mm.
        """
        near, *others = self.limits_mm
        step = 0 if self.upper_limit_is_far else 0.1
        return tuple(each - 1e-7 for each in (near, *(far + step for far in others)))

    def describe(self) -> str:
        return f"{self.name} ({' and '.join(f'{each:g}' for each in self.limits_mm)} mm)"

    def category(self, distance_mm: float) -> int:
        return sum(distance_mm >= start for start in self.starts_mm)


DEFAULT_SCHEME = Scheme(name="Standard", limits_mm=(1, 5))
SCHEMES = (
    DEFAULT_SCHEME,
    Scheme(name="At the edge", limits_mm=(0.1, 5), upper_limit_is_far=True),
    Scheme(name="Narrow", limits_mm=(1, 2)),
)


def read_scheme(path: Path) -> Scheme:
    return read_settings(Scheme, path, FORMAT_VERSION)


def write_scheme(scheme: Scheme, path: Path) -> None:
    write_settings(scheme, path, FORMAT_VERSION, overwrite=True)


def resolve_scheme(text: str) -> Scheme:
    """A built-in scheme's name, a TOML file, or limits such as `1:5`."""
    for each in SCHEMES:
        if each.name.casefold() == text.strip().casefold():
            return each
    if text.lower().endswith(".toml"):
        return read_scheme(Path(text))
    try:
        limits_mm = [float(each) for each in text.split(":")]
    except ValueError:
        names = ", ".join(repr(each.name) for each in SCHEMES)
        raise InputError(
            f"Cannot read the scheme {text!r}. Give limits in mm, as in 1:5 or 2.2, a .toml "
            f"file, or one of {names}."
        ) from None
    return validated(Scheme, {"limits_mm": limits_mm})
