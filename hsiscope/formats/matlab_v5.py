"""The arrays in a MATLAB v5 file.

SciPy's reader crashes the process on some damaged files, and copies every array into memory.
"""

import math
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.errors import InputError
from hsiscope.formats.files import array_to_decode_into, map_array

MAX_STRUCT_DEPTH = 4

type Bytes = NDArray[np.uint8]

_HEADER_BYTES = 128
_MATRIX, _COMPRESSED, _UTF8 = 14, 15, 16
_DTYPES = {
    1: "i1",
    2: "u1",
    3: "i2",
    4: "u2",
    5: "i4",
    6: "u4",
    7: "f4",
    9: "f8",
    12: "i8",
    13: "u8",
}
_STRUCT_CLASS, _TEXT_CLASS, _NUMBER_CLASSES = 2, 4, range(6, 16)
_COMPLEX_FLAG = 0x800
# Deflate expands a piece by at most a thousand times.
_PIECE_BYTES = 2**16


def read_v5(path: Path, *, with_compressed: bool = True) -> dict[str, Any]:
    """Real arrays, UTF-8 text as a 0-D array, and single structs as dictionaries of these."""
    whole = map_array(path, np.uint8, [path.stat().st_size], 0)
    order = {b"IM": "<", b"MI": ">"}[whole[_HEADER_BYTES - 2 : _HEADER_BYTES].tobytes()]
    variables = {}
    for kind, data in _elements(whole[_HEADER_BYTES:], order):
        if kind == _COMPRESSED and with_compressed:
            kind, data = next(_elements(_inflated(data, order), order))
        if kind == _MATRIX:
            name, variables[name] = _matrix(data, order, 0)
    return variables


def _elements(data: Bytes, order: str) -> Iterator[tuple[int, Bytes]]:
    at = 0
    while len(data) - at >= 8:
        kind, size = data[at : at + 8].view(f"{order}u4").tolist()
        if kind >> 16:  # four bytes or fewer, packed into the tag
            yield kind & 0xFFFF, data[at + 4 : at + 8][: kind >> 16]
            at += 8
            continue
        if not kind:
            raise ValueError(f"a variable has no type at byte {at:,}")
        if size > len(data) - at - 8:
            raise InputError(
                f"It is truncated or damaged: a variable of {size:,} bytes has only "
                f"{len(data) - at - 8:,}. Copy the file again from its source."
            )
        yield kind, data[at + 8 : at + 8 + size]
        at += 8 + size + (0 if kind == _COMPRESSED else -size % 8)


def _matrix(data: Bytes, order: str, depth: int) -> tuple[str, Any]:
    """Its name and value, which is None for a kind that is not read."""
    if not len(data):
        return "", None
    parts = _elements(data, order)
    flags = int(next(parts)[1].view(f"{order}u4")[0])
    array_class = flags & 0xFF
    if array_class not in (_STRUCT_CLASS, _TEXT_CLASS, *_NUMBER_CLASSES) or flags & _COMPLEX_FLAG:
        return "", None
    shape = next(parts)[1].view(f"{order}u4").tolist()
    name = next(parts)[1].tobytes().decode("latin-1")
    kind, values = next(parts)
    if array_class == _TEXT_CLASS:
        return name, np.array(values.tobytes().decode()) if kind == _UTF8 else None
    if array_class in _NUMBER_CLASSES:
        return name, values.view(order + _DTYPES[kind]).reshape(shape[::-1]).T
    if math.prod(shape) != 1 or depth >= MAX_STRUCT_DEPTH:
        return name, None
    fields = next(parts)[1].view(f"S{values.view(f'{order}u4')[0]}")
    return name, {
        field.split(b"\0")[0].decode("latin-1"): _matrix(value, order, depth + 1)[1]
        for field, (_, value) in zip(fields, parts, strict=True)
    }


def _inflated(data: Bytes, order: str) -> Bytes:
    tag = zlib.decompressobj().decompress(data[:_PIECE_BYTES].tobytes(), 8)
    size = 8 + int(np.frombuffer(tag, f"{order}u4")[1])
    inflated, stream, at = array_to_decode_into([size], np.uint8), zlib.decompressobj(), 0
    for start in range(0, len(data), _PIECE_BYTES):
        piece = np.frombuffer(stream.decompress(data[start : start + _PIECE_BYTES].data), np.uint8)
        inflated[at : at + len(piece)] = piece
        at += len(piece)
    if at != size or not stream.eof:
        raise ValueError("a compressed variable ends early")
    return inflated
