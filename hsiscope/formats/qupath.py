"""GeoJSON as QuPath reads and writes it."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import shapely
from shapely.geometry import mapping, shape

from hsiscope.core.labels import LabelClass, classes_from_json, classes_to_json
from hsiscope.formats.files import read_text, reading, require_version
from hsiscope.formats.outlines import UNCLASSIFIED, Outline, Outlines, area_of, keep_areas

FORMAT_VERSION = 1


def read_qupath(path: Path) -> Outlines:
    """Read a collection, an array of features, one feature or a bare geometry."""
    with reading(path, "QuPath GeoJSON"):
        document = json.loads(read_text(path))
        own = document.get("hsiscope", {}) if isinstance(document, dict) else {}
        require_version(own.get("version", 0), FORMAT_VERSION)
        return keep_areas(list(_outlines(document)), classes_from_json(own.get("classes", ())))


def write_qupath(
    path: Path, areas: Mapping[LabelClass, shapely.MultiPolygon], notes: Mapping[str, Any]
) -> None:
    """One annotation for each class. QuPath passes over the `hsiscope` member and its `notes`."""
    features = [
        {
            "type": "Feature",
            "geometry": mapping(area),
            "properties": {
                "objectType": "annotation",
                "classification": {"name": each.name, "color": each.colour},
            },
        }
        for each, area in areas.items()
        if not area.is_empty
    ]
    own = {"version": FORMAT_VERSION, "classes": classes_to_json(tuple(areas)), **notes}
    document = {"type": "FeatureCollection", "features": features, "hsiscope": own}
    path.write_text(json.dumps(document, separators=(",", ":")), encoding="utf-8")


def _outlines(node: Any) -> Iterator[Outline]:
    if isinstance(node, list):
        for each in node:
            yield from _outlines(each)
    elif "features" in node:
        yield from _outlines(node["features"])
    elif "geometry" not in node:
        yield Outline(UNCLASSIFIED, area_of(shape(node)))
    elif node["geometry"]:
        yield Outline(_class_name(node.get("properties") or {}), area_of(shape(node["geometry"])))


def _class_name(properties: dict[str, Any]) -> str:
    found = properties.get("classification") or {}
    if isinstance(found, dict):
        found = found.get("name") or ": ".join(found.get("names", ()))
    return str(found or properties.get("name") or "").strip() or UNCLASSIFIED
