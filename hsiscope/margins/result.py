"""A measured margin."""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from hsiscope.margins.orientation import Point
from hsiscope.margins.outline import Outline
from hsiscope.margins.scheme import Scheme
from hsiscope.margins.tissue_map import Mask


class Finding(StrEnum):
    MEASURED = "measured"
    INDETERMINATE = "indeterminate"
    NO_TUMOR = "no tumor detected"
    NO_SURGICAL_EDGE = "no surgical edge"
    NO_TISSUE = "no tissue"
    NOT_ASSESSED = "not assessed"


class Cause(StrEnum):
    """Of an indeterminate result. `UNASSESSED` only where the assessed tissue would settle it."""

    FRAME = "frame"
    UNASSESSED = "unassessed"
    DOUBTFUL = "doubtful"


@dataclass(frozen=True)
class Approach:
    """Where something comes closest to an edge.

    Attributes:
        index: Of `edge_at` among the outline's points.
        edge: The name of that stretch, or else the anatomical direction it lies in, if known.
        hour: On a clock face over the piece, with 12 at `marker`, or else at the top.
    """

    distance_mm: float
    index: int
    edge_at: Point
    inner_at: Point
    edge: str
    hour: int
    marker: str


@dataclass(frozen=True)
class PieceMargin:
    """One piece of tissue. `tumor_extent_mm` is the longest span, and the width across it."""

    number: int
    area_mm2: float
    tumor_area_mm2: float
    tumor_extent_mm: tuple[float, float] | None
    closest_mm: float | None
    lower_mm: float | None


@dataclass(frozen=True, eq=False)
class Perimeter:
    """Values for each of an outline's points.

    Attributes:
        distances_mm: To the same piece's tumor. Infinite if it has none.
        lower_mm: To whatever in that piece could be tumor.
        names: As in `Approach.edge`.
        hours: As in `Approach.hour`, or 0 on a piece too small to be listed.
    """

    outline: Outline
    is_surgical: Mask
    distances_mm: NDArray[np.float64]
    lower_mm: NDArray[np.float64]
    names: NDArray[np.object_]
    hours: NDArray[np.int64]

    def closest_by(self, keys: NDArray[np.generic], *, lower: bool = False) -> dict[object, float]:
        """The least distance to the surgical edge, for each of `names` or of `hours`."""
        distances_mm = self.lower_mm if lower else self.distances_mm
        counted = self.is_surgical & np.isfinite(distances_mm)
        return {
            key: float(distances_mm[counted & (keys == key)].min())
            for key in dict.fromkeys(keys[counted].tolist())
            if key
        }

    def closest_by_hour(self, index: int, *, lower: bool = False) -> dict[object, float]:
        """`closest_by` the hours of the piece that holds this point of the outline."""
        is_same_piece = self.outline.piece == self.outline.piece[index]
        return self.closest_by(self.hours * is_same_piece, lower=lower)


@dataclass(frozen=True, eq=False)
class Margins:
    """With no verdict, `why_not_assessed` says why, and there are no figures.

    Attributes:
        closest: Of tumor to a surgical edge.
        lower: Of anything that could be tumor to a surgical edge or the border of the frame.
        pieces: The closest first.
        caveats: What limits the result, in whole sentences that hold no text of the user's.
        tumor, doubt: (row, col). `doubt` includes `tumor`.
    """

    finding: Finding
    scheme: Scheme
    why_not_assessed: str = ""
    closest: Approach | None = None
    lower: Approach | None = None
    cause: Cause | None = None
    pieces: tuple[PieceMargin, ...] = ()
    tumor_area_mm2: float | None = None
    unassessed_mm2: dict[str, float] = field(default_factory=dict)
    caveats: tuple[str, ...] = ()
    perimeter: Perimeter | None = None
    tumor: Mask | None = None
    doubt: Mask | None = None

    @property
    def closest_mm(self) -> float | None:
        return self.closest.distance_mm if self.closest else None

    @property
    def lower_mm(self) -> float | None:
        return self.lower.distance_mm if self.lower else None

    @property
    def tumor_extent_mm(self) -> tuple[float, float] | None:
        """In the piece where it is longest."""
        extents = (each.tumor_extent_mm for each in self.pieces)
        return max(filter(None, extents), default=None)

    @property
    def category(self) -> int | None:
        if self.closest and self.finding is Finding.MEASURED:
            return self.scheme.category(self.closest.distance_mm)
        return None

    @property
    def status(self) -> str:
        """The scheme's category, or the finding that stands in its place."""
        category = self.category
        return self.finding.value if category is None else self.scheme.categories[category]
