"""A result in words, the same in the window, the terminal and the report."""

import math

from hsiscope.margins.orientation import SpecimenDetails
from hsiscope.margins.result import Approach, Cause, Finding, Margins
from hsiscope.margins.scheme import rounded_down_mm

SCOPE = (
    "Predicted distances lie in the plane of the scanned face, on fresh excised tissue, with no "
    "correction for shrinkage. They say nothing of depth or of other faces."
)

_CONDITIONS = {
    Cause.FRAME: "the tissue ends just outside the frame",
    Cause.UNASSESSED: "unassessed tissue is tumor. Blot any blood or glare there, and scan again",
    Cause.DOUBTFUL: "doubtful or unassessed tissue is tumor",
}


def millimetres(distance_mm: float | None) -> str:
    return "–" if distance_mm is None else f"{rounded_down_mm(distance_mm):.1f} mm"


def figure(margins: Margins) -> str:
    """What is shown largest: the distance, or the status where there is none.

    An indeterminate distance is a range, so that its larger end is never read alone.
    """
    if margins.closest is None or margins.lower is None:
        return margins.status.capitalize()
    if margins.finding is Finding.INDETERMINATE:
        least = rounded_down_mm(margins.lower.distance_mm)
        return f"{least:.1f}–{millimetres(margins.closest_mm)}"
    return millimetres(margins.closest_mm)


def place(approach: Approach, details: SpecimenDetails) -> str:
    """Such as "anterior edge, 4 o'clock from the long suture"."""
    edge = approach.edge.removesuffix(" edge")
    ink = details.ink_on(edge) if edge else None
    parts = [f"{edge} edge" + (f" ({ink} ink)" if ink else "")] if edge else []
    if approach.hour:
        noon = f"from the {approach.marker}" if approach.marker else "in the picture"
        parts.append(f"{approach.hour} o'clock {noon}")
    return ", ".join(parts)


def headline(margins: Margins, details: SpecimenDetails) -> str:
    """Such as "2.1 mm, anterior edge, 4 o'clock from the long suture".

    Where the two ends of a range lie in different places, it gives each its own.
    """
    if len(lines := place_lines(margins, details)) > 1:
        return ". ".join(lines)
    nearest = _feared(margins) or margins.closest
    return ", ".join(filter(None, [figure(margins), place(nearest, details) if nearest else ""]))


def place_lines(margins: Margins, details: SpecimenDetails) -> list[str]:
    """Where to look, the most pressing first. With two distances, each place has its own."""
    closest, feared = margins.closest, _feared(margins)
    if feared is None:
        return [place(closest, details)] if closest else []
    if closest and place(closest, details) == place(feared, details):
        return [place(closest, details)]
    return [
        ": ".join(filter(None, [f"{verb} {millimetres(each.distance_mm)}", place(each, details)]))
        for verb, each in (("Could be", feared), ("Predicted", closest))
        if each
    ]


def explanation(margins: Margins, details: SpecimenDetails) -> str:
    """The sentence that goes with the headline."""
    closest, lower = margins.closest, margins.lower
    if lower is None:
        return {
            Finding.NO_TUMOR: "None was predicted on the tissue seen in this view.",
            Finding.NO_SURGICAL_EDGE: "Every edge near possible tumor is marked as not surgical.",
            Finding.NO_TISSUE: "Only background was found in the frame.",
        }.get(margins.finding, margins.why_not_assessed)
    if margins.cause is None:
        least = millimetres(lower.distance_mm)
        is_less = least != millimetres(margins.closest_mm)
        sentence = f"Predicted distance {margins.status}" + f"; it could be {least}" * is_less
        return f"{sentence}.{_elsewhere(margins)}"
    if closest and place(closest, details) == place(lower, details):
        opening = f"Indeterminate: predicted {millimetres(closest.distance_mm)}, but"
    elif closest:
        opening = f"Indeterminate: predicted {_placed(closest, details)}, but"
    elif margins.tumor_area_mm2:
        opening = "Tumor is predicted, with no surgical edge in view. It could be"
    else:
        opening = "No confident tumor is predicted, but it could be"
    sentence = f"{opening} {_placed(lower, details)} if {_CONDITIONS[margins.cause]}."
    return sentence + _doubt_at_closest(margins)


