"""A hyperspectral cube, read lazily, with axes (band, row, col)."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Literal, override

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.errors import InputError, Unstated
from hsiscope.core.wavelengths import MAX_BANDS, Wavelengths

type Values = NDArray[np.float32]
type ValueKind = Literal["reflectance", "stored"]

ALL = slice(None)

_LEAST_PIXEL_UM, _MOST_PIXEL_UM = 0.1, 10_000


@dataclass(frozen=True)
class CubeInfo:
    """What is known about a cube. None means unknown; nothing here is ever guessed."""

    wavelengths_nm: Wavelengths | None = None
    pixel_size_um: float | None = None
    kind: ValueKind = "stored"
    simulated: bool = False
    #: False for a sweep that stopped early, whose cube holds only the bands that were taken.
    complete: bool = True
    exposures_ms: tuple[float, ...] | None = None
    saturation_counts: float | None = None
    #: On a white reference: the tile's certified reflectance in each band.
    tile_reflectance: tuple[float, ...] | None = None
    #: How far the optics displace each band, in whole (row, col) pixels.
    band_shifts_px: tuple[tuple[int, int], ...] | None = None


class Cube(ABC):
    """Values of any origin. Reading is safe from several threads."""

    info: CubeInfo
    shape: tuple[int, int, int]
    #: Bands that the source marks as unusable throughout. They read as NaN.
    bad_bands: tuple[int, ...] = ()
    #: Each band lies in one piece, so reading band by band passes over its source only once.
    is_planar: bool = False

    @abstractmethod
    def read(self, bands: slice = ALL, rows: slice = ALL, cols: slice = ALL) -> Values:
        """A new float32 array (band, row, col), NaN where a value is invalid."""

    def band(self, index: int) -> Values:
        band: Values = self.read(slice(index, index + 1))[0]
        return band

    def spectrum(self, row: int, col: int) -> Values:
        self.require_pixel(row, col)
        return self.read(ALL, slice(row, row + 1), slice(col, col + 1))[:, 0, 0]

    def require_pixel(self, row: int, col: int) -> None:
        _, rows, cols = self.shape
        if not (0 <= row < rows and 0 <= col < cols):
            raise InputError(
                f"Pixel ({row}, {col}) is outside the cube: rows run from 0 to {rows - 1} "
                f"and columns from 0 to {cols - 1}."
            )


@dataclass(frozen=True, eq=False)
class StoredCube(Cube):
    """A cube over an array (band, row, col) of any layout, usually a view of a mapped file.

    `read` divides by `scale`, and gives NaN for `ignore_value`, `bad_bands`, saturated counts
    and infinities.
    """

    stored: NDArray[Any]
    info: CubeInfo = CubeInfo()
    scale: float = 1.0
    ignore_value: float | None = None
    bad_bands: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if self.stored.ndim != 3 or not self.stored.size or self.stored.dtype.kind not in "buif":
            raise InputError(
                f"A cube is a 3-D array of real numbers, but this holds {self.stored.dtype} "
                f"in the shape {self.stored.shape}."
            )
        if not 0 < self.scale < np.inf:
            raise InputError(f"Its reflectance scale factor must be positive, not {self.scale:g}.")
        bands, wavelengths_nm = len(self.stored), self.info.wavelengths_nm
        if bands > MAX_BANDS:
            raise InputError(f"The cube has {bands} bands; the limit is {MAX_BANDS}.")
        if wavelengths_nm is not None and len(wavelengths_nm) != bands:
            raise Unstated(
                f"The cube has {bands} bands but {len(wavelengths_nm)} wavelengths.",
                "Give one for each band with --wavelengths.",
            )
        object.__setattr__(self, "shape", self.stored.shape)
        object.__setattr__(self, "is_planar", not np.abs(self.stored.strides).argmax())

    @override
    def read(self, bands: slice = ALL, rows: slice = ALL, cols: slice = ALL) -> Values:
        stored = self.stored[bands, rows, cols]
        with np.errstate(over="ignore", invalid="ignore"):
            values = stored.astype(np.float32)
        if stored.dtype.kind == "f":
            values[np.isinf(values)] = np.nan
        saturation = self.info.saturation_counts
        if saturation is not None and not stored.max(initial=0) < saturation:
            values[stored >= saturation] = np.nan
        if self.ignore_value is not None:
            values[stored == self.ignore_value] = np.nan
        if self.bad_bands:
            values[np.isin(np.arange(self.shape[0])[bands], self.bad_bands)] = np.nan
        if self.scale != 1:
            values /= self.scale
        return values


def is_pixel_size(size_um: float) -> bool:
    """Whether it could be one at a specimen. A size typed in millimetres usually could not."""
    return _LEAST_PIXEL_UM <= size_um <= _MOST_PIXEL_UM


def require_pixel_size(size_um: float | None) -> None:
    if size_um is not None and not is_pixel_size(size_um):
        raise InputError(
            f"The pixel size must be from {_LEAST_PIXEL_UM:g} to {_MOST_PIXEL_UM:g} µm, "
            f"not {size_um:g}.",
            "Give it with --pixel-size-um.",
        )


def describe_shape(shape: tuple[int, int, int]) -> str:
    bands, rows, cols = shape
    return f"{rows} x {cols} pixels, {bands} band{'s' * (bands != 1)}"
