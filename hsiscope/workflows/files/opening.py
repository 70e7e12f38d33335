"""Opening a cube of any format, with its references and whatever the file leaves unsaid."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import override

import numpy as np

from hsiscope.core.cube import (
    ALL,
    Cube,
    CubeInfo,
    StoredCube,
    Values,
    is_pixel_size,
    require_pixel_size,
)
from hsiscope.core.errors import CalibrationError, InputError
from hsiscope.core.wavelengths import Wavelengths, checked_wavelengths
from hsiscope.formats.readers import read_source
from hsiscope.formats.scan_file import first_bands
from hsiscope.formats.source import Hints, Place, Source
from hsiscope.formats.wavelength_file import resolve_wavelengths
from hsiscope.spectra.calibration import AlignedCube, ReflectanceCube, mean_row
from hsiscope.study.folder import is_study


@dataclass(frozen=True)
class OpenOptions:
    """What a file lacks. Whatever is given here takes the place of what the file says.

    Attributes:
        wavelengths: Values in nm, or text: `450:900:5`, a list, or a file's path.
        band_axis: Which axis of a bare array holds the bands.
        is_reflectance: The values are already calibrated.
        variable: Which array is the cube, in a file that holds several.
    """

    dark: Path | None = None
    white: Path | None = None
    wavelengths: Wavelengths | str | None = None
    pixel_size_um: float | None = None
    band_axis: int | None = None
    is_reflectance: bool = False
    variable: str | None = None


@dataclass(frozen=True)
class OpenedCube:
    """`cube` is reflectance if there are references, and otherwise `raw`, as the file has it."""

    path: Path
    cube: Cube
    #: The cube as it was read, followed by its dark and white if it was calibrated.
    sources: tuple[Source, ...]

    @property
    def raw(self) -> StoredCube:
        return self.sources[0].cube

    @property
    def references(self) -> tuple[Path, ...]:
        """The dark and the white file, if it was calibrated."""
        return tuple(each.files[0] for each in self.sources[1:])

    @property
    def remarks(self) -> list[str]:
        """Anything that was assumed or passed over in opening it."""
        remarks, own_ms = list(self.sources[0].remarks), self.raw.info.exposures_ms
        dark_ms = self.sources[1].cube.info.exposures_ms if self.references else None
        if own_ms and dark_ms and not np.allclose(own_ms, dark_ms, rtol=0.02):
            remarks.append("The dark was taken at another exposure, and is subtracted as it is.")
        return remarks

    @property
    def files(self) -> list[Path]:
        """Every file that it is read from."""
        return [file for each in self.sources for file in each.files]


class FileCube(Cube):
    """An opened cube's values, which keep hold of where they came from."""

    def __init__(self, opened: OpenedCube) -> None:
        self.opened, self.file, cube = opened, opened.files[0].resolve(), opened.cube
        self.info, self.shape = cube.info, cube.shape
        self.bad_bands, self.is_planar = cube.bad_bands, cube.is_planar

    @override
    def read(self, bands: slice = ALL, rows: slice = ALL, cols: slice = ALL) -> Values:
        return self.opened.cube.read(bands, rows, cols)


def open_file(
    path: Path, options: OpenOptions | None = None, *, while_recording: bool = False
) -> OpenedCube:
    """Open a cube's file or folder. A study's scan, or a capture, finds its own references.

    `while_recording` gives a sweep that is under way at its planned size; the caller then reads
    only the bands that it has been told are committed.
    """
    if is_study(path):
        raise InputError(
            f"{path} is a study, not a cube. Give one of its scans.",
            "`hsiscope study list` names them.",
        )
    options = options or OpenOptions()
    wavelengths_nm = _given_wavelengths(options)
    hints = Hints(len(wavelengths_nm or ()) or None, options.band_axis, options.variable)
    source = _with_credible_size(read_source(path, hints, while_recording=while_recording))
    raw = replace(source.cube, info=_amended(source.cube.info, options, wavelengths_nm))
    source = replace(source, cube=raw)
    references = [
        _read_reference(place, source, wavelengths_nm)
        for place in _places(options, source.references)
    ]
    cube = ReflectanceCube(raw, *(each.cube for each in references)) if references else raw
    is_shifted = cube.info.band_shifts_px and np.any(cube.info.band_shifts_px)
    return OpenedCube(path, AlignedCube(cube) if is_shifted else cube, (source, *references))


def require_usable(options: OpenOptions) -> None:
    """Refuse options that no cube could be opened with."""
    _amended(CubeInfo(), options, _given_wavelengths(options))
    for place in _places(options, ()):
        if not place.path.exists():
            raise CalibrationError(f"The reference {place.path} does not exist.")


def _with_credible_size(source: Source) -> Source:
    cube, size_um = source.cube, source.cube.info.pixel_size_um
    if size_um is None or is_pixel_size(size_um):
        return source
    remark = f"Its pixel size, {size_um:g} µm, cannot be one at a specimen and is passed over."
    cube = replace(cube, info=replace(cube.info, pixel_size_um=None))
    return replace(source, cube=cube, remarks=(*source.remarks, remark))


def _places(options: OpenOptions, own: tuple[Place, ...]) -> tuple[Place, ...]:
    if options.dark and options.white:
        return Place(options.dark), Place(options.white)
    if options.dark or options.white:
        raise CalibrationError(
            "Reflectance needs both a dark and a white reference.", "Give --dark and --white."
        )
    return () if options.is_reflectance else own


def _read_reference(place: Place, source: Source, given_nm: Wavelengths | None) -> Source:
    if not place.path.exists():
        advice = " A scan needs its study around it; to move one on its own, export it."
        is_own = place in source.references
        raise CalibrationError(f"The reference {place.path} does not exist.{advice * is_own}")
    raw = source.cube
    bands, rows, cols = raw.shape
    # A bare array is laid out like its cube.
    is_alike = place.path.suffix.lower() == source.files[0].suffix.lower()
    read = read_source(
        place.path, Hints(bands, source.band_axis if is_alike else None, place.variable)
    )
    cube = read.cube
    if not raw.info.complete:
        bad_bands = tuple(band for band in cube.bad_bands if band < bands)
        info = first_bands(cube.info, bands)
        cube = replace(cube, stored=cube.stored[:bands], info=info, bad_bands=bad_bands)
    if given_nm:  # they take the place of the references' own too
        cube = replace(cube, info=replace(cube.info, wavelengths_nm=None))
    if read.is_line_scan and cube.shape[::2] == (bands, cols) and cube.shape[1] not in (1, rows):
        cube = mean_row(cube)
    return replace(read, cube=cube)


def _given_wavelengths(options: OpenOptions) -> Wavelengths | None:
    if isinstance(options.wavelengths, str):
        return resolve_wavelengths(options.wavelengths)
    return None if options.wavelengths is None else checked_wavelengths(options.wavelengths)


def _amended(info: CubeInfo, options: OpenOptions, wavelengths_nm: Wavelengths | None) -> CubeInfo:
    require_pixel_size(options.pixel_size_um)
    return replace(
        info,
        wavelengths_nm=wavelengths_nm or info.wavelengths_nm,
        pixel_size_um=options.pixel_size_um or info.pixel_size_um,
        kind="reflectance" if options.is_reflectance else info.kind,
    )
