"""A folder with one TIFF or PNG image for each band."""

import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.cube import CubeInfo, StoredCube
from hsiscope.core.errors import InputError
from hsiscope.core.wavelengths import MAX_BANDS, checked_wavelengths
from hsiscope.formats.files import array_to_decode_into, reading
from hsiscope.formats.orientation_tag import turn_of_png, turn_remarks
from hsiscope.formats.source import Source, wavelength_in_name
from hsiscope.formats.tiff_stack import SUFFIXES, is_single_picture, read_tiff

_EXPOSURE = re.compile(r"(?<![0-9.])([0-9]+(?:\.[0-9]+)?)[ _]?ms(?![a-z])", re.IGNORECASE)


def band_files(folder: Path) -> list[Path]:
    """The images that are bands, in order: by the number before `nm`, or else by their numbers.

    Empty unless they are named as a series and each is a single image.
    """
    images = [
        each
        for each in sorted(folder.iterdir())
        if each.suffix.lower() in (*SUFFIXES, ".png") and not each.name.startswith(".")
    ]
    named = [each for each in images if wavelength_in_name(each.stem)]
    if 2 * len(named) > len(images):
        files = sorted(named, key=lambda each: wavelength_in_name(each.stem) or 0)
    else:
        patterns = {each: re.sub(r"[0-9]+", "#", each.name.lower()) for each in images}
        usual = [pattern for pattern, _ in Counter(patterns.values()).most_common(1)]
        files = [each for each in images if patterns[each] in usual]
        files.sort(key=lambda each: [int(n) for n in re.findall(r"[0-9]+", each.stem)])
    is_series = 2 * len(files) > len(images)
    return files if is_series and (_is_png(files[0]) or is_single_picture(files[0])) else []


def read_band_folder(files: list[Path]) -> Source:
    if len(files) > MAX_BANDS:
        raise InputError(f"{files[0].parent} has {len(files)} images; the limit is {MAX_BANDS}.")
    values_nm = [value for each in files if (value := wavelength_in_name(each.stem))]
    if len(set(values_nm)) < len(values_nm):
        raise InputError(
            f"{files[0].parent} has several images at {Counter(values_nm).most_common()[0][0]:g} "
            "nm. Give each cube, and each reference, a folder of its own."
        )
    first = _read_plane(files[0])
    stored = array_to_decode_into((len(files), *first.shape), first.dtype)
    for band, file in enumerate(files):
        plane = _read_plane(file) if band else first
        if (plane.shape, plane.dtype) != (first.shape, first.dtype):
            raise InputError(
                f"{file.name} holds {plane.dtype} in the shape {plane.shape}, but {files[0].name} "
                f"holds {first.dtype} in {first.shape}. The bands of a cube must be alike."
            )
        stored[band] = plane
    exposures = tuple(float(found[1]) for each in files if (found := _EXPOSURE.search(each.stem)))
    info = CubeInfo(
        checked_wavelengths(values_nm) if len(values_nm) == len(files) else None,
        exposures_ms=exposures if len(exposures) == len(files) and all(exposures) else None,
        saturation_counts=np.iinfo(first.dtype).max if first.dtype.kind == "u" else None,
    )
    with reading(files[0], "an image"):
        turn = turn_of_png(files[0]) if _is_png(files[0]) else read_tiff(files[0]).turn
    return Source(StoredCube(stored, info), tuple(files), remarks=turn_remarks(turn))


def _is_png(path: Path) -> bool:
    return path.suffix.lower() == ".png"


def _read_plane(path: Path) -> NDArray[Any]:
    """Some programs save grey as three equal channels, with or without alpha."""
    with reading(path, "an image"):
        if _is_png(path):
            import imagecodecs

            planes = np.moveaxis(np.atleast_3d(imagecodecs.png_decode(path.read_bytes())), 2, 0)
            planes = planes[: 1 if len(planes) < 3 else 3]
        else:
            stack = read_tiff(path)
            planes = np.moveaxis(stack.array, stack.band_axis or 0, 0)
        if len(planes) > 3 or not all(np.array_equal(each, planes[0]) for each in planes[1:]):
            raise InputError("It has several channels or pages, but a band is one grey image.")
        return np.asarray(planes[0])
