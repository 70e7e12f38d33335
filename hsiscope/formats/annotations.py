"""What an exported cube carries besides its values, as named images and JSON."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.labels import LabelImage, classes_from_json, classes_to_json
from hsiscope.core.prediction import Prediction
from hsiscope.formats.files import reading
from hsiscope.formats.label_origin import BY_MODEL, is_layer_by_model
from hsiscope.formats.matlab import read_matlab_images
from hsiscope.formats.ome_tiff import read_ome_images
from hsiscope.formats.tiff_stack import SUFFIXES

ANNOTATED_SUFFIXES = (*SUFFIXES, ".mat")


@dataclass(frozen=True, eq=False)
class Annotations:
    """Each part may be absent.

    Attributes:
        layers: `labels` and `prediction`.
        prediction: The whole of the prediction whose decision is that layer.
        notes: Plain JSON, such as `margins` and `provenance`.
    """

    layers: Mapping[str, LabelImage] = field(default_factory=dict)
    prediction: Prediction | None = None
    notes: Mapping[str, Any] = field(default_factory=dict)

    def images(self) -> dict[str, NDArray[Any]]:
        images: dict[str, NDArray[Any]] = {name: each.codes for name, each in self.layers.items()}
        if made := self.prediction:
            images |= {"probability": made.probabilities, "reasons": made.reasons}
        return images

    def to_json(self) -> dict[str, Any]:
        return {
            "layers": {name: classes_to_json(each.classes) for name, each in self.layers.items()},
            BY_MODEL: [name for name, each in self.layers.items() if each.by_model],
            "prediction": self.prediction and self.prediction.facts(),
            "notes": self.notes,
        }


def read_annotations(path: Path) -> Annotations:
    """From an OME-TIFF or a MATLAB file. One from another program has none."""
    images, own = (read_matlab_images if path.suffix.lower() == ".mat" else read_ome_images)(path)
    with reading(path, "an annotated cube"):
        layers = {
            name: LabelImage(
                np.ascontiguousarray(images[name]),
                classes_from_json(classes),
                is_layer_by_model(name, own),
            )
            for name, classes in own.get("layers", {}).items()
        }
        prediction = None
        if facts := own.get("prediction"):
            reasons = np.ascontiguousarray(images["reasons"])
            probabilities = np.ascontiguousarray(images["probability"]).reshape(-1, *reasons.shape)
            prediction = Prediction.from_facts(layers["prediction"], probabilities, reasons, facts)
        return Annotations(layers, prediction, own.get("notes", {}))
