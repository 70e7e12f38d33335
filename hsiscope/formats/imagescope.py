"""Aperio ImageScope XML."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import shapely
from shapely import affinity

from hsiscope.core.errors import InputError
from hsiscope.formats.files import read_text, reading
from hsiscope.formats.outlines import Outline, Outlines, area_of, keep_areas

_ELLIPSE = "2"
_LINES_AND_POINTS = ("3", "4", "5")
_OTHER_VENDORS = {"ASAP_Annotations": "ASAP", "annotations": "Hamamatsu NDP.view"}


def read_imagescope(path: Path) -> Outlines:
    """One outline for each region. Negative regions cut holes in the others of their layer."""
    with reading(path, "ImageScope XML"):
        root = ElementTree.fromstring(read_text(path).lstrip())
        _require_imagescope(root)
        layers = enumerate(root.iterfind("Annotation"), 1)
        return keep_areas([each for number, layer in layers for each in _read_layer(layer, number)])


def _require_imagescope(root: ElementTree.Element) -> None:
    vendor = "HALO" if root.find(".//Vertices/V") is not None else _OTHER_VENDORS.get(root.tag)
    if vendor or root.tag != "Annotations":
        found = f"{vendor} annotations" if vendor else f"XML with the root {root.tag!r}"
        raise InputError(
            f"It holds {found}, which hsiscope does not read. Export the outlines as GeoJSON, "
            "or as Aperio ImageScope XML."
        )


def _read_layer(layer: ElementTree.Element, number: int) -> list[Outline]:
    attributes = layer.findall("Attributes/Attribute")
    candidates = [
        layer.get("Name"),
        *(each.get("Value") for each in attributes),
        *(each.get("Name") for each in attributes if each.get("Name") != "Description"),
    ]
    layer_name = next(filter(None, ((each or "").strip() for each in candidates)), "")
    regions = [(each, _area(each)) for each in layer.iterfind("Regions/Region")]
    holes = shapely.STRtree([area for each, area in regions if each.get("NegativeROA") == "1"])
    outlines = []
    for region, area in regions:
        if region.get("NegativeROA") == "1":
            continue
        # A region drawn inside a hole is an island in it.
        cutting = [hole for hole in holes.geometries[holes.query(area)] if not hole.covers(area)]
        # Either may be the class, and "tumor: not sure" must not pass for plain "tumor".
        names = dict.fromkeys(filter(None, (layer_name, region.get("Text", "").strip())))
        name = ": ".join(names) or f"Layer {layer.get('Id', number)}"
        outlines.append(Outline(name, area_of(area.difference(shapely.union_all(cutting)))))
    return outlines


def _area(region: ElementTree.Element) -> shapely.MultiPolygon:
    # ImageScope writes the decimal mark of the computer that it runs on.
    vertices = np.array(
        [
            [float(each.attrib[axis].replace(",", ".")) for axis in "XY"]
            for each in region.iterfind("Vertices/Vertex")
        ]
    )
    if len(vertices) < 2 or region.get("Type") in _LINES_AND_POINTS:
        return shapely.MultiPolygon()
    if len(vertices) > 2:  # whatever its type says: real files call freehand lines rectangles
        return area_of(shapely.Polygon(vertices))
    if region.get("Type") == _ELLIPSE:
        circle = shapely.Point(vertices.mean(axis=0)).buffer(1, quad_segs=64)
        return area_of(affinity.scale(circle, *np.ptp(vertices, axis=0) / 2))
    is_rectangle = region.get("Type") == "1"
    return area_of(shapely.box(*vertices.ravel()) if is_rectangle else shapely.Polygon())
