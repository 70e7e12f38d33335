"""The JSON in which hsiscope keeps what a container format has no field for."""

import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from numpy.typing import NDArray

from hsiscope.core.cube import CubeInfo, StoredCube
from hsiscope.formats.files import require_version

FORMAT_VERSION = 1


def own_json(values: Mapping[str, Any]) -> str:
    return json.dumps({"version": FORMAT_VERSION, **values})


def parse_own(text: str | None) -> dict[str, Any]:
    """Empty for a file from another program."""
    own: dict[str, Any] = json.loads(text or "{}")
    require_version(own.get("version", 1), FORMAT_VERSION)
    return own


def info_to_json(info: CubeInfo, *, without: tuple[str, ...] = ()) -> dict[str, Any]:
    return {name: value for name, value in asdict(info).items() if name not in without}


def amended_info(info: CubeInfo, own: Mapping[str, Any]) -> CubeInfo:
    """`info`, with each field that `own` holds."""
    return replace(info, **{name: _tupled(own[name]) for name in asdict(info) if name in own})


def decoding_to_json(cube: StoredCube) -> dict[str, Any]:
    """What it takes to read the cube's values from its numbers as stored."""
    return {"scale": cube.scale, "ignore_value": cube.ignore_value, "bad_bands": cube.bad_bands}


def stored_cube(
    array: NDArray[Any], own: Mapping[str, Any], info: CubeInfo | None = None
) -> StoredCube:
    return StoredCube(
        array,
        amended_info(info or CubeInfo(), own),
        own.get("scale", 1.0),
        own.get("ignore_value"),
        tuple(own.get("bad_bands", ())),
    )


def _tupled(value: Any) -> Any:
    return tuple(map(_tupled, value)) if isinstance(value, list) else value
