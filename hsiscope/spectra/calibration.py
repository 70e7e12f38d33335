"""Reflectance from raw counts and dark and white references."""

from dataclasses import replace
from typing import override

import numpy as np

from hsiscope.core.cube import ALL, Cube, StoredCube, Values, describe_shape
from hsiscope.core.errors import CalibrationError

_WAVELENGTH_TOLERANCE_NM = 1.0
_ROWS_AT_ONCE = 16


class ReflectanceCube(Cube):
    """`(raw - dark) / (white - dark)`, unclipped, worked out as it is read.

    It is NaN where white is not above dark, or where any of the three is saturated or invalid.
    Where they are known, it allows for the tile's certified reflectance and for a white taken at
    another exposure. A reference has the cube's size, or one row that stands for every row. A
    dark may also be one frame that stands for every band.
    """

    def __init__(self, raw: Cube, dark: Cube, white: Cube) -> None:
        if raw.info.kind == "reflectance":
            raise CalibrationError(
                "This cube already holds reflectance. Leave out the dark and white references."
            )
        if dark.shape != (1, *raw.shape[1:]):
            _require_match(raw, dark, "dark")
        _require_match(raw, white, "white")
        self._raw, self._dark, self._white = raw, dark, white
        self._gain = _gain_per_band(raw, white)
        self.shape = raw.shape
        self.is_planar = all(cube.is_planar for cube in (raw, dark, white))
        self.bad_bands = tuple(sorted({*raw.bad_bands, *dark.bad_bands, *white.bad_bands}))
        self.info = replace(
            raw.info,
            kind="reflectance",
            simulated=any(cube.info.simulated for cube in (raw, dark, white)),
            saturation_counts=None,
            tile_reflectance=None,
        )
        self._require_white_above_dark()

    @override
    def read(self, bands: slice = ALL, rows: slice = ALL, cols: slice = ALL) -> Values:
        dark, span = self._dark_and_span(bands, rows, cols)
        values = self._raw.read(bands, rows, cols)
        values -= dark
        if not span.min(initial=1) > 0:
            span[span <= 0] = np.nan
        values /= span
        if self._gain is not None:
            values *= self._gain[bands, None, None]
        return values

    def _dark_and_span(self, bands: slice, rows: slice, cols: slice) -> tuple[Values, Values]:
        dark, white = (
            cube.read(
                bands if cube.shape[0] == self.shape[0] else ALL,
                rows if cube.shape[1] == self.shape[1] else ALL,
                cols,
            )
            for cube in (self._dark, self._white)
        )
        return dark, np.subtract(
            white, dark, out=white if white.shape[1] == dark.shape[1] else None
        )

    def _require_white_above_dark(self) -> None:
        bands, rows, _ = self.shape
        _, span = self._dark_and_span(
            slice(None, None, max(bands // 8, 1)), slice(None, None, max(rows // 8, 1)), ALL
        )
        if np.mean(span <= 0) > 0.9:
            raise CalibrationError(
                "The white reference is no brighter than the dark one. "
                "Are the two swapped, or the same file?"
            )


def mean_row(reference: Cube) -> StoredCube:
    """A line-scan reference averaged down to one row. An invalid reading spoils only its column."""
    bands, rows, cols = reference.shape
    total = np.zeros((bands, 1, cols))
    for top in range(0, rows, _ROWS_AT_ONCE):
        total += reference.read(rows=slice(top, top + _ROWS_AT_ONCE)).sum(1, float, keepdims=True)
    info = replace(reference.info, saturation_counts=None)
    return StoredCube((total / rows).astype(np.float32), info, bad_bands=reference.bad_bands)


class AlignedCube(Cube):
    """A cube with each band moved back by its `band_shifts_px`. Uncovered borders are NaN.

    Whole pixels are moved, so no value is interpolated and no invalid one spreads.
    """

    def __init__(self, source: Cube) -> None:
        self._source = source
        self._shifts_px = source.info.band_shifts_px or ((0, 0),) * source.shape[0]
        self.shape, self.bad_bands = source.shape, source.bad_bands
        self.is_planar = source.is_planar
        self.info = replace(source.info, band_shifts_px=None)

    @override
    def read(self, bands: slice = ALL, rows: slice = ALL, cols: slice = ALL) -> Values:
        band_range, row_range, col_range = (
            range(size)[part] for size, part in zip(self.shape, (bands, rows, cols), strict=True)
        )
        values = np.full((len(band_range), len(row_range), len(col_range)), np.nan, np.float32)
        for plane, band in zip(values, band_range, strict=True):
            down_px, right_px = self._shifts_px[band]
            to_rows, from_rows = _overlap(row_range, down_px, self.shape[1])
            to_cols, from_cols = _overlap(col_range, right_px, self.shape[2])
            plane[to_rows, to_cols] = self._source.read(
                slice(band, band + 1), from_rows, from_cols
            )[0]
        return values


def _overlap(wanted: range, shift: int, size: int) -> tuple[slice, slice]:
    """Which of the wanted indices stay inside `size` once shifted, and where they land."""
    start = wanted.start + shift
    first = len(range(start, 0, wanted.step))
    last = max(min(len(range(start, size, wanted.step)), len(wanted)), first)
    source = slice(start + first * wanted.step, start + last * wanted.step, wanted.step)
    return slice(first, last), source


def _require_match(raw: Cube, reference: Cube, name: str) -> None:
    bands, _, cols = raw.shape
    if reference.shape not in (raw.shape, (bands, 1, cols)):
        raise CalibrationError(
            f"The {name} reference is {describe_shape(reference.shape)}, but the cube is "
            f"{describe_shape(raw.shape)}. Use references of the cube's size, or of one row."
        )
    own_nm, other_nm = raw.info.wavelengths_nm, reference.info.wavelengths_nm
    if own_nm and other_nm:
        worst = int(np.argmax(np.abs(np.subtract(own_nm, other_nm))))
        if abs(own_nm[worst] - other_nm[worst]) > _WAVELENGTH_TOLERANCE_NM:
            raise CalibrationError(
                f"The {name} reference has {other_nm[worst]:g} nm where the cube has "
                f"{own_nm[worst]:g} nm. Use references taken at the cube's wavelengths."
            )


def _gain_per_band(raw: Cube, white: Cube) -> Values | None:
    gain = np.ones(raw.shape[0], np.float32)
    known = white.info
    if known.tile_reflectance:
        gain *= known.tile_reflectance
    if known.exposures_ms and raw.info.exposures_ms:
        gain *= np.divide(known.exposures_ms, raw.info.exposures_ms)
    return None if np.all(gain == 1) else gain
