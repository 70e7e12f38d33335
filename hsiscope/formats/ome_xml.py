"""OME-XML: standard fields for other tools, and one JSON annotation for what OME has no field."""

import math
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from hsiscope.core.cube import CubeInfo
from hsiscope.core.wavelengths import PLAUSIBLE_NM
from hsiscope.formats.own_metadata import amended_info, info_to_json, own_json, parse_own
from hsiscope.formats.source import wavelengths_in_names

_KEY = "hsiscope"
_STANDARD_FIELDS = ("wavelengths_nm", "pixel_size_um", "exposures_ms")
_LENGTHS_NM = {"m": 1e9, "cm": 1e7, "mm": 1e6, "µm": 1e3, "um": 1e3, "nm": 1.0, "Å": 0.1}
_TIMES_MS = {"s": 1e3, "ms": 1.0, "µs": 1e-3}


@dataclass(frozen=True)
class OmeImage:
    """A cube, which has `info`, or an image that goes with one. The first needs no name."""

    name: str | None
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    info: CubeInfo | None = None
    extras: Mapping[str, Any] = field(default_factory=dict)


def ome_xml(images: Sequence[OmeImage]) -> str:
    info = images[0].info or CubeInfo()
    size_um = info.pixel_size_um
    values = "reflectance" if info.kind == "reflectance" else "values as stored"
    # tifffile's default UUID is made from the time and the computer's network address.
    ome = tifffile.OmeXml(Creator="hsiscope", UUID=str(uuid.uuid4()))
    for image in images:
        *planes, rows, cols = image.shape
        ome.addimage(
            image.dtype,
            (math.prod(planes), rows, cols),
            (math.prod(planes), 1, 1, rows, cols, 1),
            axes="CYX",
            Name=image.name or "simulated " * info.simulated + values,
            **({} if size_um is None else {"PhysicalSizeX": size_um, "PhysicalSizeY": size_um}),
            **(_cube_fields(image.info, image.extras) if image.info else {}),
        )
    return ome.tostring(declaration=True)


def parse_cube_xml(xml: str, bands: int, index: int = 0) -> tuple[CubeInfo, dict[str, Any]]:
    """What any OME-XML says of one image, and hsiscope's own annotation on it if there is one."""
    root = ElementTree.fromstring(xml)
    image = root.findall("{*}Image")[index]
    linked = {each.get("ID") for each in image.findall("{*}AnnotationRef")}
    texts = (
        each.findtext(f".//{{*}}M[@K='{_KEY}']")
        for each in root.iterfind(".//{*}MapAnnotation")
        if each.get("ID") in linked
    )
    own = parse_own(next(filter(None, texts), None))
    pixels = image.findall("{*}Pixels")[0]

    def per_band(tag: str, name: str, units: dict[str, float], default: str) -> Any:
        values = [_quantity(each, name, units, default) for each in pixels.findall("{*}" + tag)]
        return tuple(values) if len(values) == bands and all(values) else None

    wavelengths_nm = per_band("Channel", "EmissionWavelength", _LENGTHS_NM, "nm")
    if not (
        wavelengths_nm and all(PLAUSIBLE_NM[0] <= v <= PLAUSIBLE_NM[1] for v in wavelengths_nm)
    ):
        names = [each.get("Name", "") for each in pixels.findall("{*}Channel")]
        wavelengths_nm = wavelengths_in_names(names) if len(names) == bands else None
    width_nm, height_nm = (_quantity(pixels, f"PhysicalSize{a}", _LENGTHS_NM, "µm") for a in "XY")
    is_square = width_nm and height_nm and math.isclose(width_nm, height_nm, rel_tol=0.01)
    info = CubeInfo(
        wavelengths_nm=wavelengths_nm,
        pixel_size_um=round(width_nm / 1000, 12) if width_nm and is_square else None,
        exposures_ms=per_band("Plane", "ExposureTime", _TIMES_MS, "s"),
    )
    return amended_info(info, own), own


def _cube_fields(info: CubeInfo, extras: Mapping[str, Any]) -> dict[str, Any]:
    own = {**info_to_json(info, without=_STANDARD_FIELDS), **extras}
    fields: dict[str, Any] = {"MapAnnotation": {_KEY: own_json(own)}}
    if info.wavelengths_nm:
        fields["Channel"] = {
            "Name": [f"{value:g} nm" for value in info.wavelengths_nm],
            "EmissionWavelength": list(info.wavelengths_nm),
            "EmissionWavelengthUnit": ["nm"] * len(info.wavelengths_nm),
        }
    if info.exposures_ms:
        fields["Plane"] = {
            "ExposureTime": list(info.exposures_ms),
            "ExposureTimeUnit": ["ms"] * len(info.exposures_ms),
        }
    return fields


def _quantity(
    element: ElementTree.Element, name: str, units: dict[str, float], default_unit: str
) -> float | None:
    value = float(element.get(name, 0)) * units.get(element.get(name + "Unit", default_unit), 0)
    return round(value, 9) if 0 < value < math.inf else None
