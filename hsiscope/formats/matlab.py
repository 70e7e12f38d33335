"""MATLAB files: v5, and v7.3, which is HDF5 with the axes reversed."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.cube import Cube, CubeInfo, StoredCube
from hsiscope.core.errors import InputError
from hsiscope.core.progress import Progress
from hsiscope.core.stream import Block, feed_cube
from hsiscope.core.wavelengths import Wavelengths, checked_wavelengths
from hsiscope.formats.files import array_to_decode_into, map_array, reading
from hsiscope.formats.matlab_v5 import MAX_STRUCT_DEPTH, read_v5
from hsiscope.formats.own_metadata import info_to_json, own_json, parse_own, stored_cube
from hsiscope.formats.source import (
    Hints,
    Place,
    Source,
    bands_first,
    chosen_name,
    evident_nanometres,
)

#: Each numeric array by name, with a struct's fields as `name.field`. Those of v7.3 are unread.
type Variables = dict[str, Any]

_V73 = b"MATLAB 7.3"
_OWN = "hsiscope"
_TEXT_BYTES = 116
_USER_BLOCK_BYTES = 512
# A v5 file is made in memory, and then copied once more.
_LARGEST_V5_BYTES = 600 * 10**6
_CHUNK_ROWS = 16
_NAMES_WAVELENGTH = re.compile(r"wave?_?l|lambda|(?<![a-z])(wl|wvl|nm)s?(?![a-z])", re.IGNORECASE)
_NAMES_WAVENUMBER = re.compile(r"wave?_?n[uo]|(?<![a-z])(wn|cm)|shift", re.IGNORECASE)


def read_matlab(path: Path, hints: Hints) -> Source:
    with _variables(path) as variables:
        shapes = {name: _shape(each) for name, each in variables.items() if each.ndim == 3}
        if own := _own(variables):
            name = "cube" if hints.variable is None else chosen_name(shapes, hints.variable)
            array = np.moveaxis(_load(path, variables[name]), 2, 0)
            return Source(stored_cube(array, own), (path,))
        references = _reference_names(shapes) if hints.variable is None else []
        name = chosen_name({n: shapes[n] for n in shapes if n not in references}, hints.variable)
        lists = _wavelength_lists(path, variables, shapes[name])
        counts = {len(each) for each in lists}
        bands = hints.bands or (counts.pop() if len(counts) == 1 else None)
        array, axis = bands_first(_load(path, variables[name]), Hints(bands, hints.band_axis), 2)
    fitting = {each for each in lists if len(each) == len(array)}
    cube = StoredCube(array, CubeInfo(fitting.pop() if len(fitting) == 1 else None))
    return Source(cube, (path,), tuple(Place(path, each) for each in references), axis)


def read_matlab_labels(
    path: Path, wanted: Sequence[str]
) -> tuple[str, NDArray[Any], dict[str, Any]]:
    """The name and values of the first image wanted or the only one, and hsiscope's metadata."""
    with reading(path, "a MATLAB file"), _variables(path) as variables:
        images = [
            name for name, each in variables.items() if each.ndim == 2 and min(each.shape) > 1
        ]
        names = [name for name in wanted if name in variables][:1] or images
        if len(names) != 1:
            found = f"several images ({', '.join(names)})" if names else "no image"
            raise InputError(f"It holds {found}. Save the labels on their own, or as 'labels'.")
        return names[0], _load(path, variables[names[0]]), _own(variables)


def read_matlab_images(path: Path) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """The images that an export holds beside its cube, and hsiscope's own metadata."""
    with reading(path, "a MATLAB file"), _variables(path, only_extras=True) as variables:
        own = _own(variables)
        arrays = {name: _load(path, variables[name]) for name in own.get("images", ())}
    return {n: np.moveaxis(a, 2, 0) if a.ndim == 3 else a for n, a in arrays.items()}, own


def write_matlab(
    path: Path,
    cube: Cube,
    images: Mapping[str, NDArray[Any]],
    extras: Mapping[str, Any],
    progress: Progress,
) -> None:
    """Write `cube` (row, col, band), its `images`, and the metadata as JSON in `hsiscope`.

    Small cubes go into v5, which more programs read. Neither header gives the date.
    """
    info = cube.info
    own = {**info_to_json(info), "bad_bands": cube.bad_bands, "images": list(images), **extras}
    facts = {
        "wavelengths_nm": info.wavelengths_nm,
        "pixel_size_um": info.pixel_size_um,
        "simulated": info.simulated,
    }
    small = {name: np.array(value, ndmin=2) for name, value in facts.items() if value is not None}
    small |= {name: np.moveaxis(a, 0, 2) if a.ndim == 3 else a for name, a in images.items()}
    is_large = 4 * math.prod(cube.shape) > _LARGEST_V5_BYTES
    (_write_v73 if is_large else _write_v5)(path, cube, small, own_json(own), progress)
    with path.open("r+b") as file:
        title = f"MATLAB {'7.3' if is_large else '5.0'} MAT-file, Created by: hsiscope"
        file.write(title.encode().ljust(_TEXT_BYTES))
        if is_large:
            file.write(bytes(8) + b"\x00\x02IM")


