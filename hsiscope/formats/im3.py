"""CRi Maestro and Nuance `.im3`: a tree of named records.

There is no specification. This follows what Bio-Formats and AstroPath found of the layout.
"""

import itertools
import math
import struct
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np

from hsiscope.core.cube import CubeInfo, StoredCube
from hsiscope.core.errors import InputError
from hsiscope.core.wavelengths import MAX_BANDS, checked_wavelengths
from hsiscope.formats.files import map_array
from hsiscope.formats.source import Hints, Source, chosen_name

_MAGIC = 1985
_CONTAINER, _IMAGE = 0, 1
_NUMBER_TYPES = {6: "<i4", 7: "<f4"}
_IMAGE_HEADER_BYTES = 16
_MAX_DEPTH, _MAX_RECORDS, _MAX_NAME_BYTES = 32, 200_000, 4096


@dataclass(frozen=True)
class _Record:
    name: str
    kind: int
    #: Where its payload lies in the file.
    start: int
    end: int
    children: list[_Record]

    def find(self, name: str) -> Iterator[_Record]:
        """The outermost records of this name below it. A library describes dyes, not the cube."""
        for child in self.children:
            if child.name == name:
                yield child
            elif child.name != "SpectralLibrary":
                yield from child.find(name)


def read_im3(path: Path, hints: Hints) -> Source:
    with path.open("rb") as file:
        if _integers(file, 0, 1) != (_MAGIC,):
            raise InputError("It does not begin as an .im3 file does.")
        size = path.stat().st_size
        root = _Record("", _CONTAINER, 4, size, _records(file, 4, size, 0, itertools.count()))
        images = [
            (image, data)
            for data_set in root.find("DataSet")
            for image in data_set.children
            for data in image.children
            if data.name == "Data" and data.kind == _IMAGE
        ]
        sizes = {
            str(n): _integers(file, data.start + 4, 3) for n, (_, data) in enumerate(images, 1)
        }
        name = chosen_name(sizes, hints.variable)
        (image, data), (cols, rows, bands) = images[int(name) - 1], sizes[name]
        held, described = data.end - data.start - _IMAGE_HEADER_BYTES, 2 * rows * cols * bands
        if held != described:
            raise InputError(
                f"Its image has {held:,} bytes, but {rows} x {cols} pixels in {bands} 16-bit bands "
                f"take {described:,}."
            )
        info = _info(file, [image, root], bands)
    stored = map_array(path, "<u2", (rows, cols, bands), data.start + _IMAGE_HEADER_BYTES)
    return Source(StoredCube(stored.transpose(2, 0, 1), info), (path,))


def _records(file: BinaryIO, at: int, end: int, depth: int, count: Iterator[int]) -> list[_Record]:
    if depth > _MAX_DEPTH:
        raise InputError(f"Its records are nested over {_MAX_DEPTH} deep, the limit.")
    records = []
    while end - at > 8:
        if next(count) > _MAX_RECORDS:
            raise InputError(f"It has over {_MAX_RECORDS:,} records, the limit.")
        (name_bytes,) = _integers(file, at, 1)
        if name_bytes > _MAX_NAME_BYTES:
            raise ValueError(f"there is no record at byte {at:,}")
        name = file.read(name_bytes).decode("latin-1").rstrip("\0")
        size, kind = _integers(file, at + 4 + name_bytes, 2)
        start = at + 12 + name_bytes
        at = start + size - 8
        if not start <= at <= end:
            raise InputError(
                f"It is truncated or damaged: a record ends at byte {at:,}, but what holds it "
                f"ends at {end:,}. Copy the file again from its source."
            )
        children = _records(file, start + 8, at, depth + 1, count) if kind == _CONTAINER else []
        records.append(_Record(name, kind, start, at, children))
    return records


def _info(file: BinaryIO, scopes: list[_Record], bands: int) -> CubeInfo:
    def positive_numbers(count: int, *names: str) -> list[float] | None:
        """The numbers down a path of names, from the first scope that has `count` of them."""
        for scope in scopes:
            records = [scope]
            for name in names:
                records = [found for each in records for found in each.find(name)]
            values = [value for each in records for value in _numbers(file, each)]
            if len(values) == count and all(0 < value < math.inf for value in values):
                return values
        return None

    wavelengths_nm = None
    with suppress(InputError):
        wavelengths_nm = checked_wavelengths(
            positive_numbers(bands, "Spectra", "Wavelengths") or ()
        )
    exposures = positive_numbers(bands, "Exposure")
    size_mm = positive_numbers(1, "MillimetersPerPixel")
    return CubeInfo(
        wavelengths_nm,
        pixel_size_um=round(1000 * size_mm[0], 4) or None if size_mm else None,
        exposures_ms=tuple(exposures) if exposures else None,
    )


def _numbers(file: BinaryIO, record: _Record) -> list[float]:
    if record.kind not in _NUMBER_TYPES or record.end - record.start < 8:
        return []
    is_list, count = _integers(file, record.start, 2)
    first, count = (record.start + 8, count) if is_list else (record.start + 4, 1)
    if count > MAX_BANDS or first + 4 * count > record.end:
        return []
    file.seek(first)
    return [
        float(value) for value in np.frombuffer(file.read(4 * count), _NUMBER_TYPES[record.kind])
    ]


def _integers(file: BinaryIO, at: int, count: int) -> tuple[int, ...]:
    file.seek(at)
    return struct.unpack(f"<{count}I", file.read(4 * count))
