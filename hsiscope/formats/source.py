"""What every cube reader is told and gives back, and the judgements that they share."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.cube import StoredCube
from hsiscope.core.errors import InputError, Unstated
from hsiscope.core.wavelengths import PLAUSIBLE_NM, Wavelengths, checked_wavelengths

# More bands than this, in an array whose other end is its shortest axis, could be columns.
_MANY_BANDS = 300
_NANOMETRES = re.compile(r"(?<![0-9])([0-9]{3,4}(?:[.,][0-9]+)?)[ _]?nm", re.IGNORECASE)


@dataclass(frozen=True)
class Hints:
    """What is known from outside the file.

    Attributes:
        bands: How many there should be. The caller then has wavelengths of its own, so a
            reader passes over a list that is wrong.
        variable: Which of several arrays or images is the cube.
    """

    bands: int | None = None
    band_axis: int | None = None
    variable: str | None = None


@dataclass(frozen=True)
class Place:
    """A cube's file, and its name there if the file holds several."""

    path: Path
    variable: str | None = None


@dataclass(frozen=True)
class Source:
    """A cube as its files hold it.

    Attributes:
        files: Every file that it is read from.
        references: Its dark and white, where it names them or they belong to its capture.
        band_axis: Which axis was taken for bands, if the file did not say.
        is_line_scan: Its rows were taken one after another by the same row of the sensor.
        remarks: Anything assumed or passed over, for the user to read.
    """

    cube: StoredCube
    files: tuple[Path, ...]
    references: tuple[Place, ...] = ()
    band_axis: int | None = None
    is_line_scan: bool = False
    remarks: tuple[str, ...] = ()


def chosen_name(shapes: Mapping[str, Sequence[int]], variable: str | None) -> str:
    """The array that the user named, or the only one."""
    if variable is not None and variable in shapes:
        return variable
    if not shapes:
        raise InputError("It holds no three-dimensional array of numbers, so it is not a cube.")
    if variable is None and len(shapes) == 1:
        return next(iter(shapes))
    listed = ", ".join(f"{name} ({' x '.join(map(str, shapes[name]))})" for name in shapes)
    problem = f"It has no cube called {variable!r}" if variable else "It holds several cubes"
    raise Unstated(f"{problem}. Choose from {listed}.", "Name one with --variable.", tuple(shapes))


def bands_first(array: NDArray[Any], hints: Hints, usual_axis: int) -> tuple[NDArray[Any], int]:
    """Move the band axis of an array with unnamed axes to the front, and say which it was."""
    if array.ndim != 3:
        raise InputError(f"A cube has three axes, but this array has the shape {array.shape}.")
    axis = hints.band_axis
    if axis is None:
        axis = _evident_axis(array.shape, hints.bands, usual_axis)
    if axis is None:
        raise Unstated(
            f"Cannot tell which axis of its shape {array.shape} holds the bands.",
            "Say which with --band-axis (0, 1 or 2).",
        )
    if axis not in range(3):
        raise InputError(f"The band axis must be 0, 1 or 2, not {axis}.")
    return np.moveaxis(array, axis, 0), axis


def evident_nanometres(values: Sequence[float]) -> Wavelengths | None:
    """A list without units, if it spans what a silicon or a full-range camera sees.

    Raman and infrared instruments write wavenumbers without saying so, such as 400 to 1800.
    """
    low, high = np.min(values), np.max(values)
    is_evident = (300 <= low <= 600 and high <= 1100) or (
        340 <= low <= 450 and 2400 <= high <= 2560
    )
    return checked_wavelengths(values) if is_evident else None


def wavelength_in_name(name: str) -> float | None:
    """The number before `nm`, as in `30cm_450nm_100ms`, if there is just one."""
    found = [float(each.replace(",", ".")) for each in _NANOMETRES.findall(name)]
    return found[0] if len(found) == 1 and found[0] >= PLAUSIBLE_NM[0] else None


def wavelengths_in_names(names: Sequence[str]) -> Wavelengths | None:
    values_nm = [value for name in names if (value := wavelength_in_name(name))]
    return tuple(values_nm) if values_nm and len(set(values_nm)) == len(names) else None


def _evident_axis(shape: tuple[int, ...], bands: int | None, usual: int) -> int | None:
    fitting = [axis for axis in (usual, 2 - usual, 1) if shape[axis] == bands]
    if fitting:
        return None if {0, 2} <= set(fitting) else fitting[0]
    near, middle, far = shape[usual], shape[1], shape[2 - usual]
    is_square_the_other_way = near == middle != far
    is_long = far < min(middle, near) and near > _MANY_BANDS
    return None if is_square_the_other_way or is_long else usual
