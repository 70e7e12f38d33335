"""Halicek et al. 2019: one label for each glare-free patch of a specimen."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, override

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from hsiscope.core.cube import Values
from hsiscope.core.errors import ModelError
from hsiscope.learning import hardware
from hsiscope.learning.classifiers.base import Seen, Task, turned, window
from hsiscope.learning.classifiers.published import PublishedClassifier, epoch_batch
from hsiscope.learning.features import Mask
from hsiscope.learning.fitting import Schedule, fit_network
from hsiscope.learning.networks.halicek import halicek_network
from hsiscope.learning.patches import is_pure, pure_patches
from hsiscope.learning.recipes import HalicekRecipe
from hsiscope.learning.screen import View
from hsiscope.spectra.binning import cell_sums, expand_cells
from hsiscope.spectra.glare import glare_by_threshold

# As it is, three turns, and the horizontal and vertical reflections.
SIX_WAYS = (0, 1, 2, 3, 4, 6)

_WATCHED_PATCHES = 400
# The 3-D network's maps are far larger than its patches.
_BATCH_VALUES = {"3d": 500_000, "inception": 1_400_000}
# For each patch, over the cells in it and the square of the first layer's filters.
_PATCH_S = {"3d": 1e-7, "inception": 5e-10}


class Patch(NamedTuple):
    view: View
    top: int
    left: int
    kind: int


class HalicekClassifier(PublishedClassifier[HalicekRecipe]):
    @override
    def _new_network(self) -> nn.Module:
        return halicek_network(self.recipe, self.channels, len(self.card.tissue_indices))

    @override
    def scoring_s(self, watched: Sequence[Seen]) -> float:
        cells = sum(int(each.view.tissue.sum()) for each in watched)
        return cells * max(self.recipe.filters[0] ** 2 * _PATCH_S[self.recipe.network], 5e-6)

    @override
    def under_glare(self, view: View) -> Mask:
        """Every patch that holds any."""
        side = self.recipe.patch_cells
        return expand_cells(cell_sums(self._glare(view), side) > 0, side, view.usable.shape)

    @override
    def probabilities(self, view: View) -> Values:
        side, classes = self.recipe.patch_cells, len(self.card.tissue_indices)
        wanted = (cell_sums(view.tissue, side) > 0) | self.plain
        corners = (np.argwhere(wanted) * side).tolist()
        patches = [Patch(view, top, left, 0) for top, left in corners]
        grid = np.full((classes, *wanted.shape), 1 / classes, np.float32)
        grid[:, wanted] = self._classify(self.network if self.plain else self._quick, patches).T
        return np.array([expand_cells(plane, side, view.usable.shape) for plane in grid])

    @cached_property
    def _quick(self) -> nn.Module:
        return hardware.quickened(self.network)

    def _classify(self, network: nn.Module, patches: Sequence[Patch]) -> Values:
        """(patch, class) probabilities."""
        patch_values = self.channels * self.recipe.patch_cells**2
        size = max(_BATCH_VALUES[self.recipe.network] // patch_values, 1)
        results = [np.zeros((0, len(self.card.tissue_indices)), np.float32)]
        # One block, so that the weights are converted to the lower precision once.
        with torch.no_grad(), hardware.fast_precision(not self.plain):
            for first in range(0, len(patches), size):
                batch = self._batch([(each, 0) for each in patches[first : first + size]])
                results.append(hardware.to_array(network(batch).float().softmax(1)))
        return np.concatenate(results)

    def _batch(self, chosen: Sequence[tuple[Patch, int]]) -> torch.Tensor:
        side = self.recipe.patch_cells
        cut = [turned(window(p.view.values, p.top, p.left, side), way) for p, way in chosen]
        return hardware.on_device(self.inputs(np.stack(cut, axis=1)).swapaxes(0, 1))

    def _glare(self, view: View) -> Mask:
        card = self.card
        if card.input_kind != "reflectance" or not card.wavelengths_nm:
            return ~view.readable
        bright = glare_by_threshold(view.values, card.wavelengths_nm, self.recipe.glare_grey)
        return (bright & view.tissue) | ~view.readable

    def _patches(self, seen: Sequence[Seen]) -> list[Patch]:
        """From pure specimens, as published, or from all if those lack a class."""
        side, indices = self.recipe.patch_cells, self.card.tissue_indices
        pure = [each for each in seen if is_pure(each.sample.classes, self.card)]
        found = [{i for each in some for i in each.sample.classes} for some in (pure, seen)]
        patches = []
        for each in pure if found[0] == found[1] else seen:
            kinds = pure_patches(each.sample.targets, indices, self._glare(each.view), side)
            patches += [
                Patch(each.view, row * side, col * side, kinds[row, col])
                for row, col in np.argwhere(kinds >= 0).tolist()
            ]
        return patches

    @override
    def _train(self, task: Task) -> None:
        recipe, patches, watched = self.recipe, *map(self._patches, (task.training, task.watched))
        if len({each.kind for each in patches}) < 2:
            raise ModelError(
                f"{recipe.name} needs patches of two classes that are {recipe.patch_cells} cells "
                "square, wholly labelled and free of glare. Label larger areas, or use the "
                "default recipe."
            )
        watched = watched[:: len(watched) // _WATCHED_PATCHES + 1]

        def batch_loss(step: int, rng: np.random.Generator) -> torch.Tensor:
            hardware.reseed(torch.default_generator, rng)  # for dropout
            items = epoch_batch(len(patches) * len(SIX_WAYS), recipe.batch, step, task.seed)
            numbers, ways = np.divmod(items, len(SIX_WAYS))
            chosen = [(patches[n], SIX_WAYS[way]) for n, way in zip(numbers, ways, strict=True)]
            targets = hardware.on_device(np.array([each.kind for each, _ in chosen], np.int64))
            return functional.cross_entropy(self.logits(self._batch(chosen), fast=False), targets)

        def accuracy() -> float:
            called = self._classify(self.network, watched).argmax(1)
            return float(np.mean(called == [each.kind for each in watched]))

        schedule = Schedule(
            recipe.steps, lambda _: recipe.learning_rate, recipe.check_every, recipe.least_steps
        )
        optimiser = torch.optim.Adadelta(
            self.network.parameters(), rho=recipe.rho, eps=recipe.epsilon
        )
        judge = accuracy if watched else None
        fit_network(self.network, optimiser, batch_loss, judge, schedule, task.seed, task.run)
