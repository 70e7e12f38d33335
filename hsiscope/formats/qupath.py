"""GeoJSON as QuPath reads and writes it."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import shapely
from shapely.geometry import mapping, shape

from hsiscope.core.labels import LabelClass, classes_from_json, classes_to_json
from hsiscope.formats.files import read_text, reading, require_version
from hsiscope.formats.label_origin import BY_MODEL, is_by_model
from hsiscope.formats.outlines import UNCLASSIFIED, Outline, Outlines, area_of, keep_areas

FORMAT_VERSION = 1

# QuPath drops the `hsiscope` member, but from 0.5 on it keeps each annotation's metadata.
_MARK = f"hsiscope_{BY_MODEL}"


def read_qupath(path: Path) -> Outlines:
    """Read a collection, an array of features, one feature or a bare geometry."""
    with reading(path, "QuPath GeoJSON"):
        document = json.loads(read_text(path))
        own = document.get("hsiscope", {}) if isinstance(document, dict) else {}
        require_version(own.get("version", 0), FORMAT_VERSION)
        features = list(_features(document))
        return keep_areas(
            [Outline(_class_name(properties), area_of(shape(of))) for of, properties in features],
            classes_from_json(own.get("classes", ())),
            is_by_model(own) or any(_is_marked(properties) for _, properties in features),
        )


def write_qupath(
    path: Path,
    areas: Mapping[LabelClass, shapely.MultiPolygon],
    notes: Mapping[str, Any],
    by_model: bool,
) -> None:
    """One annotation for each class. QuPath passes over the `hsiscope` member and its `notes`."""
    features = [
        {
            "type": "Feature",
            "geometry": mapping(area),
            "properties": {
                "objectType": "annotation",
                "classification": {"name": each.name, "color": each.colour},
                **({"metadata": {_MARK: "true"}} if by_model else {}),
            },
        }
        for each, area in areas.items()
        if not area.is_empty
    ]
    own = {"version": FORMAT_VERSION, "classes": classes_to_json(tuple(areas)), **notes}
    own[BY_MODEL] = by_model
    document = {"type": "FeatureCollection", "features": features, "hsiscope": own}
    path.write_text(json.dumps(document, separators=(",", ":")), encoding="utf-8")


def _features(node: Any) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Each geometry, with its properties."""
    if isinstance(node, list):
        for each in node:
            yield from _features(each)
    elif "features" in node:
        yield from _features(node["features"])
    elif "geometry" not in node:
        yield node, {}
    elif node["geometry"]:
        yield node["geometry"], node.get("properties") or {}


def _is_marked(properties: dict[str, Any]) -> bool:
    metadata = properties.get("metadata")
    return isinstance(metadata, dict) and _MARK in metadata


def _class_name(properties: dict[str, Any]) -> str:
    found = properties.get("classification") or {}
    if isinstance(found, dict):
        found = found.get("name") or ": ".join(found.get("names", ()))
    return str(found or properties.get("name") or "").strip() or UNCLASSIFIED
