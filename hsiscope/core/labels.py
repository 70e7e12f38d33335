"""Classes of tissue and images of their codes."""

import colorsys
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.errors import InputError

type Role = Literal["background", "benign", "malignant", "other"]
type Colour = tuple[int, int, int]

UNLABELLED = 0
MAX_CODE = 255

_ROLE_WORDS: dict[Role, str] = {
    "background": r"background|bg",
    "malignant": r"tumou?rs?|cancer(s|ous)?|malignan(t|cy)|metasta\w+|(hn|o)?scc|ptc|mtc"
    r"|\w*(carcinoma|sarcoma|melanoma|lymphoma|glioblastoma)s?",
    "benign": r"normal|benign|healthy|epithelium|muscle|gland|fat|goiter",
}
_NEGATIONS = {"no", "non", "not", "free"}
_NO_LABEL = re.compile(
    r"(un|no[nt]?[ _-]?)(label|class|assess|annotat|assign|defin|known)\w*|ignored?|none|void",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class LabelClass:
    """One class. Its role, not its code or name, says whether it counts as tumor."""

    code: int
    name: str
    role: Role
    colour: Colour

    @classmethod
    def named(cls, code: int, name: str, role: Role | None = None) -> LabelClass:
        """Make a class whose colour, and role unless given, follow from its name."""
        role = role or _role_of(name)
        return cls(code, name, role, _colour_of(code, role))


type Classes = tuple[LabelClass, ...]

# Yellow against blue stays distinct on pink tissue and under red-green colour blindness.
STANDARD_CLASSES: Classes = (
    LabelClass(1, "background", "background", (110, 116, 125)),
    LabelClass(2, "normal", "benign", (58, 143, 255)),
    LabelClass(3, "tumor", "malignant", (255, 214, 10)),
)


@dataclass(frozen=True, eq=False)
class LabelImage:
    """`codes` is uint8 (row, col), with 0 where unlabelled; `classes` names every other code.

    `by_model` says that a model made them, wholly or in part. Every file carries it, and it stays
    through every edit, so change labels with `dataclasses.replace`.
    """

    codes: NDArray[np.uint8]
    classes: Classes
    by_model: bool = False

    def __post_init__(self) -> None:
        require_named(self.codes, self.classes)


def require_named(codes: NDArray[np.uint8], classes: Classes) -> None:
    if unnamed := set(codes_present(codes)) - {each.code for each in classes}:
        raise InputError(
            f"The labels hold code {', '.join(map(str, sorted(unnamed)))}, which no class names.",
            "List every code, as in --classes 1=background,2=normal,3=tumor.",
        )


def spare_code(classes: Iterable[LabelClass]) -> int:
    """The lowest that none of them has."""
    for code in sorted(set(range(1, MAX_CODE + 1)) - {each.code for each in classes}):
        return code
    raise InputError(f"There can be at most {MAX_CODE} classes.")


def with_zero_moved(classes: Classes) -> tuple[Classes, int]:
    """The classes with a spare code for any that was given 0, and what 0 is then to become."""
    rest = [each for each in classes if each.code != UNLABELLED]
    for zero in (each for each in classes if each.code == UNLABELLED):
        moved = LabelClass.named(spare_code(rest), zero.name, zero.role)
        return tuple(sorted([*rest, moved], key=lambda each: each.code)), moved.code
    return classes, UNLABELLED


def codes_present(codes: NDArray[np.uint8]) -> list[int]:
    """The non-zero codes in an image, ascending."""
    return [int(code) for code in np.flatnonzero(np.bincount(codes.ravel())) if code]


def parse_classes(text: str) -> Classes:
    """Read `1=background,2=normal,3=tumor`. `4=lesion:malignant` states a role outright.

    Code 0 may be named, as other tools' files need. `with_zero_moved` makes that fit for labels.
    """
    classes: dict[int, LabelClass] = {}
    for item in filter(str.strip, re.split(r"[,;]", text)):
        match = re.fullmatch(
            r"\s*([0-9]{1,3})\s*=\s*(\S.*?)\s*(?::\s*(background|benign|malignant|other)\s*)?",
            item,
            re.IGNORECASE,
        )
        if not match or int(match[1]) > MAX_CODE:
            raise InputError(
                f"Cannot read the class {item.strip()!r}. Write CODE=NAME with a code up to "
                f"{MAX_CODE}, as in 1=background,2=normal,3=tumor."
            )
        code = int(match[1])
        if code in classes:
            raise InputError(f"Code {code} is named twice in {text!r}.")
        role: Any = match[3] and match[3].lower()
        if code != UNLABELLED or not _NO_LABEL.fullmatch(match[2]):
            classes[code] = LabelClass.named(code, match[2], role)
    if not classes:
        raise InputError("No classes were given. Write them as 1=background,2=normal,3=tumor.")
    return tuple(classes[code] for code in sorted(classes))


def classes_to_json(classes: Classes) -> list[dict[str, Any]]:
    return [asdict(each) for each in classes]


def classes_from_json(items: Iterable[dict[str, Any]]) -> Classes:
    return tuple(LabelClass(**{**item, "colour": tuple(item["colour"])}) for item in items)


def _role_of(name: str) -> Role:
    words = set(re.findall(r"[a-z]+", name.lower()))
    roles = [
        role for role, known in _ROLE_WORDS.items() if any(re.fullmatch(known, w) for w in words)
    ]
    # "Tumor-free" and "normal or tumor" prove nothing either way.
    return roles[0] if len(roles) == 1 and not words & _NEGATIONS else "other"


def _colour_of(code: int, role: Role) -> Colour:
    for standard in STANDARD_CLASSES:
        if standard.role == role and (standard.code == code or role == "background"):
            return standard.colour
    # Malignant classes keep to yellows and benign ones to blues, whatever their number.
    first_hue, hue_span = {"malignant": (0.08, 0.09), "benign": (0.47, 0.28)}.get(role, (0.0, 1.0))
    golden_step = (code * 0.618034) % 1
    channels = colorsys.hsv_to_rgb(first_hue + hue_span * golden_step, 0.85 - code % 3 * 0.17, 1.0)
    red, green, blue = (round(255 * channel) for channel in channels)
    return red, green, blue
