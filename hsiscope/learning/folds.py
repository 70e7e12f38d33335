"""One fold of a cross-validation, which can run anywhere and be kept in a file."""

import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import safetensors
import safetensors.numpy

from hsiscope.core.errors import ModelError
from hsiscope.formats.files import writing
from hsiscope.learning.cohort import Cohort
from hsiscope.learning.features import Scene
from hsiscope.learning.inference import CellResult, Predictor
from hsiscope.learning.model_card import ModelCard
from hsiscope.learning.model_file import Arrays
from hsiscope.learning.own_normal import NormalReference
from hsiscope.learning.recipes import Recipe
from hsiscope.learning.run import Run
from hsiscope.learning.shelf import Shelf
from hsiscope.learning.training import train


@dataclass(frozen=True, eq=False)
class FoldResult:
    """By the index of each held-out sample: its result without and with own-normal mode.

    A patient whose reference was refused has no `referred` results.
    """

    card: ModelCard
    plain: dict[int, CellResult]
    referred: dict[int, CellResult]


def run_fold(
    cohort: Cohort,
    recipe: Recipe,
    held_out: Collection[int],
    own_normal: bool,
    seed: int,
    run: Run | None = None,
    shelf: Shelf | None = None,
) -> FoldResult:
    """Train as `train` does on the other patients, who alone settle everything about the model."""
    others = cohort.of(set(cohort.patients) - set(held_out))
    predictor = Predictor(train(others, recipe, seed, run, shelf))
    samples = cohort.of(held_out).samples
    references: dict[int, NormalReference] = {}
    for each in samples:
        if own_normal and each.is_reference and predictor.card.takes_normal:
            try:
                scene = _for_model(each.scene, cohort.card, predictor.card)
                references[each.patient] = predictor.reference_in(scene)
            except ModelError:
                continue
    result = FoldResult(predictor.card, {}, {})
    for each in samples:
        if each.classes and not (own_normal and each.is_reference):
            scene = _for_model(each.scene, cohort.card, predictor.card)
            result.plain[each.index] = predictor.assess(scene)
            if reference := references.get(each.patient):
                result.referred[each.index] = predictor.assess(scene, reference)
    return result


def write_fold(result: FoldResult, path: Path) -> None:
    arrays: Arrays = {}
    notes = {"card": result.card.model_dump(mode="json")}
    for kind, results in (("plain", result.plain), ("referred", result.referred)):
        notes[kind] = {str(index): each.own_normal for index, each in results.items()}
        for index, each in results.items():
            arrays[f"{kind}.{index}.probabilities"] = each.probabilities.copy()
            arrays[f"{kind}.{index}.reasons"] = each.reasons.copy()
    with writing(path, overwrite=True) as (draft,):
        draft.write_bytes(safetensors.numpy.save(arrays, {"fold": json.dumps(notes)}))


def read_fold(path: Path) -> FoldResult | None:
    """None if there is none that can be used, in which case the fold is run again."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            notes = json.loads(file.metadata()["fold"])
            plain, referred = (
                {
                    int(index): CellResult(
                        file.get_tensor(f"{kind}.{index}.probabilities"),
                        file.get_tensor(f"{kind}.{index}.reasons"),
                        own_normal,
                    )
                    for index, own_normal in notes[kind].items()
                }
                for kind in ("plain", "referred")
            )
        return FoldResult(ModelCard.model_validate(notes["card"]), plain, referred)
    except OSError, ValueError, KeyError, TypeError, safetensors.SafetensorError:
        return None


def _for_model(scene: Scene, source: ModelCard, model: ModelCard) -> Scene:
    """A quick-scan model sees only the bands that it chose."""
    if not (model.is_quick and source.wavelengths_nm and model.wavelengths_nm):
        return scene
    bands = [source.wavelengths_nm.index(each) for each in model.wavelengths_nm]
    return replace(scene, values=scene.values[bands])
