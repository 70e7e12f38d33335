"""The lines and shading of a result, for the screen and the report to draw alike."""

import math
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
from contourpy import contour_generator
from numpy.typing import NDArray
from scipy import ndimage

from hsiscope.core.labels import STANDARD_CLASSES, LabelImage
from hsiscope.margins.outline import Indices, Points, bounding_box
from hsiscope.margins.result import Finding, Margins, Perimeter
from hsiscope.margins.scheme import Scheme
from hsiscope.margins.tissue_map import Mask, TissueMap
from hsiscope.margins.tracing import trace_loops
from hsiscope.spectra.overlay import overlay_rgba

# These differ in lightness and width as well as hue, and none is red or green.
TUMOR = "#ffd60a"
NEAREST = "#ff3df2"
BETWEEN = "#ff9a1f"
FARTHEST = "#4cb8ff"
UNMEASURED = "#c8cdd5"
#: RGBA, from 0 to 1 and from 0 to 255.
TUMOR_FILL = (1.0, 0.84, 0.04, 0.25)
PROBABILITY_ENDS = ((10, 40, 110, 215), (255, 214, 10, 235))

_DRAWN_ACROSS_PX = 480
_MOST_LOOPS = 400
_SMALLEST_HOLE_CELLS = 80
_LARGEST_CRUMB_MM2 = 1.0


@dataclass(frozen=True)
class Style:
    """`width` is relative to the thinnest line. A line that is no finding is only a guide."""

    label: str
    colour: str
    width: float = 1.0
    is_dashed: bool = False
    is_finding: bool = True

    @property
    def urgency(self) -> int:
        """Above 0, it lies over the calipers, for a near stretch may be shorter than their bars."""
        return {BETWEEN: 1, NEAREST: 2}.get(self.colour, 0)


TUMOR_STYLE = Style("tumor", TUMOR, 1.6)
DOUBT_STYLE = Style("doubtful", TUMOR, is_dashed=True)
NOT_SURGICAL_STYLE = Style("not surgical", UNMEASURED, 2, is_dashed=True)
PLAIN_EDGE_STYLE = Style("edge", UNMEASURED, 1.5)
DOUBTED_EDGE_STYLE = Style("edge in doubt", UNMEASURED, 3.0)


@dataclass(frozen=True, eq=False)
class Strip:
    """The closest piece's edge unrolled clockwise from twelve o'clock.

    Attributes:
        runs: (point, 2) of the way along and the distance, both in mm. An indeterminate result
            has runs for the distance to doubtful tissue too.
        ticks: Hours, and `names` the named stretches, each with its way along.
    """

    length_mm: float
    runs: list[tuple[Style, Points]]
    ticks: list[tuple[float, str]]
    names: list[tuple[float, str]]


@dataclass(frozen=True, eq=False)
class Drawing:
    """`lines` are in the order that they are drawn. `box` holds everything that matters."""

    box: tuple[slice, slice] | None = None
    lines: dict[Style, list[Points]] = field(default_factory=dict)
    strip: Strip | None = None
    has_hatching: bool = False

    @property
    def legend(self) -> list[Style]:
        return sorted(
            self.lines, key=lambda each: (each.colour != TUMOR, each.is_dashed, -each.width)
        )


