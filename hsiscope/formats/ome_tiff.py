"""Writing OME-TIFF: a cube, followed by any references and images that go with it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import DTypeLike, NDArray

from hsiscope.core.cube import Cube, StoredCube
from hsiscope.core.progress import Progress, part_of
from hsiscope.formats.ome_xml import OmeImage, ome_xml
from hsiscope.formats.own_metadata import decoding_to_json
from hsiscope.formats.planes import PLANE_DTYPE, write_planes, write_stored
from hsiscope.formats.tiff_stack import open_tiff, own_extras, series_array

REFERENCE_IMAGES = ("dark", "white")

_CLASSIC_TIFF_BYTES = 2**32 - 2**28
# OME has no such types. Counts never come near the 2**53 at which float64 would round them.
_WIDENED = {"bool": "u1", "float16": "f4", "int64": "f8", "uint64": "f8"}


def lay_out(
    path: Path,
    images: Sequence[tuple[tuple[int, ...], DTypeLike]],
    xml: str,
    extra_tags: Sequence[Any] = (),
) -> list[int]:
    """Write a TIFF whose images, of these shapes and types, are still to be filled in. Return
    where each starts."""
    size = sum(math.prod(shape) * np.dtype(dtype).itemsize for shape, dtype in images)
    first: dict[str, Any] = {"description": xml.encode(), "extratags": extra_tags}
    offsets: list[int] = []
    with tifffile.TiffWriter(
        path, bigtiff=size > _CLASSIC_TIFF_BYTES, byteorder="<", ome=False
    ) as tiff:
        for shape, dtype in images:
            placed = tiff.write(
                shape=shape,
                dtype=dtype,
                photometric="minisblack",
                metadata=None,
                returnoffset=True,
                **({} if offsets else first),
            )
            assert placed is not None
            offsets.append(placed[0])
    return offsets


def write_ome_tiff(
    path: Path,
    cube: Cube,
    images: Mapping[str, NDArray[Any]],
    extras: Mapping[str, Any],
    progress: Progress,
) -> None:
    """Write the cube's values as float32 channels."""
    # Saturated and invalid values are already NaN.
    info = replace(cube.info, saturation_counts=None)
    own = {"bad_bands": cube.bad_bands, **extras}
    offset, *_ = _write(path, [OmeImage(None, cube.shape, PLANE_DTYPE, info, own)], images)
    write_planes(cube, path, offset, progress)


def write_raw_ome_tiff(
    path: Path,
    cubes: Sequence[StoredCube],
    images: Mapping[str, NDArray[Any]],
    extras: Mapping[str, Any],
    progress: Progress,
) -> None:
    """Write a cube, and then its dark and white if given, with their numbers as stored."""
    described = [
        OmeImage(
            name,
            cube.shape,
            np.dtype(_WIDENED.get(cube.stored.dtype.name, cube.stored.dtype)).newbyteorder("<"),
            cube.info,
            {**decoding_to_json(cube), **({} if name else extras)},
        )
        for name, cube in zip((None, *REFERENCE_IMAGES), cubes, strict=False)
    ]
    offsets = _write(path, described, images)
    for done, (cube, image, offset) in enumerate(zip(cubes, described, offsets, strict=False)):
        report = part_of(progress, "Copying", done, len(cubes))
        write_stored(cube, path, offset, image.dtype, report)


def read_ome_images(path: Path) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """The images that hsiscope stored after a cube and its references, and its own metadata."""
    with open_tiff(path) as tiff:
        own = own_extras(tiff)
        return {
            name: np.array(series_array(tiff, index))
            for index, name in enumerate(own.get("images", ()), 1)
            if name not in REFERENCE_IMAGES
        }, own


def _write(path: Path, cubes: list[OmeImage], images: Mapping[str, NDArray[Any]]) -> list[int]:
    """Lay out the file and fill in the images. Return where each cube starts."""
    first = cubes[0]
    later = [*cubes[1:], *(OmeImage(name, a.shape, a.dtype) for name, a in images.items())]
    first = replace(first, extras={**first.extras, "images": [each.name for each in later]})
    every = [first, *later]
    offsets = lay_out(path, [(each.shape, each.dtype) for each in every], ome_xml(every))
    with path.open("r+b") as file:
        for array, offset in zip(images.values(), offsets[len(cubes) :], strict=True):
            file.seek(offset)
            file.write(np.ascontiguousarray(array).data)
    return offsets[: len(cubes)]
