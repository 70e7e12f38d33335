"""The OME-TIFF that a sweep is recorded into, readable at every moment of its writing.

The file is laid out whole before the first band. Each band's counts are written, then its row in
a ledger held in a private TIFF tag: wavelength and exposure as read back, and a CRC-32. Sealing
rewrites the OME-XML from the ledger. A file that was never sealed opens with the bands whose
checksums hold, so a band that was not written never reads as data.
"""

import os
import shutil
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from hsiscope.core.cube import CubeInfo
from hsiscope.core.errors import InputError, StudyError
from hsiscope.formats.ome_tiff import REFERENCE_IMAGES, lay_out
from hsiscope.formats.ome_xml import OmeImage, ome_xml
from hsiscope.formats.orientation_tag import turn_remarks
from hsiscope.formats.own_metadata import stored_cube
from hsiscope.formats.source import Hints, Place, Source, bands_first
from hsiscope.formats.tiff_stack import TiffStack, open_tiff, read_tiff

_COUNTS = np.dtype("<u2")
_LEDGER_TAG = 65100
_LEDGER_COLUMNS = 3
# Spreading the flushes keeps the one that ends the sweep short.
_BYTES_BETWEEN_FLUSHES = 32 * 2**20
_SPARE_BYTES = 64 * 2**20


