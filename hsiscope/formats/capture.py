"""Capture folders, in which a camera's software leaves a cube with its dark and white."""

import re
from pathlib import Path

from hsiscope.formats.files import beside

_REFERENCE_NAMES = (("DARKREF_{}", "WHITEREF_{}"), ("darkReference", "whiteReference"))
_NOT_A_CUBE = re.compile(r"dark|white|^gtmap$|\.(labels|prediction|probability|reasons)$", re.I)


def is_side_file(path: Path) -> bool:
    """Whether its name is that of a reference or a label image."""
    return _NOT_A_CUBE.search(path.stem) is not None


def specim_cubes(folder: Path) -> list[Path]:
    """The header of a Specim capture's raw counts, or else of the reflectance made from them."""
    for inner in ("capture", "results"):
        headers = [each for each in sorted((folder / inner).glob("*")) if _is_cube_header(each)]
        if headers:
            return headers
    return []


def captured_references(header: Path) -> list[Path | None]:
    """The dark and the white that were captured with a cube, each None if it is absent."""
    specim, helicoid = _REFERENCE_NAMES
    is_raw = re.fullmatch(r"raw(_[0-9]+)?", header.stem, re.IGNORECASE)
    names = helicoid if is_raw else specim
    return [next(iter(beside(header, [f"{n.format(header.stem)}.hdr"])), None) for n in names]


def captured_labels(header: Path) -> Path | None:
    """The label map of a HELICoiD capture."""
    return next(iter(beside(header, ["gtMap.hdr"])), None) if header.stem == "raw" else None


def _is_cube_header(path: Path) -> bool:
    is_reference = re.match(r"(dark|white|whitedark)ref_|\.", path.name, re.IGNORECASE)
    return path.suffix.lower() == ".hdr" and not is_reference
