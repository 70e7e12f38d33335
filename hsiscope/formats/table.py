"""Tables of text, however a spreadsheet or a person saved them."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from hsiscope.core.errors import InputError
from hsiscope.formats.files import read_text

_FORMULA = ("=", "+", "-", "@", "\t", "\r")
_NO_DATA = re.compile(r"\s*$|#(?![0-9])")  # "#7" is an id
_SPREADSHEET_ERROR = re.compile(r"^#(N/A|[A-Z/0]{3,8}[!?])", re.MULTILINE)
_DECIMAL = re.compile(r"[+-]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][+-]?[0-9]+)?")


def read_table(path: Path) -> list[list[str]]:
    """The trimmed cells of each row that is neither empty nor a `#` comment."""
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise InputError("It is a workbook. Save its sheet as CSV.")
    text = read_text(path)
    if error := _SPREADSHEET_ERROR.search(text):  # whose row would pass for a comment
        raise InputError(f"A row starts with {error[0]}. Mend that cell's formula and save again.")
    lines = [line for line in text.split("\n") if not _NO_DATA.match(line)]

    def separates(mark: str) -> bool:
        """It is in most lines, or in the last ones under a long title."""
        has_mark = [mark in line for line in lines]
        return 2 * sum(has_mark) > len(lines) or has_mark[-2:] == [True, True]

    separator = next(filter(separates, "\t;|"), ",")  # commas last: they may be decimal marks
    rows = csv.reader(io.StringIO("\n".join(lines)), delimiter=separator, skipinitialspace=True)
    return [cells for row in rows if any(cells := [cell.strip() for cell in row])]


def read_headed_table(
    path: Path,
    required: Sequence[str],
    optional: Sequence[str] = (),
    other_names: Mapping[str, str] | None = None,
) -> tuple[list[str], list[list[str]]]:
    """The first line with the `required` headings, spelt as in `slide_x`, and the rows under it.

    `other_names` gives a heading a pattern for the names that stand for it where it is absent.
    """
    rows = read_table(path)
    spelt = [_as_headings(row, other_names or {}) for row in rows]
    start = next((i for i, row in enumerate(spelt) if set(required) <= set(row)), None)
    if start is None:
        nearest = max(spelt, key=lambda row: len({*required} & {*row}), default=[])
        lacking = [name for name in required if name not in nearest]
        detail = f" The nearest has no {lacking[0]}." if len(lacking) < len(required) else ""
        raise InputError(f"It has no heading line with the columns {','.join(required)}.{detail}")
    headings = spelt[start]
    if repeated := [name for name in (*required, *optional) if headings.count(name) > 1]:
        raise InputError(f"It has two columns called {repeated[0]}.")
    return headings, [rows[i] for i in range(start, len(rows)) if spelt[i] != headings]


def _as_headings(row: list[str], other_names: Mapping[str, str]) -> list[str]:
    cells = ["_".join(cell.lower().replace("-", " ").split()) for cell in row]
    for name, pattern in other_names.items():
        if name not in cells:
            cells = [name if re.fullmatch(pattern, cell) else cell for cell in cells]
    return cells


def write_table(path: Path, rows: Iterable[Iterable[object]]) -> None:
    """Write a CSV in which a spreadsheet runs no text as a formula."""
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [
                f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA) else cell
                for cell in row
            ]
            for row in rows
        )


def to_number(cell: str) -> float | None:
    """A cell's value, with either decimal mark, or None if it is not a number."""
    return float(cell.replace(",", ".")) if _DECIMAL.fullmatch(cell) else None
