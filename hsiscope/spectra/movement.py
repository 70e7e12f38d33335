"""Whether the specimen stayed still while its bands were taken."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hsiscope.spectra.displacement import displacement_px

# Bands this close together show the same detail, even across haemoglobin's edge.
_ALIKE_NM = 30.0


@dataclass(frozen=True)
class Movement:
    """`furthest` is in the pixels of the planes given, and None if they have too little detail.

    `break_nm` is where one band shows something other than its neighbour does, if anywhere.
    """

    furthest: float | None
    break_nm: float | None = None


def track_movement(
    edges: Callable[[int], NDArray[np.complex64]],
    checkpoints: Sequence[int],
    wavelengths_nm: Sequence[float],
) -> Movement:
    """Match each checkpoint band to the one before, since distant bands look too different.

    `edges` gives a band's `edge_spectrum`.
    """

    def step(first: int, last: int) -> NDArray[np.float64] | None:
        return displacement_px(edges(first), edges(last))

    steps = {pair: step(*pair) for pair in pairwise(checkpoints)}
    known = [each for each in steps.values() if each is not None]
    if not known:
        return Movement(None)
    track = np.cumsum([np.zeros(2), *known], axis=0)
    furthest = float(np.linalg.norm(track[:, None] - track, axis=2).max())
    for first, last in (pair for pair, each in steps.items() if each is None):
        # Detail that fades gradually fails in both halves or neither. A break stays in just one.
        while last - first > 1:
            middle = (first + last) // 2
            failing = [half for half in pairwise((first, middle, last)) if step(*half) is None]
            if len(failing) != 1:
                break
            ((first, last),) = failing
        if last - first == 1 and wavelengths_nm[last] - wavelengths_nm[first] <= _ALIKE_NM:
            return Movement(furthest, wavelengths_nm[last])
    return Movement(furthest)
