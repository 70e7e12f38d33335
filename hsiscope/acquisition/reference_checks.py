"""Refusing a dark or a white that would miscalibrate every scan made with it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.polynomial import polyvander2d
from numpy.typing import NDArray

from hsiscope.acquisition.devices import Frame
from hsiscope.acquisition.runner import Band
from hsiscope.core.errors import CalibrationError

_GRID = 24
_MOST_SATURATED = 0.001
_MOST_UNEVEN = 0.12
# Fractions of full scale above dark. Automatic exposure aims far higher, so a miss says more.
_DIMMEST_AUTOMATIC = 0.25
_DIMMEST_FIXED = 0.02
_MOST_DIMMING = 4.0
_MOST_LIGHT_IN_DARK = 0.01
# Blood makes tissue several times brighter in the red than in the yellow. No lamp does.
_BLOOD_EDGE_NM = (575.0, 630.0)
_STEEPEST_LAMP = 2.2


@dataclass(frozen=True, eq=False)
class WhiteSummary:
    """One band of a white, reduced to what the later checks need."""

    wavelength_nm: float
    exposure_ms: float
    tiles: NDArray[np.float64]


def check_white_band(band: Band, saturation_counts: int) -> WhiteSummary:
    """Refuse a band that is saturated, or that shows anything but an even tile."""
    saturated = np.count_nonzero(band.counts >= saturation_counts) / band.counts.size
    if saturated > _MOST_SATURATED:
        raise CalibrationError(
            f"The white is saturated in {saturated:.1%} of the frame at {band.wavelength_nm:g} nm. "
            "Check that only the dry white tile is in the field, then shorten the exposure, set "
            "it to automatic or dim the lamp, and capture the references again."
        )
    tiles = _tile_means(band.counts)
    if (unevenness := _unevenness(tiles)) > _MOST_UNEVEN:
        raise CalibrationError(
            f"The white is not an even tile: part of it differs by {unevenness:.0%} at "
            f"{band.wavelength_nm:g} nm, as a specimen or the tile's edge would. Fill the whole "
            "field with the clean white tile and capture the references again."
        )
    return WhiteSummary(band.wavelength_nm, band.exposure_ms, tiles)


def check_pair(
    whites: list[WhiteSummary],
    darks: dict[float, Frame],
    bias: Frame,
    saturation_counts: int,
    is_automatic: bool,
) -> None:
    """Refuse a dark with light in it, and a white that is dim or has the spectrum of tissue.

    `darks` are by exposure. `bias` is a frame too short to gather light, whatever the shutter did.
    """
    bias_tiles = _tile_means(bias)
    leaks = {ms: _tile_means(dark) - bias_tiles for ms, dark in darks.items()}
    signals = np.array([np.median(each.tiles - bias_tiles) for each in whites])
    dimmest = int(np.argmin(signals))
    if signals[dimmest] < saturation_counts * (
        _DIMMEST_AUTOMATIC if is_automatic else _DIMMEST_FIXED
    ):
        white = whites[dimmest]
        raise CalibrationError(
            f"The white is too dim: {max(signals[dimmest], 0) / saturation_counts:.1%} of full "
            f"scale at {white.wavelength_nm:g} nm after {white.exposure_ms:g} ms. Check the lamp, "
            "the shutter and that the white tile is in the field, or allow a longer exposure, "
            "and capture the references again."
        )
    for white, signal in zip(whites, signals, strict=True):
        if (leak := leaks[white.exposure_ms].max() / signal) > _MOST_LIGHT_IN_DARK:
            raise CalibrationError(
                f"The dark has light in it: {leak:.1%} of the white at {white.exposure_ms:g} ms. "
                "Check that the shutter closes, shield the rig from room light, and capture the "
                "references again."
            )
    _require_no_blood_edge(whites, signals)


def check_against_earlier(whites: list[WhiteSummary], earlier_ms: Sequence[float]) -> None:
    """Automatic exposure makes any even surface look white, but a dark one needs far longer."""
    ratio = float(np.median([each.exposure_ms for each in whites] / np.asarray(earlier_ms)))
    if ratio > _MOST_DIMMING:
        raise CalibrationError(
            f"The white is {ratio:.0f} times dimmer than this rig's last one: is it the tile? "
            "Put the white tile in the field and capture the references again. If the light was "
            "turned down on purpose, first give the rig a new name."
        )


def _require_no_blood_edge(whites: list[WhiteSummary], signals: NDArray[np.float64]) -> None:
    wavelengths_nm = np.array([each.wavelength_nm for each in whites])
    if any(np.abs(wavelengths_nm - edge_nm).min() > 15 for edge_nm in _BLOOD_EDGE_NM):
        return
    rates = signals / [each.exposure_ms for each in whites]
    yellow, red = (rates[np.abs(wavelengths_nm - nm).argmin()] for nm in _BLOOD_EDGE_NM)
    if red / yellow > _STEEPEST_LAMP:
        raise CalibrationError(
            f"The white has the spectrum of tissue: {red / yellow:.1f} times brighter in the red "
            "than in the yellow. Put the white tile in the field and capture the references again."
        )


def _tile_means(frame: Frame) -> NDArray[np.float64]:
    """The frame as a coarse grid, whose tiles are large enough to average noise away."""
    down, across = (int(np.clip(size // 16, 1, _GRID)) for size in frame.shape)
    height, width = frame.shape[0] // down, frame.shape[1] // across
    strips = frame[: down * height, : across * width].reshape(down, height, -1)
    columns = strips.sum(axis=1, dtype=np.uint32)
    return np.asarray(columns.reshape(down, across, width).mean(axis=2) / height)


def _unevenness(tiles: NDArray[np.float64]) -> float:
    """The largest departure from a smooth surface, which is all that vignetting can make."""
    rows, cols = np.meshgrid(*(np.linspace(-1, 1, size) for size in tiles.shape), indexing="ij")
    basis = polyvander2d(rows.ravel(), cols.ravel(), [min(4, size // 3) for size in tiles.shape])
    levels = np.log(tiles.ravel() + 1)
    residual = levels - basis @ np.linalg.lstsq(basis, levels)[0]
    return float(-np.expm1(-np.abs(residual).max()))
