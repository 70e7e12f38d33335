"""Commands that save spectra and maps."""

from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from hsiscope.cli.console import progress_bar, report
from hsiscope.cli.options import AsJson, ClassNames, Overwrite, given_labels, reads_cubes
from hsiscope.core.errors import InputError

if TYPE_CHECKING:
    from hsiscope.workflows.files.opening import OpenOptions

app = typer.Typer()


@app.command(rich_help_panel="Review")
@reads_cubes
def spectra(
    options: OpenOptions,
    data: Annotated[Path, Argument(metavar="CUBE_OR_STUDY", help="A cube's file, or a study.")],
    out: Annotated[Path, Argument(metavar="OUT", help="NAME.csv, NAME.png or NAME.svg.")],
    view: Literal["reflectance", "absorbance", "normalised", "derivative"] = "reflectance",
    pixel: Annotated[
        list[str] | None,
        Option(metavar="ROW,COL", help="A pixel, in place of the classes. May be repeated."),
    ] = None,
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="A label image, in place of the cube's own.")
    ] = None,
    classes: ClassNames = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Save each class's mean spectrum and spread, over a cube's pixels or a study's patients."""
    from hsiscope.formats.files import require_new
    from hsiscope.study.folder import is_study
    from hsiscope.study.study import Study
    from hsiscope.workflows.files.viewing import load_for_viewing, require_fits
    from hsiscope.workflows.review.curves import (
        POINT_COLOURS,
        class_curves,
        point_curve,
        study_curves,
    )
    from hsiscope.workflows.review.plotting import save_spectra

    require_new([out], overwrite)
    with progress_bar() as progress:
        if is_study(data):
            if pixel or labels or options != type(options)():
                raise InputError("--pixel, --labels and a cube's options do not go with a study.")
            curves = study_curves(Study(data), progress)
        elif pixel:
            cube = load_for_viewing(data, options).opened.cube
            chosen = zip(pixel, cycle(POINT_COLOURS))
            curves = [point_curve(cube, _parse_pixel(text), colour) for text, colour in chosen]
        else:
            shown = load_for_viewing(data, options)
            if found := given_labels(labels, classes) or shown.labels:
                require_fits(found, shown.opened)
            if not (curves := class_curves(shown.opened.cube, found, progress) if found else []):
                raise InputError(f"{data.name} has no labelled tissue. Give --labels or --pixel.")
    save_spectra(curves, view, out, overwrite)
    listed = [{"name": c.name, "count": c.spectra.count, "counted": f"{c.unit}s"} for c in curves]
    text = f"Wrote {out}: {', '.join(each.describe() for each in curves)}."
    report(as_json, {"out": out, "curves": listed}, text)


@app.command("map", rich_help_panel="Review")
@reads_cubes
def draw_map(
    options: OpenOptions,
    cube: Annotated[Path, Argument(metavar="CUBE", help="The cube's file.")],
    kind: Annotated[
        Literal["glare", "snr", "pca", "angle", "haemoglobin", "oxygenation"], Argument()
    ],
    out: Annotated[Path, Argument(metavar="OUT", help="NAME.tif for values; .png or .svg.")],
    pixel: Annotated[
        str | None, Option(metavar="ROW,COL", help="The spectrum that angles are measured from.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Save a map of glare, signal to noise, principal components, spectral angle or blood."""
    from hsiscope.formats.files import require_new
    from hsiscope.spectra.maps import make_map
    from hsiscope.workflows.files.opening import open_file
    from hsiscope.workflows.review.plotting import save_map

    require_new([out], overwrite)
    opened = open_file(cube, options).cube
    reference = opened.spectrum(*_parse_pixel(pixel)) if pixel else None
    with progress_bar() as progress:
        found = make_map(opened, kind, reference, progress)
    save_map(found, out, overwrite)
    report(as_json, {"out": out, "map": kind, "simulated": found.simulated}, f"Wrote {out}.")


def _parse_pixel(text: str) -> tuple[int, int]:
    try:
        row, col = map(int, text.split(","))
    except ValueError:
        raise InputError(f"Cannot read the pixel {text!r}. Write ROW,COL, as in 120,45.") from None
    return row, col
