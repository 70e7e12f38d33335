"""What every recipe asks of a cell before classifying it: is it tissue, and is it familiar?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage, special
from torch import nn
from torch.nn import functional

from hsiscope.core.cube import Values
from hsiscope.core.errors import ModelError
from hsiscope.learning.cohort import Cohort, Sample, draw_cells
from hsiscope.learning.encoding import Encoder
from hsiscope.learning.features import Mask, Scene
from hsiscope.learning.hardware import one_thread, reseed
from hsiscope.learning.model_card import ModelCard
from hsiscope.learning.model_file import Arrays, under, within
from hsiscope.learning.novelty import LENIENT, STRICT, Novelty
from hsiscope.spectra.gaps import filled_from_nearest
from hsiscope.spectra.pooled_blood import LEAST_EXCESS, pool_mask, redness_weights

_SAMPLES = 60_000
_HIDDEN = 16
_STEPS = 250
_INPUT_SCALE = 4.0
_NOISE_OF_KNEE = 0.6
# (strangeness, and the side in cells of the smallest patch of it that counts)
_PATCHES = ((1.0, 7), (1.4, 2), (4.0, 1))
_FRINGE, _FRINGE_CELLS = 0.9, 2
_SQUARE = np.ones((3, 3), bool)


@dataclass(frozen=True, eq=False)
class View:
    """A screened scene, which is what a classifier sees.

    Attributes:
        values: float32 (band, row, col) or (component, row, col), whichever the classifier takes.
        background: float32 (background class, row, col) probabilities.
        usable: Readable cells of familiar tissue.
    """

    values: Values
    background: Values
    unfamiliar: Mask
    readable: Mask
    usable: Mask

    @property
    def tissue(self) -> Mask:
        return np.asarray(self.background.sum(axis=0) < 0.5)


class Screen:
    """An encoder, a tiny network that finds the background, and the limits of the familiar."""

    def __init__(self, card: ModelCard, arrays: Arrays) -> None:
        self._card, self.arrays = card, arrays
        self.encoder = Encoder(arrays["projection"], arrays["centre"], float(arrays["knee"]))
        self._tissue = self._novelty("tissue")
        self._backgrounds = [
            self._novelty(f"background.{index}") for index in card.indices_of("background")
        ]

    @classmethod
    def fit(cls, cohort: Cohort, rng: np.random.Generator) -> Screen:
        card = cohort.card
        spectra = [_draw(cohort.samples, index, rng) for index in range(len(card.classes))]
        tissue = np.concatenate([spectra[index] for index in card.tissue_indices], axis=1)
        if tissue.shape[1] < 2:
            raise ModelError("No labelled tissue pixel has a valid value in every band.")
        encoder = Encoder.fit(tissue)
        arrays = {"projection": encoder.projection, "centre": encoder.centre}
        arrays["knee"] = np.array(encoder.knee, np.float32)
        encoded = [encoder.encode(each) for each in spectra]
        kinds = [encoded[index] for index in card.tissue_indices]
        if card.finds_tumor:
            familiar = Novelty.fit(kinds, encoder, STRICT)
        else:
            familiar = Novelty.fit([np.hstack(kinds)], encoder, LENIENT)
        arrays |= under("tissue", vars(familiar))
        arrays |= _fit_pools(card, encoder, kinds)
        if backgrounds := card.indices_of("background"):
            for index in backgrounds:
                familiar = Novelty.fit([encoded[index]], encoder, LENIENT)
                arrays |= under(f"background.{index}", vars(familiar))
            clean = [tissue, *(spectra[index] for index in backgrounds)]
            noisy = [encoder.encode(_noisier(each, encoder.knee, rng)) for each in clean]
            arrays |= _fit_background(noisy, rng)
        return cls(card, arrays)

    def view(self, scene: Scene, takes_bands: bool) -> View:
        planes = scene.values if scene.is_encoded else self.encoder.encode(scene.values)
        readable = scene.readable
        background = self._background(planes, scene)
        is_tissue = background.sum(axis=0) < 0.5
        unfamiliar = self._unfamiliar(planes, is_tissue, readable)
        values = scene.values if takes_bands else planes
        return View(values, background, unfamiliar, readable, is_tissue & readable & ~unfamiliar)

    def _novelty(self, name: str) -> Novelty:
        arrays = within(name, self.arrays)
        if self._card.version == 1:
            arrays = {part: array[None] for part, array in arrays.items()}
        return Novelty(**arrays)

    def _background(self, planes: Values, scene: Scene) -> Values:
        if not self._backgrounds:
            return np.zeros((0, *planes.shape[1:]), np.float32)
        arrays = self.arrays
        hidden = arrays["0.weight"] @ _squashed(planes.reshape(len(planes), -1))
        hidden = np.maximum(hidden + arrays["0.bias"][:, None], 0)
        logits = arrays["2.weight"] @ hidden + arrays["2.bias"][:, None]
        background: Values = special.softmax(logits, axis=0)[1:].reshape(-1, *planes.shape[1:])
        # A glint lies on whatever is around it.
        return filled_from_nearest(background, ~scene.readable)

    def _unfamiliar(self, planes: Values, is_tissue: Mask, readable: Mask) -> Mask:
        strangeness = np.zeros(is_tissue.shape, np.float32)
        strangeness[is_tissue] = self._tissue.strangeness(planes[:, is_tissue], _FRINGE)
        if self._backgrounds:
            outside = planes[:, ~is_tissue]
            strangeness[~is_tissue] = np.min(
                [each.strangeness(outside, _FRINGE) for each in self._backgrounds], axis=0
            )
        if self._backgrounds and self._card.finds_tumor:
            # Black ink or char inside a piece looks like the stage, and may cover tumor.
            strangeness[ndimage.binary_fill_holes(is_tissue) & ~is_tissue] = np.inf
        # One cell more takes in each patch's blurred rim.
        odd = ndimage.binary_dilation(_patches(strangeness, readable))
        if "pools.redness" in self.arrays:
            redness = np.tensordot(self.arrays["pools.redness"], planes, 1)
            excess = float(self.arrays["pools.excess"])
            odd |= pool_mask(redness, is_tissue & readable, excess, self._card.cell_mm)
        return np.asarray(odd & readable)


def _patches(strangeness: Values, readable: Mask) -> Mask:
    """Lone odd cells are noise, or a blend of two familiar things at an edge. The odder a patch,
    the smaller it may be. It takes in nearly odd cells beside it."""
    core = np.zeros_like(readable)
    for level, side in _PATCHES:
        # Glints must not break up a wide patch, nor make a small one out of their own fringe.
        core |= ndimage.grey_opening(np.where(readable, strangeness > level, side > 2), side)
    fringe = strangeness > _FRINGE
    return np.asarray(ndimage.binary_dilation(core & readable, _SQUARE, _FRINGE_CELLS, fringe))


def _fit_pools(card: ModelCard, encoder: Encoder, classes: Sequence[Values]) -> Arrays:
    """A pool must be far redder than any class is beside another, or tumor could pass for one."""
    if not (card.finds_tumor and card.wavelengths_nm and card.input_kind == "reflectance"):
        return {}
    redness = redness_weights(card.wavelengths_nm) @ np.linalg.pinv(encoder.projection)
    spread = np.ptp([redness @ each.mean(axis=1) for each in classes if each.size])
    return under("pools", {"redness": redness, "excess": np.array(max(LEAST_EXCESS, 2 * spread))})


def _draw(samples: Sequence[Sample], index: int, rng: np.random.Generator) -> Values:
    """Spectra of one class, about equally many from each scan that has it."""
    masks = [(each.targets == index) & each.scene.readable for each in samples]
    most = max(_SAMPLES // 3 // max(sum(bool(mask.any()) for mask in masks), 1), 20)
    drawn = [draw_cells(s.scene.values, m, most, rng) for s, m in zip(samples, masks, strict=True)]
    return np.concatenate(drawn, axis=1)


def _noisier(spectra: Values, knee: float, rng: np.random.Generator) -> Values:
    """Or else a dark stage would turn into specks of tissue at a shorter exposure."""
    spread = _NOISE_OF_KNEE * knee * rng.random(spectra.shape[1], np.float32) ** 2
    return np.asarray(spectra + spread * rng.standard_normal(spectra.shape, np.float32))


def _squashed(planes: Values) -> Values:
    """Background lies far from tissue, and by how much does not matter."""
    scaled = planes * np.float32(1 / _INPUT_SCALE)
    return np.asarray(np.tanh(scaled, out=scaled))


@one_thread()
def _fit_background(kinds: Sequence[Values], rng: np.random.Generator) -> Arrays:
    """`kinds` are (component, sample): tissue, then each class of background."""
    reseed(torch.default_generator, rng)
    inputs = torch.from_numpy(_squashed(np.concatenate(kinds, axis=1)).T.copy())
    counts = torch.tensor([each.shape[1] for each in kinds])
    targets = torch.repeat_interleave(counts)
    network = nn.Sequential(
        nn.Linear(inputs.shape[1], _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, len(kinds))
    )
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    for step in range(_STEPS):
        optimiser.param_groups[0]["lr"] = 0.05 * (1 - step / _STEPS)
        batch = torch.randint(len(inputs), (1024,))
        loss = functional.cross_entropy(
            network(inputs[batch]), targets[batch], counts.clamp(min=1) ** -0.5
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return {name: value.numpy() for name, value in network.state_dict().items()}
