"""Sections of phantom specimens, distorted in known ways, with outlines as a pathologist's."""

import json
from dataclasses import dataclass

import numpy as np
import shapely
from PIL import Image
from scipy import ndimage
from skimage import measure

from hsiscope.acquisition.devices import Phantom
from hsiscope_drivers.simulator.phantom import build_specimen

# Epithelium, muscle, gland, fat and carcinoma, roughly as haematoxylin and eosin leave them.
_STAINS = [(0, 0, 0), (243, 242, 245), (190, 110, 175), (228, 120, 150), (170, 115, 190)]
_STAINS += [(236, 212, 226), (135, 75, 160)]
_SIDE_PX = 1100


@dataclass
class Section:
    """`source` is (2, row, col): the (x, y) on the specimen that each slide pixel came from."""

    picture: np.ndarray
    source: np.ndarray
    tissue: np.ndarray
    tumor: np.ndarray
    is_mirrored: bool
    turn_degrees: float

    def pairs(self, count, seed=0):
        """True (slide x, slide y, specimen x, specimen y) of random spots of tissue."""
        spots = np.argwhere(self.tissue)
        rows, cols = spots[np.random.default_rng(seed).choice(len(spots), count)].T
        return np.column_stack([cols + 0.5, rows + 0.5, *self.source[:, rows, cols]])

    def write_outlines(self, path, name="Tumor", scale=1):
        rings = measure.find_contours(np.pad(self.tumor, 1).astype(float), 0.5)
        rings = [((ring[:, ::-1] - 0.5) * scale).tolist() for ring in rings if len(ring) > 3]

        area = shapely.Polygon()
        for ring in rings:
            area = area.symmetric_difference(shapely.make_valid(shapely.Polygon(ring)))
        properties = {"classification": {"name": name}}
        geometry = shapely.geometry.mapping(area)
        path.write_text(
            json.dumps({"type": "Feature", "geometry": geometry, "properties": properties})
        )
        return path


def specimen_picture(seed, piece):
    """A phantom in three broad colours with sensor noise, and its tissue types."""
    specimen = build_specimen(Phantom(seed, piece))
    linear = np.stack([specimen.reflectance(nm) for nm in (610, 550, 465)], axis=-1)
    linear += np.random.default_rng(seed).normal(0, 0.003, linear.shape).astype(np.float32)
    picture = (255 * linear.clip(0, 1) ** (1 / 2.2)).astype(np.uint8)
    return picture, specimen.truth.tissue_types.codes


def cut_section(types, seed, *, warp=0.03, tears=2, stained=True, tumor_code=6):
    """Shrink by 10-25%, unevenly; turn; mirror on odd seeds; warp; tear; and lose a corner.

    `warp` is the smooth displacement's RMS as a share of the tissue's size. With `stained` false
    the inside of the section has no pattern in common with the specimen.
    """
    rng = np.random.default_rng([seed, 5])
    inside = np.argwhere(types > 1)[:, ::-1] + 0.5
    centre, size = inside.mean(axis=0), np.sqrt(len(inside))
    y, x = (np.mgrid[:_SIDE_PX, :_SIDE_PX].astype(np.float32) + 0.5 - _SIDE_PX / 2) / _SIDE_PX * 2
    x, y = x + rng.uniform(-0.08, 0.08), y + rng.uniform(-0.08, 0.08)

    is_whole = np.ones(x.shape, bool)
    for direction in rng.uniform(0, 2 * np.pi, tears):
        along = x * np.cos(direction) + y * np.sin(direction) - rng.uniform(0.1, 0.3)
        across = y * np.cos(direction) - x * np.sin(direction)
        opening = along.clip(0) * rng.uniform(0.04, 0.09)
        is_whole &= np.abs(across) >= opening
        pushed = np.sign(across) * opening * np.exp(-np.abs(across) / 0.2)
        x, y = x + pushed * np.sin(direction), y - pushed * np.cos(direction)

    for axis in (x, y):
        bumps = ndimage.gaussian_filter(rng.normal(size=(44, 44)), 4.5, mode="wrap")
        bumps = (bumps - bumps.mean()) / bumps.std() * warp / np.sqrt(2)
        axis += ndimage.zoom(bumps, _SIDE_PX / 44, order=1)

    turn, mirrored = rng.uniform(0, 2 * np.pi), bool(seed % 2)
    x, y = x * np.cos(turn) + y * np.sin(turn), y * np.cos(turn) - x * np.sin(turn)
    x = -x if mirrored else x
    shrink = rng.uniform(0.75, 0.9, 2)
    source = np.stack([x / shrink[0], y / shrink[1]]) * 0.88 * size + centre[:, None, None]
    codes = ndimage.map_coordinates(types, source[::-1] - 0.5, order=0, cval=1)
    if tears:
        corner = rng.choice(np.argwhere(ndimage.binary_dilation(codes == 1) & (codes > 1)))
        rows, cols = np.ogrid[:_SIDE_PX, :_SIDE_PX]
        is_whole &= np.hypot(rows - corner[0], cols - corner[1]) > rng.uniform(30, 70)
    codes[~is_whole] = 1

    tissue = codes > 1
    colours = np.array(_STAINS, float)[codes if stained else 1 + 2 * tissue]
    for blur_px, depth in ((1, 0.25), (12, 0.15)):
        grain = ndimage.gaussian_filter(rng.normal(size=x.shape).astype(np.float32), blur_px)
        colours = 245 - (245 - colours) * (1 + depth * grain / grain.std() * tissue)[..., None]
    picture = (colours + rng.normal(0, 1.5, x.shape)[..., None]).clip(0, 255).astype(np.uint8)
    return Section(picture, source, tissue, codes == tumor_code, mirrored, np.degrees(turn))


def errors_mm(warp, section):
    """How far off on the specimen, at 25 µm a pixel, random spots of the section are placed."""
    pairs = section.pairs(1000, seed=1)
    missed = (warp(pairs[:, 2:]) - pairs[:, :2]) @ np.linalg.inv(warp.affine[:2])
    return 0.025 * np.linalg.norm(missed, axis=1)


def section_of(codes, folder):
    """Files of a mirrored section of a labelled scan and its tumor, and four true landmarks."""
    section = cut_section(np.array([1, 1, 3, 6], np.uint8)[codes], 1, warp=0.02, tears=1)
    Image.fromarray(section.picture).save(folder / "slide.bmp")
    return (
        folder / "slide.bmp",
        section.write_outlines(folder / "slide.geojson", "CaP"),
        section.pairs(4),
    )
