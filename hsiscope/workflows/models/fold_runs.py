"""Running a cross-validation's folds within its time limit, here or on a cluster."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hsiscope.learning.cohort import Cohort, Sample
from hsiscope.learning.folds import FoldResult, run_fold
from hsiscope.learning.model_card import ModelCard
from hsiscope.learning.recipes import LinearRecipe, Recipe
from hsiscope.learning.run import Run
from hsiscope.learning.shelf import Shelf
from hsiscope.learning.splits import Group, members_of
from hsiscope.learning.training import job_key
from hsiscope.workflows.models.cluster import Cluster

type Arguments = tuple[Recipe, set[int], bool, int]

# Of a remote fold's time. The rest is for assessing its patients, and for the journey.
_TRAINING_SHARE = 0.7


@dataclass(frozen=True, eq=False)
class Fold:
    """One recipe, with `groups` held out."""

    recipe: Recipe
    cohort: Cohort
    groups: list[Group]
    own_normal: bool
    seed: int

    @property
    def is_quick(self) -> bool:
        """A linear recipe takes as long as it takes, which is not long."""
        return isinstance(self.recipe, LinearRecipe)

    @property
    def arguments(self) -> Arguments:
        return self.recipe, members_of(self.groups), self.own_normal, self.seed

    def path_in(self, folder: Path) -> Path:
        key = job_key(self.cohort.of(members_of(self.groups)), self.recipe, self.seed)
        return folder / f"fold-{key}{'-normal' * self.own_normal}.safetensors"


def run_here(folds: Sequence[Fold], run: Run, shelf: Shelf) -> Iterator[tuple[Fold, FoldResult]]:
    """Each fold gets its share of the time left, less what followed the last one's training."""
    stopwatch, trained_s, after_training_s = run.stopwatch, 0.0, 0.0

    def progress(step: str, fraction: float) -> None:
        nonlocal trained_s
        trained_s = stopwatch.elapsed_s()
        if step == "Training":
            run.progress("Validating", fraction)

    for place, fold in enumerate(folds):
        share_s = math.inf
        if not fold.is_quick:
            share_s = run.left_s / _count_slow(folds[place:]) - after_training_s
        span = (place / len(folds), (place + 1) / len(folds))
        own = replace(run, until_s=stopwatch.elapsed_s() + share_s, span=span, progress=progress)
        yield fold, run_fold(fold.cohort, *fold.arguments, own, shelf)
        after_training_s = 1.5 * (stopwatch.elapsed_s() - trained_s)


def run_on_cluster(
    folds: Sequence[Fold], run: Run, workers: Cluster
) -> Iterator[tuple[Fold, FoldResult]]:
    """The quick folds go first, and the others share the time that they leave."""
    shared = {c: [workers.share(s) for s in c.samples] for c in {each.cohort for each in folds}}
    done = 0

    def on_wait() -> None:
        run.progress("Validating", done / len(folds))

    for are_quick in (True, False):
        batch = [each for each in folds if each.is_quick == are_quick]
        rounds = max(math.ceil(len(batch) / max(workers.workers, 1)), 1)
        each_s = math.inf if are_quick else _TRAINING_SHARE * run.left_s / rounds
        calls = (
            (each.cohort.card, shared[each.cohort], workers.share(each.arguments), each_s)
            for each in batch
        )
        for place, result in workers.results(_run_remotely, calls, on_wait):
            yield batch[place], result
            done += 1


def _count_slow(folds: Sequence[Fold]) -> int:
    return sum(not each.is_quick for each in folds)


def _run_remotely(
    card: ModelCard, samples: list[Sample], arguments: Arguments, seconds: float
) -> FoldResult:
    return run_fold(Cohort(card, tuple(samples), ""), *arguments, Run(seconds))
