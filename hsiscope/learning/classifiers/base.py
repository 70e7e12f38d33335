"""What a family of recipes has to provide."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, override

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.cube import Values
from hsiscope.core.errors import ModelError
from hsiscope.learning.cohort import Sample
from hsiscope.learning.features import Mask
from hsiscope.learning.model_card import ModelCard
from hsiscope.learning.model_file import Arrays
from hsiscope.learning.recipes import Recipe
from hsiscope.learning.run import Run
from hsiscope.learning.screen import View
from hsiscope.learning.shelf import Shelf
from hsiscope.spectra.colorimetry import RELATIVE_XYZ_TO_SRGB, covers_visible, xyz_weights


@dataclass(frozen=True, eq=False)
class Seen:
    sample: Sample
    view: View


@dataclass(frozen=True, eq=False)
class Task:
    """Train on `training`. `watched` may decide when to stop, and nothing else."""

    training: Sequence[Seen]
    watched: Sequence[Seen]
    seed: int
    run: Run
    shelf: Shelf


class Classifier[Settings: Recipe](ABC):
    """One member of a model. It is made blank, then either fitted or loaded."""

    #: Whether its views hold bands, and not the encoder's components.
    takes_bands: ClassVar[bool] = True
    #: Whether it tells background from tissue itself, and does not leave that to the screen.
    finds_background: ClassVar[bool] = False
    #: Whether it trains as fast on one core as on many, so that members can train side by side.
    #: Such a member may draw on torch's generator only under `hardware.seeded`.
    needs_one_core: ClassVar[bool] = False

    def __init__(self, card: ModelCard, recipe: Settings) -> None:
        self.card, self.recipe = card, recipe

    @abstractmethod
    def fit(self, task: Task) -> None: ...

    @abstractmethod
    def arrays(self) -> Arrays: ...

    @abstractmethod
    def load(self, arrays: Arrays) -> None: ...

    @abstractmethod
    def probabilities(self, view: View) -> Values:
        """float32 (class, row, col): of tissue classes alone, unless it `finds_background`."""

    def scoring_s(self, watched: Sequence[Seen]) -> float:
        """Roughly how long these will take to classify, which a time limit has to leave over."""
        return 1e-6 * sum(each.view.usable.size for each in watched)

    def under_glare(self, view: View) -> Mask:
        """Cells that the recipe's own rule for glare leaves unclassified."""
        return np.zeros_like(view.usable)


class Comparing[Settings: Recipe](Classifier[Settings]):
    """A classifier that can also read a specimen against the patient's normal tissue."""

    @abstractmethod
    def profile(self, view: View, where: Mask) -> Values:
        """What it needs to know of some tissue."""

    @abstractmethod
    def tumor_level(self, profile: Values) -> float:
        """Where that tissue lies along what best tells tumor from normal within one patient."""

    @abstractmethod
    def readings(self, view: View, profiles: Sequence[Values | None]) -> Iterator[Values]:
        """`probabilities` with each profile in turn as the normal tissue's, or with none."""

    @override
    def probabilities(self, view: View) -> Values:
        return next(self.readings(view, [None]))


def rgb_weights(card: ModelCard) -> Values:
    """(3, band), from a spectrum to linear sRGB."""
    if not (card.wavelengths_nm and covers_visible(card.wavelengths_nm)):
        raise ModelError("An RGB recipe needs cubes with known wavelengths from blue to red.")
    return np.asarray(RELATIVE_XYZ_TO_SRGB @ xyz_weights(card.wavelengths_nm), np.float32)


def turned(image: NDArray[Any], way: int) -> NDArray[Any]:
    """One of the eight ways to turn and mirror the last two axes."""
    return np.rot90(image[..., ::-1] if way >= 4 else image, way % 4, (-2, -1))


def window(image: NDArray[Any], top: int, left: int, side: int, fill: float = 0) -> NDArray[Any]:
    """A new square from the last two axes, with `fill` wherever it overhangs."""
    square = np.full((*image.shape[:-2], side, side), fill, image.dtype)
    part = image[..., max(top, 0) : top + side, max(left, 0) : left + side]
    down, right = max(-top, 0), max(-left, 0)
    square[..., down : down + part.shape[-2], right : right + part.shape[-1]] = part
    return square
