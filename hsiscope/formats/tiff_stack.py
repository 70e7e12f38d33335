"""Reading TIFF stacks: OME, ImageJ and plain."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from hsiscope.core.cube import CubeInfo
from hsiscope.core.errors import InputError
from hsiscope.formats.files import array_to_decode_into, map_array, reading
from hsiscope.formats.ome_xml import parse_cube_xml
from hsiscope.formats.orientation_tag import turn_of_tiff
from hsiscope.formats.source import chosen_name, wavelengths_in_names

SUFFIXES = (".tif", ".tiff")

_IMAGEJ_UNITS_UM = {"micron": 1, "microns": 1, "um": 1, "µm": 1, "\\u00B5m": 1, "mm": 1000}

# Damage is reported by raising, below; tifffile's own log lines would only repeat it.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class TiffStack:
    """One image of a TIFF, with three axes. `band_axis` is None if the file does not say."""

    array: NDArray[Any]
    band_axis: int | None
    info: CubeInfo
    #: hsiscope's own metadata, if it wrote the file.
    extras: dict[str, Any]
    #: What its orientation tag asks of a viewer. `array` is as stored.
    turn: str | None


@contextmanager
def open_tiff(path: Path) -> Iterator[tifffile.TiffFile]:
    with reading(path, "a TIFF file"), tifffile.TiffFile(path) as tiff:
        _require_whole(tiff)
        yield tiff


def is_single_picture(path: Path) -> bool:
    """One page, in grey or colour, and so not a stack."""
    with open_tiff(path) as tiff:
        return len(tiff.pages) == 1 and tiff.pages.first.samplesperpixel <= 3


def read_tiff(path: Path, image: str | None = None) -> TiffStack:
    """The only stack in a file, or the one that `image` names."""
    with open_tiff(path) as tiff:
        full = [each for each in tiff.series if not each.keyframe.is_reduced] or list(tiff.series)
        kinds = {(each.shape, each.dtype) for each in full}
        if len(full) > 1 and len(kinds) == 1 and full[0].ndim == 2 and not own_extras(tiff):
            return _stacked_pages(full, turn_of_tiff(tiff))
        index = _series_index(tiff, image)
        array, axes = series_array(tiff, index), tiff.series[index].axes
        if array.ndim == 2:
            array, axes = array[None], "C" + axes
        if array.ndim != 3:
            raise InputError(
                f"Its image has the shape {array.shape} ({axes}), but a cube has three axes. "
                "Save one time point or depth as a file of its own."
            )
        band_axis = next(i for i, name in enumerate(axes) if name not in "YX")
        if xml := tiff.ome_metadata:
            info, extras = parse_cube_xml(xml, array.shape[band_axis], index)
        else:
            info, extras = _imagej_info(tiff, array.shape[band_axis]), {}
        # "Q" is tifffile's name for an axis of an array that was saved without axis names.
        stated_axis = None if axes[band_axis] == "Q" else band_axis
        return TiffStack(array, stated_axis, info, extras, turn_of_tiff(tiff))


def own_extras(tiff: tifffile.TiffFile) -> dict[str, Any]:
    return parse_cube_xml(tiff.ome_metadata, 0)[1] if tiff.ome_metadata else {}


def series_array(tiff: tifffile.TiffFile, index: int) -> NDArray[Any]:
    """Mapped from the file if it lies there in one piece, and otherwise decoded."""
    series = tiff.series[index]
    if series.dataoffset is not None and not series.is_multifile:
        dtype = series.dtype.newbyteorder(tiff.byteorder)
        return map_array(Path(tiff.filehandle.path), dtype, series.shape, series.dataoffset)
    return series.asarray(out=array_to_decode_into(series.shape, series.dtype)).reshape(
        series.shape
    )


def _series_index(tiff: tifffile.TiffFile, image: str | None) -> int:
    if own := own_extras(tiff):
        images = own.get("images", [])
        return images.index(image) + 1 if image in images else 0
    stacks = {
        str(number): each.shape
        for number, each in enumerate(tiff.series, 1)
        if each.ndim > 2 and each.axes != "YXS"  # a colour picture beside a stack is its preview
    }
    return int(chosen_name(stacks, image)) - 1 if stacks else 0


def _stacked_pages(pages: list[tifffile.TiffPageSeries], turn: str | None) -> TiffStack:
    """A program that saves one band at a time makes each an image of its own."""
    array = array_to_decode_into((len(pages), *pages[0].shape), pages[0].dtype)
    for plane, page in zip(array, pages, strict=True):
        plane[:] = page.asarray()
    info = CubeInfo(wavelengths_in_names([each.name for each in pages]))
    return TiffStack(array, 0, info, {}, turn)


def _imagej_info(tiff: tifffile.TiffFile, bands: int) -> CubeInfo:
    metadata = tiff.imagej_metadata or {}
    labels = metadata.get("Labels", [])
    across, down = tiff.pages.first.resolution
    unit_um = _IMAGEJ_UNITS_UM.get(metadata.get("unit", ""))
    is_known = unit_um and across > 0 and np.isclose(across, down, rtol=0.01)
    return CubeInfo(
        wavelengths_in_names(labels) if len(labels) == bands else None,
        pixel_size_um=round(unit_um / across, 6) if unit_um and is_known else None,
    )


def _require_whole(tiff: tifffile.TiffFile) -> None:
    """tifffile reads what it can of a cut file and fills the rest with zeros."""
    size = tiff.filehandle.size
    pages = list(tiff.pages)
    ends = [o + n for p in pages for o, n in zip(p.dataoffsets, p.databytecounts, strict=True)]
    tiff.filehandle.seek(tiff.pages.next_page_offset or size)
    chain_ends = tiff.filehandle.read(tiff.tiff.offsetsize) == bytes(tiff.tiff.offsetsize)
    if not pages or max(ends) > size or not chain_ends:
        raise InputError(
            f"The file is truncated: it ends after {size:,} bytes, before its last image. "
            "Copy it again from its source."
        )
    if any(len(page.dataoffsets) < math.prod(page.chunked) for page in pages):
        raise InputError("It is damaged: an image has fewer strips or tiles than its size needs.")
    if any(page is None for series in tiff.series for page in series):
        raise InputError("Some of the images that it lists are missing. It may be truncated.")
