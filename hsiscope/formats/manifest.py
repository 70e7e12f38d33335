"""A training set as a CSV: `patient,cube,labels`, and optionally `dark,white,normal`."""

from dataclasses import dataclass
from pathlib import Path

from hsiscope.core.errors import InputError
from hsiscope.formats.files import reading
from hsiscope.formats.table import read_headed_table

_REQUIRED = ("patient", "cube", "labels")
_OPTIONAL = ("dark", "white", "normal")


@dataclass(frozen=True)
class LabelledCube:
    """The files of one training example. `normal` is the same patient's known-normal tissue."""

    patient: str
    cube: Path
    labels: Path
    dark: Path | None = None
    white: Path | None = None
    normal: Path | None = None


def read_manifest(path: Path) -> list[LabelledCube]:
    """Read the rows under the heading line. Paths are relative to the CSV; other columns are
    ignored."""
    with reading(path, "a CSV file"):
        headings, rows = read_headed_table(path, _REQUIRED, _OPTIONAL)
        examples = [_example(path.parent, dict(zip(headings, row, strict=False))) for row in rows]
        if not examples:
            raise InputError("It lists no cubes under its heading line.")
        return examples


def _example(folder: Path, cells: dict[str, str]) -> LabelledCube:
    if missing := [name for name in _REQUIRED if not cells.get(name)]:
        raise InputError(f"The row {','.join(cells.values())!r} has no {missing[0]}.")
    paths = {
        name: folder / cells[name].replace("\\", "/")
        for name in _REQUIRED[1:] + _OPTIONAL
        if cells.get(name)
    }
    return LabelledCube(cells["patient"], **paths)
