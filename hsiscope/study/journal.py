"""Reading and adding to a study's history, wherever the study lies and whoever else has it open."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from hsiscope.core.errors import StudyError
from hsiscope.formats.files import checksum
from hsiscope.study import sharing
from hsiscope.study.catalog import Catalog, Details
from hsiscope.study.folder import CATALOG_FILE, RECORDS_FOLDER
from hsiscope.study.records import RecordFolder


class Journal:
    """A program that may not write, or has yet to on a network drive, keeps its own catalog."""

    def __init__(self, folder: Path, *, salvage: bool = False) -> None:
        self.folder, self.records = folder, RecordFolder(folder / RECORDS_FOLDER)
        own = (folder, folder / RECORDS_FOLDER, folder / CATALOG_FILE)
        self._is_protected = any(each.exists() and not os.access(each, os.W_OK) for each in own)
        self._claim = _claim_on(folder) if sharing.is_on_network(folder) else None
        if salvage:
            self._require_permission()
        self._is_private = self._is_protected or bool(self._claim and not self._claim.is_held)
        home = Path(_private_copy(folder).name) if self._is_private else folder
        self._catalog = Catalog(home / CATALOG_FILE, self.records, salvage=salvage)

    @property
    def is_read_only(self) -> bool:
        return self._is_protected or bool(self._claim and self._claim.rival())

    def require_writable(self) -> None:
        self._require_permission()
        if self._is_private:
            self._catalog = Catalog(self.folder / CATALOG_FILE, self.records)
            self._is_private = False

    def query(self, sql: str, *parameters: object) -> list[sqlite3.Row]:
        if self._is_private and self._claim and self._claim.is_held:
            self.require_writable()  # one of this program's workers has begun to write
        return self._catalog.query(sql, *parameters)

    def append(self, kind: str, details: Details, files: Iterable[Path] = ()) -> None:
        """Record something, with the checksums of the finished `files` that it brought."""
        self.require_writable()
        self._catalog.append(kind, details, {self.relative(each): checksum(each) for each in files})

    def relative(self, path: Path) -> str:
        return path.resolve().relative_to(self.folder).as_posix()

    def _require_permission(self) -> None:
        if self._is_protected:
            raise StudyError(f"The study {self.folder} is read-only. Work on a copy of it.")
        if self._claim:
            self._claim.take()


@cache
def _claim_on(folder: Path) -> sharing.WriterClaim:
    return sharing.WriterClaim(folder)


@cache
def _private_copy(folder: Path) -> tempfile.TemporaryDirectory[str]:
    """A folder with a copy of the catalog, which saves reading every record, if one can be had."""
    scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    source, copy = folder / CATALOG_FILE, Path(scratch.name) / CATALOG_FILE
    is_sound = False
    with suppress(OSError):
        changed_ns = source.stat().st_mtime_ns
        shutil.copyfile(source, copy)
        is_being_written = source.with_name(f"{CATALOG_FILE}-journal").exists()
        is_sound = not is_being_written and source.stat().st_mtime_ns == changed_ns
    if not is_sound:
        copy.unlink(missing_ok=True)
    return scratch
