"""Which pixels count as tumor, and which more could be."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from hsiscope.margins.outline import EIGHT_WAYS, Outline, bounding_box
from hsiscope.margins.tissue_map import Mask, TissueMap
from hsiscope.spectra.binning import cell_sums, cells_in, expand_cells

_FINEST_CELL_MM = 0.05
_REACH_CELL_MM = 0.1


@dataclass(frozen=True)
class Rules:
    """Probabilities are stated as odds relative to the threshold's, so they move with it.

    Attributes:
        small_island_mm2: A smaller island counts as tumor only if its peak reaches `peak_odds`.
            Otherwise it is doubtful, and never erased.
        doubtful_odds: Tissue from here up is doubtful wherever it lies.
        fringe_odds: Tissue from here up is doubtful if it is joined to tumor or doubt, lies within
            `satellite_mm` of tumor, or is all that could be tumor in the specimen.
        rim_odds: Tissue from here up is doubtful within `rim_mm` of those, for a model draws
            outlines more sharply than it knows them.
        speck_mm: An unassessed patch narrower than this is doubtful only if it is so joined.
        spot_mm, spot_mm2: The same goes for one under this width and area, if a model finds the
            tissue round it normal, and no tumor within `satellite_mm`.
    """

    small_island_mm2: float = 25.0
    peak_odds: float = 4.0
    doubtful_odds: float = 0.5
    fringe_odds: float = 0.1
    satellite_mm: float = 2.5
    rim_odds: float = 0.002
    rim_mm: float = 0.45
    speck_mm: float = 0.9
    spot_mm: float = 1.8
    spot_mm2: float = 6.0


RULES = Rules()


class Doubt(NamedTuple):
    """`mask` is all that could be tumor. `spots` counts those that `Rules.spot_mm` left out."""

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
        counts = np.bincount(islands) * pixel_mm**2 >= rules.small_island_mm2
        counts[islands[malignancy[box][within] >= _shifted(threshold, rules.peak_odds)]] = True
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
    malignancy, pixel_mm = tissue_map.malignancy, outline.pixel_mm
    if malignancy is None or threshold is None:
        return _joined(seeds, tissue_map.unassessed, seeds, np.ones_like(seeds), pixel_mm, rules)
    is_matter = tissue_map.tissue | (outline.inside & tissue_map.unassessed)
    doubtful, fringe, rim = (
        is_matter & (malignancy >= _shifted(threshold, odds))
        for odds in (rules.doubtful_odds, rules.fringe_odds, rules.rim_odds)
    )
    is_near = _within(tumor, rules.satellite_mm, pixel_mm)
    seeds |= doubtful | (fringe & is_near if tumor.any() else fringe)
    seeds |= rim & _within(seeds, rules.rim_mm, pixel_mm)
    return _joined(seeds, tissue_map.unassessed, fringe, fringe | is_near, pixel_mm, rules)


def _joined(
    seeds: Mask, unassessed: Mask, fringe: Mask, is_suspect: Mask, pixel_mm: float, rules: Rules
) -> Doubt:
    """The patches of all three masks that hold a seed, or could hide tumor."""
    joinable = seeds | unassessed | fringe
    box = bounding_box(joinable)
    if box is None:
        return Doubt(joinable, 0)
    within = joinable[box]
    image, count = ndimage.label(within, EIGHT_WAYS)
    patches = image[within]

    def holding(mask: Mask) -> Mask:
        return np.bincount(patches[mask[box][within]], minlength=count + 1) > 0

    def hiding(width_mm: float) -> Mask:
        step, cores = _wide_parts(unassessed[box], width_mm, pixel_mm)
        return np.bincount(image[::step, ::step][cores], minlength=count + 1) > 0

    is_wide = hiding(rules.speck_mm)
    is_spot = np.bincount(patches) * pixel_mm**2 < rules.spot_mm2
    is_spot &= ~(holding(is_suspect) | hiding(rules.spot_mm))
    is_doubtful = holding(seeds) | (is_wide & ~is_spot)
    within[within.copy()] = is_doubtful[patches]
    return Doubt(joinable, int(np.count_nonzero(is_wide & ~is_doubtful)))


def _shifted(threshold: float, odds_ratio: float) -> float:
    return threshold * odds_ratio / (threshold * odds_ratio + 1 - threshold)


def _within(mask: Mask, reach_mm: float, pixel_mm: float) -> Mask:
    """The pixels within about this distance of the mask."""
    if not mask.any():
        return mask
    cell_px = cells_in(_REACH_CELL_MM, pixel_mm)
    distances_mm = ndimage.distance_transform_edt(cell_sums(mask, cell_px) == 0, cell_px * pixel_mm)
    return expand_cells(distances_mm <= reach_mm, cell_px, (mask.shape[0], mask.shape[1]))


def _wide_parts(mask: Mask, width_mm: float, pixel_mm: float) -> tuple[int, Mask]:
    """A step, and at which of the pixels that far apart a disc of this width fits in the mask."""
    step = max(int(_FINEST_CELL_MM / pixel_mm), 1)
    radius = width_mm / pixel_mm / step / 2
    offsets = np.arange(-int(radius), int(radius) + 1)
    disc = np.hypot(offsets, offsets[:, None]) <= radius
    return step, ndimage.binary_erosion(mask[::step, ::step], disc)
