"""Laying one face's result out on a page, with no display."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path as CurvePath
from numpy.typing import NDArray

from hsiscope.core.notices import RESEARCH_USE
from hsiscope.margins.drawing import TUMOR_FILL, TUMOR_STYLE, Strip, Style, round_length
from hsiscope.margins.page import Page
from hsiscope.margins.page_text import Typesetter
from hsiscope.margins.wording import SCOPE, calipers

# Positions are in points from the top left of an A4 page, and also fit on US Letter.
_WIDTH, _HEIGHT = 595, 842
_LEFT, _RIGHT, _TOP, _FOOT = 42, 553, 40, 772
_LABEL_WIDTH = 72
_LEAST_PICTURE_HEIGHT = 170
_INK, _MUTED, _CAUTION, _STAGE = "#15181d", "#5a6270", "#a35a00", "#0d0f12"
_HALO = [patheffects.withStroke(linewidth=2.5, foreground="black")]


def save_page(page: Page, pdf: Path, png: Path) -> None:
    figure = _Sheet(page).figure
    figure.savefig(pdf, format="pdf", dpi=220, metadata={"Title": "Predicted margins"})
    figure.savefig(png, format="png", dpi=150)


class _Sheet:
    def __init__(self, page: Page) -> None:
        self._page, self._type = page, Typesetter()
        self.figure = Figure((_WIDTH / 72, _HEIGHT / 72), dpi=72)
        if page.simulated:
            self._write("SIMULATED", _RIGHT - 80, _TOP - 14, 12, bold=True, colour=_CAUTION)
        top = self._write("Predicted margins", _LEFT, _TOP - 12, 9, colour=_MUTED)
        top = self._write(page.title, _LEFT, top + 2, 15, bold=True)
        top = self._write(page.subtitle, _LEFT, top, 9, colour=_MUTED)
        top = self._write(page.headline, _LEFT, top + 8, 16, bold=True)
        top = self._write(page.explanation, _LEFT, top + 1, 9.5)
        top = self._write(" ".join(page.caveats), _LEFT, top + 1, 9, bold=True, colour=_CAUTION) + 6
        strip_height = 78 if page.drawing.strip else 0
        room = _FOOT - top - strip_height - 44
        size = next(
            (s for s in (8, 7, 6, 5) if room - self._table_height(s) >= _LEAST_PICTURE_HEIGHT), 4
        )
        picture_height = min(max(room - self._table_height(size), 60), 380)
        self._draw_picture(self._axes(_LEFT, top, picture_height), picture_height)
        top += picture_height + 36
        if page.drawing.strip:
            self._draw_strip(self._axes(_LEFT + 26, top + 8, strip_height - 32), page.drawing.strip)
        top += strip_height
        for label, text in page.rows:
            self._write(label, _LEFT, top, size, colour=_MUTED)
            top = self._write(text, _LEFT + _LABEL_WIDTH, top, size) + 1.5
        top = self._write(SCOPE, _LEFT, _FOOT, 7.5, colour=_MUTED)
        self._write(RESEARCH_USE, _LEFT, top + 2, 9, bold=True)

    def _write(
        self,
        text: str,
        left: float,
        top: float,
        size: float,
        bold: bool = False,
        colour: str = _INK,
    ) -> float:
        """Returns where the next line starts."""
        for line in self._type.wrapped(text, _RIGHT - left, size, bold):
            at = (left / _WIDTH, 1 - (top + size) / _HEIGHT)
            self.figure.text(
                *at, line, font=self._type.font(size, bold), color=colour, parse_math=False
            )
            top += size * 1.3
        return top

    def _table_height(self, size: float) -> float:
        width = _RIGHT - _LEFT - _LABEL_WIDTH
        return sum(
            len(self._type.wrapped(text, width, size)) * size * 1.3 + 1.5
            for _, text in self._page.rows
        )

    def _axes(self, left: float, top: float, height: float) -> Axes:
        box = (
            left / _WIDTH,
            1 - (top + height) / _HEIGHT,
            (_RIGHT - left) / _WIDTH,
            height / _HEIGHT,
        )
        return self.figure.add_axes(box)

    def _label(self, axes: Axes, text: str, at: tuple[float, float], **options: Any) -> None:
        text = self._type.printable(text)
        look: dict[str, Any] = {
            "color": "white",
            "ha": "center",
            "va": "center",
            "path_effects": _HALO,
        }
        axes.annotate(text, at, font=self._type.font(8), parse_math=False, **(look | options))

    def _draw_picture(self, axes: Axes, height: float) -> None:
        page, width = self._page, _RIGHT - _LEFT
        axes.set(facecolor=_STAGE, xticks=[], yticks=[])
        if page.picture is None:
            return
        axes.imshow(page.picture, cmap="gray", vmin=0, vmax=255, aspect="auto")
        if page.hatching is not None:
            axes.imshow(page.hatching, aspect="auto")
        rows, cols = page.drawing.box or tuple(slice(0, size) for size in page.picture.shape[:2])
        px_per_point = 1.14 * max(
            (rows.stop - rows.start) / height, (cols.stop - cols.start) / (width - 90)
        )
        row, col = (rows.start + rows.stop) / 2, (cols.start + cols.stop) / 2
        axes.set_xlim(col - width / 2 * px_per_point, col + width / 2 * px_per_point)
        axes.set_ylim(row + height / 2 * px_per_point, row - height / 2 * px_per_point)
        if loops := page.drawing.lines.get(TUMOR_STYLE):
            inside = CurvePath.make_compound_path(*(CurvePath(each[:, ::-1]) for each in loops))
            axes.add_artist(PathPatch(inside, fc=TUMOR_FILL, lw=0))
        for style, lines in page.drawing.lines.items():
            axes.add_collection(_lines(style, [each[:, ::-1] for each in lines]), autolim=False)
        for marker in page.orientation.markers:
            axes.plot(*marker.at[::-1], "D", color="white", mec="black", ms=6)
            self._label(
                axes, marker.name, marker.at[::-1], xytext=(0, 11), textcoords="offset points"
            )
        self._draw_calipers(axes, (row, col), px_per_point)
        self._draw_compass(axes, (width - 64, height - 34))
        if page.pixel_size_um:
            length_mm = round_length(70 * px_per_point * page.pixel_size_um / 1000)
            length = length_mm * 1000 / page.pixel_size_um / px_per_point
            bar = ([12 / width, (12 + length) / width], [12 / height] * 2)
            axes.plot(*bar, color="white", lw=3, transform=axes.transAxes, solid_capstyle="butt")
            self._label(axes, f"{length_mm:g} mm", (12 + length / 2, 21), xycoords="axes points")
        self._draw_legend(axes)

    def _draw_calipers(self, axes: Axes, middle: tuple[float, float], px_per_point: float) -> None:
        captioned: list[tuple[float, float]] = []
        for approach, text, is_sure in calipers(self._page.margins):
            inner, edge = approach.inner_at, approach.edge_at
            ends = np.array([inner, edge])[:, ::-1]
            axes.plot(
                *ends.T, "o-" if is_sure else "o:", color="white", lw=1.4, ms=3, path_effects=_HALO
            )
            outward = np.subtract(edge, middle)
            # The lower figure comes first, and the predicted one must not cover it.
            is_crowded = any(math.dist(edge, each) < 80 * px_per_point for each in captioned)
            at, way = (inner, -outward) if is_crowded else (edge, outward)
            down, across = 26 * way / max(float(np.hypot(*way)), 1)
            plate = {"boxstyle": "round", "fc": "black", "ec": "white", "lw": 0.5}
            offset = {"xytext": (1.3 * across, -0.6 * down), "textcoords": "offset points"}
            self._label(axes, text, at[::-1], bbox=plate, path_effects=[], **offset)
            captioned.append(edge)

    def _draw_compass(self, axes: Axes, centre: tuple[float, float]) -> None:
        for name, bearing_deg in self._page.orientation.axes.items():
            way = np.array(
                [math.sin(math.radians(bearing_deg)), math.cos(math.radians(bearing_deg))]
            )
            tail, tip, label = (tuple(centre + way * reach) for reach in (-14, 16, (38, 24)))
            arrow = {"arrowstyle": "-|>", "color": "white", "shrinkA": 0, "shrinkB": 0}
            axes.annotate("", tip, tail, "axes points", "axes points", arrow)
            self._label(axes, name, label, xycoords="axes points")

    def _draw_legend(self, axes: Axes) -> None:
        handles: list[Line2D | Patch] = [
            Line2D(
                [], [], color=s.colour, lw=s.width, ls="--" if s.is_dashed else "-", label=s.label
            )
            for s in self._page.drawing.legend
        ]
        handles.append(Patch(fc="white", ec="black", hatch="/////", label="not assessed"))
        axes.legend(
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

    def _draw_strip(self, axes: Axes, strip: Strip) -> None:
        limits_mm = self._page.margins.scheme.limits_mm
        top_mm = 2 * limits_mm[-1]
        for style, run in strip.runs:
            axes.add_collection(_lines(style, [np.minimum(run, (np.inf, top_mm))]))
        axes.set(xlim=(0, strip.length_mm or 1), ylim=(-0.05 * top_mm, 1.05 * top_mm))
        axes.set_xticks(*zip(*strip.ticks, strict=True))
        axes.set_yticks([*limits_mm, top_mm], [*(f"{mm:g}" for mm in limits_mm), f"≥{top_mm:g}"])
        axes.tick_params(labelsize=7, length=2, colors=_MUTED)
        axes.grid(axis="y", lw=0.4)
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_xlabel("Distance to tumor in mm, round the edge by the clock", size=7, labelpad=1)
        for along_mm, name in strip.names:
            self._label(
                axes,
                name,
                (along_mm, 1.1),
                xycoords=("data", "axes fraction"),
                color=_INK,
                path_effects=[],
                annotation_clip=False,
            )


def _lines(style: Style, lines: list[NDArray[np.float64]]) -> LineCollection:
    return LineCollection(
        lines,
        colors=style.colour,
        linewidths=0.8 * style.width,
        linestyles="--" if style.is_dashed else "-",
        capstyle="butt" if style.is_dashed else "round",
        joinstyle="round",
    )
