"""What each tissue is made of, and how much that varies. Changing a number changes the phantom.

Typical values are in the ranges that Jacques (2013) tabulates. The lesions' contrasts and every
spread are our own assumptions, set so that telling tumor from normal is as hard as published.
"""

from dataclasses import dataclass
from typing import NamedTuple

from hsiscope.acquisition.devices import Site
from hsiscope.core.labels import Classes, LabelClass, Role


class Makeup(NamedTuple):
    """A tissue, in physical units."""

    blood: float  #: volume fraction
    oxygenation: float  #: haemoglobin saturation
    water: float  #: volume fraction
    fat: float  #: volume fraction
    pigment_per_cm: float  #: absorption of everything else, at 500 nm
    scattering_per_cm: float  #: reduced scattering at 500 nm
    scatter_power: float


class Change(NamedTuple):
    """A difference or a spread in `Makeup`, on scales where any sum is a possible tissue.

    Fractions change in log-odds, coefficients in their logarithm, and the power as it is.
    """

    blood: float = 0
    oxygenation: float = 0
    water: float = 0
    fat: float = 0
    pigment: float = 0
    scattering: float = 0
    scatter_power: float = 0


_BETWEEN_PATIENTS = Change(0.36, 0.88, 0.18, 0.22, 0.15, 0.16, 0.04)
_BETWEEN_PIECES = Change(0.08, 0.06, 0.07, 0.1, 0.05, 0.03, 0.02)
_WITHIN_PIECE = Change(0.22, 0.21, 0.3, 0.35, 0.2, 0.08, 0.1)


@dataclass(frozen=True)
class Tissue:
    """A normal tissue. One with more `cover` lies under one with less."""

    name: str
    makeup: Makeup
    #: The share of an average piece that it covers, before others are laid over it.
    cover: float = 1.0
    fibres: float = 0.0
    lobules: float = 0.0
    vessels: float = 1.0
    #: How much of its makeup and texture is lost where a lesion has grown through it.
    effaced: float = 0.45


@dataclass(frozen=True)
class Lesion:
    name: str
    role: Role
    #: How it differs from the site's `stroma`, in an average patient.
    contrast: Change


@dataclass(frozen=True)
class SiteOptics:
    """One site's tissues, and standard deviations of their makeup."""

    tissues: tuple[Tissue, ...]
    lesions: tuple[Lesion, ...]
    #: What a lesion turns its host towards, before its own contrast is added.
    stroma: Makeup
    lobule_mm: tuple[float, float]
    between_patients: Change = _BETWEEN_PATIENTS
    between_pieces: Change = _BETWEEN_PIECES
    within_piece: Change = _WITHIN_PIECE
    #: Of the logarithm of a patient's lesion contrast.
    contrast_spread: float = 0.22
    #: How far a patient's lesion strays in other directions, as a share of `within_piece`.
    lesion_spread: float = 0.28

    @property
    def classes(self) -> Classes:
        """Background, then the normal tissues, then the lesions."""
        named: list[tuple[str, Role]] = [("background", "background")]
        named += [(tissue.name, "benign") for tissue in self.tissues]
        named += [(lesion.name, lesion.role) for lesion in self.lesions]
        return tuple(LabelClass.named(code, *each) for code, each in enumerate(named, start=1))


_THYROID = Makeup(0.022, 0.6, 0.75, 0.03, 1.4, 15, 1.3)

SITES: dict[Site, SiteOptics] = {
    "oral": SiteOptics(
        tissues=(
            Tissue(
                "epithelium", Makeup(0.0105, 0.65, 0.74, 0.02, 0.8, 19, 1.35), 0.38, vessels=1.2
            ),
            Tissue(
                "muscle", Makeup(0.019, 0.62, 0.75, 0.03, 0.85, 13, 1.25), fibres=1, vessels=0.6
            ),
            Tissue("gland", Makeup(0.011, 0.64, 0.74, 0.06, 0.95, 16, 1.3), 0.28, lobules=1),
            Tissue(
                "fat", Makeup(0.0045, 0.66, 0.5, 0.4, 0.6, 16, 1.1), 0.14, lobules=1.3, effaced=0.8
            ),
        ),
        lesions=(Lesion("SCC", "malignant", Change(-0.1, -0.55, 0.68, -0.1, 0.07, 0, 0.182)),),
        stroma=Makeup(0.0125, 0.64, 0.73, 0.035, 0.84, 15.5, 1.27),
        lobule_mm=(0.9, 1.6),
    ),
    "thyroid": SiteOptics(
        tissues=(Tissue("normal thyroid", _THYROID, lobules=0.8, effaced=0.25),),
        lesions=(
            Lesion("goiter", "benign", Change(-0.1, 0.05, 0.3, 0, 0.25, -0.1, -0.03)),
            Lesion("classical PTC", "malignant", Change(-0.1, -0.48, 0.55, 0, 0.08, 0.04, 0.235)),
            Lesion("follicular PTC", "malignant", Change(0, -0.48, 0.7, 0, 0.12, -0.04, 0.22)),
            Lesion("MTC", "malignant", Change(-0.12, -0.4, 0.55, 0.2, 0.04, 0, 0.245)),
        ),
        stroma=_THYROID,
        lobule_mm=(1.0, 2.0),
    ),
}
