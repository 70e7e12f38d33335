"""NumPy `.npy` arrays, which hold no metadata."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.cube import StoredCube
from hsiscope.formats.files import map_array, reading
from hsiscope.formats.source import Hints, Source, bands_first


def read_npy(path: Path) -> NDArray[Any]:
    """A read-only view of the array. Pickled objects are refused."""
    with reading(path, "a NumPy array of numbers"), path.open("rb") as file:
        major, _ = np.lib.format.read_magic(file)
        readers = (np.lib.format.read_array_header_1_0, np.lib.format.read_array_header_2_0)
        shape, is_column_major, dtype = readers[major > 1](file)
        if dtype.hasobject:
            raise ValueError("it holds pickled objects")
        if is_column_major:
            return map_array(path, dtype, shape[::-1], file.tell()).T
        return map_array(path, dtype, shape, file.tell())


def read_npy_cube(path: Path, hints: Hints) -> Source:
    array, axis = bands_first(read_npy(path), hints, usual_axis=2)
    return Source(StoredCube(array), (path,), band_axis=axis)
