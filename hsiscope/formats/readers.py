"""Telling what kind of cube a file or a folder is, and reading it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from hsiscope.core.errors import InputError
from hsiscope.formats import capture, envi, tiff_stack, tivita
from hsiscope.formats.band_folder import band_files, read_band_folder
from hsiscope.formats.files import reading
from hsiscope.formats.im3 import read_im3
from hsiscope.formats.matlab import read_matlab
from hsiscope.formats.npy import read_npy_cube
from hsiscope.formats.scan_file import read_tiff_cube
from hsiscope.formats.source import Hints, Place, Source

_BY_SUFFIX = {
    ".npy": ("a NumPy array of numbers", read_npy_cube),
    ".mat": ("a MATLAB file", read_matlab),
    ".im3": ("an .im3 file", read_im3),
}


def read_source(path: Path, hints: Hints, *, while_recording: bool = False) -> Source:
    """Open a cube of any format, without calibrating it."""
    if path.is_dir():
        return _read_folder(path, hints)
    suffix = path.suffix.lower()
    if suffix in _BY_SUFFIX:
        expected, read = _BY_SUFFIX[suffix]
        with reading(path, expected):
            return read(path, hints)
    with reading(path, "a cube"):
        if suffix in tiff_stack.SUFFIXES:
            return read_tiff_cube(path, hints, while_recording)
        header = envi.find_header(path)
        if header is None and tivita.is_tivita(path):
            return tivita.read_tivita(path, hints)
        if header is None:
            raise InputError(
                "It is not a cube that hsiscope reads: ENVI with its .hdr beside it, TIFF, "
                "MATLAB, .npy, .im3, TIVITA .dat, a capture folder, or a folder of band images."
            )
    return _with_references(envi.read_envi(path, hints), capture.captured_references(header))


def cubes_in(folder: Path) -> list[Path]:
    """One file for each cube or reference that lies directly in a folder, going by names."""
    files = [each for each in sorted(folder.iterdir()) if each.name[0] != "." and each.is_file()]
    return [
        each
        for each in files
        if each.suffix.lower() in (".hdr", *tiff_stack.SUFFIXES, *_BY_SUFFIX)
        or (each.suffix.lower() == ".dat" and not envi.find_header(each) and tivita.is_tivita(each))
    ]


def main_file(path: Path) -> Path:
    """The header for either half of an ENVI pair, and otherwise the path itself."""
    is_whole = path.is_dir() or path.suffix.lower() in (*tiff_stack.SUFFIXES, *_BY_SUFFIX)
    return path if is_whole else envi.find_header(path) or path


def distinct_cubes(paths: Sequence[Path]) -> list[Path]:
    """Of files picked together, one for each cube: not both of a pair, and not the references."""
    distinct = list(dict.fromkeys(map(main_file, paths)))
    return [each for each in distinct if not capture.is_side_file(each)] or distinct


def is_band_folder(folder: Path) -> bool:
    """Pictures beside a cube of another format are its previews, not bands."""
    only_tiffs = all(each.suffix.lower() in tiff_stack.SUFFIXES for each in cubes_in(folder))
    return only_tiffs and bool(band_files(folder))


def likely_references(path: Path) -> tuple[Path, Path] | None:
    """The one dark and one white file beside a cube."""
    others = cubes_in(path.parent)
    darks, whites = ([e for e in others if word in e.name.lower()] for word in ("dark", "white"))
    is_reference = any(each.stem == path.stem for each in darks + whites)
    return (darks[0], whites[0]) if len(darks) == len(whites) == 1 and not is_reference else None


def _read_folder(folder: Path, hints: Hints) -> Source:
    cubes = capture.specim_cubes(folder)
    if not cubes and is_band_folder(folder):
        return read_band_folder(band_files(folder))
    cubes = cubes or [each for each in cubes_in(folder) if not capture.is_side_file(each)]
    if len(cubes) != 1:
        names = ", ".join([each.name for each in cubes[:4]] + ["…"] * (len(cubes) > 4))
        raise InputError(
            f"{folder} holds {len(cubes)} cubes ({names}). Open one of them."
            if cubes
            else f"{folder} is not a study, a capture folder or a folder of band images."
        )
    source = read_source(cubes[0], hints)
    if source.references or not (pair := likely_references(cubes[0])):
        return source
    return _with_references(source, list(pair))


def _with_references(source: Source, pair: list[Path | None]) -> Source:
    if source.cube.info.kind == "reflectance" or not any(pair):
        return source
    if not all(pair):
        remark = (
            f"Its {'white' if pair[0] else 'dark'} reference is missing, so it is uncalibrated."
        )
        return replace(source, remarks=(*source.remarks, remark))
    return replace(source, references=tuple(Place(each) for each in pair if each))
