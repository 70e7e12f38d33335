"""Ma et al. 2021: a U-Net trained on patches that hold the border of a tumor."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import product
from typing import NamedTuple, override

import numpy as np
import torch
from scipy import ndimage
from skimage.transform import integral_image
from torch import nn
from torch.nn import functional

from hsiscope.core.cube import Values
from hsiscope.learning import hardware
from hsiscope.learning.classifiers.base import Seen, Task, turned, window
from hsiscope.learning.classifiers.published import PublishedClassifier, epoch_batch
from hsiscope.learning.cohort import IGNORED
from hsiscope.learning.fitting import Schedule, fit_network
from hsiscope.learning.networks.ma_unet import MaUNet, folded
from hsiscope.learning.recipes import MaRecipe
from hsiscope.learning.screen import View

_WAYS = 8
# Strides of 25 and 5 pixels, for a patch of 256: the finer where the coarser gives too few.
_STRIDES_OF_PATCH = (25 / 256, 5 / 256)
# The patches are drawn from the best balanced, this many times their number.
_SHORTLIST = 3
_WATCHED_PER_PATIENT = 16
# Multiply-adds for each cell, over the square of the width; and how many a slow processor does.
_WORK_PER_WIDTH2, _WORK_PER_S = 190, 6e10


class Patch(NamedTuple):
    seen: Seen
    top: int
    left: int


class MaClassifier(PublishedClassifier[MaRecipe]):
    finds_background = True

    @override
    def _new_network(self) -> nn.Module:
        recipe, classes = self.recipe, len(self.card.classes)
        return MaUNet(self.channels, classes, recipe.width, recipe.levels, recipe.dropout)

    @override
    def scoring_s(self, watched: Sequence[Seen]) -> float:
        width = self.recipe.width
        tiles = sum(len(self._corners(each.view)) for each in watched)
        work = _WORK_PER_WIDTH2 * width**2 + 25 * self.channels * width
        return tiles * _WAYS * self.recipe.patch_cells**2 * work / _WORK_PER_S

    @override
    def probabilities(self, view: View) -> Values:
        """Half-overlapping tiles, each averaged over its eight flips and turns, then stitched."""
        side, (rows, cols) = self.recipe.patch_cells, view.usable.shape
        shape = (max(rows, side), max(cols, side))
        sums = np.zeros((len(self.card.classes), *shape), np.float32)
        counts = np.zeros(shape, np.float32)
        for top, left in self._corners(view):
            tile = hardware.on_device(self.inputs(window(view.values, top, left, side))[None])
            sums[:, top : top + side, left : left + side] += self._averaged(tile)
            counts[top : top + side, left : left + side] += 1
        probabilities = (sums / np.maximum(counts, 1))[:, :rows, :cols]
        skipped = counts[:rows, :cols] == 0
        for index, plane in zip(self.card.indices_of("background"), view.background, strict=True):
            probabilities[index, skipped] = plane[skipped] / view.background[:, skipped].sum(axis=0)
        return np.asarray(probabilities, np.float32)

    def _corners(self, view: View) -> list[tuple[int, int]]:
        """Of the tiles to run. One that holds only background is skipped."""
        side = self.recipe.patch_cells
        starts = (
            sorted({*range(0, size - side, side // 2), max(size - side, 0)})
            for size in view.usable.shape
        )
        wanted = ndimage.grey_opening(view.tissue, 2) | view.usable | self.plain
        wanted |= view.tissue & ~view.readable
        return [(r, c) for r, c in product(*starts) if wanted[r : r + side, c : c + side].any()]

    def _averaged(self, tile: torch.Tensor) -> Values:
        network = self.network if self.plain else self._folded
        if not self.plain and hardware.has_bfloat16():
            tile = tile.bfloat16()
        total = torch.zeros(())
        with torch.no_grad():
            for mirror, turns in product(([], [3]), range(4)):
                shown = tile.flip(mirror).rot90(turns, (2, 3))
                logits = network(shown.contiguous(memory_format=torch.channels_last))
                back = logits.float().contiguous().softmax(1).rot90(-turns, (2, 3)).flip(mirror)
                total = total + back
        return hardware.to_array(total[0] / _WAYS)

    @cached_property
    def _folded(self) -> nn.Module:
        network = folded(self.network)
        hardware.place(network)
        return network.bfloat16() if hardware.has_bfloat16() else hardware.quickened(network)

    @override
    def _train(self, task: Task) -> None:
        recipe, rng = self.recipe, np.random.default_rng(task.seed)
        patches = margin_patches(task.training, recipe, recipe.patches_per_patient, rng)
        watched = margin_patches(task.watched, recipe, _WATCHED_PER_PATIENT, rng)
        kernels = [each.weight for each in self.network.modules() if isinstance(each, nn.Conv2d)]
        tissue = torch.tensor(self.card.tissue_indices, device=hardware.device())

        def batch_loss(step: int, rng: np.random.Generator) -> torch.Tensor:
            hardware.reseed(torch.default_generator, rng)  # for dropout
            items = epoch_batch(len(patches) * _WAYS, recipe.batch, step, task.seed)
            inputs, targets = self._batch([(patches[i // _WAYS], i % _WAYS) for i in items])
            loss = _LOSSES[recipe.loss](self.logits(inputs, fast=True), targets)
            return loss + recipe.l2 * sum(each.square().sum() for each in kernels)

        def accuracy() -> float:
            right = scored = 0
            for patch in watched:
                inputs, targets = self._batch([(patch, 0)])
                is_scored = torch.isin(targets, tissue)
                right += int((self.logits(inputs, fast=True).argmax(1) == targets)[is_scored].sum())
                scored += int(is_scored.sum())
            return right / max(scored, 1)

        epoch = -(-len(patches) * _WAYS // recipe.batch)
        schedule = Schedule(
            recipe.epochs * epoch,
            lambda _: recipe.learning_rate,
            epoch,
            recipe.least_epochs * epoch,
        )
        optimiser = torch.optim.Adam(self.network.parameters(), eps=1e-7)
        judge = accuracy if watched else None
        fit_network(self.network, optimiser, batch_loss, judge, schedule, task.seed, task.run)

    def _batch(self, chosen: Sequence[tuple[Patch, int]]) -> tuple[torch.Tensor, torch.Tensor]:
        side = self.recipe.patch_cells
        inputs = np.empty((len(chosen), self.channels, side, side), np.float32)
        targets = np.empty((len(chosen), side, side), np.int64)
        for index, ((seen, top, left), way) in enumerate(chosen):
            inputs[index] = turned(self.inputs(window(seen.view.values, top, left, side)), way)
            targets[index] = turned(window(seen.sample.targets, top, left, side, IGNORED), way)
        return hardware.on_device(inputs), hardware.on_device(targets)


def margin_patches(
    seen: Sequence[Seen], recipe: MaRecipe, per_patient: int, rng: np.random.Generator
) -> list[Patch]:
    """Equally many for each patient, holding two classes of tissue as evenly as can be.

    If no scan holds a border, any labelled patch will do, although the paper had none such.
    """
    has_border = any(len(each.sample.classes) > 1 for each in seen)
    by_patient = defaultdict(list)
    for each in seen:
        if len(each.sample.classes) > has_border:
            by_patient[each.sample.patient].append(each)
    patches = []
    for scans in by_patient.values():
        for share in _STRIDES_OF_PATCH:
            stride = max(round(share * recipe.patch_cells), 1)
            found = [pair for each in scans for pair in _windows(each, recipe.patch_cells, stride)]
            if len(found) >= _SHORTLIST * per_patient:
                break
        if has_border:
            found = sorted(found, key=lambda pair: -pair[0])[: _SHORTLIST * per_patient]
        order = rng.permutation(len(found))
        patches += [found[i][1] for i in np.resize(order, per_patient if found else 0)]
    return patches


def _windows(seen: Seen, side: int, stride: int) -> list[tuple[int, Patch]]:
    """Each window with labelled tissue, and how many of its cells are not of its main class."""
    targets = seen.sample.targets
    tops, lefts = np.ix_(*(np.arange(0, max(size - side, 0) + 1, stride) for size in targets.shape))
    bottoms, rights = (
        np.minimum(tops + side, targets.shape[0]),
        np.minimum(lefts + side, targets.shape[1]),
    )
    counts = []
    for index in seen.sample.classes:
        sums = np.pad(integral_image(targets == index, dtype=np.int64), ((1, 0), (1, 0)))
        counts.append(
            sums[bottoms, rights] - sums[tops, rights] - sums[bottoms, lefts] + sums[tops, lefts]
        )
    total = np.sum(counts, axis=0)
    minority = total - np.max(counts, axis=0)
    wanted = minority if minority.any() else total
    return [
        (int(minority[row, col]), Patch(seen, int(row * stride), int(col * stride)))
        for row, col in np.argwhere(wanted)
    ]


def _cross_entropy(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    return functional.cross_entropy(logits, targets, ignore_index=IGNORED)


def dice_loss(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """One less the mean over classes of Milletari's soft Dice coefficient."""
    classes = torch.arange(logits.shape[1], device=logits.device)[:, None, None]
    truth = (targets[:, None] == classes).float()
    predicted = logits.softmax(1) * (targets != IGNORED)[:, None]
    overlap, sizes = (each.sum((0, 2, 3)) for each in (predicted * truth, predicted**2 + truth))
    return 1 - ((2 * overlap + 1e-6) / (sizes + 1e-6)).mean()


_LOSSES = {"cross-entropy": _cross_entropy, "dice": dice_loss}
