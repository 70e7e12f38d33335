"""Which note describes a specimen, now that scans have been moved between specimens."""

import json
from collections import defaultdict
from typing import Any

from hsiscope.study.catalog import Query
from hsiscope.study.entries import Subject

#: Of the notes that are saved with a scan but describe its whole specimen.
SPECIMEN_TOPIC = "specimen"

type _Key = tuple[str, str]

_HISTORY = """
SELECT kind, scan, details FROM audit JOIN scans ON scan = scans.id
WHERE bands IS NOT 0 AND (
    kind IN ('scan_started', 'scan_imported', 'scan_moved', 'scan_trashed', 'scan_restored')
    OR audit.number IN (SELECT number FROM notes WHERE topic = ?)
) ORDER BY audit.number"""


def specimen_note(query: Query, subject: Subject) -> dict[str, Any] | None:
    """The latest note that was saved on this specimen, with whichever of its scans.

    A note stays when its scan is moved away. Only once all of a specimen's scans have gone to
    one that has no other scan and no note, which is a renaming, does the note follow them.
    """
    notes: dict[_Key, dict[str, Any]] = {}
    filed: dict[str, _Key] = {}
    #: Each specimen's scans that are not in the trash.
    members: defaultdict[_Key, set[str]] = defaultdict(set)
    came_from: dict[str, _Key] = {}
    for kind, scan, text in query(_HISTORY, SPECIMEN_TOPIC):
        details, was = json.loads(text), filed.get(scan)
        if "specimen" in details:
            filed[scan] = Subject(details["patient"], details["specimen"]).specimen_key
        now = filed[scan]
        if kind == "note_saved":
            notes[now] = details["value"]
        elif kind == "scan_trashed":
            members[now].discard(scan)
        elif kind != "scan_moved":
            members[now].add(scan)
        elif was and was != now and scan in members[was]:
            members[was].remove(scan)
            members[now].add(scan)
            came_from[scan] = was
            # Ids that fall vacant may be given to another specimen, which must start blank.
            left = None if members[was] else notes.pop(was, None)
            if left and all(came_from.get(each) == was for each in members[now]):
                notes.setdefault(now, left)
    return notes.get(subject.specimen_key)