def _write_v5(path: Path, cube: Cube, small: Variables, text: str, progress: Progress) -> None:
    import scipy.io

    bands, rows, cols = cube.shape
    values = np.empty((bands, cols, rows), np.float32)
    feed_cube(cube, [_ColumnWriter(values)], progress, "Exporting")
    with path.open("wb") as file:
        scipy.io.savemat(file, {"cube": values.T, **small, _OWN: text})


def _write_v73(path: Path, cube: Cube, small: Variables, text: str, progress: Progress) -> None:
    import h5py

    classes = {"float64": "double", "float32": "single", "bool": "logical"}
    bands, rows, cols = cube.shape
    with h5py.File(path, "w", userblock_size=_USER_BLOCK_BYTES) as file:
        chunks = (1, cols, min(_CHUNK_ROWS, rows))
        values = file.create_dataset("cube", (bands, cols, rows), "<f4", chunks=chunks)
        values.attrs["MATLAB_class"] = np.bytes_("single")
        for name, array in small.items():
            file[name] = array.T.astype(np.uint8) if array.dtype == bool else array.T
            file[name].attrs["MATLAB_class"] = np.bytes_(
                classes.get(kind := array.dtype.name, kind)
            )
        file["simulated"].attrs["MATLAB_int_decode"] = np.int32(1)
        file[_OWN] = np.frombuffer(text.encode("utf-16-le"), "<u2")[:, None]
        file[_OWN].attrs.update(MATLAB_class=np.bytes_("char"), MATLAB_int_decode=np.int32(2))
        feed_cube(cube, [_ColumnWriter(values)], progress, "Exporting")


class _ColumnWriter:
    """Fills an array or a dataset (band, col, row), which MATLAB sees as (row, col, band)."""

    row_multiple = _CHUNK_ROWS

    def __init__(self, target: Any) -> None:
        self._target = target

    def add(self, block: Block) -> None:
        self._target[:, :, block.rows] = block.values.transpose(0, 2, 1)


@contextmanager
def _variables(path: Path, only_extras: bool = False) -> Iterator[Variables]:
    """`only_extras` saves inflating a v5 file's variables, since an export compresses none."""
    with path.open("rb") as file:
        title = file.read(len(_V73))
    if title == _V73:
        import h5py

        with h5py.File(path, "r", locking=False) as file:
            yield dict(_flattened(file, "", 0))
    elif title.startswith(b"MATLAB"):
        yield dict(_flattened(read_v5(path, with_compressed=not only_extras), "", 0))
    else:
        raise InputError("It is not a MATLAB file of version 5 or later.")


def _flattened(group: Mapping[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    for name, value in group.items():
        dtype = getattr(value, "dtype", None)
        if name.startswith("#"):
            continue
        if isinstance(value, Mapping) and depth < MAX_STRUCT_DEPTH:
            yield from _flattened(value, f"{prefix}{name}.", depth + 1)
        elif dtype is not None and (dtype.kind in "buif" or name == _OWN):
            yield prefix + name, value


def _shape(variable: Any) -> tuple[int, ...]:
    return tuple(variable.shape if isinstance(variable, np.ndarray) else variable.shape[::-1])


def _load(path: Path, variable: Any) -> NDArray[Any]:
    if isinstance(variable, np.ndarray):
        return variable
    if (offset := variable.id.get_offset()) is not None:
        return map_array(path, variable.dtype, variable.shape, offset).T
    array = array_to_decode_into(variable.shape, variable.dtype)
    variable.read_direct(array)
    return array.T


def _own(variables: Variables) -> dict[str, Any]:
    if _OWN not in variables:
        return {}
    text = variables[_OWN][()]
    return parse_own(text.item() if text.dtype.kind == "U" else text.tobytes().decode("utf-16-le"))


def _reference_names(shapes: Mapping[str, object]) -> list[str]:
    """The dark and the white, in a file that holds one of each beside a cube."""
    found = [[name for name in shapes if word in name.lower()] for word in ("dark", "white")]
    names = [each[0] for each in found if len(each) == 1]
    return names if len(set(names)) == 2 < len(shapes) else []


def _wavelength_lists(
    path: Path, variables: Variables, shape: tuple[int, ...]
) -> list[Wavelengths]:
    """Vectors as long as an axis that are named as wavelengths, or else as bands and look it."""
    named, unnamed = [], []
    for name, each in variables.items():
        is_vector = each.ndim and each.size == max(each.shape) > 1 and each.size in shape
        if is_vector and each.dtype.kind in "uif" and not _NAMES_WAVENUMBER.search(name):
            values = _load(path, each).astype(float).ravel()
            if _NAMES_WAVELENGTH.search(name) and values.min() >= 200 and values.max() <= 2600:
                named.append(checked_wavelengths(values))
            elif "band" in name.lower() or "wav" in name.lower():
                unnamed.append(evident_nanometres(values.tolist()))
    return named or [each for each in unnamed if each]
