"""What every pixel of a piece is made of: its patient, its tissue, its lesion and chance."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from hsiscope_drivers.simulator import textures
from hsiscope_drivers.simulator.scene import Image
from hsiscope_drivers.simulator.textures import Shape, mottle, step
from hsiscope_drivers.simulator.tissues import Change, Lesion, Makeup, SiteOptics

_FRACTIONS, _COEFFICIENTS = slice(0, 4), slice(4, 6)
# {blur in mm: share of the standard deviation}
_HETEROGENEITY = {0.07: 0.45, 0.2: 0.6, 0.6: 0.55, 2.0: 0.37}
_FIBRE = Change(blood=0.17, scattering=-0.06)
_LOBULE = Change(blood=0.1, fat=0.15, scattering=0.03)
_SEPTUM = Change(blood=0.6, fat=-0.7)
_VESSEL = Change(blood=1.5, oxygenation=-0.2)


@dataclass(frozen=True, eq=False)
class Patient:
    """What all of one patient's pieces share. Arrays are on the scales of `Change`."""

    #: (tissue, quantity), with the site's stroma as a last row.
    makeups: Image
    lesion: Lesion
    contrast: Image
    lobule_mm: float
    vessel_trees_per_cm2: float


@dataclass(frozen=True, eq=False)
class Composition:
    #: (quantity, row, col), in the order and units of `Makeup`.
    makeup: Image
    #: Index of the normal tissue that is, or was, at each pixel.
    host: NDArray[np.uint8]
    #: The height that fibres, lobules and vessels add to the surface.
    relief_mm: Image


def draw_patient(rng: np.random.Generator, optics: SiteOptics, lesion: Lesion) -> Patient:
    makeups = _to_change_scale([*(tissue.makeup for tissue in optics.tissues), optics.stroma])
    makeups += _deviation(rng, optics.between_patients)
    for makeup in makeups[:-1]:
        makeup += _deviation(rng, optics.between_pieces)
    contrast = np.array(lesion.contrast, np.float32) * rng.lognormal(0, optics.contrast_spread)
    contrast += optics.lesion_spread * _deviation(rng, optics.within_piece)
    return Patient(makeups, lesion, contrast, rng.uniform(*optics.lobule_mm), rng.uniform(3, 8))


def compose(
    rng: np.random.Generator, optics: SiteOptics, patient: Patient, lesion_share: Image
) -> Composition:
    """Normal tissue is drawn everywhere, and the lesion then alters it.

    So no random pattern starts or stops at the lesion's edge.
    """
    shape = (lesion_share.shape[0], lesion_share.shape[1])
    lobules = textures.lobules(rng, shape, patient.lobule_mm)
    shares, host = _lay_out(rng, shape, optics, lobules.tone)
    for share, tissue in zip(shares, optics.tissues, strict=False):
        lost = tissue.effaced * lesion_share * share
        share -= lost
        shares[-1] += lost

    def amount(of_each: list[float]) -> Image:
        result: Image = np.einsum("t,trc->rc", np.array(of_each, np.float32), shares[:-1])
        return result

    # Texture fades in places in normal tissue too, so its loss does not prove a lesion.
    vividness = np.exp(mottle(rng, shape, {1.8: 0.35}) + rng.normal(0, 0.2))
    lobed = amount([tissue.lobules for tissue in optics.tissues]) * vividness
    fibres = amount([tissue.fibres for tissue in optics.tissues]) * vividness
    fibres *= textures.fibres(rng, shape)
    vessels = amount([tissue.vessels for tissue in optics.tissues]) + shares[-1]
    vessels *= np.minimum(textures.vessels(rng, shape, patient.vessel_trees_per_cm2), 1.1)
    septa = lobed * (0.6 - lobules.dome)

    makeups = patient.makeups + _deviation(rng, optics.between_pieces)
    maps: Image = np.einsum("tq,trc->qrc", makeups, shares)
    for pattern, change in (
        (fibres, _FIBRE),
        (lobed * lobules.tone, _LOBULE),
        (septa, _SEPTUM),
        (vessels, _VESSEL),
        (lesion_share, Change(*patient.contrast.tolist())),
    ):
        for quantity, size in zip(maps, change, strict=True):
            if size:
                quantity += size * pattern
    for quantity, spread in zip(maps, optics.within_piece, strict=True):
        quantity += mottle(rng, shape, {mm: spread * part for mm, part in _HETEROGENEITY.items()})
    return Composition(_to_physical(maps), host, 0.008 * fibres - 0.06 * septa + 0.01 * vessels)


def _lay_out(
    rng: np.random.Generator, shape: Shape, optics: SiteOptics, lobule_tone: Image
) -> tuple[Image, NDArray[np.uint8]]:
    """Each tissue's share of each pixel, with an empty last plane, and the tissue on top."""
    shares = np.zeros((len(optics.tissues) + 1, *shape), np.float32)
    host = np.zeros(shape, np.uint8)
    (base, _), *others = sorted(enumerate(optics.tissues), key=lambda each: -each[1].cover)
    shares[base], host[:] = 1, base
    for index, tissue in others:
        if tissue.lobules:  # It ends where its lobules do.
            level = mottle(rng, shape, {1.8: 0.95}) + 0.3 * lobule_tone
        else:
            level = mottle(rng, shape, {3.0: 0.98, 0.6: 0.17, 0.15: 0.06})
        level += NormalDist().inv_cdf(tissue.cover)
        share = step(level, 0.22)
        shares *= 1 - share
        shares[index] = share
        host[level > 0] = index
    return shares, host


def _deviation(rng: np.random.Generator, spread: Change) -> Image:
    # Clipped, so that no patient is bloodless or black.
    return np.array(rng.standard_normal(len(spread)).clip(-2.2, 2.2) * spread, np.float32)


def _to_change_scale(makeups: list[Makeup]) -> Image:
    values = np.array(makeups, np.float32)
    values[:, _FRACTIONS] = np.log(values[:, _FRACTIONS] / (1 - values[:, _FRACTIONS]))
    values[:, _COEFFICIENTS] = np.log(values[:, _COEFFICIENTS])
    return values


def _to_physical(maps: Image) -> Image:
    for odds in maps[_FRACTIONS]:
        np.exp(odds, out=odds)
        odds /= 1 + odds
    np.exp(maps[_COEFFICIENTS], out=maps[_COEFFICIENTS])
    return maps
