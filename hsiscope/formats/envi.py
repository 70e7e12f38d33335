"""ENVI cubes and classification images: a text header beside a flat binary file."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.cube import Cube, CubeInfo, StoredCube
from hsiscope.core.errors import InputError, Unstated
from hsiscope.core.labels import Classes, LabelClass, LabelImage, Role
from hsiscope.core.progress import Progress
from hsiscope.core.typehints import choices_of
from hsiscope.core.wavelengths import Wavelengths, checked_wavelengths
from hsiscope.formats.envi_header import EnviHeader, header_text
from hsiscope.formats.files import beside, map_array, reading, require_new, require_version, writing
from hsiscope.formats.planes import write_planes
from hsiscope.formats.source import Hints, Source, evident_nanometres

FORMAT_VERSION = 1

LAYERS = ("labels", "prediction")

_DATA_SUFFIXES = (".img", "", ".dat", ".raw", ".bin", ".bil", ".bip", ".bsq")
_DTYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4", 14: "i8", 15: "u8"}
_AXES_ON_DISK = {"bsq": (0, 1, 2), "bil": (1, 0, 2), "bip": (1, 2, 0)}
_EXPOSURE_KEYS = ("integration time", "tint", "exposure time", "exposure", "shutter")
_UNITS_NM = {"nm": 1, "nanom": 1, "um": 1000, "µm": 1000, "μm": 1000, "micro": 1000}


def find_header(path: Path) -> Path | None:
    """The header of the pair that `path` is either half of."""
    if path.suffix.lower() == ".hdr":
        return path
    return next(iter(beside(path, [path.name + ".hdr", path.stem + ".hdr"])), None)


def data_files(header_path: Path) -> list[Path]:
    """The files beside a header that could be its data."""
    return beside(header_path, [header_path.stem + suffix for suffix in _DATA_SUFFIXES])


def read_envi(path: Path, hints: Hints) -> Source:
    """Open either file of a pair."""
    header_path = find_header(path) or path
    with reading(header_path, "an ENVI header"):
        header = EnviHeader.read(header_path)
        require_version(header.whole_number("hsiscope version", 1), FORMAT_VERSION)
        stored, data_path = _map_data(header, header_path, None if path == header_path else path)
        stated_scale = header.number("reflectance scale factor")
        scale = 1 if stated_scale is None else stated_scale
        is_reflectance = (
            header.text("hsiscope values") == "reflectance"
            or header_path.name.startswith("REFLECTANCE_")  # as Specim names its results
            or scale != 1
        )
        info = CubeInfo(
            wavelengths_nm=_wavelengths_nm(header, len(stored), may_be_wrong=bool(hints.bands)),
            pixel_size_um=header.number("hsiscope pixel size um"),
            kind="reflectance" if is_reflectance else "stored",
            simulated=header.text("hsiscope simulated") == "True",
            complete=header.text("hsiscope complete") != "False",
            exposures_ms=_exposures_ms(header, len(stored)),
        )
        ignored, bad_bands = header.number("data ignore value"), _bad_bands(header, len(stored))
        cube = StoredCube(stored, info, scale, ignored, bad_bands)
    is_line_scan = header.text("interleave").lower() != "bsq"
    return Source(cube, (header_path, data_path), is_line_scan=is_line_scan)


def read_envi_classes(header_path: Path) -> Classes | None:
    """The classes that a classification header names, if it does."""
    with reading(header_path, "an ENVI header"):
        header = EnviHeader.read(header_path)
        roles: list[Any] = header.items("hsiscope class roles")
        lookup = [int(level) for level in header.numbers("class lookup")]
        classes = []
        for code, name in sorted(header.class_names().items()):
            if code and not roles:
                classes.append(LabelClass.named(code, name))
            elif code and roles[code] in choices_of(Role):
                red, green, blue = lookup[3 * code : 3 * code + 3]
                classes.append(LabelClass(code, name, roles[code], (red, green, blue)))
        return tuple(classes) or None


def is_by_model(header_path: Path) -> bool:
    """Whether it is a layer that hsiscope exported and that may be a model's work."""
    with reading(header_path, "an ENVI header"):
        header = EnviHeader.read(header_path)
    if stated := header.text("hsiscope by model"):
        return stated == "True"
    # In the first release only a layer's name told, so one that was renamed may be either.
    is_own_layer = bool(header.text("hsiscope class roles"))
    return is_own_layer and not header_path.name.lower().endswith(".labels.hdr")


