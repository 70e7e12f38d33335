"""Tables of text, however a spreadsheet or a person saved them."""

import csv
import io
import re
from pathlib import Path

from hsiscope.formats.files import read_text

_DECIMAL = re.compile(r"[+-]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][+-]?[0-9]+)?")


def read_table(path: Path) -> list[list[str]]:
    """The trimmed cells of each row that is neither empty nor a `#` comment."""
    lines = [line for line in read_text(path).split("\n") if line.strip() and line[0] != "#"]
    # A separator is in most lines. Commas come last, because they may be decimal marks.
    separator = next(
        (mark for mark in "\t;|" if 2 * sum(mark in line for line in lines) > len(lines)), ","
    )
    rows = csv.reader(io.StringIO("\n".join(lines)), delimiter=separator, skipinitialspace=True)
    return [cells for row in rows if any(cells := [cell.strip() for cell in row])]


def to_number(cell: str) -> float | None:
    """A cell's value, with either decimal mark, or None if it is not a number."""
    return float(cell.replace(",", ".")) if _DECIMAL.fullmatch(cell) else None
