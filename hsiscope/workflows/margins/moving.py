"""Moving a scan to another specimen, and saying which site and side then apply to it."""

from hsiscope.margins.orientation import SpecimenDetails
from hsiscope.study.entries import ScanEntry, Subject
from hsiscope.study.study import Study
from hsiscope.workflows.margins.notes import load_details


def move_and_explain(study: Study, scan: ScanEntry, to: Subject) -> tuple[ScanEntry, str]:
    """The scan as it is now filed, and what became of the specimens' details, if anything."""
    blank, was = SpecimenDetails(), scan.subject
    before, waiting = load_details(study, was), load_details(study, to)
    moved = study.move_scan(scan.id, to)
    news = []
    if was.specimen_key != to.specimen_key:
        after = load_details(study, to)
        if after != waiting:
            news.append(f"Its details came with it ({_describe(after)}). Check them in Margins.")
        elif after not in (before, blank):
            news.append(f"That specimen's own details apply ({_describe(after)}).")
        elif after != before:
            news.append("That specimen has no site, side or inks yet. Record them in Margins.")
        if (kept := load_details(study, was)) != blank:
            news.append(f"{was.patient} · {was.specimen} keeps its details ({_describe(kept)}).")
    return moved, " ".join(news)


def _describe(details: SpecimenDetails) -> str:
    inks = [f"{ink} ink on {edge}" for ink, edge in details.inks.items()]
    return ", ".join([details.site or "no site", details.side or "no side", *inks])
