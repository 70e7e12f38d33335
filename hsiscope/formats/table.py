"""Tables of text, however a spreadsheet or a person saved them."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path

from hsiscope.formats.files import read_text

_FORMULA = ("=", "+", "-", "@", "\t", "\r")
_NO_DATA = re.compile(r"\s*$|#(?![0-9])")  # "#7" is an id
_DECIMAL = re.compile(r"[+-]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][+-]?[0-9]+)?")


def read_table(path: Path) -> list[list[str]]:
    """The trimmed cells of each row that is neither empty nor a `#` comment."""
    lines = [line for line in read_text(path).split("\n") if not _NO_DATA.match(line)]

    def separates(mark: str) -> bool:
        """It is in most lines, or in the last ones under a long title."""
        has_mark = [mark in line for line in lines]
        return 2 * sum(has_mark) > len(lines) or has_mark[-2:] == [True, True]

    separator = next(filter(separates, "\t;|"), ",")  # commas last: they may be decimal marks
    rows = csv.reader(io.StringIO("\n".join(lines)), delimiter=separator, skipinitialspace=True)
    return [cells for row in rows if any(cells := [cell.strip() for cell in row])]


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