def layer_headers(header_path: Path) -> dict[str, Path]:
    """The label layers that were exported with a cube, and never those of another export."""
    with reading(header_path, "an ENVI header"):
        layers = EnviHeader.read(header_path).items("hsiscope layers")
    paths = {layer: _layer_header(header_path, layer) for layer in LAYERS if layer in layers}
    return {layer: path for layer, path in paths.items() if path.is_file()}


def _layer_header(header_path: Path, layer: str) -> Path:
    return header_path.with_name(f"{header_path.stem}.{layer}.hdr")


def envi_paths(header_path: Path, layers: Sequence[str]) -> list[Path]:
    """The data file and header of each label layer, then of the cube."""
    headers = [*(_layer_header(header_path, layer) for layer in layers), header_path]
    return [path for header in headers for path in (header.with_suffix(".img"), header)]


def write_envi(
    cube: Cube,
    header_path: Path,
    layers: Mapping[str, LabelImage],
    overwrite: bool,
    progress: Progress,
) -> None:
    """Write float32 BSQ, with each label layer beside it as `NAME.LAYER.hdr`."""
    bands, rows, cols = cube.shape
    info = cube.info
    common = {
        "description": ["Simulated" if info.simulated else "Exported by hsiscope"],
        "samples": cols,
        "lines": rows,
        "header offset": 0,
        "interleave": "bsq",
        "byte order": 0,
        "hsiscope version": FORMAT_VERSION,
        "hsiscope simulated": info.simulated,
        "hsiscope pixel size um": info.pixel_size_um,
    }
    cube_fields = {
        "file type": "ENVI Standard",
        "bands": bands,
        "data type": 4,
        "wavelength units": info.wavelengths_nm and "Nanometers",
        "wavelength": info.wavelengths_nm,
        "bbl": [int(b not in cube.bad_bands) for b in range(bands)] if cube.bad_bands else None,
        "integration time": info.exposures_ms,
        "hsiscope layers": list(layers) or None,
        "hsiscope values": info.kind,
        "hsiscope complete": info.complete,
    }
    # Other programs would take an earlier export's layers for this cube's.
    stale = envi_paths(header_path, [layer for layer in LAYERS if layer not in layers])[:-2]
    require_new(stale, overwrite)
    with writing(*envi_paths(header_path, list(layers)), overwrite=overwrite) as drafts:
        for labels, data in zip(layers.values(), drafts[::2], strict=False):
            data.write_bytes(labels.codes.tobytes())
        drafts[-2].touch()
        write_planes(cube, drafts[-2], 0, progress)
        own_fields = map(_classification_fields, layers.values())
        for fields, header in zip([*own_fields, cube_fields], drafts[1::2], strict=True):
            header.write_text(header_text({**common, **fields}), encoding="utf-8")
    for path in stale:
        path.unlink(missing_ok=True)


def _classification_fields(labels: LabelImage) -> dict[str, object]:
    # ENVI numbers classes by their place in these lists, so unused codes need entries too.
    by_code = {each.code: each for each in labels.classes}
    slots = [by_code.get(code) for code in range(max(by_code, default=0) + 1)]
    return {
        "file type": "ENVI Classification",
        "bands": 1,
        "data type": 1,
        "classes": len(slots),
        "class names": [each.name if each else "Unclassified" for each in slots],
        "class lookup": [level for each in slots for level in (each.colour if each else (0, 0, 0))],
        "hsiscope class roles": [each.role if each else "none" for each in slots],
        "hsiscope by model": labels.by_model,
    }


