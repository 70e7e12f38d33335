"""Commands that list, check and correct a study."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hsiscope.cli.console import progress_bar, report
from hsiscope.cli.options import AsJson, ScanArgument
from hsiscope.core.errors import InputError

if TYPE_CHECKING:
    from hsiscope.study.entries import ScanEntry

app = typer.Typer()
corrections = typer.Typer(
    description="List a study's scans and history; move, trash and restore scans."
)
app.add_typer(corrections, name="study", rich_help_panel="Studies")

StudyArgument = Annotated[Path, typer.Argument(metavar="STUDY", help="The study's folder.")]
OptionalId = Annotated[str | None, typer.Option(metavar="ID")]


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
    from hsiscope.study.lookup import require_filed
    from hsiscope.workflows.margins.moving import move_and_explain

    given = {"patient": patient, "specimen": specimen, "face": face}
    changes = {name: text for name, text in given.items() if text is not None}
    if not changes:
        raise InputError("Say where it belongs with --patient, --specimen or --face.")
    study, entry = require_filed(scan)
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
    from hsiscope.study.lookup import require_filed

    study, entry = require_filed(path)
    study.set_trashed(entry.id, is_trashed)
    text = f"{entry.subject.describe()} is {'in' if is_trashed else 'out of'} the trash."
    report(as_json, _facts(study.scan(entry.id)), text)


def _facts(scan: ScanEntry) -> dict[str, Any]:
    return {
        "scan": scan.path,
        **asdict(scan.subject),
        "taken_at": scan.taken_at.isoformat(),
        "complete": scan.complete,
        "labels": scan.labels,
        "prediction": scan.prediction,
        "trashed": scan.is_trashed,
    }
