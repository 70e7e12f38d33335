"""Lists of band centres, and moving spectra from one list to another."""

import math
import re
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.errors import InputError

type Wavelengths = tuple[float, ...]

MAX_BANDS = 10_000
PLAUSIBLE_NM = (100.0, 20_000.0)


def checked_wavelengths(values_nm: Iterable[float]) -> Wavelengths:
    """Refuse a list that is empty, too long, or cannot be in nanometres."""
    wavelengths_nm = tuple(float(value) for value in values_nm)
    if not 0 < len(wavelengths_nm) <= MAX_BANDS:
        raise InputError(f"Give 1 to {MAX_BANDS} wavelengths, not {len(wavelengths_nm)}.")
    low_nm, high_nm = PLAUSIBLE_NM
    for value in wavelengths_nm:
        if not low_nm <= value <= high_nm:
            raise InputError(
                f"{value:g} is not a wavelength in nanometres ({low_nm:g} to {high_nm:g})."
            )
    return wavelengths_nm


def wavelength_range(first_nm: float, last_nm: float, step_nm: float) -> Wavelengths:
    """Even steps from `first_nm`, including `last_nm` if a step lands on it."""
    if not (step_nm > 0 and 0 <= (last_nm - first_nm) / step_nm < MAX_BANDS):
        raise InputError(
            f"{first_nm:g}:{last_nm:g}:{step_nm:g} is not a usable range. Write first:last:step "
            f"in nm, rising, with at most {MAX_BANDS} bands, as in 450:900:5."
        )
    count = math.floor((last_nm - first_nm) / step_nm + 1e-6) + 1
    return checked_wavelengths(round(first_nm + index * step_nm, 6) for index in range(count))


def parse_wavelengths(text: str) -> Wavelengths:
    """Read ranges and single values in nm, such as `450:900:5` or `540, 560, 600:700:50`."""
    values_nm: list[float] = []
    compact = ":".join(part.strip() for part in text.lower().replace("nm", " ").split(":"))
    for item in re.findall(r"[^,;\s]+", compact):
        try:
            numbers = [float(part) for part in item.split(":")]
        except ValueError:
            numbers = []
        if len(numbers) not in (1, 3):
            raise InputError(
                f"Cannot read {item!r} as wavelengths. Write first:last:step in nm, as in "
                "450:900:5, or a list such as 540,560,580."
            )
        values_nm += numbers if len(numbers) == 1 else wavelength_range(*numbers)
        if len(values_nm) > MAX_BANDS:
            break
    return checked_wavelengths(values_nm)


def format_wavelengths(wavelengths_nm: Sequence[float]) -> str:
    """The shortest text that `parse_wavelengths` reads back as this list."""
    if len(wavelengths_nm) > 3:
        first_nm, last_nm = wavelengths_nm[0], wavelengths_nm[-1]
        step_nm = round(wavelengths_nm[1] - first_nm, 6)
        if step_nm > 0 and np.allclose(np.diff(wavelengths_nm), step_nm, rtol=0, atol=1e-9):
            return f"{first_nm:.12g}:{last_nm:.12g}:{step_nm:.12g}"
    return ", ".join(f"{value:.12g}" for value in wavelengths_nm)


def describe_bands(wavelengths_nm: Sequence[float]) -> str:
    count = len(wavelengths_nm)
    if count == 1:
        return f"1 band, {wavelengths_nm[0]:g} nm"
    return f"{count} bands, {min(wavelengths_nm):.0f}–{max(wavelengths_nm):.0f} nm"


def interpolation_matrix(
    source_nm: Sequence[float], target_nm: Sequence[float]
) -> NDArray[np.float64]:
    """Weights (target, source) that interpolate linearly, and hold the end values beyond the ends.

    Neither list need be sorted.
    """
    order = np.argsort(source_nm, kind="stable")
    position = np.interp(target_nm, np.asarray(source_nm)[order], np.arange(len(order)))
    below = position.astype(int)
    above = np.minimum(below + 1, len(order) - 1)
    weights = np.zeros((len(target_nm), len(source_nm)))
    targets = np.arange(len(target_nm))
    weights[targets, order[below]] = 1 - (position - below)
    weights[targets, order[above]] += position - below
    return weights
