"""Registering a slide to a cube, and measuring how well it went."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.progress import Progress, silent
from hsiscope.histology.masks import Points
from hsiscope.histology.pose import (
    Affine,
    NeedsLandmarks,
    is_mirror,
    mean_gap,
    shape_poses,
    similarity,
)
from hsiscope.histology.tissue import Tissue
from hsiscope.histology.warp import Warp, WarpFitter

#: This many landmarks settle a pose without the shapes, and give an error worth quoting.
ENOUGH_LANDMARKS = 3

# Lengths are shares of the tissue's size.
_WORST_MISFIT = 0.005
_CLEAR_LEAD = 1.4
_LEAST_LEAD = 0.0007
_POSES_TRIED = 8
_AGREES = 0.12
_LEAST_SPREAD = 0.03
_MOST_FOLDS = 6
_ADD = (
    f"If it is the right slide, add at least {ENOUGH_LANDMARKS} landmarks that are not in a line."
)


@dataclass(frozen=True, eq=False)
class Registration:
    """`errors_px` has, for each landmark, how far a fit made without it misses it on the cube."""

    warp: Warp
    errors_px: NDArray[np.float64]
    #: False if the outlines did not match, so that only the landmarks were used.
    by_shape: bool

    @property
    def is_mirrored(self) -> bool:
        return is_mirror(self.warp.affine)

    @property
    def turn_degrees(self) -> float:
        """How far clockwise the section is turned, after any mirroring from left to right."""
        (a, b), (c, d) = self.warp.affine[:2] * [[-1 if self.is_mirrored else 1], [1]]
        return float(np.degrees(np.arctan2(b - c, a + d)) % 360)


class Registrar:
    """One cube and one slide, to be registered again each time the landmarks change."""

    def __init__(self, cube: Tissue, slide: Tissue) -> None:
        self.cube, self.slide = cube, slide
        self._fitter = WarpFitter(cube, slide)

    def register(self, landmarks: Points, progress: Progress = silent) -> Registration:
        """`landmarks` is (n, 4): x and y on the slide's picture, then on the cube."""
        progress("Aligning", 0)
        pose, mirrored = self._choose(landmarks)

        def fit(used: Points) -> Warp:
            if pose is not None:
                return self._fitter.fit(pose, used)
            affine = similarity(used[:, 2:], used[:, :2], mirrored)
            return self._fitter.fit(affine, used, by_shape=False)

        warp, errors_px = fit(landmarks), np.zeros(len(landmarks))
        folds = min(len(landmarks), _MOST_FOLDS)
        for fold in range(folds):
            progress("Measuring the error", fold / folds)
            left_out = np.arange(len(landmarks)) % folds == fold
            missed = fit(landmarks[~left_out])(landmarks[left_out, 2:]) - landmarks[left_out, :2]
            errors_px[left_out] = np.linalg.norm(missed @ np.linalg.pinv(warp.affine[:2]), axis=1)
        return Registration(warp, errors_px, by_shape=pose is not None)

    @cached_property
    def _poses(self) -> list[Affine]:
        return shape_poses(self.cube, self.slide)

    @cached_property
    def _ranked(self) -> list[tuple[float, Affine]]:
        scored = [(self._fitter.misfit(each), each) for each in self._poses[:_POSES_TRIED]]
        return sorted(scored, key=lambda pair: pair[0])

    def _choose(self, landmarks: Points) -> tuple[Affine | None, bool]:
        """The pose of the shapes, if one will do, and whether the section is mirrored."""

        def gap(affine: Affine) -> float:
            return mean_gap(affine, landmarks[:, 2:], landmarks[:, :2]) / self.slide.size_px

        if self._are_enough(landmarks):
            mirrored = min(
                (False, True), key=lambda m: gap(similarity(landmarks[:, 2:], landmarks[:, :2], m))
            )
            for pose in sorted(self._poses, key=gap)[:1]:
                agrees = is_mirror(pose) == mirrored and gap(pose) < _AGREES
                if agrees and self._fitter.misfit(pose) < _WORST_MISFIT:
                    return pose, mirrored
            return None, mirrored
        if not self._ranked or self._ranked[0][0] > _WORST_MISFIT:
            raise NeedsLandmarks(f"The section's shape does not match the specimen's. {_ADD}")
        (misfit, best), *others = self._ranked
        if others and others[0][0] < max(_CLEAR_LEAD * misfit, misfit + _LEAST_LEAD):
            raise NeedsLandmarks(f"The section's shape fits the specimen more than one way. {_ADD}")
        if len(landmarks) and gap(best) > _AGREES:
            raise NeedsLandmarks(f"The landmarks disagree with the way the shapes fit. {_ADD}")
        return best, is_mirror(best)

    def _are_enough(self, landmarks: Points) -> bool:
        """Points in a line cannot tell a section from its mirror image."""
        return len(landmarks) >= ENOUGH_LANDMARKS and all(
            np.linalg.eigvalsh(np.cov(points.T))[0] > (_LEAST_SPREAD * tissue.size_px) ** 2
            for points, tissue in ((landmarks[:, :2], self.slide), (landmarks[:, 2:], self.cube))
        )