class ScanWriter:
    """Records bands in order. Leaving its `with` block seals what was taken, whole or not."""

    def __init__(
        self, path: Path, shape: tuple[int, int, int], info: CubeInfo, extras: Mapping[str, Any]
    ) -> None:
        self.path = path
        self._shape, self._info, self._extras = shape, info, extras
        self._ledger: list[tuple[float, float, int]] = []
        self._band_bytes = shape[1] * shape[2] * _COUNTS.itemsize
        self._xml = _scan_xml(shape, replace(info, complete=False), {**extras, "recording": True})
        empty_ledger = (_LEDGER_TAG, "d", shape[0] * _LEDGER_COLUMNS, [0.0] * shape[0] * 3, True)
        with self._disk_faults():
            path.parent.mkdir(parents=True, exist_ok=True)
            _require_room(path.parent, shape[0] * self._band_bytes)
            (self._data_offset,) = lay_out(path, [(shape, _COUNTS)], self._xml, [empty_ledger])
            with tifffile.TiffFile(path) as tiff:
                self._ledger_offset = tiff.pages.first.tags[_LEDGER_TAG].valueoffset
            self._file = path.open("r+b")

    @property
    def bands_committed(self) -> int:
        return len(self._ledger)

    @property
    def complete(self) -> bool:
        return self.bands_committed == self._shape[0]

    def append(self, counts: NDArray[np.uint16], wavelength_nm: float, exposure_ms: float) -> None:
        """Commit the next band. Once this returns, it survives the process being killed."""
        index = self.bands_committed
        data = np.ascontiguousarray(counts, _COUNTS).data
        entry = (wavelength_nm, exposure_ms, zlib.crc32(data))
        row = np.array(entry, "<f8")
        with self._disk_faults():
            self._file.seek(self._data_offset + index * self._band_bytes)
            self._file.write(data)
            self._file.seek(self._ledger_offset + index * row.nbytes)
            self._file.write(row.data)
            self._file.flush()
        self._ledger.append(entry)

    def flush_if_due(self) -> None:
        """Push bands to the disk now and then. Slow, so call it after passing a band on."""
        bands_between = max(_BYTES_BETWEEN_FLUSHES // self._band_bytes, 1)
        if self.bands_committed % bands_between == 0:
            with self._disk_faults():
                os.fsync(self._file.fileno())

    def __enter__(self) -> ScanWriter:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        try:
            with self._disk_faults():
                with self._file:
                    os.fsync(self._file.fileno())
                if self._ledger:
                    self._seal()
        except StudyError:
            # An unsealed file still opens, and the first fault is the one worth reporting.
            if error_type is None:
                raise

    def _seal(self) -> None:
        info = _as_committed(self._info, np.array(self._ledger), self._shape[0])
        shape = (self.bands_committed, *self._shape[1:])
        xml = _scan_xml(shape, info, self._extras)
        # Longer text is appended and then pointed to, so the old stays valid until the last write.
        xml = xml.replace("</OME>", " " * max(len(self._xml) - len(xml) + 16, 0) + "</OME>")
        with self.path.open("r+b") as file:
            with tifffile.TiffFile(file) as tiff:
                tiff.pages.first.tags["ImageDescription"].overwrite(xml.encode(), erase=False)
            file.flush()
            os.fsync(file.fileno())

    @contextmanager
    def _disk_faults(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StudyError(
                f"Cannot write to the disk that holds {self.path.parent}: "
                f"{error.strerror or error}. Free some space or use a study on another disk."
            ) from error


def read_tiff_cube(path: Path, hints: Hints, while_recording: bool) -> Source:
    """Any TIFF stack as a cube. `while_recording` gives a sweep under way at its planned size."""
    stack = read_tiff(path, hints.variable)
    if stack.extras.get("recording"):
        planned = replace(stack, info=replace(stack.info, complete=True))
        stack = planned if while_recording else _committed_part(path, stack)
    own = {name: value for name, value in stack.extras.items() if name not in vars(stack.info)}
    remarks = turn_remarks(stack.turn)
    is_told = not own and hints.band_axis is not None
    if stack.band_axis is None or is_told:
        array, axis = bands_first(stack.array, hints, usual_axis=0)
        info = stack.info if axis == stack.band_axis else CubeInfo()
        return Source(stored_cube(array, own, info), (path,), band_axis=axis, remarks=remarks)
    references = [Place(path.parent / each) for each in own.get("references", ())]
    references += [Place(path, each) for each in REFERENCE_IMAGES if each in own.get("images", ())]
    cube = stored_cube(np.moveaxis(stack.array, stack.band_axis, 0), own, stack.info)
    return Source(cube, (path,), tuple(references), remarks=remarks)


def _committed_part(path: Path, stack: TiffStack) -> TiffStack:
    """Of a file that was never sealed, the bands that were safely written."""
    with open_tiff(path) as tiff:
        ledger = np.reshape(tiff.pages.first.tags[_LEDGER_TAG].value, (-1, _LEDGER_COLUMNS))
    count = 0
    for counts, (wavelength_nm, _, checksum) in zip(stack.array, ledger, strict=True):
        if not wavelength_nm or zlib.crc32(counts.data) != checksum:
            break
        count += 1
    if not count:
        raise InputError(f"{path.name} is a scan that stopped before its first band.")
    info = _as_committed(stack.info, ledger[:count], len(ledger))
    return replace(stack, array=stack.array[:count], info=info)


def first_bands(info: CubeInfo, count: int) -> CubeInfo:
    """`info` with every per-band list cut to its first `count` entries."""
    per_band = ("wavelengths_nm", "exposures_ms", "tile_reflectance", "band_shifts_px")
    cut = {name: (values := getattr(info, name)) and values[:count] for name in per_band}
    return replace(info, **cut)


def _scan_xml(shape: tuple[int, int, int], info: CubeInfo, extras: Mapping[str, Any]) -> str:
    return ome_xml([OmeImage(None, shape, _COUNTS, info, extras)])


def _as_committed(planned: CubeInfo, ledger: NDArray[np.float64], planned_bands: int) -> CubeInfo:
    return replace(
        first_bands(planned, len(ledger)),
        wavelengths_nm=tuple(ledger[:, 0].tolist()),
        exposures_ms=tuple(ledger[:, 1].tolist()),
        complete=len(ledger) == planned_bands,
    )


def _require_room(folder: Path, needed_bytes: int) -> None:
    free_bytes = shutil.disk_usage(folder).free
    if free_bytes < needed_bytes + _SPARE_BYTES:
        raise StudyError(
            f"The disk that holds {folder} has {free_bytes / 1e6:.0f} MB free, and this sweep "
            f"needs {(needed_bytes + _SPARE_BYTES) / 1e6:.0f} MB. Free some space first."
        )