def _area(area_mm2: float) -> str:
    """Of something that is there, so it never reads as zero."""
    return f"{area_mm2:.1f} mm²" if area_mm2 >= 0.05 else "under 0.1 mm²"


def _feared(margins: Margins) -> Approach | None:
    """Where the distance could be least, if that leaves the result indeterminate."""
    return margins.lower if margins.finding is Finding.INDETERMINATE else None


def _placed(approach: Approach, details: SpecimenDetails) -> str:
    where = place(approach, details)
    return millimetres(approach.distance_mm) + f" ({where})" * bool(where)


def _doubt_at_closest(margins: Margins) -> str:
    """Greater doubt elsewhere must not hide that the predicted place is indeterminate too."""
    perimeter, closest, lower = margins.perimeter, margins.closest, margins.lower
    if not (perimeter and closest and lower) or closest.hour == lower.hour:
        return ""
    by_hour = perimeter.closest_by_hour(closest.index, lower=True)
    least_mm = by_hour.get(closest.hour, closest.distance_mm)
    if margins.scheme.category(least_mm) == margins.scheme.category(closest.distance_mm):
        return ""
    return f" At {closest.hour} o'clock it could be {millimetres(least_mm)}."


def _elsewhere(margins: Margins) -> str:
    """Other hours of the same piece in the nearest category, which one caliper would hide."""
    perimeter, closest = margins.perimeter, margins.closest
    if perimeter is None or closest is None or margins.category != 0:
        return ""
    by_hour = perimeter.closest_by_hour(closest.index)
    hours = [
        str(hour)
        for hour in range(1, 13)
        if hour != closest.hour and by_hour.get(hour, math.inf) < margins.scheme.starts_mm[0]
    ]
    return f" Also at {', '.join(hours)} o'clock." if hours else ""


def distance_rows(margins: Margins) -> list[tuple[str, str]]:
    """The rest of the figures, each with a short label."""
    perimeter, extent_mm, rows = margins.perimeter, margins.tumor_extent_mm, []
    if margins.lower:
        least, closest = millimetres(margins.lower_mm), millimetres(margins.closest_mm)
        figures = (
            f"{closest} predicted; at the least {least}"
            if margins.closest
            else f"none predicted; at the least {least}"
        )
        rows += [("Closest", figures), ("Scheme", margins.scheme.describe())]
    if extent_mm and margins.tumor_area_mm2:
        size = f"{_area(margins.tumor_area_mm2)}, {extent_mm[0]:.1f} × {extent_mm[1]:.1f} mm"
        rows.append(("Tumor", size))
    if by_edge := perimeter.closest_by(perimeter.names) if perimeter else None:
        nearest = sorted(by_edge.items(), key=lambda item: item[1])
        rows.append(("Edges", ", ".join(f"{name} {millimetres(mm)}" for name, mm in nearest)))
    if len(margins.pieces) > 1:
        free = [each.area_mm2 for each in margins.pieces if not each.tumor_area_mm2]
        with_tumor = [each for each in margins.pieces if each.tumor_area_mm2]
        pieces = [
            f"margin {millimetres(each.closest_mm)} in one of {each.area_mm2:.1f} mm²"
            for each in with_tumor
            if each.area_mm2 >= 1
        ]
        crumbs = len(with_tumor) - len(pieces)
        pieces += [f"tumor predicted in {crumbs} of under 1 mm²"] * bool(crumbs)
        pieces += [f"no tumor predicted in {len(free)} ({_area(sum(free))})"] * bool(free)
        rows.append(("Pieces", "; ".join(pieces)))
    if perimeter or margins.unassessed_mm2:
        areas = (f"{why} {_area(mm2)}" for why, mm2 in margins.unassessed_mm2.items())
        rows.append(("Unassessed", "; ".join(areas) or "nothing"))
    return rows


def calipers(margins: Margins) -> list[tuple[Approach, str, bool]]:
    """Each place to mark on the picture, its caption, and whether predicted tumor is there."""
    closest, feared = margins.closest, _feared(margins)
    marks = [(closest, millimetres(closest.distance_mm), True)] if closest else []
    if feared:
        marks.insert(0, (feared, f"{millimetres(feared.distance_mm)}?", False))
    return marks
