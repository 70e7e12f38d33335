"""Training a model by any recipe.

Patients are dealt into folds. Each member of the model trains without one fold, and those
patients then settle its stopping, the calibration, the threshold and the validation figures.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hsiscope.core.cube import Values
from hsiscope.core.errors import ModelError
from hsiscope.core.threads import single_threaded_blas
from hsiscope.learning import hardware
from hsiscope.learning.bands import choose_bands
from hsiscope.learning.classifiers.base import Classifier, Comparing, Seen, Task
from hsiscope.learning.classifiers.families import can_take_normal, classifier_for
from hsiscope.learning.cohort import Cohort
from hsiscope.learning.decisions import log_odds
from hsiscope.learning.inference import class_probabilities
from hsiscope.learning.model_card import ModelCard
from hsiscope.learning.model_file import Arrays, Model, under
from hsiscope.learning.operating_point import HeldOut, settle, validate
from hsiscope.learning.recipes import Recipe
from hsiscope.learning.run import Run
from hsiscope.learning.screen import Screen
from hsiscope.learning.shelf import Shelf
from hsiscope.learning.side_by_side import side_by_side
from hsiscope.learning.splits import Group, members_of, scoring_groups, split

FEWEST_TO_VALIDATE = 3

_FOLDS_OF_A_LONE_MEMBER = 5
_LEAST_MEMBER_S = 15.0
_SCORED_CELLS_PER_SCAN = 4000


class _Member(NamedTuple):
    """Its weights, and its held-out scores without and with a normal reference."""

    arrays: Arrays
    plain: list[HeldOut]
    referred: list[HeldOut]


def train(
    cohort: Cohort,
    recipe: Recipe,
    seed: int = 0,
    run: Run | None = None,
    shelf: Shelf | None = None,
) -> Model:
    """With fewer than three patients none is held out, and the model is not validated."""
    run, shelf = run or Run(), shelf.beside() if shelf else Shelf()
    if run.checkpoint:
        run = replace(run, checkpoint=run.checkpoint / job_key(cohort, recipe, seed))
    _require_two_classes(cohort)
    importance = None
    if recipe.quick_bands:
        choice = choose_bands(cohort, recipe.quick_bands, seed)
        cohort, importance = cohort.with_bands(choice.bands, shelf), choice.importance
    card = _card(cohort, recipe)
    screen = Screen.fit(cohort, np.random.default_rng(seed))
    blank = classifier_for(card, recipe)
    seen = _screened(cohort, screen, blank.takes_bands, shelf, run)
    cores = hardware.cores() if blank.needs_one_core else 1
    folds = _folds(cohort, recipe, seed, cores * run.left_s)

    def train_part(part: Run) -> _Member:
        task_seed, groups = seed * 100 + part.member, folds[part.member]
        return _train_member(classifier_for(card, recipe), seen, groups, task_seed, part, shelf)

    with single_threaded_blas():
        members = side_by_side(train_part, run, len(folds), min(cores, len(folds)))
    arrays = under("screen", screen.arrays)
    for index, member in enumerate(members):
        arrays |= under(f"member.{index}", member.arrays)
    plain = [each for member in members for each in member.plain]
    referred = [each for member in members for each in member.referred]

    malignant = set(card.indices_of("malignant"))
    with_tumor = len({each.patient for each in cohort.samples if each.classes & malignant})
    point = settle(plain, recipe.sensitivity, with_tumor) if card.finds_tumor else None
    normal_point = settle(referred, recipe.sensitivity, with_tumor) if card.takes_normal else None
    never_trained_on = len(members_of(folds[0])) if len(folds) == 1 else 0
    learnt = {
        "members": len(folds),
        "training_patients": len(cohort.patients) - never_trained_on,
        "point": point,
        "normal_point": normal_point,
        "validation": validate(plain, point),
        "normal_validation": validate(referred, normal_point),
        "band_importance": importance,
    }
    run.advance(1)
    return Model(card.model_copy(update=learnt), arrays)


def job_key(cohort: Cohort, recipe: Recipe, seed: int) -> str:
    """Names what a run leaves behind, so that only the very same job resumes from it."""
    job = f"{cohort.digest} {cohort.patients} {recipe.model_dump_json()} {seed}"
    return hashlib.sha256(job.encode()).hexdigest()[:16]


def _require_two_classes(cohort: Cohort) -> None:
    labelled = {index for each in cohort.samples for index in each.classes}
    if len(labelled) < min(len(cohort.card.tissue_indices), 2):
        raise ModelError(
            "The training patients have only one class of tissue between them. "
            "Each class must be labelled in more than one patient."
        )


def _card(cohort: Cohort, recipe: Recipe) -> ModelCard:
    card = cohort.card.model_copy(update={"recipe": recipe.name, "settings": recipe.model_dump()})
    benign = set(card.indices_of("benign"))
    with_normal = {s.patient for s in cohort.samples if s.is_reference or s.classes & benign}
    can = can_take_normal(card, recipe)
    return card.model_copy(update={"takes_normal": can and len(with_normal) >= FEWEST_TO_VALIDATE})


def _screened(
    cohort: Cohort, screen: Screen, takes_bands: bool, shelf: Shelf, run: Run
) -> list[Seen]:
    seen = []
    for done, sample in enumerate(cohort.samples, 1):
        view = screen.view(sample.scene, takes_bands)
        values = view.values if takes_bands else shelf.put(view.values)
        seen.append(
            Seen(sample, replace(view, values=values, background=shelf.put(view.background)))
        )
        run.report("Preparing", done / len(cohort.samples))
    return seen


def _folds(cohort: Cohort, recipe: Recipe, seed: int, core_time_s: float) -> list[list[Group]]:
    """The groups that each member is not to train on. Short of time, there are fewer members."""
    members = int(np.clip(core_time_s / _LEAST_MEMBER_S, 1, recipe.members))
    if len(scoring_groups(cohort)) < FEWEST_TO_VALIDATE:
        return [[]]
    count = recipe.members if recipe.members > 1 else _FOLDS_OF_A_LONE_MEMBER
    labelled = {index for each in cohort.samples for index in each.classes}
    # A member that never saw a class would vote against it everywhere.
    fit = [
        groups
        for groups in split(cohort, count, seed)
        if labelled
        == {i for s in cohort.samples if s.patient not in members_of(groups) for i in s.classes}
    ]
    return fit[:members] or [[]]


def _train_member(
    member: Classifier[Any],
    seen: Sequence[Seen],
    held_out: list[Group],
    seed: int,
    run: Run,
    shelf: Shelf,
) -> _Member:
    held = members_of(held_out)
    training = [each for each in seen if each.sample.patient not in held]
    watched = [each for each in seen if each.sample.patient in held]
    run = replace(run, until_s=run.until_s - member.scoring_s(watched))
    member.fit(Task(training, watched, seed, run, shelf.beside()))
    plain, referred = [], []
    for group in held_out:
        own = [each for each in watched if each.sample.patient in group]
        labelled = (each for each in own if each.sample.classes)
        plain += _held_out(member, group, ((s, member.probabilities(s.view)) for s in labelled))
        if member.card.takes_normal and isinstance(member, Comparing):
            referred += _held_out(member, group, _against_normal(member, own))
    return _Member(member.arrays(), plain, referred)


def _against_normal(member: Comparing[Any], own: Sequence[Seen]) -> Iterator[tuple[Seen, Values]]:
    """Each labelled scan, read against its patient's reference. A reference is never scored."""
    profiles = {
        each.sample.patient: member.profile(each.view, each.view.usable)
        for each in own
        if each.sample.is_reference and each.view.usable.any()
    }
    for each in own:
        sample = each.sample
        if sample.classes and not sample.is_reference and sample.patient in profiles:
            yield each, next(member.readings(each.view, [profiles[sample.patient]]))


def _held_out(
    member: Classifier[Any], group: Group, readings: Iterable[tuple[Seen, Values]]
) -> list[HeldOut]:
    """A member's scores on patients that it never saw."""
    card = member.card
    scores, truths = [], []
    for each, found in readings:
        sample = each.sample
        probabilities = class_probabilities(member, each.view, [found])
        cells = np.flatnonzero(np.isin(sample.targets, card.tissue_indices))
        cells = cells[:: len(cells) // _SCORED_CELLS_PER_SCAN + 1]
        probabilities = probabilities.reshape(len(card.classes), -1)[:, cells]
        targets = sample.targets.ravel()[cells]
        if card.finds_tumor:
            scores.append(log_odds(probabilities, card.classes)[None])
            truths.append(np.isin(targets, card.indices_of("malignant"))[None])
        else:
            scores.append(probabilities[card.tissue_indices])
            truths.append(targets == np.array(card.tissue_indices)[:, None])
    return [HeldOut(len(group), np.hstack(scores), np.hstack(truths))] if scores else []
