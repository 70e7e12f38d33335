"""Named areas drawn on a picture, whichever program drew them."""

from dataclasses import dataclass

import numpy as np
import shapely

from hsiscope.core.errors import InputError
from hsiscope.core.labels import Classes

UNCLASSIFIED = "Unclassified"

_FURTHEST_PX = 1e9


@dataclass(frozen=True)
class Outline:
    """`area` is valid, and in full-resolution pixels: x right, y down, from the top left corner."""

    name: str
    area: shapely.MultiPolygon


@dataclass(frozen=True)
class Outlines:
    items: tuple[Outline, ...]
    #: How many points and lines were left out, having no area.
    skipped: int = 0
    #: The classes, if hsiscope wrote the file.
    classes: Classes = ()
    #: Whether any of them was traced from a model's labels.
    by_model: bool = False

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(each.name for each in self.items))


def area_of(geometry: shapely.Geometry) -> shapely.MultiPolygon:
    """The parts that enclose something, mended where a freehand line crosses itself."""
    if not np.all(np.abs(shapely.get_coordinates(geometry)) < _FURTHEST_PX):
        raise InputError("It has a vertex that is not a position on a slide.")
    mended = shapely.make_valid(geometry, method="structure", keep_collapsed=False)
    parts = shapely.get_parts(shapely.get_parts(mended))
    return shapely.MultiPolygon([p for p in parts if isinstance(p, shapely.Polygon) and p.area])


def keep_areas(drawn: list[Outline], classes: Classes = (), by_model: bool = False) -> Outlines:
    areas = tuple(each for each in drawn if not each.area.is_empty)
    if not areas:
        raise InputError("It outlines no area. Points and lines cannot become labels.")
    return Outlines(areas, len(drawn) - len(areas), classes, by_model)
