"""A training set as a CSV: `patient,cube,labels`, and optionally `dark,white,normal`."""

from dataclasses import dataclass
from pathlib import Path

from hsiscope.core.errors import InputError
from hsiscope.formats.files import reading
from hsiscope.formats.table import read_table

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
        rows = read_table(path)
        lowered = [[cell.lower() for cell in row] for row in rows]
        start = next((i for i, row in enumerate(lowered) if set(_REQUIRED) <= set(row)), None)
        if start is None:
            raise InputError(f"It has no heading line with the columns {','.join(_REQUIRED)}.")
        headings = lowered[start]
        if repeated := [name for name in _REQUIRED + _OPTIONAL if headings.count(name) > 1]:
            raise InputError(f"It has two columns called {repeated[0]}.")
        examples = [
            _example(path.parent, dict(zip(headings, row, strict=False)))
            for row, plain in zip(rows[start + 1 :], lowered[start + 1 :], strict=True)
            if plain != headings
        ]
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
