"""The default recipe.

A network that is shown a few patients' spectra learns who they are. So spectra first pass through
a handful of discriminants, fitted in closed form, and only their maps reach the network, shifted
on every showing to where another patient's might lie.
"""

from collections.abc import Iterator, Sequence
from typing import override

import numpy as np
import torch

from hsiscope.core.cube import Values
from hsiscope.learning import hardware
from hsiscope.learning.classifiers.base import Comparing, Seen, Task
from hsiscope.learning.classifiers.losses import context_loss
from hsiscope.learning.classifiers.maps import features_of, mapping_for, maps_of
from hsiscope.learning.classifiers.patient_spread import FEWEST_PATIENTS, Piece
from hsiscope.learning.classifiers.virtual_patients import VirtualPatients
from hsiscope.learning.cohort import draw_cells
from hsiscope.learning.discriminants import Moments, Variation, linear_discriminant, moments_of
from hsiscope.learning.features import Mask, resized
from hsiscope.learning.fitting import Schedule, fit_network
from hsiscope.learning.model_card import ModelCard
from hsiscope.learning.model_file import Arrays, under, within
from hsiscope.learning.networks.centred_unet import CentredUNet
from hsiscope.learning.networks.context_unet import ContextUNet, smoothed
from hsiscope.learning.recipes import ContextRecipe
from hsiscope.learning.screen import View
from hsiscope.spectra.binning import cell_sums

_TEXTURES = 7
_CELLS_PER_CLASS = 4000
_FEWEST_PATIENTS_TO_CROSS_FIT = 5
_LONGEST_GRADIENT = 1.0
_CHECKS = 6
_STARTING_CROPS, _STARTING_RIDGE, _STARTING_TRUST = 96, 0.1, 0.6


