"""Saving spectra, maps and pictures, as numbers or as figures for a paper."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import tifffile
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from hsiscope.core.errors import InputError
from hsiscope.core.notices import RESEARCH_USE
from hsiscope.formats.files import writing
from hsiscope.formats.table import write_table
from hsiscope.spectra.maps import COLOUR_SCALE, MAP_TITLES, SpectralMap
from hsiscope.spectra.picture import Picture
from hsiscope.spectra.views import Curve, View, axis_title
from hsiscope.study.folder import require_outside_studies

MAP_FORMAT_VERSION = 1

_COLUMNS = ("name", "count", "counted", "view", "band", "wavelength_nm", "mean", "sd", "simulated")
_FIGURES = (".png", ".svg")
# The screen's colours are made for a dark ground; on paper they need to be deeper.
_INK = 0.82 / 255


def save_spectra(curves: Sequence[Curve], view: View, path: Path, overwrite: bool = False) -> None:
    """Write a CSV table, a PNG or an SVG, as the name's ending says."""
    if _suffix(path, ".csv", *_FIGURES) == ".csv":
        with writing(path, overwrite=overwrite) as (draft,):
            write_table(draft, [_COLUMNS, *(row for each in curves for row in _rows(each, view))])
        return
    with _figure(path, any(each.simulated for each in curves), overwrite) as axes:
        for each in curves:
            order, colour = np.argsort(each.positions), tuple(np.multiply(each.colour, _INK))
            at, mean, sd = (np.take(part, order) for part in (each.positions, *each.viewed(view)))
            axes.plot(at, mean, color=colour, linestyle=each.line)
            axes.fill_between(at, mean - sd, mean + sd, color=colour, alpha=0.18, linewidth=0)
        legend = axes.legend(axes.lines, [each.describe() for each in curves], frameon=False)
        for text in legend.get_texts():
            text.set_parse_math(False)
        axes.set_xlabel("Wavelength (nm)" if curves[0].wavelengths_nm else "Band")
        axes.set_ylabel(f"{axis_title(view, curves[0].is_reflectance)} (mean ± SD)")
        axes.margins(x=0)
        axes.spines[["top", "right"]].set_visible(False)


def save_map(found: SpectralMap, path: Path, overwrite: bool = False) -> None:
    """Write a TIFF of the values, or a PNG or SVG figure with its colour scale."""
    title = MAP_TITLES[found.kind]
    if _suffix(path, ".tif", ".tiff", *_FIGURES) not in _FIGURES:
        own = {"version": MAP_FORMAT_VERSION, "map": title, "simulated": found.simulated}
        with writing(path, overwrite=overwrite) as (draft,):
            text = json.dumps({"hsiscope_map": own})
            tifffile.imwrite(
                draft, found.values, photometric="minisblack", description=text, metadata=None
            )
        return
    with _picture_figure(found.picture(), title, path, found.simulated, overwrite) as axes:
        if len(found.values) == 1:
            axes.figure.colorbar(ScalarMappable(Normalize(*found.limits[0]), COLOUR_SCALE), ax=axes)


def save_picture(
    picture: Picture, title: str, path: Path, simulated: bool, overwrite: bool
) -> None:
    _suffix(path, *_FIGURES)
    with _picture_figure(picture, title, path, simulated, overwrite):
        pass


def _rows(curve: Curve, view: View) -> Iterator[list[object]]:
    """One for each band, which any tool can group and plot. A missing value is an empty cell."""
    about = [
        curve.name,
        curve.spectra.count,
        f"{curve.unit}s",
        axis_title(view, curve.is_reflectance),
    ]
    for band, pair in enumerate(zip(*curve.viewed(view), strict=True)):
        wavelength_nm = f"{curve.wavelengths_nm[band]:.9g}" if curve.wavelengths_nm else None
        numbers = (None if np.isnan(each) else each for each in pair)
        yield [*about, band, wavelength_nm, *numbers, "yes" if curve.simulated else "no"]


def _suffix(path: Path, *known: str) -> str:
    if path.suffix.lower() not in known:
        raise InputError(
            f"Cannot tell a format from {path.name}. End it with {' or '.join(known)}."
        )
    require_outside_studies([path])
    return path.suffix.lower()


@contextmanager
def _picture_figure(
    picture: Picture, title: str, path: Path, simulated: bool, overwrite: bool
) -> Iterator[Axes]:
    with _figure(path, simulated, overwrite) as axes:
        axes.imshow(picture)
        axes.set_title(title)
        axes.set_axis_off()
        yield axes


@contextmanager
def _figure(path: Path, simulated: bool, overwrite: bool) -> Iterator[Axes]:
    with writing(path, overwrite=overwrite) as (draft,):
        figure = Figure((7, 4.8), dpi=250, layout="constrained")
        figure.supxlabel("SIMULATED. " * simulated + RESEARCH_USE, fontsize=8, color="0.35")
        yield figure.add_subplot()
        figure.savefig(draft, format=path.suffix[1:].lower(), metadata={"Date": None})
