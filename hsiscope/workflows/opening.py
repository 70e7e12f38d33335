"""Opening a cube of any format, with its references and whatever the file leaves unsaid."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.cube import Cube, CubeInfo, StoredCube
from hsiscope.core.errors import CalibrationError, InputError
from hsiscope.core.labels import LabelImage
from hsiscope.core.wavelengths import Wavelengths, checked_wavelengths
from hsiscope.formats import envi, ome_tiff
from hsiscope.formats.files import reading
from hsiscope.formats.label_image import read_labels
from hsiscope.formats.npy import read_npy
from hsiscope.formats.scan_file import committed_part, first_bands
from hsiscope.formats.wavelength_file import resolve_wavelengths
from hsiscope.spectra.calibration import AlignedCube, ReflectanceCube

# More bands than this, on the last axis of an array whose first is the shortest, could be columns.
_MANY_BANDS = 300


@dataclass(frozen=True)
class OpenOptions:
    """What a file lacks. Whatever is given here takes the place of what the file says.

    Attributes:
        wavelengths: Values in nm, or text: `450:900:5`, a list, or a file's path.
        band_axis: Which axis of a bare array holds the bands.
        is_reflectance: The values are already calibrated.
    """

    dark: Path | None = None
    white: Path | None = None
    wavelengths: Wavelengths | str | None = None
    pixel_size_um: float | None = None
    band_axis: int | None = None
    is_reflectance: bool = False


@dataclass(frozen=True)
class OpenedCube:
    """`cube` is reflectance if there are references, and otherwise `raw`, as the file has it."""

    path: Path
    raw: StoredCube
    cube: Cube
    #: The dark and the white file, if it was calibrated.
    references: tuple[Path, ...]


def open_file(
    path: Path, options: OpenOptions | None = None, *, while_recording: bool = False
) -> OpenedCube:
    """Open a cube. A scan in a study finds its own references.

    `while_recording` gives a sweep that is under way at its planned size; the caller then reads
    only the bands that it has been told are committed.
    """
    options = options or OpenOptions()
    raw, own_references = _read(path, options, while_recording)
    if (options.dark is None) != (options.white is None):
        raise CalibrationError("Reflectance needs both references: give --dark and --white.")
    given = (options.dark, options.white) if options.dark and options.white else None
    references = given or own_references
    cube: Cube = raw
    if references:
        dark, white = (_read_reference(each, raw, options) for each in references)
        cube = ReflectanceCube(raw, dark, white)
    if cube.info.band_shifts_px and np.any(cube.info.band_shifts_px):
        cube = AlignedCube(cube)
    return OpenedCube(path, raw, cube, references)


def stored_layers(path: Path) -> dict[str, LabelImage]:
    """The `labels` and `prediction` that an export carries."""
    if path.suffix.lower() in ome_tiff.SUFFIXES:
        return ome_tiff.read_label_layers(path)
    header = envi.find_header(path) if path.suffix.lower() != ".npy" else None
    if header is None:
        return {}
    beside = {layer: envi.label_header_path(header, layer) for layer in ("labels", "prediction")}
    return {layer: read_labels(each) for layer, each in beside.items() if each.is_file()}


def likely_references(path: Path) -> tuple[Path, Path] | None:
    """The one dark and one white file beside a cube, to offer to the user."""
    found = [
        [
            each
            for each in path.parent.iterdir()
            if word in each.name.lower() and each.suffix.lower() in (".hdr", ".npy", ".tif")
        ]
        for word in ("dark", "white")
    ]
    is_reference = any(each.stem == path.stem for files in found for each in files)
    return None if is_reference or [*map(len, found)] != [1, 1] else (found[0][0], found[1][0])


def _read(
    path: Path, options: OpenOptions, while_recording: bool = False
) -> tuple[StoredCube, tuple[Path, ...]]:
    wavelengths_nm = _given_wavelengths(options)
    suffix = path.suffix.lower()
    extras: dict[str, Any] = {}
    if suffix == ".npy":
        array = read_npy(path)
        with reading(path, "a cube"):
            cube = StoredCube(_bands_first(array, options.band_axis, wavelengths_nm, usual=2))
    elif suffix in ome_tiff.SUFFIXES:
        stack = ome_tiff.read_tiff(path)
        extras = stack.extras
        if extras.get("recording"):
            planned = replace(stack, info=replace(stack.info, complete=True))
            stack = planned if while_recording else committed_part(path, stack)
        axis = options.band_axis if stack.band_axis is None else stack.band_axis
        with reading(path, "a cube"):
            array = _bands_first(stack.array, axis, wavelengths_nm, usual=0)
            cube = StoredCube(array, stack.info, bad_bands=tuple(extras.get("bad_bands", ())))
    elif path.is_file() and not envi.find_header(path):
        raise InputError(
            f"{path.name} is not a cube that hsiscope reads: give an OME-TIFF, a .npy array, "
            "or an ENVI file with its .hdr beside it."
        )
    else:
        cube = envi.read_envi(path, with_wavelengths=wavelengths_nm is None)
    with reading(path, "a cube"):
        cube = replace(cube, info=_amended(cube.info, options, wavelengths_nm))
    return cube, tuple(path.parent / each for each in extras.get("references", ()))


def _read_reference(path: Path, raw: StoredCube, options: OpenOptions) -> StoredCube:
    if not path.exists():
        raise CalibrationError(
            f"The reference {path} does not exist. A scan needs the rest of its study beside "
            "it, or --dark and --white; to move one scan on its own, export it."
        )
    if path.suffix.lower() == ".npy" and options.band_axis is None:
        # A bare array is laid out like its cube, whose bands say which axis that is.
        axes = [axis for axis, size in enumerate(read_npy(path).shape) if size == raw.shape[0]]
        options = OpenOptions(band_axis=axes[-1] if axes else 2)
    reference, _ = _read(path, OpenOptions(band_axis=options.band_axis))
    if raw.info.complete:
        return reference
    bands = raw.shape[0]
    return replace(
        reference, stored=reference.stored[:bands], info=first_bands(reference.info, bands)
    )


def _given_wavelengths(options: OpenOptions) -> Wavelengths | None:
    if isinstance(options.wavelengths, str):
        return resolve_wavelengths(options.wavelengths)
    return None if options.wavelengths is None else checked_wavelengths(options.wavelengths)


def _amended(info: CubeInfo, options: OpenOptions, wavelengths_nm: Wavelengths | None) -> CubeInfo:
    size_um = info.pixel_size_um if options.pixel_size_um is None else options.pixel_size_um
    if size_um is not None and not 0 < size_um < math.inf:
        raise InputError(f"The pixel size must be a positive number of µm, not {size_um:g}.")
    return replace(
        info,
        wavelengths_nm=wavelengths_nm or info.wavelengths_nm,
        pixel_size_um=size_um,
        kind="reflectance" if options.is_reflectance else info.kind,
    )


def _bands_first(
    array: NDArray[Any], axis: int | None, wavelengths_nm: Wavelengths | None, usual: int
) -> NDArray[Any]:
    """Move the band axis to the front: the one stated, or as long as the wavelengths, or usual."""
    if array.ndim != 3:
        return array
    if axis is None:
        fitting = [i for i in (usual, 2, 0, 1) if array.shape[i] == len(wavelengths_nm or ())]
        other_end_is_shortest = array.shape[2 - usual] < min(array.shape[1], array.shape[usual])
        if not fitting and other_end_is_shortest and array.shape[usual] > _MANY_BANDS:
            raise InputError(
                f"Cannot tell which axis of its shape {array.shape} holds the bands. "
                "Give --wavelengths or --band-axis."
            )
        axis = fitting[0] if fitting else usual
    if axis not in range(3):
        raise InputError(f"The band axis must be 0, 1 or 2, not {axis}.")
    return np.moveaxis(array, axis, 0)
