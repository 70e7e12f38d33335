"""Ways of looking at a spectrum."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from hsiscope.core.cube import Cube, Values
from hsiscope.core.labels import Colour
from hsiscope.spectra.regions import Spectra

type View = Literal["reflectance", "absorbance", "normalised", "derivative"]

_SLOPE_BANDS = 5


@dataclass(frozen=True, eq=False)
class Curve:
    """Spectra with what is needed to plot them. `unit` says what `spectra.count` counts."""

    name: str
    colour: Colour
    spectra: Spectra
    #: The wavelengths in nm, or None to plot against the band's number.
    wavelengths_nm: Sequence[float] | None
    is_reflectance: bool
    simulated: bool
    unit: str = "pixel"
    line: Literal["solid", "dashed", "dotted"] = "solid"

    @classmethod
    def of(cls, cube: Cube, name: str, colour: Colour, spectra: Spectra) -> Curve:
        info = cube.info
        is_reflectance = info.kind == "reflectance"
        return cls(name, colour, spectra, info.wavelengths_nm, is_reflectance, info.simulated)

    @property
    def positions(self) -> Sequence[float]:
        return self.wavelengths_nm or range(len(self.spectra.mean))

    def describe(self) -> str:
        count = self.spectra.count
        return f"{self.name} ({count:,} {self.unit}{'s' * (count != 1)})"

    def viewed(self, view: View) -> tuple[Values, Values]:
        """The view of the mean, and the standard deviation of the members' views."""
        if view == "reflectance":
            return self.spectra.mean, self.spectra.sd
        spread = Spectra.of(in_view(self.spectra.sample, self.positions, view)).sd
        return in_view(self.spectra.mean, self.positions, view), spread


def are_comparable(cube: Cube, other: Cube) -> bool:
    """Whether two cubes hold the same kind of value at the same wavelengths."""
    own_nm, other_nm = (
        each.info.wavelengths_nm or np.zeros(each.shape[0]) for each in (cube, other)
    )
    is_alike = cube.info.kind == other.info.kind and len(own_nm) == len(other_nm)
    return is_alike and bool(np.allclose(own_nm, other_nm, rtol=0, atol=1))


def axis_title(view: View, is_reflectance: bool) -> str:
    return {
        "reflectance": "Reflectance" if is_reflectance else "As stored",
        "absorbance": "Absorbance" if is_reflectance else "Log of 1 / stored",
        "normalised": "Normalised",
        "derivative": "Derivative",
    }[view]


def in_view(spectra: Values, positions: Sequence[float], view: View) -> Values:
    """Transform spectra (..., band).

    Absorbance is -log10, normalised is over the spectrum's own mean, and the derivative is the
    slope of a line through five neighbouring bands, for each nm.
    """
    if view == "absorbance":
        return -np.log10(np.where(spectra > 0, spectra, np.nan))
    if view == "normalised":
        counts = np.isfinite(spectra).sum(axis=-1, keepdims=True)
        means = np.nansum(spectra, axis=-1, keepdims=True) / counts.clip(1)
        return np.asarray(spectra / np.where(means > 0, means, np.nan), np.float32)
    if view == "derivative":
        at = np.asarray(positions, float)[: spectra.shape[-1]]
        order, width = np.argsort(at, kind="stable"), min(_SLOPE_BANDS, len(at))
        first = np.clip(np.argsort(order) - width // 2, 0, len(at) - width)
        near = order[first[:, None] + np.arange(width)]
        offsets = at[near] - at[near].mean(axis=1, keepdims=True)
        spans = (offsets**2).sum(axis=1, keepdims=True)
        weights = offsets / np.where(spans > 0, spans, np.nan)
        return np.asarray((spectra[..., near] * weights).sum(axis=-1), np.float32)
    return spectra
