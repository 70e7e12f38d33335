"""Small pictures of held-out results, for a cross-validation's report."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from hsiscope.core.cube import CubeInfo, StoredCube
from hsiscope.learning.evaluation import Points
from hsiscope.learning.features import Scene
from hsiscope.learning.model_card import ModelCard
from hsiscope.spectra.overlay import overlay_rgba
from hsiscope.spectra.picture import pseudo_rgb

_HEIGHT_PX = 176
_OPACITY = 0.7
_RIGHT, _WRONG = (0, 114, 178, 230), (255, 150, 0, 255)


def result_strip(scene: Scene, card: ModelCard, pixels: Points, patches: Points) -> bytes:
    """A JPEG of the truth, the prediction, and any patches that were scored, right or wrong."""
    step = max(scene.values.shape[1] // _HEIGHT_PX, 1)
    info = CubeInfo(wavelengths_nm=card.wavelengths_nm, kind=card.input_kind)
    colour, _ = pseudo_rgb(StoredCube(scene.values[:, ::step, ::step], info))
    size = (max(round(_HEIGHT_PX * colour.shape[1] / colour.shape[0]), 1), _HEIGHT_PX)
    tissue = Image.fromarray(colour).resize(size).convert("RGBA")
    layers = [
        overlay_rgba(pixels.truth, hatch_unlabelled=False),
        overlay_rgba(pixels.predicted, hatch_unlabelled=True),
    ]
    if patches.truth.codes.any():
        layers.append(right_and_wrong(patches))
    strip = Image.new("RGB", (size[0] * len(layers), size[1]))
    for place, layer in enumerate(layers):
        faded = (layer * [1, 1, 1, _OPACITY]).astype(np.uint8)
        overlay = Image.fromarray(faded).resize(size, Image.Resampling.NEAREST)
        strip.paste(Image.alpha_composite(tissue, overlay), (place * size[0], 0))
    buffer = io.BytesIO()
    strip.save(buffer, "JPEG", quality=85)
    return buffer.getvalue()


def right_and_wrong(patches: Points) -> NDArray[np.uint8]:
    """Halicek's map as RGBA, in blue and orange where the paper has red and yellow or blue."""
    truth = patches.truth.codes
    verdicts = (truth > 0) * (1 + (patches.predicted.codes != truth))
    palette = np.array([(0, 0, 0, 0), _RIGHT, _WRONG], np.uint8)
    return np.asarray(palette[verdicts])
