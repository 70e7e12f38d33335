"""Spectra as a CSV table: a row for each curve and band, which any tool can group and plot."""

import csv
import math
from collections.abc import Iterable
from pathlib import Path

COLUMNS = ("name", "count", "counted", "view", "band", "wavelength_nm", "mean", "sd", "simulated")

Cell = str | float | None


def write_spectra_table(path: Path, rows: Iterable[Iterable[Cell]]) -> None:
    """Rows follow `COLUMNS`. A missing value is an empty cell."""
    # The byte order mark makes Excel read names as UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        table = csv.writer(file)
        table.writerow(COLUMNS)
        table.writerows([_text(cell) for cell in row] for row in rows)


def _text(cell: Cell) -> str:
    if isinstance(cell, str):  # a spreadsheet would run a name that starts like a formula
        return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell
    return "" if cell is None or math.isnan(cell) else f"{cell:.9g}"
