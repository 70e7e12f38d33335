"""OME-XML: standard fields for other tools, and one JSON annotation for what OME has no field."""

import json
import math
from collections.abc import Mapping
from typing import Any
from xml.etree import ElementTree

import tifffile
from numpy.typing import DTypeLike

from hsiscope.core.cube import CubeInfo
from hsiscope.core.wavelengths import checked_wavelengths
from hsiscope.formats.files import require_version

FORMAT_VERSION = 1

_KEY = "hsiscope"
_LENGTHS_NM = {"m": 1e9, "cm": 1e7, "mm": 1e6, "µm": 1e3, "um": 1e3, "nm": 1.0, "Å": 0.1}
_TIMES_MS = {"s": 1e3, "ms": 1.0, "µs": 1e-3}


def cube_xml(
    shape: tuple[int, int, int],
    dtype: DTypeLike,
    info: CubeInfo,
    extras: Mapping[str, Any],
    label_layers: tuple[str, ...] = (),
) -> str:
    """Describe a cube and, after it, a uint8 image for each label layer."""
    bands, rows, cols = shape
    size_um = info.pixel_size_um
    common: dict[str, Any] = (
        {} if size_um is None else {"PhysicalSizeX": size_um, "PhysicalSizeY": size_um}
    )
    per_band: dict[str, Any] = {}
    if info.wavelengths_nm:
        per_band["Channel"] = {
            "Name": [f"{value:g} nm" for value in info.wavelengths_nm],
            "EmissionWavelength": list(info.wavelengths_nm),
            "EmissionWavelengthUnit": ["nm"] * bands,
        }
    if info.exposures_ms:
        per_band["Plane"] = {
            "ExposureTime": list(info.exposures_ms),
            "ExposureTimeUnit": ["ms"] * bands,
        }
    own = {
        "version": FORMAT_VERSION,
        "kind": info.kind,
        "simulated": info.simulated,
        "complete": info.complete,
        "saturation_counts": info.saturation_counts,
        "tile_reflectance": info.tile_reflectance,
        "band_shifts_px": info.band_shifts_px,
        **extras,
    }
    prefix = "simulated " if info.simulated else ""
    ome = tifffile.OmeXml(Creator="hsiscope")
    ome.addimage(
        dtype,
        shape,
        (bands, 1, 1, rows, cols, 1),
        axes="CYX",
        Name=prefix + ("reflectance" if info.kind == "reflectance" else "values as stored"),
        MapAnnotation={_KEY: json.dumps(own)},
        **common,
        **per_band,
    )
    for layer in label_layers:
        ome.addimage("uint8", (rows, cols), (1, 1, 1, rows, cols, 1), Name=layer, **common)
    return ome.tostring(declaration=True)


def parse_cube_xml(xml: str, bands: int) -> tuple[CubeInfo, dict[str, Any]]:
    """What any OME-XML says of its first image, and hsiscope's own annotation if there is one."""
    root = ElementTree.fromstring(xml)
    own = json.loads(root.findtext(f".//{{*}}M[@K='{_KEY}']") or "{}")
    require_version(own.get("version", 1), FORMAT_VERSION)
    pixels = root.findall("{*}Image/{*}Pixels")[0]

    def per_band(tag: str, name: str, units: dict[str, float], default: str) -> Any:
        values = [_quantity(each, name, units, default) for each in pixels.findall("{*}" + tag)]
        return tuple(values) if len(values) >= bands and all(values) else None

    wavelengths_nm = per_band("Channel", "EmissionWavelength", _LENGTHS_NM, "nm")
    exposures_ms = per_band("Plane", "ExposureTime", _TIMES_MS, "s")
    width_nm, height_nm = (_quantity(pixels, f"PhysicalSize{a}", _LENGTHS_NM, "µm") for a in "XY")
    is_square = width_nm and height_nm and math.isclose(width_nm, height_nm, rel_tol=0.01)
    info = CubeInfo(
        wavelengths_nm=wavelengths_nm and checked_wavelengths(wavelengths_nm),
        pixel_size_um=width_nm / 1000 if width_nm and is_square else None,
        kind=own.get("kind", "stored"),
        simulated=own.get("simulated", False),
        complete=own.get("complete", True),
        exposures_ms=exposures_ms,
        saturation_counts=own.get("saturation_counts"),
        tile_reflectance=tuple(own.get("tile_reflectance") or ()) or None,
        band_shifts_px=tuple(map(tuple, own.get("band_shifts_px") or ())) or None,
    )
    return info, own


def _quantity(
    element: ElementTree.Element, name: str, units: dict[str, float], default_unit: str
) -> float | None:
    value = float(element.get(name, 0)) * units.get(element.get(name + "Unit", default_unit), 0)
    return round(value, 9) if 0 < value < math.inf else None
