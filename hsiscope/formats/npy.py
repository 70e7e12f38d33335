"""NumPy `.npy` arrays, which hold no metadata."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsiscope.formats.files import reading


def read_npy(path: Path) -> NDArray[Any]:
    """A read-only view of the array. Pickled objects are refused."""
    with reading(path, "a NumPy array of numbers"):
        return np.asarray(np.lib.format.open_memmap(path, mode="r"))
