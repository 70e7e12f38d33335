"""What each point of an edge is called, and whether the surgeon cut it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hsiscope.margins.orientation import Orientation, bearings_deg
from hsiscope.margins.outline import Outline
from hsiscope.margins.tissue_map import Mask

# With one axis marked, the edges across it are left unnamed.
_WIDEST_DIRECTION_DEG = 50


@dataclass(frozen=True, eq=False)
class EdgeNames:
    """Values for each of an outline's points. `markers` gives each piece's twelve o'clock."""

    is_surgical: Mask
    names: NDArray[np.object_]
    hours: NDArray[np.int64]
    markers: dict[int, str]
    stray_marks: int


def name_edges(outline: Outline, orientation: Orientation, pieces: Iterable[int]) -> EdgeNames:
    """Give directions and hours round each of `pieces`, from its own centre and first marker."""
    count = len(outline.points)
    names, hours = np.full(count, "", object), np.zeros(count, np.int64)
    directions = orientation.directions
    first_markers = {
        int(outline.piece[outline.nearest(each.at)]): each for each in orientation.markers[::-1]
    }
    for piece in pieces:
        loop, centre = outline.loop(piece), outline.centre(piece)
        bearings = bearings_deg(centre, outline.points[loop])
        marker = first_markers.get(piece)
        noon_deg = bearings_deg(centre, marker.at) if marker else 0
        hours[loop] = (np.rint((bearings - noon_deg) / 30) - 1) % 12 + 1
        if directions:
            apart = np.abs((bearings[:, None] - list(directions.values()) + 180) % 360 - 180)
            nearest = np.array(list(directions), object)[apart.argmin(axis=1)]
            names[loop] = np.where(apart.min(axis=1) <= _WIDEST_DIRECTION_DEG, nearest, "")
    is_surgical, stray_marks = ~outline.on_frame, 0
    for mark in orientation.edges:
        stretch = outline.stretch(mark)
        stray_marks += not stretch.size
        is_surgical[stretch] = mark.is_surgical & ~outline.on_frame[stretch]
        if mark.name:
            names[stretch] = mark.name
    markers = {piece: each.name for piece, each in first_markers.items()}
    return EdgeNames(is_surgical, names, hours, markers, stray_marks)
