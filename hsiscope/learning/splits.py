"""Splitting a cohort, always by patient."""

from collections import defaultdict

import numpy as np

from hsiscope.learning.cohort import Cohort

type Group = tuple[int, ...]


def scoring_groups(cohort: Cohort) -> list[Group]:
    """The patients who are held out and scored together: as a rule, each on their own.

    Where most patients have a single class, as with goiter against carcinoma, none of those has a
    ROC curve alone. Then a group has one patient of each class, and any left over join in turn.
    """
    classes = _classes_by_patient(cohort)
    single: dict[frozenset[int], list[int]] = defaultdict(list)
    for patient, held in classes.items():
        if len(held) == 1:
            single[held].append(patient)
    grouped = {patient for patients in single.values() for patient in patients}
    if len(single) < 2 or 2 * len(grouped) <= len(classes):
        return [(patient,) for patient in classes]
    count = sorted(map(len, single.values()))[-2]
    mixed = [
        tuple(sorted(p for patients in single.values() for p in patients[number::count]))
        for number in range(count)
    ]
    return sorted(mixed + [(patient,) for patient in classes if patient not in grouped])


def split(cohort: Cohort, folds: int | None, seed: int) -> list[list[Group]]:
    """Deal the groups into folds, spreading each mix of classes evenly. None gives one each."""
    groups, classes = scoring_groups(cohort), _classes_by_patient(cohort)
    shuffled = [groups[index] for index in np.random.default_rng(seed).permutation(len(groups))]
    shuffled.sort(key=lambda group: sorted(c for patient in group for c in classes[patient]))
    count = min(folds or len(groups), len(groups))
    return [sorted(shuffled[fold::count]) for fold in range(count)]


def members_of(groups: list[Group]) -> set[int]:
    return {patient for group in groups for patient in group}


def _classes_by_patient(cohort: Cohort) -> dict[int, frozenset[int]]:
    """Of the patients who have any labelled tissue. The others can never be scored."""
    classes: dict[int, frozenset[int]] = defaultdict(frozenset)
    for sample in cohort.samples:
        if sample.classes:
            classes[sample.patient] |= sample.classes
    return dict(sorted(classes.items()))
