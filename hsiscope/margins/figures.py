"""A result as plain JSON."""

from dataclasses import asdict
from typing import Any

import numpy as np

from hsiscope.margins.orientation import OPPOSITES
from hsiscope.margins.result import Approach, Margins, Perimeter

FORMAT_VERSION = 1

_SAMPLE_MM = 0.5


def margins_to_json(margins: Margins, *, with_names: bool) -> dict[str, Any]:
    """Without names, it holds no text that a user typed."""
    perimeter, pieces = margins.perimeter, margins.pieces
    by_edge = perimeter.closest_by(perimeter.names) if perimeter else {}
    unassessed_mm2 = margins.unassessed_mm2
    values = {
        "version": FORMAT_VERSION,
        "closest_mm": margins.closest_mm,
        "lower_mm": margins.lower_mm,
        "status": margins.status,
        "indeterminate_because": margins.cause,
        "category": margins.category,
        "scheme": margins.scheme.model_dump(exclude=None if with_names else {"name"}),
        "why_not_assessed": margins.why_not_assessed or None,
        "caveats": margins.caveats,
        "closest": _approach(margins.closest, with_names),
        "lower": _approach(margins.lower, with_names),
        "tumor_area_mm2": margins.tumor_area_mm2,
        "tumor_extent_mm": margins.tumor_extent_mm,
        "not_assessed_mm2": sum(unassessed_mm2.values()) if unassessed_mm2 or perimeter else None,
        **({"not_assessed_by_reason_mm2": unassessed_mm2} if with_names else {}),
        "by_edge_mm": {name: mm for name, mm in by_edge.items() if with_names or name in OPPOSITES},
        "pieces": [
            {**asdict(each), "perimeter": _samples(perimeter, each.number)}
            for each in pieces
            if perimeter
        ],
    }
    plain: dict[str, Any] = _rounded(values)
    return plain


def _approach(approach: Approach | None, with_names: bool) -> dict[str, Any] | None:
    if approach is None:
        return None
    return {
        "edge_px": approach.edge_at,
        "inner_px": approach.inner_at,
        "edge": approach.edge if approach.edge in OPPOSITES or with_names else "",
        "hour": approach.hour,
        "hour_from": (approach.marker if with_names else "marker") if approach.marker else "top",
    }


def _samples(perimeter: Perimeter, piece: int) -> dict[str, list[Any]]:
    """Columns, with a row for the closest point of each half millimetre of edge."""
    outline = perimeter.outline
    loop = outline.loop(piece)
    along_mm = outline.along_mm(loop)
    kinds = np.select(
        [outline.on_frame[loop], perimeter.is_surgical[loop]], ["frame", "surgical"], "not surgical"
    )
    ends = (np.diff(along_mm // _SAMPLE_MM) > 0) | (kinds[1:] != kinds[:-1])
    distances_mm = perimeter.distances_mm[loop]
    stretches = np.split(np.arange(len(loop)), np.flatnonzero(ends) + 1)
    chosen = [each[distances_mm[each].argmin()] for each in stretches]
    columns = {
        "along_mm": along_mm,
        "edge_px": outline.points[loop],
        "hour": perimeter.hours[loop],
        "kind": kinds,
        "distance_mm": np.where(outline.on_frame[loop], np.inf, distances_mm),
    }
    return {name: column[chosen].tolist() for name, column in columns.items()}


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(item) for item in value]
    if isinstance(value, float):
        return round(float(value), 6) if np.isfinite(value) else None
    return value
