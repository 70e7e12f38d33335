"""The numbered records that are a study's history, its audit trail, and its source of truth."""

import getpass
import hashlib
import json
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from hsiscope.core.errors import InputError
from hsiscope.formats.files import reading, require_version, write_text

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Record:
    """One thing that happened. Once written it is never changed or removed.

    Attributes:
        files: The checksum of each file that it added, by its path within the study.
        previous: The digest of the record before, so that none can be changed or lost unnoticed.
    """

    number: int
    kind: str
    at: str
    operator: str
    details: dict[str, Any]
    files: dict[str, str]
    previous: str

    def fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.fields()).encode()).hexdigest()[:32]


class RecordFolder:
    """One JSON file for each record, named by its number."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def path(self, number: int) -> Path:
        return self._folder / f"{number:08d}.json"

    def last_number(self) -> int:
        """Slow in a large study, since it lists the folder."""
        stems = (path.stem for path in self._folder.glob("*.json"))
        return max((int(stem) for stem in stems if len(stem) == 8 and stem.isdecimal()), default=0)

    def read(self, number: int) -> Record:
        path = self.path(number)
        with reading(path, "a study record"):
            values = json.loads(path.read_bytes())
            require_version(values.pop("version"), FORMAT_VERSION)
            digest = values.pop("digest")
            record = Record(**values)
            if record.digest != digest or record.number != number:
                raise InputError("This record has been changed since it was written.")
            return record

    def write(
        self, number: int, kind: str, details: dict[str, Any], files: dict[str, str], previous: str
    ) -> Record:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        as_read = json.loads(json.dumps(details))
        record = Record(number, kind, now, getpass.getuser(), as_read, files, previous)
        values = {"version": FORMAT_VERSION, **record.fields(), "digest": record.digest}
        write_text(self.path(number), json.dumps(values, indent=1) + "\n")
        return record
