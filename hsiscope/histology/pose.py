"""Which way round a section lies: the affine maps from a cube to a slide that fit their shapes."""

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.errors import InputError
from hsiscope.histology.masks import Points
from hsiscope.histology.tissue import Tissue

#: (3, 2). A point (x, y, 1) times this is a point on the slide.
type Affine = NDArray[np.float64]

_TURNS = 36
_ROUNDS = 12
# Holds each fit near a plain turn and scale, or any oval would fit any other.
_STIFFNESS = 0.15
# Distances are shares of the tissue's size.
_SAME_POSE = 0.12
_STRAY = 0.04


class NeedsLandmarks(InputError):
    """The shapes and the landmarks so far do not settle how the section lies."""

    def __init__(self, message: str) -> None:
        super().__init__(message, "Give them with --landmarks.")


def apply(affine: Affine, points: Points) -> Points:
    return np.asarray(points @ affine[:2] + affine[2])


def shape_poses(cube: Tissue, slide: Tissue) -> list[Affine]:
    """Every distinct way that the outlines fit, turned and mirrored, best first."""
    if min(len(cube.edge[0]), len(slide.edge[0])) < 20:
        return []
    scale, poses = slide.size_px / cube.size_px, []
    centres = cube.inside.mean(axis=0), slide.inside.mean(axis=0)
    for mirror in (1, -1):
        for angle in np.linspace(0, 2 * np.pi, _TURNS, endpoint=False):
            cos, sin = scale * np.cos(angle), scale * np.sin(angle)
            linear = np.array([[mirror * cos, mirror * sin], [-sin, cos]])
            poses.append(
                _settle(np.vstack([linear, centres[1] - centres[0] @ linear]), cube, slide)
            )
    distinct: list[Affine] = []
    for pose, _ in sorted(poses, key=lambda each: each[1]):
        gaps = (mean_gap(pose - other, cube.edge[0]) for other in distinct)
        if all(gap > _SAME_POSE * slide.size_px for gap in gaps):
            distinct.append(pose)
    return distinct


def mean_gap(affine: Affine, points: Points, targets: Points | float = 0) -> float:
    return float(np.linalg.norm(apply(affine, points) - targets, axis=1).mean())


def similarity(points: Points, targets: Points, is_mirrored: bool) -> Affine:
    """The least-squares turn, scale and shift."""
    mirror = -1 if is_mirrored else 1
    source, target = (each - each.mean(axis=0) for each in (points, targets))
    source_z, target_z = source @ [mirror, 1j], target @ [1, 1j]
    turn = np.vdot(source_z, target_z) / max(np.vdot(source_z, source_z).real, 1e-9)
    linear = np.array([[mirror * turn.real, mirror * turn.imag], [-turn.imag, turn.real]])
    return np.vstack([linear, targets.mean(axis=0) - points.mean(axis=0) @ linear])


def is_mirror(affine: Affine) -> bool:
    return bool(np.linalg.det(affine[:2]) < 0)


def _settle(affine: Affine, cube: Tissue, slide: Tissue) -> tuple[Affine, float]:
    """Iterate closest points, both ways. Gives the fit, and the mean gap that is left."""
    points, (targets, normals) = cube.edge[0], slide.edge
    centre, mirrored = points.mean(axis=0), is_mirror(affine)
    own = np.column_stack([(points - centre) / cube.size_px, np.ones(len(points))])
    for _ in range(_ROUNDS):
        moved = apply(affine, points)
        back = (targets[::2] - affine[2]) @ np.linalg.pinv(affine[:2])
        source = np.r_[0 : len(points) : 2, cube.edge_tree.query(back)[1]]
        target = np.r_[slide.edge_tree.query(moved[::2])[1], 0 : len(targets) : 2]
        offsets = (targets[target] - moved[source]) / slide.size_px
        gaps = np.linalg.norm(offsets, axis=1)
        weights = 1 / (1 + (gaps / _STRAY) ** 2) / len(gaps)
        design = (own[source, :, None] * normals[target, None]).reshape(-1, 6)
        across = np.einsum("ij,ij->i", offsets, normals[target])
        # The two ways in which an affine map can differ from a similarity.
        sign = -1 if mirrored else 1
        skews = np.array([[1, 0, 0, -sign, 0, 0], [0, 1, sign, 0, 0, 0]]) * _STIFFNESS / 2
        skew = skews[:, :4] @ affine[:2].ravel() * cube.size_px / slide.size_px
        step = np.linalg.solve(
            design.T * weights @ design + skews.T @ skews + 1e-4 * np.eye(6),
            design.T @ (weights * across) - skews.T @ skew,
        ).reshape(3, 2)
        linear = step[:2] / cube.size_px
        affine = affine + slide.size_px * np.vstack([linear, step[2] - centre @ linear])
    return affine, float(np.minimum(gaps, _STRAY).mean())
