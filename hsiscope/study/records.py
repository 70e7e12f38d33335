"""The numbered records that are a study's history, its audit trail, and its source of truth."""

import getpass
import json
import os
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hsiscope.formats.files import reading, require_version, write_text

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Record:
    """One thing that happened. Once written it is never changed or removed."""

    number: int
    kind: str
    at: str
    operator: str
    details: dict[str, Any]


class RecordFolder:
    """One JSON file for each record, named by its number."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def numbers_after(self, number: int) -> list[int]:
        names = os.listdir(self._folder) if self._folder.is_dir() else []  # noqa: PTH208 (speed)
        stems = (name.removesuffix(".json") for name in names)
        return sorted(found for stem in stems if stem.isdecimal() and (found := int(stem)) > number)

    def read(self, number: int) -> Record:
        path = self._path(number)
        with reading(path, "a study record"):
            values = json.loads(path.read_bytes())
            require_version(values.pop("version"), FORMAT_VERSION)
            return Record(**values)

    def write(self, number: int, kind: str, details: dict[str, Any]) -> Record:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        record = Record(number, kind, now, getpass.getuser(), details)
        text = json.dumps({"version": FORMAT_VERSION, **asdict(record)}, indent=1)
        write_text(self._path(number), text + "\n")
        return record

    def _path(self, number: int) -> Path:
        return self._folder / f"{number:08d}.json"
