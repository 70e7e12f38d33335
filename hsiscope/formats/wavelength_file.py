"""Wavelengths given as a range, a list, or a text file with one for each band."""

import re
from pathlib import Path

from hsiscope.core.errors import InputError
from hsiscope.core.wavelengths import (
    PLAUSIBLE_NM,
    Wavelengths,
    checked_wavelengths,
    parse_wavelengths,
)
from hsiscope.formats.files import read_text, reading
from hsiscope.formats.table import read_table, to_number

_TITLE_LINES = 10
_NAMES_WAVELENGTH = re.compile(r"wav|lambda|λ|nm", re.IGNORECASE)
_NAMES_WAVENUMBER = re.compile(r"wave ?number|cm\^?-1|1/cm", re.IGNORECASE)
_NAMES_MICROMETRES = re.compile(r"micro|(?<![a-z])[uµμ]m(?![a-z])", re.IGNORECASE)


def resolve_wavelengths(text: str) -> Wavelengths:
    """Read `450:900:5`, `540,560,580`, or the file that `text` names."""
    if re.fullmatch(r"([0-9.,;:\s-]|nm)*", text, re.IGNORECASE):
        return parse_wavelengths(text)
    return read_wavelength_file(Path(text))


def read_wavelength_file(path: Path) -> Wavelengths:
    """Read a row or a column of numbers, which may stand under a title and beside other columns."""
    with reading(path, "a list of wavelengths"):
        rows = [_split_on_spaces(row) for row in read_table(path)]
        is_data = [any(to_number(cell) is not None for cell in row) for row in rows]
        if not any(is_data):
            raise InputError("It holds no numbers. List one wavelength in nm on each line.")
        # A title may hold a number too, so the data start under the heading if there is one.
        starts = [i for i, data in enumerate(is_data) if data and not (i and is_data[i - 1])]
        headed = (i for i in starts if i and _NAMES_WAVELENGTH.search(" ".join(rows[i - 1])))
        first = next(headed, starts[0])
        headings, rows = rows[first - 1] if first else [], rows[first:]
        if len(rows) == 1:
            heading, cells = " ".join(headings), [cell for cell in rows[0] if cell]
        else:
            heading, cells = _wavelength_column(headings, _rejoin_decimal_commas(headings, rows))
        if not _NAMES_WAVELENGTH.search(heading):  # the unit may be in a title or a comment
            heading += " ".join(read_text(path).split("\n")[:_TITLE_LINES])
        if _NAMES_WAVENUMBER.search(heading):
            raise InputError("It lists wavenumbers, not wavelengths. Convert them to nm.")
        values = [_number(cell) for cell in cells]
        unit_nm = (
            1000 if _NAMES_MICROMETRES.search(heading) and max(values) < PLAUSIBLE_NM[0] else 1
        )
        return checked_wavelengths(round(value * unit_nm, 6) for value in values)


def _number(cell: str) -> float:
    value = to_number(cell)
    if value is None:
        what = repr(cell) if cell else "An empty cell"
        raise InputError(f"{what} stands among the wavelengths, and is not a number.")
    return value


def _split_on_spaces(row: list[str]) -> list[str]:
    """Columns lined up with spaces arrive as one cell, and so does `450 nm`."""
    parts = [part for cell in row for part in cell.lower().removesuffix("nm").split() or [""]]
    return parts if all(not part or to_number(part) is not None for part in parts) else row


def _rejoin_decimal_commas(headings: list[str], rows: list[list[str]]) -> list[list[str]]:
    """A lone column written with decimal commas looks like two columns of whole numbers."""
    if len(headings) > 1 or not all(len(row) <= 2 and "".join(row).isdigit() for row in rows):
        return rows
    starts = [int(row[0] or 0) for row in rows]
    counts_bands = starts[0] <= 1 and starts == list(range(starts[0], starts[0] + len(rows)))
    if counts_bands or all(len(row) == 1 for row in rows):
        return rows
    if not headings and all(len(row) == 2 for row in rows):
        raise InputError(
            f"{','.join(rows[0])!r} may be one number or two columns. Write decimal points, "
            "or put a heading over each column."
        )
    return [[",".join(row)] for row in rows]


def _wavelength_column(headings: list[str], rows: list[list[str]]) -> tuple[str, list[str]]:
    width = max(map(len, rows))
    named = [i for i, name in enumerate(headings[:width]) if _NAMES_WAVELENGTH.search(name)]
    if width == 1:
        chosen = [0]
    elif len(named) == 1 and len(headings) > 1:
        chosen = named
    else:
        chosen = [i for i, cell in enumerate(rows[0]) if (to_number(cell) or 0) >= PLAUSIBLE_NM[0]]
    if len(chosen) != 1:
        raise InputError("Cannot tell which column holds the wavelengths. Head it wavelength_nm.")
    (column,) = chosen
    heading = headings[column] if column < len(headings) else ""
    return heading, [row[column] if column < len(row) else "" for row in rows]
