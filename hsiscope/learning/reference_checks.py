"""Whether tissue that is offered as the patient's normal may be tumor, which would hide tumor."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hsiscope.core.cube import Values
from hsiscope.core.errors import ModelError
from hsiscope.learning.classifiers.base import Comparing
from hsiscope.learning.features import Mask
from hsiscope.learning.own_normal import NormalReference
from hsiscope.learning.screen import View

_MOST_TUMOR_PROBABILITY = 0.6
_SURE_OF_TUMOR, _MOST_SURE_SHARE = 0.9, 0.1
_FEWEST_CELLS, _ENOUGH_CELLS = 100, 1000


def require_normal(tumor: Values) -> None:
    """`tumor` is the probability in each cell of a reference."""
    sure_share = np.mean(tumor > _SURE_OF_TUMOR)
    if tumor.mean() > _MOST_TUMOR_PROBABILITY:
        finding = f"The normal reference looks like tumor (mean probability {tumor.mean():.2f})"
    elif sure_share > _MOST_SURE_SHARE:
        finding = f"{sure_share:.0%} of the normal reference looks like tumor"
    else:
        return
    raise ModelError(
        f"{finding}, and would make tumor look normal. Use other tissue, or assess without a "
        "reference."
    )


def resembles_tumor(
    normal: NormalReference, members: Sequence[Comparing[Any]], view: View, is_tumor: Mask
) -> bool:
    """Whether a reference is more like a specimen's tumor than like the rest of it.

    A piece of faint tumor can pass `require_normal`, for patients differ more than the two tissues
    do. Beside both tissues of the same patient it shows. `is_tumor` is found without the reference.
    """
    parts = [view.usable & is_tumor, view.usable & ~is_tumor]
    if min(map(np.count_nonzero, parts)) < _FEWEST_CELLS:
        return False

    def level(profiles: Sequence[Values]) -> float:
        return sum(m.tumor_level(each) for m, each in zip(members, profiles, strict=True))

    tumor, rest = (level([m.profile(view, part) for m in members]) for part in map(_thinned, parts))
    reference = level(normal.profiles)
    return abs(reference - tumor) < abs(reference - rest)


def _thinned(mask: Mask) -> Mask:
    cells, fewer = np.flatnonzero(mask), np.zeros_like(mask)
    fewer.put(cells[:: max(len(cells) // _ENOUGH_CELLS, 1)], True)
    return fewer