def draw_margins(margins: Margins, tissue_map: TissueMap | None) -> Drawing:
    if tissue_map is None:
        return Drawing()
    perimeter, tumor = margins.perimeter, margins.tumor
    step = max(max(tissue_map.tissue.shape) // _DRAWN_ACROSS_PX, 1)
    lines: dict[Style, list[Points]] = {}
    strip, box = None, bounding_box(tissue_map.tissue | tissue_map.unassessed)
    if tumor is not None and tumor.any():
        lines[TUMOR_STYLE] = _loops(tumor, step)
    if perimeter and tumor is not None and margins.doubt is not None:
        if margins.tumor_area_mm2:
            reach_mm = margins.scheme.limits_mm[-1]
            contour = _contour(tumor, reach_mm / perimeter.outline.pixel_mm, 2 * step)
            if box and any(_enters(each, box) for each in contour):
                label = f"{reach_mm:g} mm from tumor"
                lines[Style(label, "#ffffff", is_dashed=True, is_finding=False)] = contour
        if np.count_nonzero(margins.doubt) > np.count_nonzero(tumor):
            lines[DOUBT_STYLE] = _loops(margins.doubt, step)
        styles, kinds = _edge_styles(perimeter, margins)
        for loop in _longest_loops(perimeter.outline.starts):
            for kind, run in _runs(np.append(loop, loop[0]), kinds, step):
                lines.setdefault(styles[kind], []).append(perimeter.outline.points[run])
        if margins.closest:
            is_doubted = margins.finding is Finding.INDETERMINATE
            strip = _unroll(perimeter, margins.closest.index, styles, kinds, step, is_doubted)
    return Drawing(box, lines, strip, bool(tissue_map.unassessed.any()))


def category_styles(scheme: Scheme) -> list[Style]:
    looks = [*[(NEAREST, 4.5), (BETWEEN, 3.2)][: len(scheme.limits_mm)], (FARTHEST, 2.0)]
    return [Style(label, *look) for label, look in zip(scheme.categories, looks, strict=True)]


def probability_rgba(tissue_map: TissueMap) -> NDArray[np.uint8] | None:
    """uint8 (row, col, 4), from blue at 0 to yellow at 1, over assessed tissue only."""
    if tissue_map.malignancy is None:
        return None
    levels = (tissue_map.malignancy.clip(0, 1) * 254 + 1).astype(np.uint8) * tissue_map.tissue
    table = np.linspace(*PROBABILITY_ENDS, 256).astype(np.uint8)
    table[0] = 0
    return np.asarray(table.take(levels, axis=0))


def hatching_rgba(tissue_map: TissueMap) -> NDArray[np.uint8]:
    """uint8 (row, col, 4), striped where nothing was assessed."""
    assessed = LabelImage((~tissue_map.unassessed).view(np.uint8), STANDARD_CLASSES)
    return overlay_rgba(assessed, hatch_unlabelled=True)


def round_length(longest: float) -> float:
    """For a scale bar: 1, 2 or 5 times a power of ten."""
    decade = 10.0 ** math.floor(math.log10(longest))
    return float(decade * max(step for step in (1, 2, 5) if step * decade <= longest * 1.0001))


def _edge_styles(perimeter: Perimeter, margins: Margins) -> tuple[list[Style], Indices]:
    """The styles, and each point's place among them.

    It is -1, and not drawn, on the border of the frame and round a crumb with nothing suspect.
    """
    styles = [
        *category_styles(margins.scheme),
        PLAIN_EDGE_STYLE,
        DOUBTED_EDGE_STYLE,
        NOT_SURGICAL_STYLE,
    ]
    starts_mm = margins.scheme.starts_mm
    kinds = np.digitize(perimeter.distances_mm, starts_mm)
    # An edge is never painted as far from tumor while doubtful tissue lies nearer.
    is_doubted = (kinds == len(starts_mm)) & (perimeter.lower_mm < starts_mm[-1])
    kinds[np.isinf(perimeter.distances_mm)] = styles.index(PLAIN_EDGE_STYLE)
    kinds[is_doubted] = styles.index(DOUBTED_EDGE_STYLE)
    areas_mm2 = perimeter.outline.areas_mm2
    is_crumb = areas_mm2 < min(_LARGEST_CRUMB_MM2, areas_mm2.max())
    kinds[is_crumb[perimeter.outline.piece] & (kinds == styles.index(PLAIN_EDGE_STYLE))] = -1
    kinds[~perimeter.is_surgical] = styles.index(NOT_SURGICAL_STYLE)
    kinds[perimeter.outline.on_frame] = -1
    return styles, kinds


def _runs(indices: Indices, kinds: Indices, step: int) -> list[tuple[int, Indices]]:
    """Stretches of one kind, thinned out, each reaching to the start of the next."""
    ends = [0, *(np.flatnonzero(np.diff(kinds[indices])) + 1), len(indices) - 1]
    return [
        (int(kinds[indices[start]]), np.append(indices[start : end : 2 * step], indices[end]))
        for start, end in pairwise(ends)
        if kinds[indices[start]] >= 0
    ]


def _longest_loops(starts: Indices) -> list[Indices]:
    longest = np.argsort(-np.diff(starts))[:_MOST_LOOPS]
    return [np.arange(starts[each], starts[each + 1]) for each in longest]


def _loops(mask: Mask, step: int) -> list[Points]:
    """Traced on a coarser grid, on which the smallest island still shows but pinholes do not."""
    pooled = _pooled(mask, step)
    gaps, _ = ndimage.label(np.pad(~pooled, 1, constant_values=True))
    is_pinhole = np.bincount(gaps.ravel()) < _SMALLEST_HOLE_CELLS
    is_pinhole[gaps[0, 0]] = False
    points, starts = trace_loops(pooled | is_pinhole.take(gaps[1:-1, 1:-1]))
    points = points * step + (step - 1) / 2
    return [
        points[np.append(loop[:: 1 + (len(loop) > 16)], loop[0])] for loop in _longest_loops(starts)
    ]


def _pooled(mask: Mask, step: int) -> Mask:
    pooled = mask[::step, ::step].copy()
    for down, across in np.ndindex(step, step):
        part = mask[down::step, across::step]
        pooled[: part.shape[0], : part.shape[1]] |= part
    return pooled


def _contour(tumor: Mask, reach_px: float, step: int) -> list[Points]:
    away_px = ndimage.distance_transform_edt(~_pooled(tumor, step)) * step
    if min(away_px.shape) < 2:
        return []
    lines: Any = contour_generator(z=away_px, line_type="Separate").lines(reach_px)
    return [each[:, ::-1] * step + (step - 1) / 2 for each in lines]


def _enters(line: Points, box: tuple[slice, slice]) -> bool:
    low, high = np.array([(each.start, each.stop) for each in box]).T
    return bool(((line >= low) & (line < high)).all(axis=1).any())


def _unroll(
    perimeter: Perimeter,
    closest: int,
    styles: list[Style],
    kinds: Indices,
    step: int,
    with_doubt: bool,
) -> Strip:
    outline = perimeter.outline
    loop = outline.loop(outline.piece[closest])
    noon = np.flatnonzero(perimeter.hours[loop] == 12)
    if noon.size:  # its middle, wherever the loop happens to start
        turns = np.exp(2j * np.pi * noon / len(loop)).sum()
        loop = np.roll(loop, -round(np.angle(turns) / (2 * np.pi) * len(loop)))
    along_mm = np.zeros(len(outline.points))
    along_mm[loop] = outline.along_mm(loop)
    curve = np.column_stack([along_mm, perimeter.distances_mm])
    runs = [(styles[kind], curve[run]) for kind, run in _runs(loop, kinds, step)]
    if with_doubt:
        least = np.column_stack([along_mm, perimeter.lower_mm])
        is_counted = np.where(perimeter.is_surgical, 0, -1)
        runs[:0] = [(DOUBT_STYLE, least[run]) for _, run in _runs(loop, is_counted, step)]
    ticks = [(0.0, "12")] + [
        (float(np.median(along_mm[loop[perimeter.hours[loop] == hour]])), str(hour))
        for hour in range(1, 12)
        if hour in perimeter.hours[loop]
    ]
    names = perimeter.names[loop]
    stretches = np.split(loop, np.flatnonzero(names[1:] != names[:-1]) + 1)
    return Strip(
        float(along_mm[loop[-1]]),
        runs,
        ticks,
        [
            (float(along_mm[each].mean()), perimeter.names[each[0]])
            for each in stretches
            if perimeter.names[each[0]] and len(each) > len(loop) / 12
        ],
    )
