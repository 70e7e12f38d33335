"""Which pixels count as tumor, and which more could be."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from hsiscope.margins.outline import EIGHT_WAYS, Outline, bounding_box
from hsiscope.margins.tissue_map import Mask, TissueMap
from hsiscope.spectra.binning import cell_sums, expand_cells

_FINEST_CELL_MM = 0.05
_REACH_CELL_MM = 0.2


@dataclass(frozen=True)
class Rules:
    """Probabilities are stated as odds relative to the threshold's, so they move with it.

    Attributes:
        small_island_mm2: A smaller island counts as tumor only if it is confident: its peak reaches
            `peak_odds`, or its mean `mean_odds`. Otherwise it is doubtful, and never erased.
        doubtful_odds: Tissue from here up is doubtful wherever it lies.
        fringe_odds: Tissue from here up is doubtful if it is joined to tumor or doubt, or lies
            within `satellite_mm` of tumor.
        speck_mm: An unassessed patch narrower than this is doubtful only if it is so joined.
        spot_mm, spot_mm2: Nor is one under this width and area, if a model finds the tissue round
            it normal, and no tumor within `satellite_mm`.
    """

    small_island_mm2: float = 25.0
    peak_odds: float = 15.0
    mean_odds: float = 4.0
    doubtful_odds: float = 0.5
    fringe_odds: float = 0.1
    satellite_mm: float = 2.5
    speck_mm: float = 0.9
    spot_mm: float = 1.8
    spot_mm2: float = 6.0


RULES = Rules()


class Doubt(NamedTuple):
    """`mask` is all that could be tumor. `spots` counts the patches that `Rules.spot_mm` kept out of it."""

    mask: Mask
    spots: int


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
) -> Doubt:
    """The tumor itself, doubtful tissue, and what was not assessed.

    It includes unassessed matter beside the specimen, which may be more of the specimen.
    """
    seeds = tumor | tissue_map.uncertain
    joinable = seeds | tissue_map.unassessed
    is_safe = np.zeros_like(tumor)
    if tissue_map.malignancy is not None and threshold is not None:
        malignancy = tissue_map.malignancy
        is_matter = tissue_map.tissue | (outline.inside & tissue_map.unassessed)
        is_near = _within(tumor, rules.satellite_mm, outline.pixel_mm)
        fringe = (malignancy >= _shifted(threshold, rules.fringe_odds)) & is_matter
        seeds |= fringe & (is_near | (malignancy >= _shifted(threshold, rules.doubtful_odds)))
        joinable |= fringe
        is_safe = ~(fringe | is_near)
    box = bounding_box(joinable)
    if box is None:
        return Doubt(joinable, 0)
    within = joinable[box]
    image, count = ndimage.label(within, EIGHT_WAYS)
    patches = image[within]

    def holding(mask: Mask) -> Mask:
        return np.bincount(patches[mask[within]], minlength=count + 1) > 0

    def hiding(width_mm: float) -> Mask:
        step, cores = _wide_parts(tissue_map.unassessed[box], width_mm, outline.pixel_mm)
        return np.bincount(image[::step, ::step][cores], minlength=count + 1) > 0

    is_wide = hiding(rules.speck_mm)
    is_spot = np.bincount(patches) * outline.pixel_mm**2 < rules.spot_mm2
    is_spot &= ~(holding(~is_safe[box]) | hiding(rules.spot_mm))
    is_doubtful = holding(seeds[box]) | (is_wide & ~is_spot)
    within[within.copy()] = is_doubtful[patches]
    return Doubt(joinable, int(np.count_nonzero(is_wide & ~is_doubtful)))


def _shifted(threshold: float, odds_ratio: float) -> float:
    return threshold * odds_ratio / (threshold * odds_ratio + 1 - threshold)


def _within(mask: Mask, reach_mm: float, pixel_mm: float) -> Mask:
    """The pixels within about this distance of the mask."""
    if not mask.any():
        return mask
    cell_px = max(round(_REACH_CELL_MM / pixel_mm), 1)
    distances_mm = ndimage.distance_transform_edt(cell_sums(mask, cell_px) == 0, cell_px * pixel_mm)
    return expand_cells(distances_mm <= reach_mm, cell_px, (mask.shape[0], mask.shape[1]))


def _wide_parts(mask: Mask, width_mm: float, pixel_mm: float) -> tuple[int, Mask]:
    """A step, and at which of the pixels that far apart a disc of this width fits in the mask."""
    step = max(int(_FINEST_CELL_MM / pixel_mm), 1)
    radius = width_mm / pixel_mm / step / 2
    offsets = np.arange(-int(radius), int(radius) + 1)
    disc = np.hypot(offsets, offsets[:, None]) <= radius
    return step, ndimage.binary_erosion(mask[::step, ::step], disc)
