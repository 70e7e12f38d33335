"""A study's records as an audit trail for people to read."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from hsiscope.study.entries import Subject
from hsiscope.study.study import Study

_WORDING = {
    "references_taken": "Took dark and white references",
    "references_refused": "Took references that were refused",
    "scan_started": "Started a scan of {subject}",
    "scan_ended": "Ended the scan with {bands} bands",
    "scan_imported": "Imported {source} as {subject}",
    "scan_judged": "Judged its quality {quality[verdict]}",
    "scan_moved": "Moved it from {was} to {subject}",
    "scan_trashed": "Put it in the trash",
    "scan_restored": "Took it out of the trash",
    "labels_saved": "Saved labels ({source})",
    "correction_saved": "Saved a correction of the prediction",
    "note_saved": "Saved a note: {topic}",
    "prediction_saved": "Saved a prediction by the model {model_id}",
    "pseudonyms_given": "Gave pseudonyms",
    "exported": "Exported to {to} ({privacy})",
}


@dataclass(frozen=True)
class Event:
    """`operator` is the account that was logged in. `subject` is where its scan is filed now."""

    number: int
    at: datetime
    operator: str
    kind: str
    scan: str | None
    subject: str
    what: str


def audit_trail(study: Study, scan_id: str | None = None) -> list[Event]:
    """Oldest first: everything, or what concerns one scan."""
    sql = """SELECT audit.*, patient, specimen, face FROM audit LEFT JOIN scans ON scan = scans.id
        WHERE kind != 'lost' AND (?1 IS NULL OR scan = ?1) ORDER BY audit.number"""
    return [
        Event(
            row["number"],
            datetime.fromisoformat(row["at"]),
            row["operator"],
            row["kind"],
            row["scan"],
            _describe(row) if row["patient"] else "",
            _in_words(row["kind"], json.loads(row["details"])),
        )
        for row in study.journal.query(sql, scan_id)
    ]


def _in_words(kind: str, details: dict[str, Any]) -> str:
    worded = {
        "subject": "patient" in details and _describe(details),
        "was": "was" in details and _describe(details["was"]),
        "privacy": "identified" if details.get("identified") else "de-identified",
    }
    return _WORDING[kind].format_map(details | worded)


def _describe(ids: Any) -> str:
    return Subject(ids["patient"], ids["specimen"], ids["face"]).describe()
