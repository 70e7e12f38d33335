"""From outlines to class codes, and back."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import shapely
from numpy.typing import NDArray

from hsiscope.core.errors import InputError
from hsiscope.formats.imagescope import read_imagescope
from hsiscope.formats.outlines import Outlines, area_of
from hsiscope.formats.qupath import read_qupath
from hsiscope.histology.masks import Mask, fill_rings

XML_SUFFIXES = (".xml", ".annotations", ".ndpa")
GEOJSON_SUFFIXES = (".geojson", ".json")

# A pen strays a little over the edge; outlines made at another scale reach far beyond it.
_OVERHANG = 0.1


def holds_outlines(path: Path) -> bool:
    return path.suffix.lower() in (*XML_SUFFIXES, *GEOJSON_SUFFIXES, ".qpdata")


def read_outlines(path: Path) -> Outlines:
    if path.suffix.lower() in XML_SUFFIXES:
        return read_imagescope(path)
    if path.suffix.lower() in GEOJSON_SUFFIXES:
        return read_qupath(path)
    raise InputError(
        f"{path.name} is not a file of outlines that hsiscope reads. Give ImageScope XML, or "
        "GeoJSON from QuPath's File > Export objects as GeoJSON."
    )


def overhangs(outlines: Outlines, size_px: Sequence[float]) -> bool:
    """Whether the outlines reach well beyond a picture of this width and height."""
    corners = shapely.total_bounds([each.area for each in outlines.items]).reshape(2, 2) / size_px
    return bool(corners.min() < -_OVERHANG or corners.max() > 1 + _OVERHANG)


def paint_outlines(
    canvas: NDArray[np.unsignedinteger],
    outlines: Outlines,
    codes: Mapping[str, int],
    downsample: Sequence[float] = (1, 1),
) -> None:
    """Paint each name's code. The smaller of two outlines lies on top, as one inside another must.

    `downsample` is how many of the outlines' pixels one of the canvas's spans, in x and in y.
    """
    parts = [(part, codes[each.name]) for each in outlines.items for part in each.area.geoms]
    for part, code in sorted(parts, key=lambda pair: -shapely.Polygon(pair[0].exterior).area):
        rings = shapely.get_rings(shapely.orient_polygons(part))
        window, inside = fill_rings(
            [shapely.get_coordinates(ring) / downsample for ring in rings], canvas.shape
        )
        canvas[window][inside] = code


def trace(mask: Mask) -> shapely.MultiPolygon:
    """The area that follows the pixels' edges exactly, so painting it gives the mask again."""
    rows, cols = np.nonzero(np.diff(mask, axis=1, prepend=False, append=False))
    runs = shapely.box(cols[::2], rows[::2], cols[1::2], rows[::2] + 1)
    return area_of(shapely.simplify(shapely.union_all(runs), 0))
