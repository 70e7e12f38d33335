"""Commands that read and convert cubes."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hsiscope.cli.console import note, progress_bar, report
from hsiscope.cli.options import AsJson, ClassNames, Overwrite, given_labels, reads_cubes
from hsiscope.core.errors import InputError

if TYPE_CHECKING:
    from hsiscope.workflows.files.opening import OpenedCube, OpenOptions

app = typer.Typer()

CubeFile = Annotated[Path, typer.Argument(metavar="CUBE", help="The cube's file or folder.")]


@app.command(rich_help_panel="Files")
@reads_cubes
def info(
    options: OpenOptions,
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
    from hsiscope.workflows.files.opening import open_file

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
        "bad_bands": opened.cube.bad_bands,
        "remarks": opened.remarks,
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
    if opened.references:
        lines.append(f"References   {', '.join(each.name for each in opened.references)}")
    lines += advice_on(opened)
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
    options: OpenOptions,
    cube: Annotated[Path, typer.Argument(metavar="CUBE", help="A cube, or a whole study.")],
    out: Annotated[
        Path,
        typer.Argument(
            metavar="OUT", help="NAME.ome.tif, .hdr (ENVI), .mat or .png. For a study, a folder."
        ),
    ],
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Labels, in place of the cube's own.")
    ] = None,
    classes: ClassNames = None,
    raw: Annotated[
        bool, typer.Option("--raw", help="Counts and their references, not reflectance.")
    ] = False,
    identified: Annotated[
        bool, typer.Option("--identified", help="Keep ids, dates, the operator and typed text.")
    ] = False,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Write a cube with its labels, prediction and margins, or a study as a training set.

    Exports are de-identified unless --identified is given.
    """
    from hsiscope.study.folder import is_study
    from hsiscope.study.study import Study
    from hsiscope.workflows.files.releasing import ExportOptions, export_shown
    from hsiscope.workflows.files.viewing import load_for_viewing

    how = ExportOptions(raw, identified, overwrite)
    privacy = "identified" if identified else "de-identified"
    if is_study(cube):
        from hsiscope.workflows.files.training_set import export_training_set

        if labels or options != type(options)():
            raise InputError("A study's scans have their own labels, references and wavelengths.")
        if out.suffix.lower() in (".tif", ".tiff", ".hdr", ".mat", ".png", ".csv"):
            raise InputError(f"A study is exported to a folder, not to a file such as {out.name}.")
        with progress_bar() as progress:
            table, count = export_training_set(Study(cube), out, how, progress)
        values = {"out": out, "table": table, "scans": count, "identified": identified}
        report(as_json, values, f"Wrote {count} labelled scans and {table} ({privacy}).")
        return
    shown = load_for_viewing(cube, options)
    shown = replace(shown, labels=given_labels(labels, classes) or shown.labels)
    with progress_bar() as progress:
        files = export_shown(shown, out, how, progress)
    for line in advice_on(shown.opened):
        note(line)
    kind = (shown.opened.raw if raw else shown.opened.cube).info.kind
    held = ["reflectance" if kind == "reflectance" else "values as stored", *shown.layers, privacy]
    values = {"out": out, "files": files, "kind": kind, "identified": identified}
    report(as_json, values, f"Wrote {out} ({', '.join(held)}).")


def advice_on(opened: OpenedCube) -> list[str]:
    """What was assumed in opening a cube, and the options that supply what it lacks."""
    from hsiscope.formats.readers import likely_references

    about, lines = opened.cube.info, opened.remarks
    if about.wavelengths_nm is None:
        lines.append("It gives no wavelengths in nm. Supply them with --wavelengths.")
    if about.pixel_size_um is None:
        lines.append("It gives no pixel size. Supply it with --pixel-size-um.")
    if about.kind != "reflectance":
        pair = likely_references(opened.files[0])
        lines.append(
            f'For reflectance, add --dark "{pair[0]}" --white "{pair[1]}".'
            if pair
            else "For raw counts, give --dark and --white; if it is calibrated, --reflectance."
        )
    return lines
