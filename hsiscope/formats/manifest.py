"""A training set as a CSV: `patient,cube,labels`, and optionally `dark,white,normal`."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from hsiscope.core.errors import InputError
from hsiscope.formats.files import reading
from hsiscope.formats.table import read_headed_table

_REQUIRED = ("patient", "cube", "labels")
_OPTIONAL = ("dark", "white", "normal")
# An optional column that went unrecognised would leave the cubes uncalibrated without a word.
_FILE = r"(_?(file|path|filename|file_name|file_path|filepath|image))?"
_OTHER_NAMES = {
    "patient": r"patient(s|_?id)",
    "cube": rf"cubes?{_FILE}",
    "labels": rf"(label|mask)s?{_FILE}",
    **{name: rf"{name}s?(_?ref(erence)?)?{_FILE}" for name in _OPTIONAL},
}
#: What R, pandas and people put in a cell that has no value.
_NO_VALUE = {"", "na", "n/a", "nan", "none", "null", "-"}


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
        headings, rows = read_headed_table(path, _REQUIRED, _OPTIONAL, _OTHER_NAMES)
        examples = [_example(path.parent, dict(zip(headings, row, strict=False))) for row in rows]
        if not examples:
            raise InputError("It lists no cubes under its heading line.")
        _require_one_spelling([each.patient for each in examples])
        return list(dict.fromkeys(examples))


def _example(folder: Path, row: dict[str, str]) -> LabelledCube:
    # "NA" in capitals is R's. Otherwise a patient's id is left as it is, since it may be initials.
    patient = "" if row.get("patient") == "NA" else row.get("patient", "")
    paths = {
        name: _path(folder, row[name])
        for name in _REQUIRED[1:] + _OPTIONAL
        if row.get(name, "").lower() not in _NO_VALUE
    }
    if missing := [name for name in _REQUIRED if not {"patient": patient, **paths}.get(name)]:
        raise InputError(
            f"The row {','.join(row.values())!r} has no {missing[0]}. Fill that in for every row."
        )
    return LabelledCube(patient, **paths)


def _path(folder: Path, cell: str) -> Path:
    """Windows puts quotes round a path that is copied."""
    return folder / os.path.expanduser(cell.strip('"').replace("\\", "/"))  # noqa: PTH111 (never raises)


def _require_one_spelling(patients: list[str]) -> None:
    """A spreadsheet turns some of 007 into 7, and validation would take them for two people."""
    spellings: dict[str, str] = {}
    for patient in patients:
        if number := re.fullmatch(r"0*([0-9]+)([.,]0)?", patient):
            first = spellings.setdefault(number[1], patient)
            if first != patient:
                raise InputError(
                    f"The patients {first} and {patient} may be one. Give each patient one id."
                )
