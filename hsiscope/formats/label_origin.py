"""Whether a file says that a model made its labels, as `LabelImage.by_model` does."""

import re
from collections.abc import Mapping
from typing import Any

BY_MODEL = "by_model"

# Release 0.1.0 did not store the fact, but named the model among the origins in `source`.
_MODEL_AS_SOURCE = re.compile(r"(^| \+ )(model |quick classifier|corrected prediction)")
_MODELS_LAYERS = ("prediction", "correction")


def is_by_model(notes: Mapping[Any, Any]) -> bool:
    """From hsiscope's notes in a label TIFF, a PNG or GeoJSON."""
    if BY_MODEL in notes:
        return notes[BY_MODEL] in (True, "True")
    return "prediction" in notes or bool(_MODEL_AS_SOURCE.search(notes.get("source", "")))


def is_layer_by_model(layer: str, own: Mapping[str, Any]) -> bool:
    """From hsiscope's metadata in an OME-TIFF or MATLAB export."""
    return layer in own.get("layers", ()) and layer in (*_MODELS_LAYERS, *own.get(BY_MODEL, ()))
