"""Drawing labels and predictions as a transparent layer."""

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.labels import MAX_CODE, UNLABELLED, LabelImage

_HATCH_PERIOD_PX = 12
_FILL_ALPHA = {"background": 0, "benign": 110, "malignant": 200, "other": 230}


def overlay_rgba(labels: LabelImage, *, hatch_unlabelled: bool) -> NDArray[np.uint8]:
    """uint8 (row, col, 4): each class in its colour, with a solid outline around tumor.

    In a prediction code 0 means "not assessed", which `hatch_unlabelled` draws in stripes.
    """
    codes = labels.codes
    palette = np.zeros((MAX_CODE + 1, 4), np.uint8)
    is_malignant = np.zeros(MAX_CODE + 1, bool)
    for each in labels.classes:
        palette[each.code] = (*each.colour, _FILL_ALPHA[each.role])
        is_malignant[each.code] = each.role == "malignant"
    rgba = palette.view(np.uint32)[:, 0].take(codes).view(np.uint8).reshape(*codes.shape, 4)
    scale = max(codes.shape) / 1000
    rgba[_inner_edge(is_malignant.take(codes), max(round(2 * scale), 1)), 3] = 255
    if hatch_unlabelled:
        period_px = max(round(_HATCH_PERIOD_PX * scale), 4)
        rows, cols = np.divmod(np.flatnonzero(codes == UNLABELLED), codes.shape[1])
        is_light = (rows + cols) % period_px < period_px // 2
        rgba[rows, cols] = np.where(is_light[:, None], (255, 255, 255, 255), (20, 20, 20, 255))
    return rgba


def _inner_edge(mask: NDArray[np.bool_], width_px: int) -> NDArray[np.bool_]:
    inside = mask.copy()
    inside[width_px:] &= mask[:-width_px]
    inside[:-width_px] &= mask[width_px:]
    inside[:, width_px:] &= mask[:, :-width_px]
    inside[:, :-width_px] &= mask[:, width_px:]
    return mask & ~inside
