"""TIVITA `*_SpecCube.dat`: three big-endian sizes, then float32 reflectance."""

import math
import struct
from pathlib import Path

import numpy as np

from hsiscope.core.cube import CubeInfo, StoredCube
from hsiscope.core.errors import InputError
from hsiscope.formats.files import map_array
from hsiscope.formats.source import Hints, Source

_HEADER = struct.Struct(">3I")
_WAVELENGTHS_NM = tuple(np.linspace(500, 1000, 100).round(6).tolist())


def is_tivita(path: Path) -> bool:
    """There is no magic number, and ENVI uses `.dat` too, so the name or the size must say so."""
    if path.name.lower().endswith("speccube.dat"):
        return True
    return path.suffix.lower() == ".dat" and _described_bytes(path) == path.stat().st_size


def read_tivita(path: Path, hints: Hints) -> Source:
    described, size = _described_bytes(path), path.stat().st_size
    if size > described:
        raise InputError(f"It has {size:,} bytes, but its header describes {described:,}.")
    shape = _sizes(path)
    stored = map_array(path, ">f4", shape, _HEADER.size)[:, ::-1].T  # y runs bottom to top
    is_usual = len(stored) == len(_WAVELENGTHS_NM) and hints.bands is None
    info = CubeInfo(_WAVELENGTHS_NM if is_usual else None, kind="reflectance")
    remark = "TIVITA files hold no wavelengths: 100 even steps from 500 to 1000 nm are used."
    return Source(StoredCube(stored, info), (path,), remarks=(remark,) * is_usual)


def _sizes(path: Path) -> tuple[int, ...]:
    with path.open("rb") as file:
        return _HEADER.unpack(file.read(_HEADER.size).ljust(_HEADER.size, b"\0"))


def _described_bytes(path: Path) -> int:
    return _HEADER.size + 4 * math.prod(_sizes(path))
