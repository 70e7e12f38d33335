"""Ground truth from histology: a slide's outlines as a cube's labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.cube import CubeInfo
from hsiscope.core.errors import InputError
from hsiscope.core.labels import MAX_CODE, UNLABELLED, Classes, LabelClass, LabelImage
from hsiscope.core.progress import Progress, silent
from hsiscope.core.threads import single_threaded_blas
from hsiscope.formats.files import require_version
from hsiscope.formats.outlines import Outlines
from hsiscope.histology.masks import Points
from hsiscope.histology.outlining import overhangs, paint_outlines
from hsiscope.histology.registration import ENOUGH_LANDMARKS, Registrar, Registration
from hsiscope.histology.slide import Slide
from hsiscope.histology.tissue import find_tissue
from hsiscope.histology.transfer import NOT_DRAWN, pull, transfer_codes
from hsiscope.spectra.picture import Picture
from hsiscope.study.study import Study
from hsiscope.workflows.review.annotations import ClassMap, map_classes
from hsiscope.workflows.review.labelling import Provenance, with_class

NOTE_TOPIC = "histology"
NOTE_VERSION = 1
#: Halicek et al. (2019) put the error on real tissue near this.
UNMEASURED_ERROR_MM = 1.0


@dataclass(frozen=True, eq=False)
class Transfer:
    """Labels from a slide, with the record of how they were made."""

    labels: LabelImage
    provenance: Provenance
    note: dict[str, Any]


class SlideMatch:
    """A slide and a cube's picture, with the tissue found in each."""

    def __init__(
        self, picture: Picture, info: CubeInfo, slide: Slide, outlines: Outlines | None
    ) -> None:
        if info.pixel_size_um is None:
            raise InputError(
                "Registering needs the cube's pixel size, to give its error in mm.",
                "Give it with --pixel-size-um.",
            )
        self.slide, self.outlines, self.mm_per_px = slide, outlines, info.pixel_size_um / 1000
        marked = None
        if outlines:
            if overhangs(outlines, slide.full_size_px):
                width, height = slide.full_size_px
                raise InputError(
                    f"The outlines reach beyond the slide's {width:.0f} x {height:.0f} pixels. "
                    "If the picture is a smaller copy of the slide, say how much smaller.",
                    "Use --downsample.",
                )
            marked = self.drawn(dict.fromkeys(outlines.names, 1)) == 1
        self.registrar = Registrar(
            find_tissue(picture, "cube"), find_tissue(slide.picture, "slide", marked)
        )

    def align(self, landmarks: Points, progress: Progress = silent) -> Alignment:
        """`landmarks` is (n, 4): x and y in the slide's full-resolution pixels, then the cube's."""
        rows, cols = self.registrar.cube.mask.shape
        within = (landmarks >= 0) & (landmarks <= [*self.slide.full_size_px, cols, rows])
        if not within.all():
            raise InputError(f"Landmark {within.all(axis=1).argmin() + 1} is outside its picture.")
        with single_threaded_blas():
            registration = self.registrar.register(
                landmarks / [*self.slide.downsample, 1, 1], progress
            )
        on_cube = pull(self.slide.picture, registration.warp, (rows, cols), beyond=255)
        return Alignment(self, landmarks, registration, on_cube)

    def drawn(self, codes: dict[str, int]) -> NDArray[np.uint16]:
        """The outlines' codes on the slide's picture, and `NOT_DRAWN` elsewhere."""
        canvas = np.full(self.slide.picture.shape[:2], NOT_DRAWN, np.uint16)
        if self.outlines:
            paint_outlines(canvas, self.outlines, codes, self.slide.downsample)
        return canvas