class ContextClassifier(Comparing[ContextRecipe]):
    takes_bands = False
    needs_one_core = True

    _mapping: Values
    #: How many of the maps are plain components, which show the tissue's texture.
    _textures: int
    #: Whether it takes patients' offsets out of the maps. In a lone scene that only confuses.
    _is_centred: bool
    _network: CentredUNet | ContextUNet

    def __init__(self, card: ModelCard, recipe: ContextRecipe) -> None:
        super().__init__(card, recipe)
        # Where pixels were binned to make cells, the network works on blocks of 2 x 2 of those.
        self._block = 2 if card.cell_px > 1 else 1
        self._classes = len(card.tissue_indices)

    @hardware.one_thread()
    @override
    def fit(self, task: Task) -> None:
        rng = np.random.default_rng(task.seed)
        moments = moments_of(self._labelled_features(task.training, rng))
        components = len(task.training[0].view.values)
        patients = {each.patient for each in moments}
        self._is_centred = len(patients) >= FEWEST_PATIENTS
        # Texture helps to place a whole piece, but also to memorise patients. Members with and
        # without it err differently, so their mean beats either.
        self._textures = 0 if task.run.member % 2 else min(_TEXTURES, components)

        def mapping(known: Sequence[Moments]) -> Values:
            return mapping_for(Variation.fit(known, self._classes), components, self._textures)

        self._mapping = mapping(moments)
        mappings = dict.fromkeys(patients, self._mapping)
        if len(patients) >= _FEWEST_PATIENTS_TO_CROSS_FIT:
            # The network must learn how far to trust discriminants on a patient they never saw.
            for patient in patients:
                others = [each for each in moments if each.patient != patient]
                if {each.kind for each in others} == {each.kind for each in moments}:
                    mappings[patient] = mapping(others)
        pieces = [
            self._piece(seen, mappings.get(seen.sample.patient, self._mapping), task)
            for seen in task.training
        ]
        with hardware.seeded(task.seed):
            self._build()
        virtual = VirtualPatients(pieces, self.card)
        self._start_from_discriminant(virtual, rng)
        self._train(virtual, task)

    @override
    def arrays(self) -> Arrays:
        arrays = {
            "mapping": self._mapping,
            "textures": np.array(self._textures),
            "is_centred": np.array(self._is_centred),
        }
        return arrays | under("network", hardware.weights_of(self._network))

    @override
    def load(self, arrays: Arrays) -> None:
        self._mapping = arrays["mapping"]
        self._textures = int(arrays.get("textures", _TEXTURES))
        self._is_centred = bool(arrays.get("is_centred", False))  # Version 1 has neither.
        self._build()
        hardware.load_weights(self._network, within("network", arrays))
        self._network.eval()

    @override
    def profile(self, view: View, where: Mask) -> Values:
        return np.asarray(maps_of(view.values[:, where], self._mapping).mean(axis=1))

    @override
    def tumor_level(self, profile: Values) -> float:
        # The sharpest discriminants come first: one for each class, or one for a pair.
        if self._classes == 2:
            return float(profile[0])
        is_malignant = np.isin(self.card.tissue_indices, self.card.indices_of("malignant"))
        return float(profile[: self._classes] @ is_malignant)

    @override
    def readings(self, view: View, profiles: Sequence[Values | None]) -> Iterator[Values]:
        blocks = self._blocks(view, self._mapping)
        covered = (blocks.shape[1] * self._block, blocks.shape[2] * self._block)
        rows, cols = view.usable.shape
        for profile in profiles:
            with hardware.one_thread():
                logits = torch.from_numpy(resized(self._logits(blocks, profile), covered))
                probabilities = logits[:, :rows, :cols].softmax(0)
            yield hardware.to_array(probabilities)

    def _build(self) -> None:
        width = max(self.recipe.width, 2 * self._classes)
        shape = (len(self._mapping), self._classes, width, self.recipe.levels)
        self._network = (
            CentredUNet(*shape, self._textures) if self._is_centred else ContextUNet(*shape)
        )
        hardware.place(self._network)

    def _logits(self, blocks: Values, profile: Values | None) -> Values:
        normal = np.zeros(len(self._mapping), np.float32) if profile is None else profile
        inputs = (blocks[:-1], blocks[-1:], normal, np.float32(profile is not None))
        with torch.no_grad():
            logits = self._network(*(hardware.on_device(np.array([each])) for each in inputs))
        return hardware.to_array(logits[0])

    def _blocks(self, view: View, mapping: Values) -> Values:
        """The maps, averaged over each block's usable cells, and then whether it has any."""
        maps = np.zeros((len(mapping) + 1, *view.usable.shape), np.float32)
        maps[:-1, view.usable] = maps_of(
            view.values.reshape(len(view.values), -1).compress(view.usable.ravel(), axis=1), mapping
        )
        maps[-1] = view.usable
        blocks = cell_sums(maps, self._block)
        blocks /= np.maximum(blocks[-1], 1)
        return blocks

    def _shares(self, seen: Seen) -> Values:
        """(tissue class, row, col): how much of each block is labelled so."""
        labelled = seen.sample.targets == np.array(self.card.tissue_indices)[:, None, None]
        return cell_sums(labelled, self._block) / np.float32(self._block**2)

    def _piece(self, seen: Seen, mapping: Values, task: Task) -> Piece:
        planes = np.concatenate([self._blocks(seen.view, mapping), self._shares(seen)])
        sample = seen.sample
        return Piece(sample.patient, task.shelf.put(planes), len(mapping), sample.is_reference)

    def _labelled_features(
        self, training: Sequence[Seen], rng: np.random.Generator
    ) -> Iterator[tuple[int, int, Values]]:
        for seen in training:
            for kind, index in enumerate(self.card.tissue_indices):
                if index in seen.sample.classes:
                    where = (seen.sample.targets == index) & seen.view.readable
                    where &= seen.view.usable if (where & seen.view.usable).any() else True
                    cells = draw_cells(seen.view.values, where, _CELLS_PER_CLASS, rng)
                    yield seen.sample.patient, kind, features_of(cells)

    def _start_from_discriminant(self, patients: VirtualPatients, rng: np.random.Generator) -> None:
        maps, usable, *_, shares = patients.batch(_STARTING_CROPS, rng)
        smooth = smoothed(torch.from_numpy(maps), torch.from_numpy(usable)).numpy().swapaxes(0, 1)
        kinds = [smooth[:, share > 0.5] for share in (shares * usable).swapaxes(0, 1)]
        weights, bias = linear_discriminant(kinds, _STARTING_RIDGE)
        # Neighbouring cells are far from independent, so the fit is surer than it should be.
        direct = {"weight": weights, "bias": bias}
        hardware.load_weights(
            self._network.direct, {k: v * _STARTING_TRUST for k, v in direct.items()}
        )

    def _train(self, patients: VirtualPatients, task: Task) -> None:
        recipe, network = self.recipe, self._network
        weights = hardware.on_device(patients.class_weights)[:, None, None]
        is_malignant = hardware.on_device(patients.is_malignant) if self.card.finds_tumor else None
        watched = [(self._blocks(s.view, self._mapping), self._shares(s)) for s in task.watched]

        def batch_loss(_step: int, rng: np.random.Generator) -> torch.Tensor:
            generator = hardware.reseed(torch.Generator(), rng)
            *inputs, shares = map(hardware.on_device, patients.batch(recipe.batch, rng))
            with hardware.fast_precision():
                logits = network(*inputs)
            return context_loss(logits, shares, weights, is_malignant, generator)

        def accuracy() -> float:
            right = sum(
                np.take_along_axis(shares, self._logits(blocks, None).argmax(0)[None], 0).sum()
                for blocks, shares in watched
            )
            return float(right / max(sum(shares.sum() for _, shares in watched), 1))

        schedule = Schedule(
            recipe.steps,
            lambda done: recipe.learning_rate * min(0.05 + 10 * done, 1.01 - done),
            check_every=max(recipe.steps // _CHECKS, 1),
            longest_gradient=_LONGEST_GRADIENT,
        )
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
        judge = accuracy if watched else None
        fit_network(network, optimiser, batch_loss, judge, schedule, task.seed, task.run)
