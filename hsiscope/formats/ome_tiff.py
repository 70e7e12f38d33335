"""OME-TIFF cubes, with their label layers, and TIFF stacks from other programs."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import DTypeLike, NDArray

from hsiscope.core.cube import Cube, CubeInfo
from hsiscope.core.errors import InputError
from hsiscope.core.labels import LabelImage, classes_from_json, classes_to_json
from hsiscope.core.progress import Progress
from hsiscope.formats.files import map_array, reading, writing
from hsiscope.formats.ome_xml import cube_xml, parse_cube_xml
from hsiscope.formats.planes import PLANE_DTYPE, write_planes

SUFFIXES = (".tif", ".tiff")
_CLASSIC_TIFF_BYTES = 2**32 - 2**28
_MAX_DECODED_BYTES = 64 * 2**30

# Damage is reported by raising, below; tifffile's own log lines would only repeat it.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class TiffStack:
    """A TIFF's first image. `band_axis` is None if the file does not say which it is."""

    array: NDArray[Any]
    band_axis: int | None
    info: CubeInfo
    extras: dict[str, Any]


@contextmanager
def open_tiff(path: Path) -> Iterator[tifffile.TiffFile]:
    with reading(path, "a TIFF file"), tifffile.TiffFile(path) as tiff:
        _require_whole(tiff)
        yield tiff


def read_tiff(path: Path) -> TiffStack:
    with open_tiff(path) as tiff:
        series = tiff.series[0]
        if series.dataoffset is not None:
            dtype = series.dtype.newbyteorder(tiff.byteorder)
            array = map_array(path, dtype, series.shape, series.dataoffset)
        elif series.nbytes > _MAX_DECODED_BYTES:
            raise InputError(f"It decodes to over {_MAX_DECODED_BYTES >> 30} GB, the limit.")
        else:
            array = np.asarray(series.asarray(out="memmap"))
        axes = series.axes if array.ndim != 2 else "C" + series.axes
        array = array if array.ndim != 2 else array[None]
        if array.ndim != 3:
            raise InputError(f"Its image has the shape {array.shape} ({axes}); a cube has 3 axes.")
        band_axis = next(i for i, name in enumerate(axes) if name not in "YX")
        xml = tiff.ome_metadata
        info, extras = parse_cube_xml(xml, array.shape[band_axis]) if xml else (CubeInfo(), {})
        # "Q" is tifffile's name for an axis of an array that was saved without axis names.
        return TiffStack(array, None if axes[band_axis] == "Q" else band_axis, info, extras)


def read_label_layers(path: Path) -> dict[str, LabelImage]:
    """The label layers that `write_ome_tiff` stored beside a cube."""
    with open_tiff(path) as tiff:
        _, extras = parse_cube_xml(tiff.ome_metadata, 0) if tiff.ome_metadata else (None, {})
        return {
            name: LabelImage(series.asarray(), classes_from_json(classes))
            for (name, classes), series in zip(
                extras.get("layers", {}).items(), tiff.series[1:], strict=False
            )
        }


def lay_out(
    path: Path,
    shape: tuple[int, int, int],
    dtype: DTypeLike,
    xml: str,
    *,
    extra_tags: Sequence[Any] = (),
    later_images: Sequence[NDArray[Any]] = (),
) -> int:
    """Write a TIFF whose first image is still to be filled in, and return where it starts."""
    size = math.prod(shape) * np.dtype(dtype).itemsize + sum(each.nbytes for each in later_images)
    options: dict[str, Any] = {"photometric": "minisblack", "metadata": None}
    with tifffile.TiffWriter(
        path, bigtiff=size > _CLASSIC_TIFF_BYTES, byteorder="<", ome=False
    ) as tiff:
        placed = tiff.write(
            shape=shape,
            dtype=dtype,
            description=xml.encode(),
            extratags=extra_tags,
            returnoffset=True,
            **options,
        )
        for image in later_images:
            tiff.write(image, **options)
    assert placed is not None
    return placed[0]


def write_ome_tiff(
    cube: Cube, path: Path, layers: Mapping[str, LabelImage], overwrite: bool, progress: Progress
) -> None:
    """Write the cube as float32 channels, followed by one image for each label layer."""
    extras = {
        "layers": {name: classes_to_json(each.classes) for name, each in layers.items()},
        "bad_bands": cube.bad_bands,
    }
    # Saturated and invalid values are already NaN.
    info = replace(cube.info, saturation_counts=None)
    xml = cube_xml(cube.shape, PLANE_DTYPE, info, extras, tuple(layers))
    images = [each.codes for each in layers.values()]
    with writing(path, overwrite=overwrite) as (draft,):
        offset = lay_out(draft, cube.shape, PLANE_DTYPE, xml, later_images=images)
        write_planes(cube, draft, offset, progress)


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
    if any(page is None for series in tiff.series for page in series):
        raise InputError("Some of the images that it lists are missing. It may be truncated.")
