"""Halicek's patches: squares that do not overlap, of one class, with no glare."""

from collections.abc import Sequence, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsiscope.learning.model_card import ModelCard
from hsiscope.spectra.binning import cell_sums


def is_pure(classes: Set[int], card: ModelCard) -> bool:
    """Whether a specimen with these classes has no border of a tumor in it."""
    return len({card.classes[index].role == "malignant" for index in classes}) == 1


def pure_patches(
    image: NDArray[Any], wanted: Sequence[int], glare: NDArray[np.bool_], side: int
) -> NDArray[np.intp]:
    """For each square of `image`, the place in `wanted` of the value that fills it, or -1."""
    is_filled = np.array([cell_sums((image == each) & ~glare, side) == side**2 for each in wanted])
    return np.where(is_filled.any(axis=0), is_filled.argmax(axis=0), -1)