@dataclass(frozen=True, eq=False)
class Alignment:
    match: SlideMatch
    landmarks: Points
    registration: Registration
    #: The slide's picture as it lies on the cube.
    on_cube: Picture

    @property
    def errors_mm(self) -> list[float]:
        """At each landmark, when it is left out of the fit."""
        return [float(each) for each in self.registration.errors_px * self.match.mm_per_px]

    @property
    def error_mm(self) -> float | None:
        """Their median. None with too few landmarks to tell."""
        errors_mm = self.errors_mm
        return float(np.median(errors_mm)) if len(errors_mm) >= ENOUGH_LANDMARKS else None

    @property
    def band_mm(self) -> float:
        return UNMEASURED_ERROR_MM if self.error_mm is None else self.error_mm

    def describe(self) -> str:
        found = self.registration
        pose = (
            f"{'Mirrored and turned' if found.is_mirrored else 'Turned'} {found.turn_degrees:.0f}°"
        )
        pose += "." if found.by_shape else ", by landmarks alone: the shapes do not match."
        if self.error_mm is None:
            return f"{pose} Add {ENOUGH_LANDMARKS} or more landmarks to measure the error."
        return (
            f"{pose} Error {self.error_mm:.2f} mm (median; worst {max(self.errors_mm):.2f}) at "
            f"{len(self.errors_mm)} landmarks, each left out of the fit."
        )

    def transfer(
        self,
        classes: Classes,
        given: ClassMap,
        rest: str | None = None,
        band_mm: float | None = None,
    ) -> Transfer:
        """`rest` is the class of tissue outside every outline, which otherwise stays unlabelled.

        So does a band on both sides of each outline, as wide as the error unless it is given.
        """
        match = self.match
        assert match.outlines
        band_mm = self.band_mm if band_mm is None else band_mm
        if not band_mm >= 0:
            raise InputError(f"The band must be 0 mm or more, not {band_mm:g}.")
        classes, names = map_classes(match.outlines, classes, given)
        classes, rest_code = with_class(classes, rest) if rest else (classes, UNLABELLED)
        cube, slide, warp = match.registrar.cube, match.registrar.slide, self.registration.warp
        band_px = band_mm / match.mm_per_px
        codes = transfer_codes(match.drawn(names), rest_code, cube, slide, warp, band_px)
        for background in [each for each in classes if each.role == "background"][:1]:
            codes[~cube.extent & ~cube.stands_out] = background.code
        error_mm = self.error_mm
        note = {
            "version": NOTE_VERSION,
            "slide": match.slide.fingerprint,
            "landmarks": self.landmarks.tolist(),
            "classes": names,
            "rest": rest_code,
            "error_mm": error_mm,
            "band_mm": band_mm,
        }
        error = "not measured" if error_mm is None else f"{error_mm:.2f} mm"
        origin = f"histology (error {error}, band {band_mm:.2f} mm)"
        labels = LabelImage(codes, classes, match.outlines.by_model)
        return Transfer(labels, Provenance((origin,)), note)


def outlines_on_slide(
    slide: Slide, outlines: Outlines, classes: Classes, given: ClassMap
) -> LabelImage:
    """To draw on the slide's picture. Outlines that have no class are shown all the same."""
    classes, codes = map_classes(outlines, classes, given)
    spare = min(set(range(1, MAX_CODE + 1)) - {each.code for each in classes}, default=UNLABELLED)
    classes = (*classes, LabelClass(spare, "no class", "other", (40, 44, 52)))
    canvas = np.zeros(slide.picture.shape[:2], np.uint8)
    paint_outlines(
        canvas, outlines, {n: code or spare for n, code in codes.items()}, slide.downsample
    )
    return LabelImage(canvas, classes)


def saved_landmarks(study: Study, scan_id: str, slide: Slide) -> Points:
    """Those with which this slide's outlines were last transferred to this scan."""
    for note in reversed(study.notes(scan_id, NOTE_TOPIC)):
        require_version(note.value["version"], NOTE_VERSION)
        if note.value["slide"] == slide.fingerprint:
            return np.array(note.value["landmarks"], float).reshape(-1, 4)
    return np.zeros((0, 4))
