"""Choosing the few bands of a quick scan."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hsiscope.core.errors import ModelError
from hsiscope.learning.cohort import Cohort, draw_cells
from hsiscope.learning.discriminants import Variation, moments_of
from hsiscope.learning.encoding import knee_for, soft_log
from hsiscope.learning.model_card import BandImportance
from hsiscope.spectra.binning import cell_sums

# Both matter: telling classes apart within a patient, and reading the same in a new one.
_BETWEEN_WEIGHTS = (0.0, 2.0)
_BLOCKS_PER_CLASS = 1500
_BLOCK_CELLS = 2
# In these units the discriminants' ridge stands for a ripple of 0.3% in each band.
_UNITS_PER_LOG = 10.0
_SWAP_ROUNDS = 3
# The picture, and finding glare, need something of blue, green and red.
_COLOUR_NM = ((440.0, 480.0), (520.0, 560.0), (600.0, 660.0))


@dataclass(frozen=True)
class BandChoice:
    bands: list[int]
    importance: BandImportance


def choose_bands(cohort: Cohort, count: int, seed: int) -> BandChoice:
    """Add the band that separates the classes most, `count` times, and then try swapping each."""
    wavelengths_nm = cohort.card.wavelengths_nm
    if wavelengths_nm is None:
        raise ModelError("Choosing bands needs their wavelengths.", "Give them with --wavelengths.")
    variation = _variation(cohort, np.random.default_rng(seed))
    everything = range(len(wavelengths_nm))
    count = min(count, len(wavelengths_nm))
    ranges = _COLOUR_NM if count >= 2 * len(_COLOUR_NM) else ()
    pools = [[b for b in everything if low <= wavelengths_nm[b] <= high] for low, high in ranges]
    pools = [pool for pool in pools if pool]
    pools += [list(everything)] * (count - len(pools))

    def best(others: list[int], pool: Sequence[int]) -> int:
        free = (band for band in pool if band not in others)
        return max(free, key=lambda band: _separation(variation, [*others, band]))

    chosen: list[int] = []
    for pool in pools:
        chosen.append(best(chosen, pool))
    for place in [*range(count)] * _SWAP_ROUNDS:
        chosen[place] = best(chosen[:place] + chosen[place + 1 :], pools[place])

    def worth(band: int) -> float:
        """The share of separation that a band adds to the chosen ones, its nearest set aside."""
        nearest = min(chosen, key=lambda each: abs(wavelengths_nm[each] - wavelengths_nm[band]))
        others = [each for each in chosen if each != nearest]
        gain = _separation(variation, [*others, band]) - _separation(variation, others)
        return round(max(float(-np.expm1(-gain)), 0), 4)

    importance = BandImportance(wavelengths_nm=wavelengths_nm, worth=tuple(map(worth, everything)))
    return BandChoice(sorted(chosen), importance)


def _separation(variation: Variation, bands: list[int]) -> float:
    """The logarithm of the classes' squared distance from each other, in units of their spread."""
    effects = variation.effects[:, bands].T
    distances = [
        np.sum(effects * np.linalg.solve(variation.spread(weight, bands), effects))
        for weight in _BETWEEN_WEIGHTS
    ]
    return float(np.mean(np.log(np.add(distances, 1e-9))))


def _variation(cohort: Cohort, rng: np.random.Generator) -> Variation:
    block = _BLOCK_CELLS if cohort.card.cell_px > 1 else 1
    drawn = []
    for sample in cohort.samples:
        spectra = cell_sums(sample.scene.values, block) / np.float32(block**2)
        for kind, index in enumerate(cohort.card.tissue_indices):
            is_whole = (
                cell_sums((sample.targets == index) & sample.scene.readable, block) == block**2
            )
            drawn.append(
                (sample.patient, kind, draw_cells(spectra, is_whole, _BLOCKS_PER_CLASS, rng))
            )
    pooled = np.hstack([spectra[:, ::10] for *_, spectra in drawn])
    if not pooled.size:
        raise ModelError("The labelled areas are too small to choose bands from.")
    knee = knee_for(pooled)
    logs = ((p, kind, _UNITS_PER_LOG * soft_log(spectra, knee)) for p, kind, spectra in drawn)
    return Variation.fit(moments_of(logs), len(cohort.card.tissue_indices))
