"""Which pixels count as tumor, and which more could be."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from hsiscope.margins.outline import EIGHT_WAYS, Outline, bounding_box
from hsiscope.margins.tissue_map import Mask, TissueMap

_FINEST_CELL_MM = 0.05


@dataclass(frozen=True)
class Rules:
    """Probabilities are stated as odds relative to the threshold's, so they move with it.

    Attributes:
        small_island_mm2: A smaller island counts as tumor only if it is confident: its peak reaches
            `peak_odds`, or its mean `mean_odds`. Otherwise it is doubtful, and never erased.
        doubtful_odds: Tissue from here up is doubtful wherever it lies.
        fringe_odds: Tissue from here up is doubtful if it is joined to tumor or doubt.
        speck_mm: An unassessed patch narrower than this is doubtful only if it is so joined.
    """

    small_island_mm2: float = 25.0
    peak_odds: float = 15.0
    mean_odds: float = 4.0
    doubtful_odds: float = 0.5
    fringe_odds: float = 0.1
    speck_mm: float = 0.9


RULES = Rules()


def find_tumor(
    tissue_map: TissueMap, threshold: float | None, pixel_mm: float, rules: Rules = RULES
) -> Mask:
    """The labelled tumor, or what a model puts at or over `threshold`."""
    malignancy = tissue_map.malignancy
    if malignancy is None or threshold is None or tissue_map.is_settled:
        return tissue_map.tumor
    tumor = (malignancy >= threshold) & tissue_map.tissue
    if threshold == tissue_map.threshold:
        tumor |= tissue_map.tumor
    if box := bounding_box(tumor):
        within = tumor[box]
        islands = ndimage.label(within, EIGHT_WAYS)[0][within]
        values, sizes_px = malignancy[box][within], np.bincount(islands)
        counts = sizes_px * pixel_mm**2 >= rules.small_island_mm2
        counts |= np.bincount(islands, values) >= sizes_px * _shifted(threshold, rules.mean_odds)
        counts[islands[values >= _shifted(threshold, rules.peak_odds)]] = True
        within[within.copy()] = counts[islands]
    return tumor


def find_doubt(
    tissue_map: TissueMap,
    outline: Outline,
    tumor: Mask,
    threshold: float | None,
    rules: Rules = RULES,
) -> Mask:
    """All that could be tumor: the tumor itself, doubtful tissue, and what was not assessed.

    It includes unassessed matter beside the specimen, which may be more of the specimen.
    """
    seeds = tumor | tissue_map.uncertain
    joinable = seeds | tissue_map.unassessed
    if tissue_map.malignancy is not None and threshold is not None:
        malignancy, inside = tissue_map.malignancy, outline.inside
        is_matter = tissue_map.tissue | (inside & tissue_map.unassessed)
        seeds |= (malignancy >= _shifted(threshold, rules.doubtful_odds)) & is_matter
        joinable |= (malignancy >= _shifted(threshold, rules.fringe_odds)) & is_matter
    if box := bounding_box(joinable):
        wide = _wide_parts(tissue_map.unassessed[box], rules.speck_mm / outline.pixel_mm, outline)
        within = joinable[box]
        patches, count = ndimage.label(within, EIGHT_WAYS)
        is_doubtful = np.zeros(count + 1, bool)
        is_doubtful[patches[seeds[box]]] = is_doubtful[patches[wide]] = True
        within[within.copy()] = is_doubtful[patches[within]]
    return joinable


def _shifted(threshold: float, odds_ratio: float) -> float:
    return threshold * odds_ratio / (threshold * odds_ratio + 1 - threshold)


def _wide_parts(mask: Mask, width_px: float, outline: Outline) -> tuple[NDArray[np.intp], ...]:
    """The rows and columns of some pixels wherever a disc of this width fits in the mask."""
    step = max(int(_FINEST_CELL_MM / outline.pixel_mm), 1)
    radius = width_px / step / 2
    offsets = np.arange(-int(radius), int(radius) + 1)
    disc = np.hypot(offsets, offsets[:, None]) <= radius
    cores = ndimage.binary_erosion(mask[::step, ::step], disc)
    return tuple(step * each for each in np.nonzero(cores))
