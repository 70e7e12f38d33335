"""Distances from tumor to the edge of its own piece."""

import numpy as np
from numpy.typing import NDArray

from hsiscope.margins.edge_names import EdgeNames, name_edges
from hsiscope.margins.findings import RULES, Rules, find_doubt, find_tumor
from hsiscope.margins.orientation import Orientation
from hsiscope.margins.outline import Outline, Points
from hsiscope.margins.result import Approach, Cause, Finding, Margins, Perimeter, PieceMargin
from hsiscope.margins.scheme import DEFAULT_SCHEME, Scheme
from hsiscope.margins.tissue_map import Mask, TissueMap

MAX_EDGE_POINTS = 200_000

_MOST_PIECES = 20
_CRUMB_MM2 = 1.0
_LEAST_ASSESSED_SHARE = 0.5
_EVEN_ODDS = 0.5
_HALF_STEPS = np.array([(0.5, 0), (-0.5, 0), (0, 0.5), (0, -0.5)])
# On a third axis, pieces stand this far apart, so that one search serves them all.
_PIECE_SPACING_PX = 1e7


class _Reach:
    """How far each point of an outline is from a region of the same piece."""

    def __init__(self, outline: Outline, region: Mask) -> None:
        from scipy.spatial import KDTree

        self._outline = outline
        rim = region.copy()
        rim[1:-1, 1:-1] &= ~(
            region[:-2, 1:-1] & region[2:, 1:-1] & region[1:-1, :-2] & region[1:-1, 2:]
        )
        flat = np.flatnonzero(rim)
        self.rim = np.column_stack(np.divmod(flat, region.shape[1])).astype(float)
        self.piece = outline.pieces.take(flat)
        tree = KDTree(
            np.column_stack([self.rim, self.piece * _PIECE_SPACING_PX]), 32, balanced_tree=False
        )
        distances_px, self._nearest = tree.query(
            np.column_stack([outline.points, outline.piece * _PIECE_SPACING_PX]),
            distance_upper_bound=_PIECE_SPACING_PX / 2,
        )
        distances_px[distances_px <= 0.5] = 0  # the region's own pixel makes the edge
        self.distances_mm: NDArray[np.float64] = distances_px * outline.pixel_mm

    def least_mm(self, counted: Mask) -> float | None:
        least = float(self.distances_mm[counted].min(initial=np.inf))
        return least if np.isfinite(least) else None

    def approach(self, counted: Mask, edges: EdgeNames) -> Approach | None:
        least_mm = self.least_mm(counted)
        if least_mm is None:
            return None
        outline = self._outline
        ties = np.flatnonzero(counted & (self.distances_mm == least_mm))
        # Where tumor lies along the edge, point to the middle of its longest stretch.
        longest = max(np.split(ties, np.flatnonzero(np.diff(ties) > 1) + 1), key=len)
        index = int(longest[len(longest) // 2])
        return Approach(
            least_mm,
            index,
            tuple(outline.points[index].tolist()),
            tuple(self.rim[self._nearest[index]].tolist()),
            edges.names[index],
            int(edges.hours[index]),
            edges.markers.get(int(outline.piece[index]), ""),
        )


def measure_margins(
    tissue_map: TissueMap,
    outline: Outline,
    *,
    threshold: float | None = None,
    orientation: Orientation | None = None,
    scheme: Scheme = DEFAULT_SCHEME,
    rules: Rules = RULES,
) -> Margins:
    """Measure from the centres of tumor pixels to the outline. `threshold` is the map's own
    unless given."""
    pixel_mm2 = outline.pixel_mm**2
    unassessed_mm2 = {why: count * pixel_mm2 for why, count in tissue_map.why_unassessed.items()}
    if not len(outline.points) and not unassessed_mm2:
        return Margins(Finding.NO_TISSUE, scheme)
    if len(outline.points) > MAX_EDGE_POINTS:
        why = "The tissue is broken into too many fragments to have an edge."
        return Margins(Finding.NOT_ASSESSED, scheme, why)
    threshold = tissue_map.threshold if threshold is None else threshold
    tumor = find_tumor(tissue_map, threshold, outline.pixel_mm, rules)
    assessed_px = np.count_nonzero(tissue_map.tissue)
    matter_px = assessed_px + np.count_nonzero(tissue_map.unassessed)
    if not tumor.any() and assessed_px < _LEAST_ASSESSED_SHARE * matter_px:
        why = "Most of what lies under the camera could not be assessed."
        return Margins(Finding.NOT_ASSESSED, scheme, why, unassessed_mm2=unassessed_mm2)

    doubt, spots = find_doubt(tissue_map, outline, tumor, threshold, rules)
    if tissue_map.overcalls and threshold is not None and threshold < _EVEN_ODDS:
        # The rest stays in doubt, so the result is a range and not a firm false alarm.
        tumor = find_tumor(tissue_map, _EVEN_ODDS, outline.pixel_mm, rules)
    # Doubtful matter that lies against the edge may be the specimen's own rim.
    is_hidden = doubt.take(outline.outer) & ~outline.on_frame
    doubt_inside = doubt & outline.inside
    doubt_inside.put(outline.inner[is_hidden], True)
    sure, possible = _Reach(outline, tumor), _Reach(outline, doubt_inside)
    listed = _pieces_to_list(outline, sure, possible)
    edges = name_edges(outline, orientation or Orientation(), listed)
    could_be_edge = edges.is_surgical | outline.on_frame
    closest, lower = (
        sure.approach(edges.is_surgical, edges),
        possible.approach(could_be_edge, edges),
    )
    finding, cause = _finding(closest, lower, bool(doubt_inside.any()), scheme), None
    if lower and finding is Finding.INDETERMINATE:
        cause = Cause.FRAME if outline.on_frame[lower.index] else Cause.DOUBTFUL
        if cause is Cause.DOUBTFUL and unassessed_mm2:
            seen = _Reach(outline, doubt & tissue_map.tissue).approach(could_be_edge, edges)
            if _finding(closest, seen, False, scheme) is not finding:
                cause = Cause.UNASSESSED
    tumor_px = np.bincount(outline.pieces[tumor], minlength=len(outline.areas_mm2))
    pieces = [
        PieceMargin(
            piece,
            float(outline.areas_mm2[piece]),
            float(tumor_px[piece] * pixel_mm2),
            _extent_mm(sure.rim[sure.piece == piece], outline.pixel_mm),
            sure.least_mm(edges.is_surgical & (outline.piece == piece)),
            possible.least_mm(could_be_edge & (outline.piece == piece)),
        )
        for piece in listed
    ]
    pieces.sort(key=lambda each: [np.inf if mm is None else mm for mm in _figures(each)])
    is_bench_cut = ~could_be_edge
    beside_mm2 = np.count_nonzero(doubt & ~outline.inside) * pixel_mm2
    caveats = {
        "Tissue leaves the frame, and what lies beyond was not seen.": outline.on_frame.any(),
        "Unassessed matter hides the closest edge.": closest and is_hidden[closest.index],
        f"Beside the specimen, {beside_mm2:.0f} mm² was not assessed.": beside_mm2 >= _CRUMB_MM2,
        "Small unassessed spots in normal tissue are left out.": spots,
        "Part of the edge is marked as not surgical, and is left out.": is_bench_cut.any(),
        "Tumor reaches that part.": sure.least_mm(is_bench_cut) == 0,
        "An edge mark lies off the edge, and is ignored.": edges.stray_marks,
        "A class that is neither benign nor malignant is doubtful.": tissue_map.uncertain.any(),
    }
    return Margins(
        finding,
        scheme,
        closest=closest,
        lower=lower,
        cause=cause,
        pieces=tuple(pieces),
        tumor_area_mm2=float(tumor_px.sum() * pixel_mm2),
        unassessed_mm2=unassessed_mm2,
        caveats=tuple(text for text, applies in caveats.items() if applies),
        perimeter=Perimeter(
            outline,
            edges.is_surgical,
            sure.distances_mm,
            possible.distances_mm,
            edges.names,
            edges.hours,
        ),
        tumor=tumor,
        doubt=doubt,
    )


def _figures(piece: PieceMargin) -> tuple[float | None, float | None]:
    return piece.closest_mm, piece.lower_mm


def _finding(
    closest: Approach | None, lower: Approach | None, may_hold_tumor: bool, scheme: Scheme
) -> Finding:
    if lower is None:
        return Finding.NO_SURGICAL_EDGE if may_hold_tumor else Finding.NO_TUMOR
    if closest and scheme.category(closest.distance_mm) == scheme.category(lower.distance_mm):
        return Finding.MEASURED
    return Finding.INDETERMINATE


def _pieces_to_list(outline: Outline, sure: _Reach, possible: _Reach) -> list[int]:
    """Those that may hold tumor, the closest first, and then the largest. Crumbs are left out."""
    areas_mm2 = outline.areas_mm2
    least_mm = np.full((2, len(areas_mm2)), np.inf)
    for least, reach in zip(least_mm, (sure, possible), strict=True):
        np.minimum.at(least, outline.piece, reach.distances_mm)
    order = np.lexsort((-areas_mm2, least_mm[1], least_mm[0]))
    is_listed = np.isfinite(least_mm[1]) | (areas_mm2 >= min(_CRUMB_MM2, areas_mm2[1:].max()))
    return [int(each) for each in order[is_listed[order] & (order > 0)][:_MOST_PIECES]]


def _extent_mm(rim: Points, pixel_mm: float) -> tuple[float, float] | None:
    from scipy.spatial import ConvexHull, distance

    if not len(rim):
        return None
    is_last = np.diff(rim[:, 0], append=np.inf) > 0
    row_ends = rim[is_last | np.roll(is_last, 1)]
    hull = ConvexHull((row_ends[:, None] + _HALF_STEPS).reshape(-1, 2))
    corners = hull.points[hull.vertices]
    spans = distance.cdist(corners, corners)
    one, other = np.unravel_index(spans.argmax(), spans.shape)
    down, across = (corners[one] - corners[other]) / spans.max()
    return float(spans.max() * pixel_mm), float(np.ptp(corners @ (across, -down)) * pixel_mm)
