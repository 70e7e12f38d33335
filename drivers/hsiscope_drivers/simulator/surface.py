"""The wet, uneven surface of a piece: its thickness, shading, glints and pools of blood."""

import math
from dataclasses import dataclass

import numpy as np

from hsiscope_drivers.simulator.anatomy import Outline
from hsiscope_drivers.simulator.scene import PX_PER_MM, Image
from hsiscope_drivers.simulator.textures import blur, grid_mm, mottle, step

# The slope (down, across) at which a facet mirrors each of the two lamps into the lens.
_MIRROR_SLOPES = ((0.3, 0.36), (0.3, -0.36))
_GLINT_WIDTH = 0.048
_SHEEN_WIDTH = 0.25
# Light that still reaches a steep edge facing away from the lamps.
_AMBIENT = 0.35


@dataclass(frozen=True, eq=False)
class Surface:
    thickness_mm: Image
    #: Light reaching the tissue, relative to a level tile.
    shading: Image
    #: Mirrored light, as reflectance. A glint can be several times brighter than white.
    specular: Image
    #: How much of each pixel is under pooled blood, from 0 to 1.
    pooled: Image


def draw_surface(rng: np.random.Generator, outline: Outline, relief_mm: Image) -> Surface:
    """Nothing here knows where the lesion is, but for the relief that it has flattened."""
    shape = outline.shape
    lumps_mm = mottle(rng, shape, {1.6: 0.28, 0.5: 0.06})
    shoulder_mm = 1.1 * np.exp(mottle(rng, shape, {1.5: 0.4}))
    rise = 1 - np.exp(-blur(outline.depth_mm, 0.06) / shoulder_mm)
    thickness_mm = 0.25 + rise * np.maximum(rng.uniform(1.8, 3) + lumps_mm, 0.5)

    pooled = _pools(rng, outline, relief_mm)
    ripples_mm = mottle(rng, shape, {0.16: 0.013, 0.05: 0.0028})
    # The piece sags onto the stage, so its top is less steep than its thickness suggests.
    height_mm = 0.5 * thickness_mm + 0.5 * lumps_mm + (relief_mm + ripples_mm) * (1 - 0.9 * pooled)
    down, across = np.gradient(height_mm * PX_PER_MM)

    # Light spreads under the surface, so shading is softer than the slopes are.
    facing = (1 + 0.4 * down) / np.sqrt(1 + 0.6 * (down**2 + across**2))
    shading = (
        blur(np.maximum(facing, _AMBIENT), 0.05) * (1 + 0.1 * lumps_mm) * rng.normal(0.92, 0.025)
    )

    wetness = np.exp(mottle(rng, shape, {1.2: 0.45}) + rng.normal(0, 0.25))
    specular = np.full(shape, 0.006, np.float32)
    for mirror_down, mirror_across in _MIRROR_SLOPES:
        miss = (down - mirror_down) ** 2 + (across - mirror_across) ** 2
        for width, peak in ((_GLINT_WIDTH, 1.8), (_SHEEN_WIDTH, 0.022)):
            # The floor keeps clear of denormal numbers, which are slow.
            specular += peak * np.exp(np.maximum(miss * (-1 / width**2), -30))
    return Surface(thickness_mm, shading, blur(specular * wetness, 0.015), pooled)


def _pools(rng: np.random.Generator, outline: Outline, relief_mm: Image) -> Image:
    """A few pools, which run along the grooves of the surface."""
    down, across = grid_mm(outline.shape)
    area_cm2 = down.size * across.size / (10 * PX_PER_MM) ** 2
    level_mm = np.full(outline.shape, -10, np.float32)
    for _ in range(rng.poisson(0.5 + 0.4 * area_cm2)):
        row_mm, col_mm = (rng.uniform(-0.8, 0.8) * float(axis.max()) for axis in (down, across))
        stretch = math.exp(rng.normal(0, 0.35))
        reach_mm = np.sqrt(((down - row_mm) * stretch) ** 2 + ((across - col_mm) / stretch) ** 2)
        np.maximum(level_mm, rng.uniform(0.2, 0.9) - reach_mm, out=level_mm)
    level_mm += mottle(rng, outline.shape, {0.35: 0.28, 0.1: 0.06}) - 9 * relief_mm
    return step(level_mm, 0.3)
