"""Commands that read and convert cubes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hsiscope.cli.console import note, progress_bar, report
from hsiscope.cli.options import AsJson, ClassNames, Overwrite, reads_cubes

if TYPE_CHECKING:
    from hsiscope.workflows.opening import OpenOptions

app = typer.Typer()

CubeFile = Annotated[Path, typer.Argument(metavar="CUBE", help="The cube's file.")]


@app.command(rich_help_panel="Files")
@reads_cubes
def info(
    options: "OpenOptions",
    cube: CubeFile,
    pixel: Annotated[
        tuple[int, int] | None,
        typer.Option(metavar="ROW COL", help="Also give this pixel's values, counted from 0."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Describe a cube."""
    from hsiscope.core.cube import describe_shape
    from hsiscope.core.wavelengths import describe_bands
    from hsiscope.workflows.opening import open_file

    opened = open_file(cube, options)
    about, (bands, rows, cols) = opened.cube.info, opened.cube.shape
    values = {
        "shape": [rows, cols, bands],
        "wavelengths_nm": about.wavelengths_nm,
        "dtype": opened.raw.stored.dtype.name,
        "kind": about.kind,
        "pixel_size_um": about.pixel_size_um,
        "exposures_ms": about.exposures_ms,
        "simulated": about.simulated,
        "complete": about.complete,
        "references": opened.references,
        "stored": None,
    }
    flags = ["simulated"] * about.simulated + ["INCOMPLETE"] * (not about.complete)
    bands_text = describe_bands(about.wavelengths_nm) if about.wavelengths_nm else "unknown"
    lines = [
        f"{cube.name}: {', '.join([describe_shape(opened.cube.shape), *flags])}",
        f"Wavelengths  {bands_text}",
        f"Pixel size   {f'{about.pixel_size_um:g} µm' if about.pixel_size_um else 'unknown'}",
        f"Values       {'reflectance' if about.kind == 'reflectance' else 'as stored'}"
        f" ({values['dtype']} in the file)",
    ]
    if pixel:
        opened.cube.require_pixel(*pixel)
        columns = {"stored": opened.raw.stored[:, pixel[0], pixel[1]].tolist()}
        if about.kind == "reflectance":
            columns["reflectance"] = opened.cube.spectrum(*pixel).tolist()
        values |= columns
        table = {"nm" if about.wavelengths_nm else "band": about.wavelengths_nm or range(bands)}
        table |= columns
        lines += ["", "".join(f"{name:>13}" for name in table)]
        lines += ["".join(f"{x:13.6g}" for x in row) for row in zip(*table.values(), strict=True)]
    report(as_json, values, "\n".join(lines))


@app.command(rich_help_panel="Files")
@reads_cubes
def export(
    options: "OpenOptions",
    cube: CubeFile,
    out: Annotated[Path, typer.Argument(metavar="OUT", help="NAME.ome.tif, or NAME.hdr for ENVI.")],
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Labels, in place of the cube's own.")
    ] = None,
    classes: ClassNames = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Write a cube as OME-TIFF or ENVI, with its wavelengths, labels and prediction."""
    from hsiscope.core.labels import parse_classes
    from hsiscope.formats.label_image import read_labels
    from hsiscope.formats.readers import likely_references
    from hsiscope.workflows.exporting import export_cube
    from hsiscope.workflows.viewing import load_for_viewing

    shown = load_for_viewing(cube, options)
    opened, layers = shown.opened, shown.layers
    if labels:
        layers["labels"] = read_labels(labels, parse_classes(classes) if classes else None)
    with progress_bar() as progress:
        files = export_cube(opened, out, layers, overwrite=overwrite, progress=progress)
    kind = opened.cube.info.kind
    if kind != "reflectance" and (beside := likely_references(cube)):
        note(f'For reflectance, add --dark "{beside[0]}" --white "{beside[1]}".')
    what = ", ".join(["reflectance" if kind == "reflectance" else "values as stored", *layers])
    report(as_json, {"out": out, "files": files, "kind": kind}, f"Wrote {out} ({what}).")