def _map_data(
    header: EnviHeader, header_path: Path, data_path: Path | None
) -> tuple[NDArray[Any], Path]:
    shape = [header.whole_number(key) for key in ("bands", "lines", "samples")]
    data_type = header.whole_number("data type")
    if data_type not in _DTYPES:
        raise InputError(f"Data type {data_type} is not one of ENVI's real number types.")
    byte_order = header.whole_number("byte order", 0)
    if byte_order > 1:
        raise InputError(f"'byte order' must be 0 or 1, not {byte_order}.")
    dtype = np.dtype("<>"[byte_order] + _DTYPES[data_type])
    axes = _AXES_ON_DISK.get(header.text("interleave").lower())
    if axes is None:
        raise InputError(f"'interleave' is {header.text('interleave')!r}, not bsq, bil or bip.")
    offset = header.whole_number("header offset", 0)
    described = offset + math.prod(shape) * dtype.itemsize

    found = [data_path] if data_path else data_files(header_path)
    if not found:
        raise InputError(
            f"Its data file is missing. Put {header_path.stem}.img (or .dat, .raw) beside it."
        )
    data_path = next((path for path in found if path.stat().st_size == described), found[0])
    if data_path.stat().st_size > described:
        raise InputError(
            f"{data_path.name} has {data_path.stat().st_size:,} bytes, but the header describes "
            f"{described:,}. Check its samples, lines, bands and data type."
        )
    on_disk = map_array(data_path, dtype, [shape[axis] for axis in axes], offset)
    return on_disk.transpose(np.argsort(axes).tolist()), data_path


def _bad_bands(header: EnviHeader, bands: int) -> tuple[int, ...]:
    flags = header.numbers("bbl")
    if flags and len(flags) != bands:
        raise InputError(f"Its bad band list, 'bbl', has {len(flags)} entries for {bands} bands.")
    return tuple(band for band, is_good in enumerate(flags) if not is_good)


def _wavelengths_nm(header: EnviHeader, bands: int, may_be_wrong: bool) -> Wavelengths | None:
    try:
        values = header.numbers("wavelength")
        if values and len(values) != bands:
            raise InputError(f"It lists {len(values)} wavelengths for {bands} bands.")
        return _in_nanometres(header, values) if values else None
    except InputError as error:
        if may_be_wrong:
            return None
        raise Unstated(str(error), "Give the right ones with --wavelengths.") from error


def _in_nanometres(header: EnviHeader, values: list[float]) -> Wavelengths | None:
    units = header.text("wavelength units").lower()
    for prefix, unit_nm in _UNITS_NM.items():
        if units.startswith(prefix):
            return checked_wavelengths(round(value * unit_nm, 6) for value in values)
    if units not in ("", "unknown"):
        return None
    is_specim = header.text("tint") or header.text("tint1")  # which writes nm, and does not say so
    return checked_wavelengths(values) if is_specim else evident_nanometres(values)


def _exposures_ms(header: EnviHeader, bands: int) -> tuple[float, ...] | None:
    """One for the cube or one for each band. A Specim Fenix has one for each of two detectors."""
    with suppress(InputError, IndexError, OverflowError, ValueError):
        key = next((key for key in _EXPOSURE_KEYS if header.text(key)), None)
        if key is None:
            second_ms, split = header.numbers("tint2")[0], int(header.numbers("vimg1")[1])
            values = [header.numbers("tint1")[0]] * min(split, bands)
            values += [second_ms] * (bands - len(values))
        else:
            values = header.numbers(key)
        values = values * bands if len(values) == 1 else values
        if len(values) == bands and all(0 < value < math.inf for value in values):
            return tuple(values)
    return None
