"""The SQLite index of a study's records. Deleting it loses nothing: it is built again."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from hsiscope.core.errors import InputError, StudyError
from hsiscope.study.entries import id_key
from hsiscope.study.records import Record, RecordFolder

#: Runs SQL with its parameters, and gives the rows.
type Query = Callable[..., list[sqlite3.Row]]
#: A record's details, or what works them out (or refuses) while other writers are locked out.
type Details = dict[str, Any] | Callable[[Query], dict[str, Any]]

TABLES = (
    "audit",
    "files",
    "reference_pairs",
    "scans",
    "label_revisions",
    "results",
    "notes",
    "pseudonyms",
)

_SCHEMA_VERSION = 3
_LOCK_WAIT_S = 30.0

_SCHEMA = """
CREATE TABLE audit (number INTEGER PRIMARY KEY, kind, at, operator, scan, details, digest);
CREATE INDEX audit_by_scan ON audit (scan);
CREATE TABLE files (path PRIMARY KEY, checksum);
CREATE TABLE reference_pairs (id PRIMARY KEY, number, at, simulated, dark, white, conditions);
CREATE TABLE scans (
    id PRIMARY KEY, number, at, operator, simulated, file, patient, specimen, face, patient_key,
    references_id, planned_bands, bands, quality, labels, prediction, source, fingerprint,
    trashed DEFAULT 0
);
CREATE INDEX scans_by_file ON scans (file);
CREATE INDEX scans_by_patient ON scans (patient_key);
CREATE TABLE label_revisions (number PRIMARY KEY, at, operator, scan, file, source, is_correction);
CREATE INDEX label_revisions_by_scan ON label_revisions (scan);
CREATE TABLE results (number PRIMARY KEY, at, operator, scan, file, model_id, patient_key);
CREATE TABLE notes (number PRIMARY KEY, at, operator, scan, topic, value);
CREATE INDEX notes_by_scan ON notes (scan, topic);
CREATE TABLE pseudonyms (key PRIMARY KEY, pseudonym);
CREATE VIEW patients AS SELECT DISTINCT patient FROM scans WHERE NOT trashed;
CREATE VIEW specimens AS SELECT DISTINCT patient, specimen FROM scans WHERE NOT trashed
"""

_NEW_SCAN = """
INSERT INTO scans (id, number, at, operator, simulated, file, patient, specimen, face, patient_key)
VALUES (:scan, :number, :at, :operator, :simulated, :file, :patient, :specimen, :face,
    id_key(:patient))"""

_DEFAULTS = {"scan": None, "blank": False}

# What each kind of record does to the catalog. Its details are the named parameters.
_EFFECTS = {
    "references_taken": [
        """INSERT INTO reference_pairs
        VALUES (:id, :number, :at, :simulated, :dark, :white, :conditions)"""
    ],
    "references_refused": [],
    "scan_started": [
        _NEW_SCAN,
        """UPDATE scans SET references_id = :references_id, planned_bands = :planned_bands
        WHERE id = :scan""",
    ],
    "scan_ended": ["UPDATE scans SET bands = :bands WHERE id = :scan"],
    "scan_imported": [
        _NEW_SCAN,
        """UPDATE scans SET planned_bands = :bands, bands = :bands, source = :source,
        fingerprint = :fingerprint WHERE id = :scan""",
    ],
    "scan_judged": ["UPDATE scans SET quality = :quality WHERE id = :scan"],
    "scan_moved": [
        """UPDATE scans SET patient = :patient, specimen = :specimen, face = :face,
        patient_key = id_key(:patient) WHERE id = :scan"""
    ],
    "scan_trashed": ["UPDATE scans SET trashed = 1 WHERE id = :scan"],
    "scan_restored": ["UPDATE scans SET trashed = 0 WHERE id = :scan"],
    "labels_saved": [
        "INSERT INTO label_revisions VALUES (:number, :at, :operator, :scan, :file, :source, 0)",
        "UPDATE scans SET labels = CASE WHEN NOT :blank THEN :file END WHERE id = :scan",
    ],
    "correction_saved": [
        "INSERT INTO label_revisions VALUES (:number, :at, :operator, :scan, :file, :source, 1)"
    ],
    "note_saved": ["INSERT INTO notes VALUES (:number, :at, :operator, :scan, :topic, :value)"],
    "prediction_saved": [
        """INSERT INTO results SELECT :number, :at, :operator, :scan, :file, :model_id, patient_key
        FROM scans WHERE id = :scan""",
        "UPDATE scans SET prediction = :file WHERE id = :scan",
    ],
    "pseudonyms_given": ["INSERT INTO pseudonyms SELECT key, value FROM json_each(:pseudonyms)"],
    "exported": [],
}


class Catalog:
    """Each call has a connection of its own, so any thread or process may use one study.

    `salvage` builds it afresh, passing over records that are missing or damaged.
    """

    def __init__(self, path: Path, records: RecordFolder, *, salvage: bool = False) -> None:
        self._path, self._records = path, records
        with self._faults():
            try:
                self._build(salvage)
            except sqlite3.OperationalError:
                raise  # locked or unwritable, which is no reason to throw it away
            except sqlite3.DatabaseError:
                path.unlink()
                self._build(salvage)

    def query(self, sql: str, *parameters: object) -> list[sqlite3.Row]:
        with self._faults(), self._connection() as database:
            return database.execute(sql, parameters).fetchall()

    def append(self, kind: str, details: Details, files: dict[str, str]) -> None:
        """Write the next record, and index it."""
        with self._faults(), self._transaction() as database:
            number, digest = self._catch_up(database)
            if callable(details):
                details = details(lambda sql, *values: database.execute(sql, values).fetchall())
            _apply(database, self._records.write(number + 1, kind, details, files, digest))

    def _build(self, salvage: bool) -> None:
        with self._transaction() as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version == _SCHEMA_VERSION and not salvage:
                self._catch_up(database)
                return
            stale = "SELECT type, name FROM sqlite_master WHERE type IN ('table', 'view')"
            for kind, name in database.execute(stale).fetchall():
                database.execute(f'DROP {kind} "{name}"')
            for statement in _SCHEMA.split(";"):
                database.execute(statement)
            database.execute(f"PRAGMA user_version = {_SCHEMA_VERSION}")
            for number in range(1, self._records.last_number() + 1):
                self._index(database, number, salvage)

    def _catch_up(self, database: sqlite3.Connection) -> tuple[int, str]:
        """Index records that are written but not indexed. Return the last's number and digest."""
        newest = "SELECT number, digest FROM audit ORDER BY number DESC LIMIT 1"
        while True:
            number, digest = database.execute(newest).fetchone() or (0, "")
            if not self._records.path(number + 1).exists():
                return number, digest
            self._index(database, number + 1, salvage=False)

    def _index(self, database: sqlite3.Connection, number: int, salvage: bool) -> None:
        try:
            record = self._records.read(number)
        except InputError as error:
            if not salvage:
                raise StudyError(
                    f"The study's history cannot be read. {error} Restore that file from a backup.",
                    "Or go on without it: hsiscope verify STUDY --rebuild.",
                ) from error
            database.execute(
                "INSERT INTO audit VALUES (?, 'lost', '', '', NULL, '{}', '')", [number]
            )
        else:
            _apply(database, record)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        database = sqlite3.connect(self._path, timeout=_LOCK_WAIT_S, isolation_level=None)
        with closing(database):
            database.row_factory = sqlite3.Row
            database.create_function("id_key", 1, id_key)
            yield database

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._connection() as database, database:
            database.execute("BEGIN IMMEDIATE")
            yield database

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise StudyError(f"Cannot use the study's catalog {self._path}: {error}.") from error


def _apply(database: sqlite3.Connection, record: Record) -> None:
    if record.kind not in _EFFECTS:
        raise StudyError(
            f"The study has a record of the kind {record.kind!r}, which this hsiscope does not "
            "know. Open it with a newer release."
        )
    named = {**_DEFAULTS, **record.details, **record.fields(), "digest": record.digest}
    values = {
        name: json.dumps(value) if isinstance(value, dict | list) else value
        for name, value in named.items()
    }
    audit = "INSERT INTO audit VALUES (:number, :kind, :at, :operator, :scan, :details, :digest)"
    for statement in (audit, *_EFFECTS[record.kind]):
        database.execute(statement, values)
    database.executemany("INSERT OR IGNORE INTO files VALUES (?, ?)", record.files.items())
