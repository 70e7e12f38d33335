"""What makes a folder a study, and which of the files in it are the study's own."""

import json
from collections.abc import Iterable
from pathlib import Path

from hsiscope.core.errors import StudyError
from hsiscope.formats.files import reading, require_version, write_text

FORMAT_VERSION = 1
CATALOG_FILE, CLAIM_FILE, RECORDS_FOLDER = "study.sqlite", "writer.json", "records"
DATA_FOLDERS = ("references", "scans", "labels", "results")

_MARKER = "study.json"
_OWN_NAMES = (_MARKER, CATALOG_FILE, CLAIM_FILE, RECORDS_FOLDER, *DATA_FOLDERS)


def make_study(folder: Path) -> None:
    require_outside_studies([folder])
    marker = json.dumps({"format": "hsiscope study", "version": FORMAT_VERSION})
    write_text(folder / _MARKER, marker + "\n", overwrite=True)


def is_study(folder: Path) -> bool:
    return (folder / _MARKER).is_file()


def require_study(folder: Path) -> Path:
    """The folder, resolved, if it is a study that this release can open."""
    if not is_study(folder):
        raise StudyError(f"{folder} is not an hsiscope study: it has no {_MARKER}.")
    with reading(folder / _MARKER, "a study's marker file"):
        require_version(json.loads((folder / _MARKER).read_bytes())["version"], FORMAT_VERSION)
    return folder.resolve()


def require_outside_studies(paths: Iterable[Path]) -> None:
    """A study's own files never change, even with `--overwrite`."""
    for path in paths:
        if folder := folder_holding(path):
            raise StudyError(
                f"{path} is among the study {folder.name}'s own files. Save elsewhere."
            )


def folder_holding(path: Path) -> Path | None:
    """The study that `path` is one of the own files of, if any."""
    path = path.resolve()
    for inner in (path, *path.parents):
        if inner.name.lower() in _OWN_NAMES and is_study(inner.parent):
            return inner.parent
    return None
