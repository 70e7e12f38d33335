"""Commands that make labels: from histology, from other tools, and from earlier revisions."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from hsiscope.cli.console import note, progress_bar, report
from hsiscope.cli.options import AsJson, ClassNames, Overwrite, given_classes, reads_cubes
from hsiscope.core.errors import InputError

if TYPE_CHECKING:
    from hsiscope.study.study import Study
    from hsiscope.workflows.files.opening import OpenOptions
    from hsiscope.workflows.files.viewing import Shown

app = typer.Typer()
labels_app = typer.Typer(help="Import, export and restore a scan's labels.", no_args_is_help=True)
app.add_typer(labels_app, name="labels", rich_help_panel="Review")

Scan = Annotated[Path, Argument(metavar="SCAN", help="A scan's file in a study.")]
Mapped = Annotated[
    list[str] | None,
    Option("--map", metavar="NAME=CLASS", help="An outline's class, or none. Once for each name."),
]
Supersede = Annotated[
    bool, Option("--overwrite", help="Replace files, or a scan's labels (kept as a revision).")
]

_CHECK_SQUARES = 12


@app.command(rich_help_panel="Review")
@reads_cubes
def register(
    options: "OpenOptions",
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
    kept_in = None if out else _study_to_label(shown, overwrite)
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


@labels_app.command("outlines")
def list_outlines(
    file: Annotated[Path, Argument(metavar="FILE", help="ImageScope XML or QuPath GeoJSON.")],
    as_json: AsJson = False,
) -> None:
    """List the outlines in a file, with the names that --map takes."""
    from hsiscope.histology.outlining import read_outlines

    drawn = read_outlines(file)
    listed = [
        {
            "name": each.name,
            "area_px": each.area.area,
            "polygons": len(each.area.geoms),
            "holes": sum(len(part.interiors) for part in each.area.geoms),
        }
        for each in drawn.items
    ]
    lines = [f"{each.area.area:>16,.1f} px²  {each.name}" for each in drawn.items]
    report(as_json, {"outlines": listed, "skipped": drawn.skipped}, "\n".join(lines))


@labels_app.command("import")
def import_labels(
    scan: Scan,
    file: Annotated[Path, Argument(metavar="FILE", help="Outlines on the cube, or a label image.")],
    mapped: Mapped = None,
    classes: ClassNames = None,
    overwrite: Supersede = False,
    as_json: AsJson = False,
) -> None:
    """Make GeoJSON, ImageScope XML or a label image the scan's labels."""
    from hsiscope.formats.label_image import read_labels
    from hsiscope.histology.outlining import holds_outlines, read_outlines
    from hsiscope.workflows.files.viewing import load_for_viewing, require_fits
    from hsiscope.workflows.review.annotations import labels_from_outlines, parse_class_map
    from hsiscope.workflows.review.labelling import IMPORTED, latest_labels

    shown = load_for_viewing(scan)
    study, scan_id = _study_to_label(shown, overwrite)
    named, shape = given_classes(classes), shown.opened.cube.shape[1:]
    if holds_outlines(file):
        drawn, named = read_outlines(file), named or latest_labels(study, scan_id, shape)[0].classes
        labels = labels_from_outlines(drawn, shape, named, parse_class_map(mapped or ()))
        if drawn.skipped:
            note(f"Left out {drawn.skipped} points and lines, which have no area.")
    else:
        labels = read_labels(file, named)
    require_fits(labels, shown.opened)
    study.add_labels(scan_id, labels, IMPORTED)
    _report_saved(study, scan_id, as_json)


@labels_app.command("export")
def export_labels(
    scan: Scan,
    out: Annotated[Path, Argument(metavar="OUT", help="NAME.geojson, NAME.tif or NAME.png.")],
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Write the scan's labels as QuPath GeoJSON or as a label image."""
    from hsiscope.workflows.files.viewing import load_for_viewing
    from hsiscope.workflows.review import annotations
    from hsiscope.workflows.review.labelling import study_of

    shown = load_for_viewing(scan)
    study, entry = study_of(shown)
    revision = study.revision_in_force(entry.id)
    if shown.labels is None or revision is None:
        raise InputError(f"{entry.subject.describe()} has no labels yet.")
    source, info = revision.source, shown.opened.cube.info
    annotations.export_labels(shown.labels, out, source, info, overwrite=overwrite)
    report(as_json, {"out": out, "source": source}, f"Wrote {out}.")


@labels_app.command()
def history(scan: Scan, as_json: AsJson = False) -> None:
    """List every revision of the scan's labels."""
    from hsiscope.workflows.files.viewing import load_for_viewing
    from hsiscope.workflows.review.labelling import study_of

    study, entry = study_of(load_for_viewing(scan))
    revisions = list(enumerate(study.label_revisions(entry.id), 1))
    lines = [
        f"{number:>4}  {each.saved_at.astimezone():%Y-%m-%d %H:%M}  {each.operator}  {each.source}"
        for number, each in revisions
    ]
    values = [{"number": number, **vars(each)} for number, each in revisions]
    report(as_json, {"revisions": values}, "\n".join(lines) or "It has no labels yet.")


@labels_app.command()
def restore(
    scan: Scan,
    number: Annotated[int, Argument(metavar="NUMBER", help="As `labels history` lists it.")],
    as_json: AsJson = False,
) -> None:
    """Save an earlier revision again as the newest. Nothing is deleted."""
    from hsiscope.workflows.files.viewing import load_for_viewing
    from hsiscope.workflows.review.labelling import restore_labels, study_of

    study, entry = study_of(load_for_viewing(scan))
    labels, provenance = restore_labels(study, entry.id, number)
    study.add_labels(entry.id, labels, str(provenance))
    _report_saved(study, entry.id, as_json)


def _study_to_label(shown: "Shown", overwrite: bool) -> "tuple[Study, str]":
    from hsiscope.workflows.review.labelling import study_of

    study, entry = study_of(shown)
    if shown.labels and shown.labels.codes.any() and not overwrite:
        raise InputError(
            f"{entry.subject.describe()} already has labels. Pass --overwrite to replace them; "
            "they stay in its history."
        )
    return study, entry.id


def _report_saved(study: "Study", scan_id: str, as_json: bool) -> None:
    revisions = study.label_revisions(scan_id)
    values = {"labels": revisions[-1].path, "revision": len(revisions)}
    report(as_json, values, f"Saved as revision {len(revisions)}.")
