"""What the papers' classifiers share: a network that is fed patches of bands."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import lru_cache
from typing import override

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from hsiscope.core.cube import Values
from hsiscope.learning import hardware
from hsiscope.learning.classifiers.base import Classifier, Seen, Task, rgb_weights
from hsiscope.learning.cohort import draw_cells
from hsiscope.learning.model_card import ModelCard
from hsiscope.learning.model_file import Arrays, under, within
from hsiscope.learning.recipes import HalicekRecipe, MaRecipe

_CELLS_PER_SCAN = 500


class PublishedClassifier[Paper: MaRecipe | HalicekRecipe](Classifier[Paper]):
    #: Run exactly as published: every patch, in float32. For measuring what the short cuts save.
    plain = False

    network: nn.Module

    def __init__(self, card: ModelCard, recipe: Paper) -> None:
        super().__init__(card, recipe)
        is_rgb = isinstance(recipe, MaRecipe) and recipe.rgb
        self._colours = rgb_weights(card) if is_rgb else None
        self.channels = 3 if is_rgb else card.bands
        #: (mean or spread, channel)
        self._scaling = np.array([[0], [1]], np.float32).repeat(self.channels, axis=1)

    @abstractmethod
    def _new_network(self) -> nn.Module: ...

    @abstractmethod
    def _train(self, task: Task) -> None: ...

    @override
    def fit(self, task: Task) -> None:
        # The papers feed reflectance as it is. Counts in the thousands would not train.
        if self.recipe.standardise or self.card.input_kind != "reflectance":
            self._standardise(task.training, np.random.default_rng(task.seed))
        with hardware.seeded(task.seed):
            self.network = self._new_network()
        hardware.place(self.network)
        self._train(task)

    @override
    def arrays(self) -> Arrays:
        return {"scaling": self._scaling, **under("network", hardware.weights_of(self.network))}

    @override
    def load(self, arrays: Arrays) -> None:
        self._scaling = arrays["scaling"]
        self.network = self._new_network()
        hardware.load_weights(self.network, within("network", arrays))
        hardware.place(self.network)
        self.network.eval()

    def inputs(self, values: Values) -> Values:
        """(band, ...) to the network's (channel, ...)."""
        if self._colours is not None:
            values = np.tensordot(self._colours, values, 1)
        mean, spread = self._scaling.reshape(2, -1, *[1] * (values.ndim - 1))
        scaled: Values = values - mean
        scaled *= 1 / spread
        return scaled

    def logits(self, patches: torch.Tensor, fast: bool) -> torch.Tensor:
        with hardware.fast_precision(fast):
            logits: torch.Tensor = self.network(patches)
        return logits.float()

    def _standardise(self, training: Sequence[Seen], rng: np.random.Generator) -> None:
        drawn = [draw_cells(s.view.values, s.view.usable, _CELLS_PER_SCAN, rng) for s in training]
        if (spectra := self.inputs(np.hstack(drawn))).size:
            self._scaling = np.array([spectra.mean(axis=1), spectra.std(axis=1) + 1e-6])


def epoch_batch(items: int, size: int, step: int, seed: int) -> NDArray[np.intp]:
    """The items of one step, going through them all in a new order each epoch."""
    places = np.arange(step * size, (step + 1) * size)
    return np.array([_order(items, seed, int(place // items))[place % items] for place in places])


@lru_cache(maxsize=2)
def _order(items: int, seed: int, epoch: int) -> NDArray[np.intp]:
    return np.random.default_rng([seed, epoch, items]).permutation(items)
