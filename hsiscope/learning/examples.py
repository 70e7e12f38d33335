"""Labelled cubes, and what a model trained on a set of them must look like."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hsiscope.core.cube import Cube, describe_shape
from hsiscope.core.errors import ModelError
from hsiscope.core.labels import Classes, LabelClass, LabelImage, codes_present
from hsiscope.learning.model_card import ModelCard
from hsiscope.learning.recipes import Recipe

_CELL_PX_IF_SIZE_UNKNOWN = 4
_FEWEST_CELLS_ACROSS = 80


@dataclass(frozen=True, eq=False)
class Example:
    """Labels may be sparse: code 0 is never trained on.

    Attributes:
        name: How messages refer to it.
        is_reference: It was given as its patient's known-normal tissue.
    """

    name: str
    patient: str
    cube: Cube
    labels: LabelImage
    is_reference: bool = False

    def __post_init__(self) -> None:
        if self.labels.codes.shape != self.cube.shape[1:]:
            rows, cols = self.labels.codes.shape
            raise ModelError(
                f"{self.name} is {describe_shape(self.cube.shape)}, but its labels are "
                f"{rows} x {cols} pixels."
            )


def patients_of(examples: Sequence[Example]) -> list[str]:
    """In order of appearance. Past this point a patient is known by their place in this list."""
    return list(dict.fromkeys(each.patient for each in examples))


def card_for(examples: Sequence[Example], recipe: Recipe, site: str | None) -> ModelCard:
    """Describe the model that these examples define, taking its bands from the first."""
    if not examples:
        raise ModelError("There are no labelled cubes to train on.")
    first = examples[0].cube
    if len({each.cube.info.simulated for each in examples}) > 1:
        raise ModelError("Simulated and real cubes cannot be trained on together.")
    sizes_um = [each.cube.info.pixel_size_um for each in examples]
    size_um = float(np.median([each for each in sizes_um if each])) if any(sizes_um) else None
    shortest_px = int(np.median([min(each.cube.shape[1:]) for each in examples]))
    wanted_px = 1
    if recipe.cell_um:
        wanted_px = round(recipe.cell_um / size_um) if size_um else _CELL_PX_IF_SIZE_UNKNOWN
    wavelengths_nm = first.info.wavelengths_nm and tuple(
        np.delete(first.info.wavelengths_nm, first.bad_bands).tolist()
    )
    card = ModelCard(
        recipe=recipe.name,
        classes=_classes_labelled(examples),
        bands=len(wavelengths_nm) if wavelengths_nm else first.shape[0],
        wavelengths_nm=wavelengths_nm,
        cell_px=max(min(wanted_px, shortest_px // _FEWEST_CELLS_ACROSS), 1),
        pixel_size_um=size_um,
        input_kind=first.info.kind,
        site=site,
        simulated=first.info.simulated,
        training_patients=len(patients_of(examples)),
        model_labelled=sum(each.labels.by_model for each in examples),
    )
    for each in examples:
        try:
            card.require_serves(each.cube.info, each.cube.shape[0], each.cube.bad_bands)
        except ModelError as error:
            raise ModelError(f"{each.name} does not go with {examples[0].name}. {error}") from error
    return card


def _classes_labelled(examples: Sequence[Example]) -> Classes:
    """The classes that have at least one pixel, which must mean the same in every example."""
    found: dict[int, LabelClass] = {}
    for example in examples:
        present = codes_present(example.labels.codes)
        for each in (each for each in example.labels.classes if each.code in present):
            earlier = found.setdefault(each.code, each)
            if (earlier.name.casefold(), earlier.role) != (each.name.casefold(), each.role):
                raise ModelError(
                    f"Code {each.code} is {each.name!r} in {example.name}, but {earlier.name!r} "
                    "in an earlier cube. Use one set of classes throughout."
                )
    if len(found) < 2 or all(each.role == "background" for each in found.values()):
        names = ", ".join(each.name for each in found.values()) or "nothing"
        raise ModelError(f"Training needs labels of at least two classes, and found {names}.")
    return tuple(found[code] for code in sorted(found))
