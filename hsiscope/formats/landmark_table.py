"""Pairs of points that show the same spot on a slide and on a cube."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.errors import InputError
from hsiscope.formats.files import reading
from hsiscope.formats.table import read_headed_table, to_number

COLUMNS = ("slide_x", "slide_y", "cube_x", "cube_y")


def read_landmarks(path: Path) -> NDArray[np.float64]:
    """(landmark, 4) in the order of `COLUMNS`, each in pixels from its picture's top left."""
    with reading(path, "a table of landmarks"):
        headings, rows = read_headed_table(path, COLUMNS)
        pairs = []
        for number, row in enumerate(rows, 1):
            cells = dict(zip(headings, row, strict=False))
            pairs.append([to_number(cells.get(name, "")) for name in COLUMNS])
            if None in pairs[-1] or any(row[len(headings) :]):
                raise InputError(f"Landmark {number} is not four numbers: {', '.join(row)}.")
        return np.array(pairs, float).reshape(-1, 4)
