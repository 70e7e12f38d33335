"""The SQLite index of a study's records. Deleting it loses nothing: it is built again."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from hsiscope.core.errors import StudyError
from hsiscope.study.records import Record, RecordFolder

_SCHEMA_VERSION = 1
_LOCK_WAIT_S = 30.0

_SCHEMA = """
CREATE TABLE audit (number INTEGER PRIMARY KEY, kind, at, operator, details);
CREATE TABLE reference_pairs (id PRIMARY KEY, number, at, simulated, dark, white, conditions);
CREATE TABLE scans (
    id PRIMARY KEY, number, at, operator, simulated, file, patient, specimen, face,
    references_id, planned_bands, bands, quality, labels, prediction
);
CREATE TABLE label_revisions (number PRIMARY KEY, at, operator, scan, file, source);
CREATE TABLE results (number PRIMARY KEY, at, operator, scan, file, model_id);
CREATE TABLE notes (number PRIMARY KEY, at, operator, scan, topic, value);
CREATE INDEX notes_by_scan ON notes (scan, topic);
CREATE VIEW patients AS SELECT DISTINCT patient FROM scans;
CREATE VIEW specimens AS SELECT DISTINCT patient, specimen FROM scans
"""

# What each kind of record does to the catalog. Its details are the named parameters.
_EFFECTS = {
    "references_taken": [
        """INSERT INTO reference_pairs
        VALUES (:id, :number, :at, :simulated, :dark, :white, :conditions)"""
    ],
    "scan_started": [
        """INSERT INTO scans (id, number, at, operator, simulated, file, patient, specimen, face,
            references_id, planned_bands)
        VALUES (:id, :number, :at, :operator, :simulated, :file, :patient, :specimen, :face,
            :references_id, :planned_bands)"""
    ],
    "scan_ended": ["UPDATE scans SET bands = :bands WHERE id = :scan"],
    "scan_judged": ["UPDATE scans SET quality = :quality WHERE id = :scan"],
    "labels_saved": [
        "INSERT INTO label_revisions VALUES (:number, :at, :operator, :scan, :file, :source)",
        "UPDATE scans SET labels = :file WHERE id = :scan",
    ],
    "note_saved": ["INSERT INTO notes VALUES (:number, :at, :operator, :scan, :topic, :value)"],
    "prediction_saved": [
        "INSERT INTO results VALUES (:number, :at, :operator, :scan, :file, :model_id)",
        "UPDATE scans SET prediction = :file WHERE id = :scan",
    ],
}


class Catalog:
    """Each call has a connection of its own, so any thread or process may use one study."""

    def __init__(self, path: Path, records: RecordFolder) -> None:
        self._path, self._records = path, records
        with self._faults():
            try:
                self._build()
            except sqlite3.OperationalError:
                raise  # locked or unwritable, which is no reason to throw it away
            except sqlite3.DatabaseError:
                path.unlink()
                self._build()

    def query(self, sql: str, *parameters: object) -> list[sqlite3.Row]:
        with self._faults(), self._connection() as database:
            return database.execute(sql, parameters).fetchall()

    def append(
        self, kind: str, details: dict[str, Any], check: Callable[[], None] | None = None
    ) -> None:
        """Write the next record and index it. `check` runs first, with other writers locked out."""
        with self._faults(), self._transaction() as database:
            number = self._catch_up(database) + 1
            if check:
                check()
            _apply(database, self._records.write(number, kind, details))

    def _build(self) -> None:
        with self._transaction() as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version != _SCHEMA_VERSION:
                stale = "SELECT type, name FROM sqlite_master WHERE type IN ('table', 'view')"
                for kind, name in database.execute(stale).fetchall():
                    database.execute(f'DROP {kind} "{name}"')
                for statement in _SCHEMA.split(";"):
                    database.execute(statement)
                database.execute(f"PRAGMA user_version = {_SCHEMA_VERSION}")
            self._catch_up(database)

    def _catch_up(self, database: sqlite3.Connection) -> int:
        """Index records that a killed program wrote but did not index. Return the last number."""
        last: int = database.execute("SELECT COALESCE(MAX(number), 0) FROM audit").fetchone()[0]
        missed = self._records.numbers_after(last)
        for number in missed:
            _apply(database, self._records.read(number))
        return max(missed, default=last)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self._path, _LOCK_WAIT_S, isolation_level=None)) as database:
            database.row_factory = sqlite3.Row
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
    values = {
        name: json.dumps(value) if isinstance(value, dict | list | tuple) else value
        for name, value in {**record.details, **vars(record)}.items()
    }
    database.execute("INSERT INTO audit VALUES (:number, :kind, :at, :operator, :details)", values)
    for statement in _EFFECTS[record.kind]:
        database.execute(statement, values)
