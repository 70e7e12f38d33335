"""The specimen on a report's page. Places are (x, y), in points from the picture's top left."""

import math
from typing import Any

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrow, Patch, PathPatch
from matplotlib.path import Path as CurvePath
from numpy.typing import ArrayLike

from hsiscope.margins.captions import CaptionRoom, leader
from hsiscope.margins.drawing import TUMOR_FILL, TUMOR_STYLE, Style, round_length
from hsiscope.margins.outline import Points
from hsiscope.margins.page import Page
from hsiscope.margins.page_text import Typesetter
from hsiscope.margins.wording import calipers

_STAGE, _FEARED = "#0d0f12", "#f5b945"
_HALO = [patheffects.withStroke(linewidth=2.5, foreground="black")]
_TARGET_RADIUS, _RING_RADIUS, _CLEAR_RADIUS = 11, 5, 14
_SMALL_TYPE, _FIGURE_TYPE = 8, 10


class PagePicture:
    def __init__(self, axes: Axes, size: tuple[float, float], page: Page, type_: Typesetter):
        self._axes, self._size, self._page, self._type = axes, np.array(size), page, type_
        self._room = CaptionRoom(size)
        shape = (1, 1) if page.picture is None else page.picture.shape[:2]
        rows, cols = page.drawing.box or tuple(slice(0, length) for length in shape)
        low, high = np.array([[cols.start, rows.start], [cols.stop, rows.stop]])
        self._centre = (low + high - 1) / 2
        self._px_per_point = 1.14 * float(((high - low) / (self._size - (90, 0))).max())

    def draw(self) -> None:
        axes, page = self._axes, self._page
        axes.set(facecolor=_STAGE, xticks=[], yticks=[])
        axes.set(xlim=(0, self._size[0]), ylim=(self._size[1], 0), autoscale_on=False)
        if page.picture is None:
            return
        corners = np.array([(0, 0), page.picture.shape[:2]]) - 0.5
        (left, top), (right, bottom) = self._to_xy(corners)
        extent = (left, right, bottom, top)
        axes.imshow(page.picture, cmap="gray", vmin=0, vmax=255, aspect="auto", extent=extent)
        if page.hatching is not None:
            axes.imshow(page.hatching, aspect="auto", extent=extent)
        self._room.protect_margins(page.margins, page.drawing, self._to_xy, _CLEAR_RADIUS)
        marks = [(marker.name, self._to_xy(marker.at)) for marker in page.orientation.markers]
        for _, at in marks:
            axes.plot(*at, "D", color="white", mec="black", ms=6)
            self._room.protect_box(at - 5, at + 5)
        self._draw_lines()
        self._draw_scale_bar()
        self._draw_compass()
        self._draw_calipers()
        for name, at in marks:
            self._name(name, at, (0, -3), _SMALL_TYPE, "white", 5)
        self._draw_legend()

    def _to_xy(self, points: ArrayLike) -> Points:
        from_centre = np.asarray(points)[..., ::-1] - self._centre
        return np.asarray(from_centre / self._px_per_point + self._size / 2)

    def _draw_lines(self) -> None:
        for style, lines in self._page.drawing.lines.items():
            placed = [self._to_xy(each) for each in lines]
            if style == TUMOR_STYLE:
                inside = CurvePath.make_compound_path(*map(CurvePath, placed))
                self._axes.add_artist(PathPatch(inside, fc=TUMOR_FILL, lw=0))
            drawn = self._axes.add_collection(line_collection(style, placed))
            drawn.set_zorder(2 + style.urgency / 4)

    def _draw_calipers(self) -> None:
        for approach, text, is_sure in calipers(self._page.margins):
            _, edge = ends = self._to_xy([approach.inner_at, approach.edge_at])
            colour, radius = ("white", _RING_RADIUS) if is_sure else (_FEARED, _TARGET_RADIUS)
            look: dict[str, Any] = {"color": colour, "path_effects": _HALO}
            self._axes.plot(*ends.T, "o-" if is_sure else "o:", lw=1.4, ms=3, markevery=[0], **look)
            self._axes.plot(*edge, "o", ms=2 * radius, mfc="none", mew=radius / 5, **look)
            outward = edge - self._size / 2
            outward *= _CLEAR_RADIUS / max(float(np.hypot(*outward)), 1e-6)
            self._name(text, edge, outward, _FIGURE_TYPE, colour, radius)

    def _draw_scale_bar(self) -> None:
        if size_um := self._page.pixel_size_um:
            mm_per_point = self._px_per_point * size_um / 1000
            length_mm = round_length(70 * mm_per_point)
            length = length_mm / mm_per_point
            left, top = self._room.place((length + 16, 26), self._size * (0, 1), over_lines=True)
            bar = ([left + 8, left + 8 + length], [top + 18] * 2)
            self._axes.plot(*bar, color="white", lw=3, solid_capstyle="butt")
            self._write(f"{length_mm:g} mm", np.array([left + 8 + length / 2, top + 8]))

    def _draw_compass(self) -> None:
        ways = {
            name: np.array([math.sin(math.radians(deg)), -math.cos(math.radians(deg))])
            for name, deg in self._page.orientation.axes.items()
        }
        if not ways:
            return
        sizes = {name: self._plate_size(name, _SMALL_TYPE) for name in ways}
        middles = {name: way * (16 + 0.62 * sizes[name]) for name, way in ways.items()}
        corners = [middles[name] + sizes[name] * half for name in ways for half in (-0.5, 0.5)]
        points = np.array([*corners, (-16, -16), (16, 16)])
        corner = self._room.place(np.ptp(points, axis=0), self._size * (1, 0), over_lines=True)
        centre = corner - points.min(axis=0)
        for name, way in ways.items():
            arrow = FancyArrow(*centre - 14 * way, *30 * way, head_width=4, head_length=5)
            arrow.set(color="white", path_effects=_HALO, zorder=3)
            self._axes.add_artist(arrow)
            self._write(name, centre + middles[name] + 3 * way)

    def _name(
        self, text: str, at: Points, offset: ArrayLike, type_size: float, colour: str, gap: float
    ) -> None:
        """A caption, joined to within `gap` of what it names."""
        size = self._plate_size(text, type_size)
        corner = self._room.place(size, np.add(at, offset))
        self._axes.plot(*leader(corner, size, at, gap).T, color=colour, lw=0.8, path_effects=_HALO)
        self._write(text, corner + size / 2, type_size, colour)

    def _plate_size(self, text: str, type_size: float) -> Points:
        width = self._type.width(self._type.printable(text), type_size)
        return np.array([width + 0.6 * type_size, 1.6 * type_size])

    def _write(
        self, text: str, middle: Points, type_size: float = _SMALL_TYPE, colour: str = "white"
    ) -> None:
        self._axes.text(
            middle[0],
            middle[1],
            self._type.printable(text),
            font=self._type.font(type_size),
            color=colour,
            ha="center",
            va="center",
            parse_math=False,
            bbox={"boxstyle": "round,pad=0.3", "fc": _STAGE, "lw": 0},
        )

    def _draw_legend(self) -> None:
        drawing = self._page.drawing
        handles: list[Line2D | Patch] = [
            Line2D(
                [], [], color=s.colour, lw=s.width, ls="--" if s.is_dashed else "-", label=s.label
            )
            for s in drawing.legend
        ]
        if drawing.has_hatching:
            handles.append(Patch(fc="white", ec="black", hatch="/////", label="not assessed"))
        if handles:
            self._axes.legend(
                handles=handles,
                loc="upper left",
                bbox_to_anchor=(0, -1e-3, 1, 0),
                mode="expand",
                ncols=5,
                borderaxespad=0,
                fancybox=False,
                framealpha=1,
                facecolor=_STAGE,
                edgecolor=_STAGE,
                labelcolor="white",
                prop=self._type.font(7.5),
            )


def line_collection(style: Style, lines: list[Points]) -> LineCollection:
    return LineCollection(
        lines,
        colors=style.colour,
        linewidths=0.8 * style.width,
        linestyles="--" if style.is_dashed else "-",
        capstyle="butt" if style.is_dashed else "round",
        joinstyle="round",
    )
