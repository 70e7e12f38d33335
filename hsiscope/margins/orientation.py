"""How a specimen lies under the camera, and what its edges are called.

Points are (row, col) in the picture. Bearings are degrees clockwise from the top of the picture,
which is the face as the camera sees it: nothing is ever mirrored or turned.
"""

import math
from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict, Field

MAX_NAME_CHARACTERS = 40

type Point = tuple[float, float]
type Name = Annotated[str, Field(max_length=MAX_NAME_CHARACTERS)]
type Side = Literal["", "left", "right", "midline"]

_AXES = (
    ("anterior", "posterior"),
    ("superior", "inferior"),
    ("medial", "lateral"),
    ("right", "left"),
    ("superficial", "deep"),
    ("proximal", "distal"),
)
OPPOSITES = {name: other for axis in _AXES for name, other in (axis, axis[::-1])}

_LEAST_APART_DEG = 30


class _Recorded(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


class SpecimenDetails(_Recorded):
    """What holds for every face of a specimen.

    Attributes:
        faces: Those that should be scanned.
        inks: Each colour of ink, and the edge or face that it marks.
    """

    site: Name = ""
    side: Side = ""
    faces: tuple[Name, ...] = ("mucosal", "deep")
    inks: dict[Name, Name] = {}

    def ink_on(self, edge: str) -> str | None:
        marking = (ink for ink, marked in self.inks.items() if same_name(marked, edge))
        return next(marking, None)


class Marker(_Recorded):
    """A suture or a tag."""

    name: Name
    at: Point


class EdgeMark(_Recorded):
    """The stretch of edge from `start` to `end` that passes `via`."""

    start: Point
    via: Point
    end: Point
    name: Name = ""
    is_surgical: bool = True

    @classmethod
    def along(cls, path: Sequence[Point], name: str, is_surgical: bool) -> Self:
        way = np.append(0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum())
        row, col = (float(np.interp(way[-1] / 2, way, axis)) for axis in np.transpose(path))
        return cls(start=path[0], via=(row, col), end=path[-1], name=name, is_surgical=is_surgical)


class Orientation(_Recorded):
    """What holds for one scan. The clock face is read from the first marker.

    Attributes:
        face: The one towards the camera, such as "deep" or "section 2".
        axes: The bearing of up to two anatomical directions. Each implies its opposite.
    """

    face: Name = ""
    axes: dict[str, float] = {}
    markers: tuple[Marker, ...] = ()
    edges: tuple[EdgeMark, ...] = ()

    @property
    def directions(self) -> dict[str, float]:
        opposed = {OPPOSITES[name]: (deg + 180) % 360 for name, deg in self.axes.items()}
        return self.axes | opposed

    def pointing(self, direction: str, bearing_deg: float) -> Self:
        """With a direction set. It displaces its own axis, and one that lies along it."""
        kept = [
            (name, deg)
            for name, deg in self.axes.items()
            if direction not in (name, OPPOSITES[name])
            and _LEAST_APART_DEG <= (deg - bearing_deg) % 180 <= 180 - _LEAST_APART_DEG
        ]
        return self.model_copy(update={"axes": dict([*kept[-1:], (direction, bearing_deg % 360)])})

    def looks_mirrored(self, side: Side) -> bool:
        """Whether the directions are those of this face seen in a mirror, or from behind."""
        vectors = [_body_vector(name, side) for name in (*self.axes, self.face.casefold())]
        if len(vectors) < 3:
            return False
        first_deg, second_deg = self.axes.values()
        # Seen from its tip, the cross product turns the first into the second anticlockwise.
        turn = math.sin(math.radians(first_deg - second_deg))
        towards_camera = np.cross(vectors[0], vectors[1]) * turn
        return bool(towards_camera @ vectors[2] < 0)


def same_name(one: str, other: str) -> bool:
    return one.casefold().split() == other.casefold().split()


def bearings_deg(centre: ArrayLike, points: ArrayLike) -> NDArray[np.float64]:
    offsets = np.asarray(points, np.float64) - np.asarray(centre, np.float64)
    return np.asarray(np.degrees(np.arctan2(offsets[..., 1], -offsets[..., 0])) % 360)


def _body_vector(direction: str, side: Side) -> NDArray[np.float64]:
    """On right-handed axes (right, anterior, superior). Zero if it is not fixed in the body."""
    outward = {"right": 1, "left": -1}.get(side, 0)
    fixed = {"right": (1, 0, 0), "anterior": (0, 1, 0), "superior": (0, 0, 1)}
    fixed["lateral"] = (outward, 0, 0)
    opposite = fixed.get(OPPOSITES.get(direction, ""), (0, 0, 0))
    return np.subtract(fixed.get(direction, (0, 0, 0)), opposite, dtype=float)
