"""Checking a study's records, catalog and files against each other."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hsiscope.core.errors import InputError, StudyError
from hsiscope.core.progress import Progress, silent
from hsiscope.formats.files import checksum
from hsiscope.study.catalog import TABLES, Catalog
from hsiscope.study.folder import CATALOG_FILE, DATA_FOLDERS, RECORDS_FOLDER, require_study
from hsiscope.study.records import RecordFolder
from hsiscope.study.study import Study


@dataclass(frozen=True)
class Verification:
    """What was found, with paths relative to the study.

    Attributes:
        problems: What is damaged or missing. A sound study has none.
        remarks: What is harmless, such as files that a killed program left.
    """

    records: int
    files: int
    problems: list[str]
    remarks: list[str]

    def summary(self) -> str:
        checked = f"{self.records:,} records and {self.files:,} files"
        count = len(self.problems)
        found = f"{count} problem{'s' * (count != 1)}" if count else "all are sound"
        return f"Checked {checked}: {found}."


def verify_study(
    folder: Path, *, rebuild: bool = False, progress: Progress = silent
) -> Verification:
    """Read every record and file. `rebuild` first makes the catalog again from the records."""
    folder = require_study(folder)
    if rebuild:
        Study(folder, salvage=True)
    records = RecordFolder(folder / RECORDS_FOLDER)
    with tempfile.TemporaryDirectory() as scratch:
        fresh = Catalog(Path(scratch) / CATALOG_FILE, records, salvage=True)
        count = len(fresh.query("SELECT number FROM audit"))
        problems = [*_catalog_problems(folder, fresh, count), *_record_problems(records, count)]
        checksums = dict(map(tuple, fresh.query("SELECT path, checksum FROM files")))
        unfinished = {row[0] for row in fresh.query("SELECT file FROM scans WHERE bands IS NULL")}
    for done, (name, expected) in enumerate(checksums.items()):
        progress("Verifying", done / len(checksums))
        try:
            if checksum(folder / name) != expected:
                problems.append(f"{name} has changed since it was saved.")
        except FileNotFoundError:
            problems.append(f"{name} is missing.")
        except OSError as error:
            problems.append(f"{name} cannot be read: {error.strerror}.")
    present = (
        path for each in DATA_FOLDERS for path in (folder / each).rglob("*") if path.is_file()
    )
    names = {path.relative_to(folder).as_posix() for path in present}
    remarks = [
        f"{name} is a sweep that is under way or was interrupted, so it has no checksum."
        if name in unfinished
        else f"{name} is in no record, and is ignored."
        for name in sorted(names - checksums.keys())
    ]
    return Verification(count, len(checksums), problems, remarks)


def _record_problems(records: RecordFolder, count: int) -> Iterator[str]:
    previous: str | None = ""
    for number in range(1, count + 1):
        name = f"{RECORDS_FOLDER}/{records.path(number).name}"
        try:
            record = records.read(number)
        except InputError:
            previous = None
            is_there = records.path(number).exists()
            yield f"{name} {'has changed or is damaged' if is_there else 'is missing'}."
            continue
        if previous not in (None, record.previous):
            yield f"{name} does not follow from the record before it, which has been replaced."
        previous = record.digest


def _catalog_problems(folder: Path, fresh: Catalog, count: int) -> Iterator[str]:
    try:
        journal = Study(folder).journal
        differs = any(
            {*map(tuple, journal.query(sql))} != {*map(tuple, fresh.query(sql))}
            for sql in (f"SELECT * FROM {table}" for table in TABLES)
        )
        (last,) = journal.query("SELECT COALESCE(MAX(number), 0) FROM audit")[0]
    except StudyError:
        yield f"{CATALOG_FILE} cannot be read. Rebuild it."
        return
    if last > count and journal.records.path(last).exists():
        return  # another program has added to the study meanwhile
    if last > count:
        yield f"The records after number {count} are missing; the catalog lists {last}."
    elif differs:
        yield f"{CATALOG_FILE} does not agree with the records. Rebuild it."
