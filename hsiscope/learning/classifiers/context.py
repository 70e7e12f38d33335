"""The default recipe.

A network that is shown a few patients' spectra learns who they are. So spectra first pass through
a handful of discriminants, fitted in closed form, and only their maps reach the network, shifted
on every showing to where another patient's might lie.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch.nn import functional

from hsiscope.core.cube import Values
from hsiscope.learning import hardware
from hsiscope.learning.classifiers.base import Classifier, Seen, Task
from hsiscope.learning.classifiers.virtual_patients import Piece, VirtualPatients
from hsiscope.learning.cohort import draw_cells
from hsiscope.learning.discriminants import Variation, linear_discriminant, moments_of
from hsiscope.learning.features import Mask, resized
from hsiscope.learning.fitting import Schedule, fit_network
from hsiscope.learning.model_card import ModelCard
from hsiscope.learning.model_file import Arrays, under, within
from hsiscope.learning.networks.context_unet import ContextUNet, smoothed
from hsiscope.learning.recipes import ContextRecipe
from hsiscope.learning.screen import View
from hsiscope.spectra.binning import cell_sums

_SQUARED_COMPONENTS = 9
_SHOWN_COMPONENTS = 7
# (whether it sees products of components, and the weight of differences between patients)
_DISCRIMINANTS = ((True, 0.0), (True, 0.7), (False, 1.0), (False, 5.0))
_COMPONENT_LIMIT, _MAP_LIMIT = 8.0, 12.0
_CELLS_PER_CLASS = 4000
# Few enough for their features to stay in the processor's cache.
_CELLS_AT_ONCE = 2048
_FEWEST_PATIENTS_TO_CROSS_FIT = 5
_RANKING_WEIGHT = 0.7
_CHECKS = 6
_STARTING_CROPS, _STARTING_RIDGE, _STARTING_TRUST = 128, 0.1, 0.6


class ContextClassifier(Classifier[ContextRecipe]):
    takes_bands = False
    takes_normal = True

    #: (map, feature + 1): the discriminants, with their offsets in the last column.
    _mapping: Values

    def __init__(self, card: ModelCard, recipe: ContextRecipe) -> None:
        super().__init__(card, recipe)
        # Where pixels were binned to make cells, the network works on blocks of 2 x 2 of those.
        self._block = 2 if card.cell_px > 1 else 1
        self._classes = len(card.tissue_indices)

    @hardware.one_thread()
    def fit(self, task: Task) -> None:
        rng = np.random.default_rng(task.seed)
        torch.manual_seed(task.seed)
        moments = moments_of(self._labelled_features(task.training, rng))
        components = len(task.training[0].view.values)
        patients = {each.patient for each in moments}
        self._mapping = _mapping(Variation.fit(moments, self._classes), components)
        pieces = []
        mappings = dict.fromkeys(patients, self._mapping)
        if len(patients) >= _FEWEST_PATIENTS_TO_CROSS_FIT:
            # The network must learn how far to trust discriminants on a patient they never saw.
            for patient in patients:
                others = [each for each in moments if each.patient != patient]
                if {each.kind for each in others} == {each.kind for each in moments}:
                    mappings[patient] = _mapping(Variation.fit(others, self._classes), components)
        for seen in task.training:
            pieces.append(self._piece(seen, mappings.get(seen.sample.patient, self._mapping), task))
        self._build()
        virtual = VirtualPatients(pieces, self.card)
        self._start_from_discriminant(virtual, rng)
        self._train(virtual, task)

    def arrays(self) -> Arrays:
        return {"mapping": self._mapping, **under("network", hardware.weights_of(self._network))}

    def load(self, arrays: Arrays) -> None:
        self._mapping = arrays["mapping"]
        self._build()
        hardware.load_weights(self._network, within("network", arrays))
        self._network.eval()

    def profile(self, view: View, where: Mask) -> Values:
        return np.asarray(_maps(view.values[:, where], self._mapping).mean(axis=1))

    @hardware.one_thread()
    def probabilities(self, view: View, profile: Values | None = None) -> Values:
        logits = self._logits(self._blocks(view, self._mapping), profile)
        covered = (logits.shape[1] * self._block, logits.shape[2] * self._block)
        rows, cols = view.usable.shape
        return hardware.to_array(
            torch.from_numpy(resized(logits, covered))[:, :rows, :cols].softmax(0)
        )

    def _build(self) -> None:
        width = max(self.recipe.width, 2 * self._classes)
        self._network = ContextUNet(len(self._mapping), self._classes, width, self.recipe.levels)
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
        maps[:-1, view.usable] = _maps(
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
                    yield seen.sample.patient, kind, _features(cells)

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
        is_malignant = hardware.on_device(patients.is_malignant)
        watched = [(self._blocks(s.view, self._mapping), self._shares(s)) for s in task.watched]

        def batch_loss(_step: int, rng: np.random.Generator) -> torch.Tensor:
            *inputs, shares = map(hardware.on_device, patients.batch(recipe.batch, rng))
            with hardware.fast_precision():
                logits = network(*inputs)
            logs, weighted = logits.float().contiguous().log_softmax(1), shares * weights
            loss: torch.Tensor = -(logs * weighted).sum() / weighted.sum().clamp(min=1e-6)
            if self.card.finds_tumor:
                loss = loss + _RANKING_WEIGHT * _ranking_loss(logs, shares, is_malignant)
            return loss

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
        )
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
        judge = accuracy if watched else None
        fit_network(network, optimiser, batch_loss, judge, schedule, task.seed, task.run)


def _features(components: Values) -> Values:
    """(component, cell), and then the products of the leading ones."""
    clipped = components.clip(-_COMPONENT_LIMIT, _COMPONENT_LIMIT)
    first, second = np.triu_indices(min(_SQUARED_COMPONENTS, len(clipped)))
    return np.concatenate([clipped, 0.5 * clipped[first] * clipped[second]])


def _maps(components: Values, mapping: Values) -> Values:
    parts = np.array_split(components, components.shape[1] // _CELLS_AT_ONCE + 1, axis=1)
    maps = np.hstack([mapping[:, :-1] @ _features(part) for part in parts]) + mapping[:, -1:]
    return maps.clip(-_MAP_LIMIT, _MAP_LIMIT)


def _mapping(variation: Variation, components: int) -> Values:
    features = len(variation.centre)
    rows = []
    # With one patient, nothing is known of how patients differ.
    for is_squared, between_weight in (
        _DISCRIMINANTS if variation.between.max() > 1e-9 else _DISCRIMINANTS[:1]
    ):
        directions = variation.directions(
            between_weight, range(features if is_squared else components)
        )
        rows.append(directions[1:] if len(directions) == 2 else directions)
    weights = np.vstack([*rows, np.eye(features)[: min(_SHOWN_COMPONENTS, components)]])
    return np.column_stack([weights, -weights @ variation.centre]).astype(np.float32)


def _ranking_loss(
    logs: torch.Tensor, shares: torch.Tensor, is_malignant: torch.Tensor
) -> torch.Tensor:
    """Within a patient, tumor should outscore normal, however hard that patient is to place.

    Crops come in pairs from one patient, and cells are compared at random within a pair.
    """
    logs, shares = logs[:, :, ::2, ::2], shares[:, :, ::2, ::2]
    odds = logs[:, is_malignant].logsumexp(1) - logs[:, ~is_malignant].logsumexp(1)
    odds, tumor, normal = (
        each.reshape(len(logs) // 2, -1)
        for each in (odds, shares[:, is_malignant].sum(1), shares[:, ~is_malignant].sum(1))
    )
    other = torch.randperm(odds.shape[1]).to(odds.device)
    pairs = tumor * normal[:, other]
    return (functional.softplus(odds[:, other] - odds) * pairs).sum() / pairs.sum().clamp(min=1)
