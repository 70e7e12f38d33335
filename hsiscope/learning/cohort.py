"""Labelled cubes reduced to cells, with numbers in place of patients' ids."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hsiscope.core.cube import Cube, Values
from hsiscope.core.errors import ModelError
from hsiscope.core.progress import Progress, silent
from hsiscope.core.stream import feed_cube
from hsiscope.learning.examples import Example, card_for, patients_of
from hsiscope.learning.features import Features, Layout, Scene
from hsiscope.learning.model_card import ModelCard
from hsiscope.learning.recipes import Recipe
from hsiscope.learning.shelf import Shelf
from hsiscope.spectra.binning import cell_sums

IGNORED = -1

type Targets = NDArray[np.int16]


@dataclass(frozen=True, eq=False)
class Sample:
    """One example on a model's grid.

    Attributes:
        index: Its place among the examples.
        targets: Each cell's index into the card's classes, or `IGNORED`.
        classes: The indices of the tissue classes that it holds.
        is_reference: Whether it is its patient's known-normal tissue in own-normal mode.
    """

    index: int
    patient: int
    scene: Scene
    targets: Targets
    classes: frozenset[int]
    is_reference: bool


@dataclass(frozen=True, eq=False)
class Cohort:
    """`digest` changes whenever a cube, a label or the grouping into patients does."""

    card: ModelCard
    samples: tuple[Sample, ...]
    digest: str

    @property
    def patients(self) -> list[int]:
        return sorted({each.patient for each in self.samples})

    def of(self, patients: Collection[int]) -> Cohort:
        return replace(self, samples=tuple(s for s in self.samples if s.patient in patients))

    def with_bands(self, bands: Sequence[int], shelf: Shelf) -> Cohort:
        assert self.card.wavelengths_nm
        kept_nm = tuple(self.card.wavelengths_nm[band] for band in bands)
        card = self.card.model_copy(update={"bands": len(bands), "wavelengths_nm": kept_nm})
        samples = tuple(
            replace(s, scene=replace(s.scene, values=shelf.put(s.scene.values[list(bands)])))
            for s in self.samples
        )
        return Cohort(card, samples, self.digest)


def prepare(
    examples: Sequence[Example],
    recipe: Recipe,
    shelf: Shelf,
    site: str | None = None,
    progress: Progress = silent,
) -> Cohort:
    """Read each cube once. Refuses a cube that is listed under two patients."""
    card = card_for(examples, recipe, site)
    numbers = {patient: number for number, patient in enumerate(patients_of(examples))}
    digest = hashlib.sha256(card.model_dump_json(exclude={"recipe", "settings"}).encode())
    seen: dict[bytes, Example] = {}
    samples: list[Sample] = []
    prints = [fingerprint(each.cube) for each in examples]
    for example, mark in zip(examples, prints, strict=True):
        if (first := seen.setdefault(mark, example)).patient != example.patient:
            raise ModelError(
                f"{first.name} (patient {first.patient}) and {example.name} (patient "
                f"{example.patient}) are the same cube. One patient on both sides of a split "
                "would flatter the model, so correct the list."
            )
    given = {mark for each, mark in zip(examples, prints, strict=True) if each.is_reference}
    for index, (example, mark) in enumerate(zip(examples, prints, strict=True)):
        features = Features(example.cube, card)
        feed_cube(example.cube, [features])
        scene = features.scene()
        targets = _cell_targets(example, card, scene.layout)
        present = frozenset(np.unique(targets).tolist()) & frozenset(card.tissue_indices)
        scene = replace(scene, values=shelf.put(scene.values))
        patient = numbers[example.patient]
        samples.append(Sample(index, patient, scene, shelf.put(targets), present, mark in given))
        digest.update(b"%d %d" % (patient, mark in given) + mark + targets.tobytes())
        progress("Reading", (index + 1) / len(examples))
    return Cohort(card, _with_references(samples, prints, card), digest.hexdigest())


def fingerprint(cube: Cube) -> bytes:
    """The same for a copy of a cube, whatever its file, and even if it was turned or mirrored."""
    good = np.setdiff1d(np.arange(cube.shape[0]), cube.bad_bands)
    image = np.zeros(cube.shape[1:], np.uint32)
    for weight, band in enumerate(good[[len(good) // 4, len(good) // 2, -1]], 1):
        image += weight * (np.nan_to_num(cube.band(band)).view(np.uint32) >> 8)
    lines = sorted(
        min(sums.tobytes(), sums[::-1].tobytes())
        for sums in (image.sum(axis, dtype=np.uint64) for axis in (0, 1))
    )
    return hashlib.sha256(b"".join(lines)).digest()


def draw_cells(
    values: Values, where: NDArray[np.bool_], most: int, rng: np.random.Generator
) -> Values:
    """(plane, sample) for at most `most` of the cells `where`, chosen at random."""
    cells = np.flatnonzero(where)
    if len(cells) > most:
        cells = np.sort(rng.choice(cells, most, replace=False))
    return values.reshape(len(values), -1)[:, cells]


def _cell_targets(example: Example, card: ModelCard, layout: Layout) -> Targets:
    codes = example.labels.codes
    votes = np.array([cell_sums(codes == each.code, layout.cell_px) for each in card.classes])
    targets = np.where(votes.any(axis=0), votes.argmax(axis=0), IGNORED).astype(np.int16)
    return layout.to_grid(targets)


def _with_references(
    samples: Sequence[Sample], prints: Sequence[bytes], card: ModelCard
) -> tuple[Sample, ...]:
    """Where a patient was given no reference, their first piece labelled all benign is it."""
    benign = set(card.indices_of("benign"))
    served = {each.patient for each in samples if each.is_reference}
    chosen: dict[int, bytes] = {}
    for each, mark in zip(samples, prints, strict=True):
        if each.patient not in served and each.classes and each.classes <= benign:
            chosen.setdefault(each.patient, mark)
    return tuple(
        replace(each, is_reference=True) if chosen.get(each.patient) == mark else each
        for each, mark in zip(samples, prints, strict=True)
    )
