"""Commands that bring in, write out and restore a scan's labels."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from hsiscope.cli.console import note, report
from hsiscope.cli.options import AsJson, ClassNames, Overwrite, ScanArgument, given_classes
from hsiscope.core.errors import InputError

if TYPE_CHECKING:
    from hsiscope.study.study import Study
    from hsiscope.workflows.files.viewing import Shown

app = typer.Typer()
labels_app = typer.Typer(
    description="Import, export and restore a scan's labels.", no_args_is_help=True
)
app.add_typer(labels_app, name="labels", rich_help_panel="Review")

Mapped = Annotated[
    list[str] | None,
    Option("--map", metavar="NAME=CLASS", help="An outline's class, or none. Once for each name."),
]
Supersede = Annotated[
    bool, Option("--overwrite", help="Replace files, or a scan's labels (kept as a revision).")
]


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
    scan: ScanArgument,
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
    study, scan_id = study_to_label(shown, overwrite)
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
    scan: ScanArgument,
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
def history(scan: ScanArgument, as_json: AsJson = False) -> None:
    """List every revision of the scan's labels."""
    from hsiscope.study.lookup import require_filed

    study, entry = require_filed(scan)
    revisions = list(enumerate(study.label_revisions(entry.id), 1))
    lines = [
        f"{number:>4}  {each.saved_at.astimezone():%Y-%m-%d %H:%M}  {each.operator}  {each.source}"
        for number, each in revisions
    ]
    values = [{"number": number, **vars(each)} for number, each in revisions]
    report(as_json, {"revisions": values}, "\n".join(lines) or "It has no labels yet.")


@labels_app.command()
def restore(
    scan: ScanArgument,
    number: Annotated[int, Argument(metavar="NUMBER", help="As `labels history` lists it.")],
    as_json: AsJson = False,
) -> None:
    """Save an earlier revision again as the newest. Nothing is deleted."""
    from hsiscope.study.lookup import require_filed
    from hsiscope.workflows.review.labelling import restore_labels

    study, entry = require_filed(scan)
    labels, provenance = restore_labels(study, entry.id, number)
    study.add_labels(entry.id, labels, str(provenance))
    _report_saved(study, entry.id, as_json)


def study_to_label(shown: Shown, overwrite: bool) -> tuple[Study, str]:
    from hsiscope.workflows.review.labelling import study_of

    study, entry = study_of(shown)
    if shown.labels and shown.labels.codes.any() and not overwrite:
        raise InputError(
            f"{entry.subject.describe()} already has labels. Pass --overwrite to replace them; "
            "they stay in its history."
        )
    return study, entry.id


def _report_saved(study: Study, scan_id: str, as_json: bool) -> None:
    revisions = study.label_revisions(scan_id)
    values = {"labels": revisions[-1].path, "revision": len(revisions)}
    report(as_json, values, f"Saved as revision {len(revisions)}.")
