"""Laying one face's result out on a page, with no display."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hsiscope.core.notices import RESEARCH_USE
from hsiscope.margins.drawing import DOUBT_STYLE, Strip
from hsiscope.margins.page import Page
from hsiscope.margins.page_picture import PagePicture, line_collection
from hsiscope.margins.page_text import Typesetter
from hsiscope.margins.wording import SCOPE

# Positions are in points from the top left of an A4 page, and also fit on US Letter.
_WIDTH, _HEIGHT = 595, 842
_LEFT, _RIGHT, _TOP, _FOOT = 42, 553, 40, 772
_LABEL_WIDTH = 72
_LEAST_PICTURE_HEIGHT = 170
_INK, _MUTED, _CAUTION = "#15181d", "#5a6270", "#a35a00"


def save_page(page: Page, pdf: Path, png: Path) -> None:
    figure = _Sheet(page).figure
    figure.savefig(pdf, format="pdf", dpi=220, metadata={"Title": "Predicted margins"})
    with rc_context({"text.hinting": "no_hinting"}):  # or lines come out wider than measured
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
        top = self._write(
            page.headline, _LEFT, top + 8, 16 if len(page.headline) < 70 else 13, bold=True
        )
        top = self._write(page.explanation, _LEFT, top + 1, 9.5)
        top = self._write(" ".join(page.caveats), _LEFT, top + 1, 9, bold=True, colour=_CAUTION) + 6
        strip_height = 78 if page.drawing.strip else 0
        room = _FOOT - top - strip_height - 44
        size = next(
            (s for s in (8, 7, 6, 5) if room - self._table_height(s) >= _LEAST_PICTURE_HEIGHT), 4
        )
        picture_height = min(max(room - self._table_height(size), 60), 380)
        axes = self._axes(_LEFT, top, picture_height)
        PagePicture(axes, (_RIGHT - _LEFT, picture_height), page, self._type).draw()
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

    def _draw_strip(self, axes: Axes, strip: Strip) -> None:
        limits_mm = self._page.margins.scheme.limits_mm
        top_mm = 2 * limits_mm[-1]
        for style, run in strip.runs:
            inked = replace(style, colour=_CAUTION) if style == DOUBT_STYLE else style
            axes.add_collection(line_collection(inked, [np.minimum(run, (np.inf, top_mm))]))
        axes.set(xlim=(0, strip.length_mm or 1), ylim=(-0.05 * top_mm, 1.05 * top_mm))
        axes.set_xticks(*zip(*strip.ticks, strict=True))
        axes.set_yticks([*limits_mm, top_mm], [*(f"{mm:g}" for mm in limits_mm), f"≥{top_mm:g}"])
        axes.tick_params(labelsize=7, length=2, colors=_MUTED)
        axes.grid(axis="y", lw=0.4)
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_xlabel("Distance to tumor in mm, round the edge by the clock", size=7, labelpad=1)
        for along_mm, name in strip.names:
            axes.annotate(
                self._type.printable(name),
                (along_mm, 1.05),
                xycoords=("data", "axes fraction"),
                font=self._type.font(8),
                color=_INK,
                ha="center",
                parse_math=False,
                annotation_clip=False,
            )
