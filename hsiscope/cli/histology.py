"""The command that makes labels from a stained slide."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from hsiscope.cli.console import progress_bar, report
from hsiscope.cli.labels import Mapped, Supersede, study_to_label
from hsiscope.cli.options import AsJson, reads_cubes
from hsiscope.core.errors import InputError

if TYPE_CHECKING:
    from hsiscope.workflows.files.opening import OpenOptions

app = typer.Typer()

_CHECK_SQUARES = 12


@app.command(rich_help_panel="Review")
@reads_cubes
def register(
    options: OpenOptions,
    cube: Annotated[Path, Argument(metavar="CUBE", help="The cube's file.")],
    slide: Annotated[Path, Argument(metavar="SLIDE", help="SVS, TIFF, PNG or JPEG.")],
    outlines: Annotated[Path, Argument(metavar="OUTLINES", help="ImageScope XML or GeoJSON.")],
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Labels as .tif, .png or .geojson. Default: into the study."),
    ] = None,
    mapped: Mapped = None,
    rest: Annotated[
        str | None, Option(metavar="CLASS", help="The class of tissue outside every outline.")
    ] = None,
    landmarks: Annotated[
        Path | None, Option(metavar="CSV", help="Columns slide_x,slide_y,cube_x,cube_y, in pixels.")
    ] = None,
    band_mm: Annotated[
        float | None,
        Option(min=0, max=100, help="Left unlabelled beside outlines. Default: the error, or 1."),
    ] = None,
    downsample: Annotated[
        float, Option(help="How much smaller SLIDE is than the slide that was outlined.")
    ] = 1.0,
    check: Annotated[Path | None, Option(metavar="PNG", help="Save a checkerboard.")] = None,
    overwrite: Supersede = False,
    as_json: AsJson = False,
) -> None:
    """Align a stained slide to a cube, and transfer its outlines as labels."""
    import numpy as np

    from hsiscope.core.labels import STANDARD_CLASSES
    from hsiscope.formats.files import require_new
    from hsiscope.formats.landmark_table import read_landmarks
    from hsiscope.histology.mixing import checkerboard
    from hsiscope.histology.outlining import read_outlines
    from hsiscope.histology.slide import read_slide
    from hsiscope.spectra.picture import pseudo_rgb
    from hsiscope.workflows.files.viewing import load_for_viewing
    from hsiscope.workflows.review.annotations import export_labels, map_classes, parse_class_map
    from hsiscope.workflows.review.registering import NOTE_TOPIC, SlideMatch

    shown = load_for_viewing(cube, options)
    info, classes = shown.opened.cube.info, (shown.labels and shown.labels.classes)
    if not out and not shown.scan:
        raise InputError(f"{cube.name} is not in a study. Say where its labels go with --out.")
    kept_in = None if out else study_to_label(shown, overwrite)
    if out and check and out.resolve() == check.resolve():
        raise InputError(f"--out and --check are both {out}. Give each a name of its own.")
    require_new([each for each in (out, check) if each], overwrite)
    drawn, given = read_outlines(outlines), parse_class_map(mapped or ())
    classes, _ = map_classes(drawn, classes or STANDARD_CLASSES, given)
    pairs = read_landmarks(landmarks) if landmarks else np.zeros((0, 4))
    with progress_bar() as progress:
        picture, _ = pseudo_rgb(shown.opened.cube, progress)
        match = SlideMatch(picture, info, read_slide(slide).enlarged(downsample), drawn)
        alignment = match.align(pairs, progress)
    rest = None if rest and rest.casefold() == "none" else rest
    made = alignment.transfer(classes, given, rest, band_mm)
    counts = {each: int(np.sum(made.labels.codes == each.code)) for each in made.labels.classes}
    source = str(made.provenance)
    if check:
        from hsiscope.workflows.review.plotting import save_picture

        board = checkerboard(picture, alignment.on_cube, _CHECK_SQUARES)
        save_picture(board, "The slide on the specimen", check, info.simulated, overwrite)
    if out:
        export_labels(made.labels, out, source, info, overwrite=overwrite)
    elif kept_in:
        study, scan_id = kept_in
        study.add_labels(scan_id, made.labels, source)
        study.add_note(scan_id, NOTE_TOPIC, made.note)
        out = study.scan(scan_id).labels
    values = {
        "labels": out,
        "pixels": {each.name: count for each, count in counts.items()},
        "mirrored": alignment.registration.is_mirrored,
        "turn_degrees": alignment.registration.turn_degrees,
        "by_shape": alignment.registration.by_shape,
        "error_mm": alignment.error_mm,
        "landmark_errors_mm": alignment.errors_mm,
        "band_mm": made.note["band_mm"],
        "simulated": info.simulated,
    }
    band = f"{made.note['band_mm']:.2f} mm beside each outline is left unlabelled."
    lines = [f"{count:>10,} px  {each.name} ({each.role})" for each, count in counts.items()]
    report(as_json, values, "\n".join([alignment.describe(), *lines, f"Wrote {out}. {band}"]))
