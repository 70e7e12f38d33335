"""Seeded patterns that tissue is drawn from: mottle, lobules, fibres and vessels."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from hsiscope_drivers.simulator.scene import PX_PER_MM, Image, Mask

type Shape = tuple[int, int]


class Lobules(NamedTuple):
    #: 0 in the septa, rising towards 1 inside each lobule.
    dome: Image
    #: One standard normal value for each lobule.
    tone: Image


def step(level: Image, width: float) -> Image:
    """Rises smoothly from 0 to 1, and is a half where `level` is zero."""
    result: Image = 0.5 + 0.5 * np.tanh(level / width)
    return result


def blur(image: Image, sigma_mm: float) -> Image:
    result: Image = ndimage.gaussian_filter(image, sigma_mm * PX_PER_MM, truncate=2.5)
    return result


def depth_mm(mask: Mask) -> Image:
    """Distance to the nearest pixel outside a mask."""
    depth_px: NDArray[np.float64] = ndimage.distance_transform_edt(mask)
    return (depth_px / PX_PER_MM).astype(np.float32)


def grid_mm(shape: Shape) -> tuple[Image, Image]:
    """Distances down and across from the middle, shaped to broadcast against each other."""
    down, across = (
        ((np.arange(size) - (size - 1) / 2) / PX_PER_MM).astype(np.float32) for size in shape
    )
    return down[:, None], across[None, :]


def mottle(
    rng: np.random.Generator, shape: Shape, layers: dict[float, float], stretch: float = 1
) -> Image:
    """A sum of Gaussian random fields, given as {blur in mm: standard deviation}.

    `stretch` draws the pattern out along the rows.
    """
    # Only the frequencies that the finest layer holds are drawn, which is most of the speed.
    highest_per_px = 0.6 / (min(layers) * PX_PER_MM)
    rows, cols = (fft.next_fast_len(size, real=True) for size in shape)
    down, across = fft.fftfreq(rows), fft.rfftfreq(cols) * stretch
    kept = np.abs(down) < highest_per_px
    down, across = down[kept], across[across < highest_per_px]
    # Every column but the first stands for its mirror image too.
    copies = np.where(across > 0, 2, 1)
    power = np.zeros((down.size, across.size), np.float32)
    for blur_mm, deviation in layers.items():
        by_row, by_col = (
            np.exp(-np.minimum((math.tau * blur_mm * PX_PER_MM * each) ** 2, 30))
            for each in (down, across)
        )
        by_row *= deviation**2 / by_row.sum()
        by_col /= (by_col @ copies) * copies
        power += np.outer(by_row.astype(np.float32), by_col.astype(np.float32))
    waves = rng.standard_normal((down.size, 2 * across.size), np.float32).view(np.complex64)
    spectrum = np.zeros((rows, across.size), np.complex64)
    spectrum[kept] = waves * np.sqrt(power)
    lines = fft.ifft(spectrum, axis=0, norm="forward")[: shape[0]]
    field: Image = fft.irfft(lines, cols, axis=1, norm="forward")[:, : shape[1]]
    return field


def lobules(rng: np.random.Generator, shape: Shape, size_mm: float) -> Lobules:
    """Packed, rounded cells. They are smooth enough to be drawn at half resolution."""
    half = ((shape[0] + 1) // 2, (shape[1] + 1) // 2)
    size_px = size_mm * PX_PER_MM / 2
    empty = np.ones(half, bool)
    count = math.ceil(empty.size / size_px**2)
    empty.flat[rng.integers(empty.size, size=count)] = False
    nearest = ndimage.distance_transform_edt(empty, return_distances=False, return_indices=True)
    cell = nearest[0] * half[1] + nearest[1]
    bend = {size_mm / 8: 0.1 * size_px}
    rows, cols = (
        (index + mottle(rng, half, bend)).astype(int).clip(0, index.size - 1)
        for index in np.indices(half, sparse=True)
    )
    cell = cell[rows, cols]
    septa = np.zeros(half, bool)
    septa[1:] = cell[1:] != cell[:-1]
    septa[:, 1:] |= cell[:, 1:] != cell[:, :-1]
    dome = blur(np.tanh(depth_mm(~septa) * (2 * 5 / size_mm)), 0.03)
    tone = blur(rng.standard_normal(empty.size, np.float32)[cell], 0.04)
    return Lobules(_doubled(dome, shape), _doubled(tone, shape))


def fibres(rng: np.random.Generator, shape: Shape) -> Image:
    """Gently curving bundles in a random direction, with a standard deviation near 1."""
    tile_shape = (1024, 512)
    tile = mottle(rng, tile_shape, {0.03: 0.55, 0.08: 0.6, 0.22: 0.55}, stretch=14)
    down, across = grid_mm(shape)
    angle = rng.uniform(0, math.pi)
    along_mm = across * math.cos(angle) + down * math.sin(angle)
    over_mm = down * math.cos(angle) - across * math.sin(angle)
    over_mm += mottle(rng, shape, {3.0: 0.9, 0.6: 0.05})
    # The tile is periodic, so it has no seam.
    rows, cols = (
        np.floor(distance_mm * PX_PER_MM).astype(np.int32) & (size - 1)
        for distance_mm, size in zip((over_mm, along_mm), tile_shape, strict=True)
    )
    return blur(tile[rows, cols], 0.015)


def vessels(rng: np.random.Generator, shape: Shape, trees_per_cm2: float) -> Image:
    """Branching, tapering vessels: about 1 along the widest, and 0 away from any."""
    widths_mm = (0.05, 0.028, 0.016)
    area_cm2 = shape[0] * shape[1] / (10 * PX_PER_MM) ** 2
    count = math.ceil(trees_per_cm2 * area_cm2)
    starts = rng.uniform(0, shape[0], count) + 1j * rng.uniform(0, shape[1], count)
    headings = rng.uniform(0, math.tau, count)
    image = np.zeros(shape, np.float32)
    for order, width_mm in enumerate(widths_mm):
        length_px = round(5.5 * PX_PER_MM * 0.55**order)
        steps = rng.standard_normal((starts.size, length_px))
        wiggle = ndimage.gaussian_filter1d(steps, 5, axis=1) * 1.8
        angles = headings[:, None] + 0.06 * steps.cumsum(axis=1) + wiggle
        paths = starts[:, None] + np.exp(1j * angles).cumsum(axis=1)
        along = np.linspace(0, 1, length_px)
        # A trunk surfaces from below; a branch starts at full strength.
        fade = np.sqrt(1 - along) * (1 if order else np.minimum(5 * along, 1))
        strength = rng.uniform(0.3, 1, (starts.size, 1)) * fade * 0.75**order
        line = _drawn(shape, paths.ravel(), strength.ravel())
        image += blur(line, width_mm) * (math.sqrt(math.tau) * width_mm * PX_PER_MM)
        parents = np.repeat(np.arange(starts.size), 3)
        forks = rng.integers(length_px // 6, length_px * 5 // 6, parents.size)
        starts = paths[parents, forks]
        headings = angles[parents, forks] + rng.choice([-0.8, 0.8], parents.size)
    return image


def _drawn(shape: Shape, points: NDArray[np.complex128], weights: NDArray[np.float64]) -> Image:
    """Points (row + col j) spread over the four pixels round each, so that lines are smooth."""
    image = np.zeros(shape, np.float32)
    for down, right in ((0, 0), (0, 1), (1, 0), (1, 1)):
        rows, cols = np.floor(points.real) + down, np.floor(points.imag) + right
        share = weights * (1 - np.abs(points.real - rows)) * (1 - np.abs(points.imag - cols))
        seen = (rows >= 0) & (rows < shape[0]) & (cols >= 0) & (cols < shape[1])
        np.add.at(image, (rows[seen].astype(int), cols[seen].astype(int)), share[seen])
    return image


def _doubled(image: Image, shape: Shape) -> Image:
    wide = image.repeat(2, axis=1)
    wide[:, 1:-1:2] = (image[:, :-1] + image[:, 1:]) / 2
    full = wide.repeat(2, axis=0)
    full[1:-1:2] = (wide[:-1] + wide[1:]) / 2
    return full[: shape[0], : shape[1]]
