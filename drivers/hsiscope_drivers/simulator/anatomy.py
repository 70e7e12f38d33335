"""The shape of a piece, and where in it the lesion lies."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from hsiscope.acquisition.devices import Phantom, Region
from hsiscope_drivers.simulator.scene import PX_PER_MM, SENSOR_SHAPE, Image, Mask, overlap
from hsiscope_drivers.simulator.textures import Shape, depth_mm, grid_mm, mottle, step

#: A resection's closest distance, in turn by seed. Below zero the cut went through the lesion.
CLEARANCES_MM = ((-0.4, 0.9), (1.1, 4.9), (5.2, 7.0), None)

_RIM_PX = 16


@dataclass(frozen=True, eq=False)
class Outline:
    """A piece within `box`, its part of the sensor. The arrays cover the box."""

    box: Region
    tissue: Mask
    #: Distance to the nearest pixel that is not tissue.
    depth_mm: Image

    @property
    def shape(self) -> Shape:
        return self.box.rows, self.box.cols


def draw_outline(rng: np.random.Generator, is_resection: bool) -> Outline:
    """One piece with no holes. Nothing about it depends on what it holds."""
    if is_resection:
        width_mm = rng.uniform(21, 34)
        height_mm = rng.uniform(19, min(width_mm, 25.2))
    else:
        longest_mm = rng.uniform(7.5, 15.5)
        width_mm, height_mm = rng.permutation([longest_mm, longest_mm * rng.uniform(0.75, 1)])
    # Multiples of 8 keep the box centred on whole pixels.
    rows, cols = (8 * int(size * PX_PER_MM / 8) + 2 * _RIM_PX for size in (height_mm, width_mm))
    box = Region((SENSOR_SHAPE[0] - rows) // 2, (SENSOR_SHAPE[1] - cols) // 2, rows, cols)

    angles = np.linspace(-math.pi, math.pi, 720)
    radii = np.ones_like(angles)
    for harmonic in range(2, 12):
        size = (0.13 if is_resection else 0.2) * rng.uniform(0.2, 1) / harmonic**1.2
        radii += size * np.cos(harmonic * angles + rng.uniform(0, math.tau))
    for direction in rng.uniform(0, math.tau, 3):  # Straight cuts of the scalpel.
        facing = np.maximum(np.cos(angles - direction), 1e-3)
        radii = np.minimum(radii, rng.uniform(0.78, 1.05) / facing)

    # The shape is stretched to fill the box, less some room for its ragged edge.
    unit = []
    for axis_mm, reach in zip(
        grid_mm((rows, cols)), (radii * np.sin(angles), radii * np.cos(angles)), strict=True
    ):
        half_mm = float(axis_mm.max()) - _RIM_PX / PX_PER_MM - 0.1
        unit.append(
            float(np.ptp(reach) / 2) * axis_mm / half_mm + float(reach.max() + reach.min()) / 2
        )
    down, across = unit
    bearing = (np.arctan2(down, across) + math.pi) * ((angles.size - 1) / math.tau)
    inside = radii.astype(np.float32)[np.rint(bearing).astype(np.int32)] - np.sqrt(
        down**2 + across**2
    )
    ragged_mm = mottle(rng, (rows, cols), {0.5: 0.13, 0.15: 0.05, 0.05: 0.012})
    tissue = inside * float(min(width_mm, height_mm) / 2) + ragged_mm > 0
    tissue[:4] = tissue[-4:] = tissue[:, :4] = tissue[:, -4:] = False
    tissue = ~_part_at(~_part_at(tissue, rows // 2, cols // 2), 0, 0)
    return Outline(box, tissue, depth_mm(tissue))


def lesion_share(rng: np.random.Generator, phantom: Phantom, outline: Outline) -> Image:
    """How much of each pixel is lesion, from 0 to 1. Over a half, it is labelled so."""
    clearances_mm = CLEARANCES_MM[(phantom.patient_seed + phantom.piece_seed) % len(CLEARANCES_MM)]
    if phantom.piece == "margin":
        level_mm = _front(rng, outline)
    elif phantom.piece == "resection" and clearances_mm:
        level_mm = _mass(rng, outline, clearances_mm)
    else:
        return np.full(outline.shape, phantom.piece == "tumor", np.float32)
    # The front is pushing and sharp in places, and diffuse in others.
    level_mm *= np.exp(mottle(rng, outline.shape, {1.5: 0.4}))
    return step(level_mm, 0.25)


def _front(rng: np.random.Generator, outline: Outline) -> Image:
    """Roughly the distance into a lesion that enters the piece from one side."""
    down, across = grid_mm(outline.shape)
    angle = rng.uniform(0, math.tau)
    level_mm = down * math.sin(angle) + across * math.cos(angle)
    level_mm += mottle(rng, outline.shape, {1.6: 0.8})
    level_mm -= float(np.quantile(level_mm[outline.tissue][::7], rng.uniform(0.35, 0.7)))
    return _infiltrating(rng, level_mm, outline.tissue)


def _mass(rng: np.random.Generator, outline: Outline, clearances_mm: tuple[float, float]) -> Image:
    """Roughly the distance into a lesion whose closest approach to the edge is in a given range."""
    room_mm = float(outline.depth_mm.max())
    least_mm, most_mm = clearances_mm
    clearance_mm = rng.uniform(least_mm, max(min(most_mm, room_mm - 3), least_mm))
    radius_mm = max(min(rng.uniform(2.5, 6), room_mm - clearance_mm - 1.5), 1.5)
    side = 16 * math.ceil((1.3 * radius_mm + 3.5) * PX_PER_MM / 8)
    down, across = grid_mm((side, side))
    reach_mm = np.sqrt(down**2 + across**2)
    level_mm = radius_mm - reach_mm
    level_mm += mottle(rng, (side, side), {0.4 * radius_mm: 0.16 * radius_mm}) * step(
        reach_mm - radius_mm / 2, 1
    )
    level_mm = _infiltrating(rng, level_mm, np.ones((side, side), bool))
    level_mm = np.minimum(level_mm, side / 2 / PX_PER_MM - 1 - reach_mm)

    # Slide it from the deepest point towards the edge until it comes close enough.
    rows, cols = np.nonzero((level_mm > 0) & (level_mm < 0.3))
    middle = np.divmod(int(outline.depth_mm.argmax()), outline.box.cols)
    angle = rng.uniform(0, math.tau)
    cut_mm = max(clearance_mm, 0)
    for travel_px in range(0, SENSOR_SHAPE[1], 2):
        top = round(middle[0] + travel_px * math.sin(angle)) - side // 2
        left = round(middle[1] + travel_px * math.cos(angle)) - side // 2
        reached = np.ravel_multi_index((rows + top, cols + left), outline.shape, mode="clip")
        if outline.depth_mm.take(reached).min() <= cut_mm:
            break
    overshoot_px = (cut_mm - clearance_mm) * PX_PER_MM
    top += round(overshoot_px * math.sin(angle))
    left += round(overshoot_px * math.cos(angle))

    placed_mm = np.full(outline.shape, -10, np.float32)
    in_piece, in_mass = overlap(Region(0, 0, *outline.shape), Region(top, left, side, side))
    placed_mm[in_piece] = level_mm[in_mass]
    if clearance_mm > 0:  # Trims a lesion that did not fit even in the middle.
        np.minimum(placed_mm, 3 * (outline.depth_mm - clearance_mm), out=placed_mm)
    return placed_mm


def _infiltrating(rng: np.random.Generator, level_mm: Image, within: Mask) -> Image:
    """Give a smooth front its tongues, and satellites ahead of it."""
    shape = (level_mm.shape[0], level_mm.shape[1])
    ahead = within & (level_mm > -1.9) & (level_mm < -1.0)
    raggedness = rng.uniform(0.5, 1.3)
    fine_mm = mottle(rng, shape, {0.16: 0.14, 0.06: 0.04})
    level_mm = level_mm + raggedness * (mottle(rng, shape, {0.45: 0.4}) + fine_mm)
    down, across = grid_mm(shape)
    # Every site draws a lot, so that rounding on another processor cannot reshuffle them.
    lots = rng.random(ahead[::8, ::8].shape) * ahead[::8, ::8]
    for radius_mm in rng.uniform(0.2, 0.6, rng.integers(0, 5)):
        row, col = np.unravel_index(lots.argmax(), lots.shape)
        if lots[row, col]:
            lots[row, col] = 0
            reach_mm = np.sqrt((down - down[8 * row, 0]) ** 2 + (across - across[0, 8 * col]) ** 2)
            level_mm = np.maximum(level_mm, 1.5 * (float(radius_mm) - reach_mm) + fine_mm)
    return level_mm


def _part_at(mask: Mask, row: int, col: int) -> Mask:
    parts, _ = ndimage.label(mask)
    part: Mask = parts == parts[row, col]
    return part
