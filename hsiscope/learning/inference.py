"""Applying a model to a cube."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch.nn import functional

from hsiscope.core.cube import Cube, Values
from hsiscope.core.errors import ModelError
from hsiscope.core.labels import UNLABELLED, Classes, LabelImage
from hsiscope.core.prediction import Prediction, Reason
from hsiscope.core.progress import Progress, silent
from hsiscope.core.stream import feed_cube
from hsiscope.learning.features import Features
from hsiscope.learning.model_file import Model
from hsiscope.learning.networks.small_unet import SmallUNet
from hsiscope.learning.novelty import Novelty
from hsiscope.spectra.binning import expand_cells

NETWORK_PREFIX = "network."
INPUT_LIMIT = 8.0


class Predictor:
    """A model, loaded and ready. For a sweep: `begin`, feed the result each band, `finish`."""

    def __init__(self, model: Model) -> None:
        self.model, self.card = model, model.card
        arrays = model.arrays
        try:
            self._projection, self._centre = arrays["projection"], arrays["centre"]
            self._knee = float(arrays["knee"])
            self._novelty = Novelty(arrays["novelty.centre"], arrays["novelty.whitening"])
            self._network = SmallUNet(
                len(self._projection), len(self.card.classes), self.card.settings["width"]
            )
            self._network.load_state_dict(
                {
                    name.removeprefix(NETWORK_PREFIX): torch.tensor(array)
                    for name, array in arrays.items()
                    if name.startswith(NETWORK_PREFIX)
                }
            )
        except (KeyError, RuntimeError) as error:
            raise ModelError(
                f"The model's weights do not fit its recipe, {self.card.recipe!r}. "
                "The file is damaged or from a newer release."
            ) from error
        self._network.eval()

    def predict(self, cube: Cube, progress: Progress = silent) -> Prediction:
        features = self.begin(cube)
        feed_cube(cube, [features], progress, "Assessing")
        return self.finish(cube, features)

    def begin(self, cube: Cube) -> Features:
        """Refuse a cube that the model cannot serve, or return the sink for its bands."""
        self.card.require_serves(cube.info, cube.shape[0], cube.bad_bands)
        return Features(cube, self.card, self._projection, self._knee)

    def finish(self, cube: Cube, features: Features) -> Prediction:
        shape, cell_px = cube.shape[1:], features.cell_px
        planes = features.planes - self._centre[:, None, None]
        glare = features.glare()
        with torch.inference_mode():
            inputs = network_input(planes, features.empty | glare, features.network_grid)
            logits = self._network(inputs[None].contiguous(memory_format=torch.channels_last))
            covered = [cells * cell_px for cells in planes.shape[1:]]
            spread = functional.interpolate(
                logits.softmax(1).contiguous(), covered, mode="bilinear"
            )
        probabilities = np.ascontiguousarray(spread[0, :, : shape[0], : shape[1]].numpy())
        codes = decide(probabilities, self.card.classes, self.card.threshold)

        cell_reasons = np.zeros(glare.shape, np.uint8)
        cell_reasons[self._novelty.is_unfamiliar(planes)] = Reason.UNFAMILIAR
        cell_reasons[glare] = Reason.GLARE
        reasons = expand_cells(cell_reasons, cell_px, shape).copy()
        for each in self.card.classes:
            if each.role == "background":
                reasons[(codes == each.code) & (reasons == Reason.UNFAMILIAR)] = Reason.ASSESSED
        reasons[features.invalid] = Reason.INVALID
        codes[reasons != Reason.ASSESSED] = UNLABELLED
        return Prediction(
            labels=LabelImage(codes, self.card.classes),
            probabilities=probabilities,
            reasons=reasons,
            threshold=self.card.threshold,
            model_id=self.model.id,
            validated=self.card.validation is not None,
            simulated=cube.info.simulated or self.card.simulated,
            pixel_size_um=cube.info.pixel_size_um,
            model_facts=self.card.model_dump(
                mode="json", include={"recipe", "site", "training_patients", "validation"}
            ),
        )


def network_input(planes: Values, unusable: NDArray[np.bool_], grid: Any) -> torch.Tensor:
    """Centred planes on the network's grid, with each unusable cell copied from the nearest good
    one so that it disturbs no convolution."""
    if unusable.all():
        planes = np.zeros_like(planes)
    elif unusable.any():
        rows, cols = ndimage.distance_transform_edt(
            unusable, return_distances=False, return_indices=True
        )[:, unusable]
        planes = planes.copy()
        planes[:, unusable] = planes[:, rows, cols]
    inputs = torch.from_numpy(planes).nan_to_num().clamp(-INPUT_LIMIT, INPUT_LIMIT)
    if tuple(grid) != planes.shape[1:]:
        inputs = functional.interpolate(inputs[None], grid, mode="bilinear", antialias=True)[0]
    return inputs


def malignancy(probabilities: Values, classes: Classes) -> Values:
    """The probability of tumor, given that a pixel is not background."""
    tumor = probabilities[[each.role == "malignant" for each in classes]].sum(axis=0)
    tissue = probabilities[[each.role != "background" for each in classes]].sum(axis=0)
    return np.asarray(tumor / np.maximum(tissue, 1e-12))


def decide(probabilities: Values, classes: Classes, threshold: float | None) -> NDArray[np.uint8]:
    """Background if that is likeliest; else tumor from `threshold` up; else the likeliest class."""

    def likeliest(*roles: str) -> NDArray[np.uint8]:
        members = [i for i, each in enumerate(classes) if each.role in roles]
        codes = np.full(probabilities.shape[1:], classes[members[0]].code, np.uint8)
        best = probabilities[members[0]]
        for index in members[1:]:
            codes[probabilities[index] > best] = classes[index].code
            best = np.maximum(best, probabilities[index])
        return codes

    roles = {each.role for each in classes}
    if threshold is None:
        return likeliest(*roles)
    is_tumor = malignancy(probabilities, classes) >= threshold
    codes = np.where(is_tumor, likeliest("malignant"), likeliest("benign", "other"))
    if "background" in roles:
        background = probabilities[[each.role == "background" for each in classes]].sum(axis=0)
        codes = np.where(background > 0.5, likeliest("background"), codes)
    return codes
