"""Commands that bring other programs' cubes into a study."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hsiscope.cli.console import note, progress_bar, report
from hsiscope.cli.files import advice_on
from hsiscope.cli.options import AsJson, ClassNames, StudyFolder, given_labels, reads_cubes
from hsiscope.core.errors import HsiscopeError, InputError

if TYPE_CHECKING:
    from hsiscope.learning.inference import Predictor
    from hsiscope.study.study import Study
    from hsiscope.workflows.files.opening import OpenOptions
    from hsiscope.workflows.files.watching import Arrival

app = typer.Typer()

_POLL_S = 0.5


@app.command("import", rich_help_panel="Studies")
@reads_cubes
def import_cubes(
    options: OpenOptions,
    cubes: Annotated[list[Path], typer.Argument(metavar="CUBE...", help="Files or folders.")],
    study: StudyFolder,
    patient: Annotated[str, typer.Option(metavar="ID", help="Whose tissue they show.")],
    specimen: Annotated[
        str | None, typer.Option(metavar="ID", help="Default: each cube's name.")
    ] = None,
    face: Annotated[str, typer.Option(metavar="ID", help="Which face of it.")] = "1",
    labels: Annotated[Path | None, typer.Option(metavar="FILE", help="One cube's labels.")] = None,
    classes: ClassNames = None,
    as_json: AsJson = False,
) -> None:
    """Copy cubes into a study as scans, with their references."""
    from hsiscope.study.entries import Subject
    from hsiscope.study.study import Study
    from hsiscope.workflows.files.importing import (
        AlreadyImported,
        id_from_name,
        import_cube,
        specimens_among,
    )
    from hsiscope.workflows.files.opening import open_file

    cubes = specimens_among(cubes, options)
    if labels and len(cubes) > 1:
        raise InputError("--labels belongs to one cube. Import labelled cubes one at a time.")
    given = given_labels(labels, classes)
    subjects = {each: Subject(patient, specimen or id_from_name(each), face) for each in cubes}
    # A mistake in the last cube is found before the first is copied.
    advice = {line: None for each in cubes for line in advice_on(open_file(each, options))}
    into, scans, refusals = Study.open_or_create(study), [], []
    for path, subject in subjects.items():
        try:
            with progress_bar() as progress:
                scan = import_cube(into, path, subject, options, labels=given, progress=progress)
        except AlreadyImported as error:  # so that the same command finishes an interrupted job
            refusals.append(str(error))
        else:
            scans.append(scan)
            note(f"Imported {path.name} as {scan.subject.describe()}.")
    if refusals:
        raise InputError(" ".join(refusals))
    for line in advice:
        note(line)
    paths = [each.path for each in scans]
    report(as_json, {"scan": paths[0], "scans": paths}, "\n".join(map(str, paths)))


@app.command(rich_help_panel="Studies")
@reads_cubes
def watch(
    options: OpenOptions,
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where cubes are saved.")],
    study: StudyFolder,
    patient: Annotated[
        str | None, typer.Option(metavar="ID", help="Default: the name of each cube's subfolder.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option("--model", metavar="MODEL", help="Assess each cube with it.")
    ] = None,
    settle_s: Annotated[
        float, typer.Option(min=0, help="How long a cube's files must stay unchanged.")
    ] = 3.0,
    once: Annotated[bool, typer.Option("--once", help="Stop after what is there now.")] = False,
    as_json: AsJson = False,
) -> None:
    """Import and assess each cube that another program finishes writing, until Ctrl+C."""
    from hsiscope.study.study import Study
    from hsiscope.workflows.files.watching import FolderWatch, require_watchable
    from hsiscope.workflows.models.assessing import load_predictor

    require_watchable(folder, patient, options)
    predictor = load_predictor(model) if model else None
    into = Study.open_or_create(study)
    watcher, outcomes = FolderWatch(folder, into, patient, options, settle_s), []
    note(f"Watching {folder}." + " Press Ctrl+C to stop." * (not once))
    try:
        while True:
            for arrival in watcher.poll():
                outcomes.append(_deal_with(arrival, into, predictor))
            if once and watcher.is_settled:
                break
            time.sleep(_POLL_S)
    except KeyboardInterrupt:
        pass
    imported = sum(each["scan"] is not None for each in outcomes)
    report(as_json, {"cubes": outcomes}, f"{imported} of {len(outcomes)} cubes are in the study.")


def _deal_with(arrival: Arrival, study: Study, predictor: Predictor | None) -> dict[str, Any]:
    from hsiscope.workflows.files.watching import assess_imported, outcome_of

    scan, problem, margins = arrival.scan, arrival.problem, None
    text = (
        f"Imported {arrival.path.name} as {scan.subject.describe()}." if scan else "Not imported:"
    )
    if scan and predictor:
        try:
            case = assess_imported(study, scan, predictor)
            margins = case.to_json(with_names=True, with_pieces=False)
            text += f" {outcome_of(case)}."
        except HsiscopeError as error:
            problem, text = error, f"{text} Not assessed:"
    note(f"{text} {problem or ''}".strip())
    return {
        "cube": arrival.path,
        "scan": scan and scan.path,
        "problem": problem,
        "margins": margins,
    }
