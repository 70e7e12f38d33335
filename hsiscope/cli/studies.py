"""Commands that fill, check and correct a study."""

import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hsiscope.cli.console import note, progress_bar, report
from hsiscope.cli.files import advice_on
from hsiscope.cli.options import AsJson, ClassNames, StudyFolder, given_labels, reads_cubes
from hsiscope.core.errors import HsiscopeError, InputError

if TYPE_CHECKING:
    from hsiscope.learning.inference import Predictor
    from hsiscope.study.entries import ScanEntry
    from hsiscope.study.study import Study
    from hsiscope.workflows.files.opening import OpenOptions
    from hsiscope.workflows.files.watching import Arrival

app = typer.Typer()
corrections = typer.Typer(help="List a study's scans and history; move, trash and restore scans.")
app.add_typer(corrections, name="study", rich_help_panel="Studies")

StudyArgument = Annotated[Path, typer.Argument(metavar="STUDY", help="The study's folder.")]
ScanArgument = Annotated[Path, typer.Argument(metavar="SCAN", help="A scan's file in its study.")]
OptionalId = Annotated[str | None, typer.Option(metavar="ID")]

_POLL_S = 0.5


@app.command("import", rich_help_panel="Studies")
@reads_cubes
def import_cubes(
    options: "OpenOptions",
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
    options: "OpenOptions",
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
    from hsiscope.workflows.files.watching import FolderWatch
    from hsiscope.workflows.models.assessing import load_predictor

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


def _deal_with(arrival: "Arrival", study: "Study", predictor: "Predictor | None") -> dict[str, Any]:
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


@app.command(rich_help_panel="Studies")
def verify(
    study: StudyArgument,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Make the catalog again from the study's files.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check every file of a study against its checksum. Fails if any is damaged or missing."""
    from hsiscope.study.verification import verify_study

    with progress_bar() as progress:
        found = verify_study(study, rebuild=rebuild, progress=progress)
    lines = ["Rebuilt the catalog."] * rebuild + [*found.problems, *found.remarks, found.summary()]
    report(as_json, {"ok": not found.problems, **asdict(found)}, "\n".join(lines))
    if found.problems:
        raise typer.Exit(1)


@corrections.command("list")
def list_scans(
    study: StudyArgument,
    trash: Annotated[bool, typer.Option("--trash", help="List the trash instead.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the scans, with the pseudonyms that exports have given them."""
    from hsiscope.study.pseudonyms import known_pseudonyms
    from hsiscope.study.study import Study

    opened = Study(study)
    scans = opened.scans(trashed=trash)
    codes = known_pseudonyms(opened, scans)
    lines = []
    for each in scans:
        about = [each.subject.describe(), *["INCOMPLETE"] * (not each.complete), *codes[each.id]]
        file = study / opened.journal.relative(each.path)
        lines.append("  ".join([f"{each.taken_at.astimezone():%Y-%m-%d %H:%M}  {file}", *about]))
    listed = [{**_facts(each), "pseudonyms": codes[each.id]} for each in scans]
    report(as_json, {"scans": listed}, "\n".join(lines) or "There are none.")


@corrections.command()
def history(study: StudyArgument, as_json: AsJson = False) -> None:
    """Print the audit trail: who did what, and when."""
    from hsiscope.study.audit import audit_trail
    from hsiscope.study.study import Study

    events = audit_trail(Study(study))
    lines = [
        f"{each.at.astimezone():%Y-%m-%d %H:%M:%S}  {each.operator}  "
        f"{each.scan or '':12}  {each.what}"
        for each in events
    ]
    report(as_json, {"events": [asdict(each) for each in events]}, "\n".join(lines))


@corrections.command()
def move(
    scan: ScanArgument,
    patient: OptionalId = None,
    specimen: OptionalId = None,
    face: OptionalId = None,
    as_json: AsJson = False,
) -> None:
    """File a scan under another patient, specimen or face."""
    from hsiscope.workflows.margins.moving import move_and_explain

    given = {"patient": patient, "specimen": specimen, "face": face}
    changes = {name: text for name, text in given.items() if text is not None}
    if not changes:
        raise InputError("Say where it belongs with --patient, --specimen or --face.")
    study, entry = _scan_at(scan)
    moved, news = move_and_explain(study, entry, replace(entry.subject, **changes))
    text = f"It is now filed under {moved.subject.describe()}. {news}".strip()
    report(as_json, {**_facts(moved), "specimen_details": news}, text)


@corrections.command()
def trash(scan: ScanArgument, as_json: AsJson = False) -> None:
    """Put a scan in the study's trash. Its files stay."""
    _set_trashed(scan, True, as_json)


@corrections.command()
def restore(scan: ScanArgument, as_json: AsJson = False) -> None:
    """Take a scan out of the trash."""
    _set_trashed(scan, False, as_json)


def _set_trashed(path: Path, is_trashed: bool, as_json: bool) -> None:
    study, entry = _scan_at(path)
    study.set_trashed(entry.id, is_trashed)
    text = f"{entry.subject.describe()} is {'in' if is_trashed else 'out of'} the trash."
    report(as_json, _facts(study.scan(entry.id)), text)


def _scan_at(path: Path) -> tuple["Study", "ScanEntry"]:
    from hsiscope.study.study import Study

    study = Study.holding(path)
    if not (study and (entry := study.scan_at(path))):
        raise InputError(f"{path} is not a scan in a study. `hsiscope study list` names them.")
    return study, entry


def _facts(scan: "ScanEntry") -> dict[str, Any]:
    return {
        "scan": scan.path,
        **asdict(scan.subject),
        "taken_at": scan.taken_at.isoformat(),
        "complete": scan.complete,
        "labels": scan.labels,
        "prediction": scan.prediction,
        "trashed": scan.is_trashed,
    }
