"""Applying a model to a cube."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import special

from hsiscope.core.cube import Cube, Values, describe_shape
from hsiscope.core.errors import InputError, ModelError
from hsiscope.core.labels import UNLABELLED, LabelImage
from hsiscope.core.prediction import Prediction, Reason, malignancy
from hsiscope.core.progress import Progress, silent
from hsiscope.core.stream import feed_cube
from hsiscope.learning.classifiers.base import Classifier, Comparing
from hsiscope.learning.classifiers.families import classifier_for
from hsiscope.learning.decisions import calibrated, decide, likeliest
from hsiscope.learning.features import Features, Layout, Mask, Scene
from hsiscope.learning.model_card import ModelCard, OperatingPoint
from hsiscope.learning.model_file import Model, within
from hsiscope.learning.own_normal import NormalReference
from hsiscope.learning.recipes import MaRecipe
from hsiscope.learning.reference_checks import require_normal, resembles_tumor
from hsiscope.learning.screen import Screen, View
from hsiscope.margins.cleanup import clean_up
from hsiscope.spectra.binning import cell_sums

_FEWEST_REFERENCE_CELLS = 100
_LEAST_FAMILIAR_SHARE = 0.5


@dataclass(frozen=True, eq=False)
class CellResult:
    """What a model made of a scene, still on its grid: the small form of a `Prediction`."""

    probabilities: Values
    reasons: NDArray[np.uint8]
    own_normal: bool
    normal_set_aside: bool = False


class Predictor:
    """A model, loaded and ready. For a sweep: `begin`, feed the result each band, `finish`."""

    def __init__(self, model: Model) -> None:
        self.model, self.card = model, model.card
        try:
            recipe = self.card.as_recipe()
            self._screen = Screen(self.card, within("screen", model.arrays))
            self.members = [classifier_for(self.card, recipe) for _ in range(self.card.members)]
            for index, member in enumerate(self.members):
                member.load(within(f"member.{index}", model.arrays))
        except (KeyError, TypeError, RuntimeError, InputError) as error:
            raise ModelError(
                f"The model's weights do not fit its recipe, {self.card.recipe!r}. "
                "The file is damaged or from a newer release."
            ) from error
        self._comparing = [each for each in self.members if isinstance(each, Comparing)]

    def predict(
        self, cube: Cube, progress: Progress = silent, normal: NormalReference | None = None
    ) -> Prediction:
        self.require_takes(normal)
        return self.finish(cube, self.read(cube, progress), normal)

    def begin(self, cube: Cube) -> Features:
        """Refuse a cube that the model cannot serve, or return the sink for its bands."""
        self.card.require_serves(cube.info, cube.shape[0], cube.bad_bands)
        encoder = None if self.members[0].takes_bands else self._screen.encoder
        return Features(cube, self.card, encoder)

    def read(self, cube: Cube, progress: Progress = silent) -> Features:
        features = self.begin(cube)
        feed_cube(cube, [features], progress, "Assessing")
        return features

    def finish(
        self, cube: Cube, features: Features, normal: NormalReference | None = None
    ) -> Prediction:
        result = self.assess(features.scene(), normal)
        made = to_prediction(result, features.layout, self.card, self.model.id, features.invalid)
        return replace(made, normal_scan=normal.scan_id) if normal and made.own_normal else made

    def assess(self, scene: Scene, normal: NormalReference | None = None) -> CellResult:
        self.require_takes(normal)
        view = self.view(scene)
        probabilities, is_referred = (
            self._with_reference(view, normal) if normal else (self._probabilities(view), False)
        )
        reasons = np.zeros(scene.glare.shape, np.uint8)
        reasons[view.unfamiliar] = Reason.UNFAMILIAR
        reasons[scene.glare | self.members[0].under_glare(view)] = Reason.GLARE
        reasons[scene.empty] = Reason.INVALID
        return CellResult(probabilities, reasons, is_referred, bool(normal) and not is_referred)

    def normal_reference(self, cube: Cube, mask: Mask | None = None) -> NormalReference:
        """Take a cube's tissue, or the pixels of it in `mask`, as the patient's known normal.

        Raises `ModelError` if there is too little of it, or it looks like tumor.
        """
        self._require_has_mode()
        if mask is not None and mask.shape != cube.shape[1:]:
            raise ModelError(
                f"The marked region's shape is {mask.shape}, but the cube is "
                f"{describe_shape(cube.shape)}."
            )
        scene = self.read(cube).scene()
        if mask is None:
            return self.reference_in(scene)
        covered = cell_sums(mask != 0, scene.layout.cell_px) > scene.layout.cell_px**2 / 2
        return self.reference_in(scene, scene.layout.to_grid(covered))

    def reference_in(self, scene: Scene, marked: Mask | None = None) -> NormalReference:
        self._require_has_mode()
        view = self.view(scene)
        offered = view.tissue if marked is None else view.tissue & marked
        where = offered & view.usable
        if where.sum() < max(_FEWEST_REFERENCE_CELLS, _LEAST_FAMILIAR_SHARE * offered.sum()):
            raise ModelError(
                "The normal reference shows too little tissue that the model can assess. "
                "Use a larger area, free of glare, blood and ink."
            )
        tumor = malignancy(self._probabilities(view), self.card.classes)[where]
        require_normal(tumor)
        profiles = tuple(member.profile(view, where) for member in self._comparing)
        area_mm2 = float(where.sum() * self.card.cell_mm**2) if self.card.cell_mm else None
        return NormalReference(self.model.id, profiles, area_mm2, float(tumor.mean()))

    def require_takes(self, normal: NormalReference | None) -> None:
        if normal is not None and normal.model_id != self.model.id:
            raise ModelError("The normal reference was made for another model. Choose it again.")

    def _require_has_mode(self) -> None:
        if not self.card.takes_normal:
            raise ModelError(
                "This model has no own-normal mode. That needs the default recipe, trained on "
                "tumor and normal tissue from at least three patients."
            )

    def view(self, scene: Scene) -> View:
        return self._screen.view(scene, self.members[0].takes_bands)

    def _probabilities(self, view: View) -> Values:
        return self._settled(view, [each.probabilities(view) for each in self.members], False)

    def _with_reference(self, view: View, normal: NormalReference) -> tuple[Values, bool]:
        """The probabilities, and whether the reference could be trusted to make them."""
        members, point = self._comparing, self.card.point
        readings = [
            member.readings(view, [None, profile])
            for member, profile in zip(members, normal.profiles, strict=True)
        ]
        plain = self._settled(view, [next(each) for each in readings], False)
        is_tumor = malignancy(plain, self.card.classes) >= (point or OperatingPoint()).threshold
        if resembles_tumor(normal, members, view, is_tumor):
            return plain, False
        return self._settled(view, [next(each) for each in readings], True), True

    def _settled(self, view: View, each: Sequence[Values], own_normal: bool) -> Values:
        probabilities = class_probabilities(self.members[0], view, each)
        point = self.card.operating_point(own_normal)
        return calibrated(probabilities, self.card.classes, point) if point else probabilities


def assess_with(model: Model, scene: Scene, normal: NormalReference | None) -> CellResult:
    """`Predictor.assess`, for a process that is sent the model."""
    return Predictor(model).assess(scene, normal)


def class_probabilities(member: Classifier[Any], view: View, each: Sequence[Values]) -> Values:
    """The mean of such members' results, with the screen's background where they have none.

    It is not calibrated.
    """
    card, mean = member.card, each[0]
    if len(each) > 1:
        # Averaging logarithms keeps to the scale of one member, on which thresholds are settled.
        mean = special.softmax(np.log(np.maximum(each, np.float32(1e-12))).mean(axis=0), axis=0)
    if member.finds_background:
        return mean
    probabilities = np.empty((len(card.classes), *mean.shape[1:]), np.float32)
    probabilities[card.tissue_indices] = mean * np.maximum(1 - view.background.sum(axis=0), 1e-6)
    probabilities[card.indices_of("background")] = view.background
    return probabilities


def to_prediction(
    result: CellResult, layout: Layout, card: ModelCard, model_id: str, invalid: Mask | None = None
) -> Prediction:
    """Bring a result to the cube's own pixels, and decide each one's class."""
    point = card.operating_point(result.own_normal)
    threshold = point.threshold if point else None
    probabilities = layout.planes_to_pixels(result.probabilities)
    codes = decide(probabilities, card.classes, threshold)
    recipe = card.as_recipe()
    if isinstance(recipe, MaRecipe) and point and layout.pixel_size_um:
        _clean(codes, probabilities, card, recipe, layout.pixel_size_um)
    reasons = layout.codes_to_pixels(result.reasons)
    if invalid is not None:
        reasons[invalid] = Reason.INVALID
    codes[reasons != Reason.ASSESSED] = UNLABELLED
    validation = card.normal_validation if result.own_normal else card.validation
    facts = card.model_dump(mode="json", include={"recipe", "site", "training_patients"})
    return Prediction(
        labels=LabelImage(codes, card.classes, by_model=True),
        probabilities=probabilities,
        reasons=reasons,
        threshold=threshold,
        model_id=model_id,
        validated=validation is not None,
        simulated=layout.simulated or card.simulated,
        pixel_size_um=layout.pixel_size_um,
        model_facts={**facts, "validation": validation and validation.model_dump()},
        own_normal=result.own_normal,
        normal_set_aside=result.normal_set_aside,
    )


def _clean(
    codes: NDArray[np.uint8],
    probabilities: Values,
    card: ModelCard,
    recipe: MaRecipe,
    pixel_size_um: float,
) -> None:
    tissue = np.isin(codes, [card.classes[index].code for index in card.tissue_indices])
    was = np.isin(codes, [card.classes[index].code for index in card.indices_of("malignant")])
    tumor = clean_up(was, tissue, pixel_size_um, recipe.smoothing_mm, recipe.smallest_region_mm2)
    for changed, roles in ((tumor & ~was, ["malignant"]), (was & ~tumor, ["benign", "other"])):
        codes[changed] = likeliest(probabilities[:, changed], card.classes, *roles)
