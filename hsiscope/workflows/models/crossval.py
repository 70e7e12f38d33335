"""Cross-validating a recipe beside its baselines, into a table and a report."""

import math
import shutil
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from hsiscope.core.errors import InputError, ModelError
from hsiscope.core.progress import Progress, silent
from hsiscope.formats.files import require_new, writing
from hsiscope.learning.classifiers.families import classifier_for
from hsiscope.learning.cohort import Cohort, Sample, prepare
from hsiscope.learning.evaluation import Points, score_patient
from hsiscope.learning.examples import Example, card_for, patients_of
from hsiscope.learning.findings import Findings
from hsiscope.learning.folds import FoldResult, read_fold, run_fold, write_fold
from hsiscope.learning.inference import to_prediction
from hsiscope.learning.model_card import ModelCard
from hsiscope.learning.recipes import RECIPES, HalicekRecipe, LinearRecipe, Recipe
from hsiscope.learning.report import curves_png, report_html, table_csv
from hsiscope.learning.run import Run, Stopwatch
from hsiscope.learning.shelf import Shelf
from hsiscope.learning.splits import Group, members_of, split
from hsiscope.learning.thumbnails import result_strip
from hsiscope.learning.training import job_key
from hsiscope.spectra.colorimetry import covers_visible
from hsiscope.study.folder import require_outside_studies
from hsiscope.study.pseudonyms import patient_aliases
from hsiscope.workflows.models.cluster import Cluster, connect, require_private
from hsiscope.workflows.models.datasets import load_examples
from hsiscope.workflows.models.training import Job

FILE_NAMES = ("patients.csv", "roc.png", "report.html")

_UNFINISHED = ".unfinished"
_PATCH_PX = 25
_REPORT_S = 1.5


@dataclass(frozen=True)
class Outcome:
    """`patients` holds the ids, each at the place by which the findings know it."""

    findings: Findings
    patients: list[str]
    aliases: list[str]

    def ids(self, group: Group) -> str:
        return " + ".join(self.patients[patient] for patient in group)

    def alias(self, group: Group) -> str:
        return " + ".join(self.aliases[patient] for patient in group)


@dataclass(frozen=True, eq=False)
class _Fold:
    recipe: Recipe
    cohort: Cohort
    groups: list[Group]
    path: Path


def cross_validate(
    job: Job,
    out: Path,
    *,
    own_normal: bool = False,
    baselines: Sequence[Recipe] = (),
    cluster: str | None = None,
    identified: bool = False,
    overwrite: bool = False,
    stopwatch: Stopwatch | None = None,
    progress: Progress = silent,
) -> Outcome:
    """Finished folds are kept until the report is written, so an interrupted job resumes.

    Args:
        own_normal: Also implied by a CSV's `normal` column. References are then never scored.
        baselines: Recipes to run on the same folds, besides the linear and RGB ones.
        identified: Write patients' ids in the files, in place of pseudonyms or numbers.
    """
    stopwatch = stopwatch or Stopwatch()
    paths = [out / name for name in FILE_NAMES]
    if out.is_file():
        raise InputError(f"{out} is a file. Give a folder for the results.")
    require_outside_studies(paths)
    require_new(paths, overwrite)
    if cluster:
        require_private(cluster)
    examples = load_examples(job.dataset)
    is_given = any(each.is_reference for each in examples)
    run = Run(job.seconds - _REPORT_S, progress, checkpoint=out / _UNFINISHED, stopwatch=stopwatch)
    with connect(cluster) if cluster else nullcontext() as workers:
        validation = _Validation(job, examples, own_normal or is_given, baselines, out, run)
        findings = validation.run(workers)
    patients = patients_of(examples)
    outcome = Outcome(findings, patients, patient_aliases(job.dataset.path, patients))
    name_of = outcome.ids if identified else outcome.alias
    curves = curves_png(findings)
    with writing(*paths, overwrite=overwrite) as (table, plot, report):
        table.write_text(table_csv(findings, name_of), encoding="utf-8")
        plot.write_bytes(curves)
        report.write_text(report_html(findings, name_of, curves), encoding="utf-8")
    shutil.rmtree(out / _UNFINISHED, ignore_errors=True)
    return outcome


class _Validation:
    def __init__(
        self,
        job: Job,
        examples: Sequence[Example],
        own_normal: bool,
        baselines: Sequence[Recipe],
        out: Path,
        run: Run,
    ) -> None:
        self._job, self._examples, self._own_normal, self._run = job, examples, own_normal, run
        recipe = job.recipe
        if len(patients_of(examples)) < 2:
            raise ModelError("Cross-validation splits by patient, so it needs at least two.")
        out.mkdir(parents=True, exist_ok=True)
        self._shelf = Shelf(out)
        self._cohorts: dict[int, Cohort] = {}
        cohort = self._cohort_for(recipe)
        if own_normal:
            self._require_references(cohort)
        splits = split(cohort, recipe.folds, job.seed)
        if len(splits) < 2:
            raise ModelError("Each class must be labelled in at least two patients to validate.")
        others = [RECIPES["lda"], *baselines]
        wavelengths_nm = cohort.card.wavelengths_nm
        if wavelengths_nm and covers_visible(wavelengths_nm):
            others.insert(1, RECIPES["lda-rgb"])
        others = list({each.name: each for each in others if each.name != recipe.name}.values())
        # The baselines are quick and go first, so the time that is left is known.
        self._folds = [
            self._fold(each, groups, out) for each in [*others, recipe] for groups in splits
        ]
        methods = [*[_referred(recipe)] * own_normal, *(each.name for each in [recipe, *others])]
        card = cohort.card
        self._findings = Findings(
            card.simulated,
            card.finds_tumor,
            len(splits),
            recipe.sensitivity,
            recipe.edge_mm if card.pixel_size_um else 0,
            {method: {} for method in methods},
        )

    def run(self, workers: Cluster | None) -> Findings:
        unfinished = []
        for fold in self._folds:
            if kept := read_fold(fold.path):
                self._score(fold, kept)
            else:
                unfinished.append(fold)
        results = self._on_cluster(unfinished, workers) if workers else self._here(unfinished)
        for fold, result in results:
            write_fold(result, fold.path)
            self._score(fold, result)
        findings = self._findings
        if findings.refused:
            findings.notes.append(
                f"The normal reference of {len(findings.refused)} of the patients was refused. "
                "They are scored without it."
            )
        if self._job.minutes:
            findings.notes.append(
                f"It had {self._job.minutes:g} min, which may cut training short."
            )
        return findings

    def _here(self, folds: list[_Fold]) -> Iterator[tuple[_Fold, FoldResult]]:
        stopwatch, after_training_s = self._run.stopwatch, 0.0
        for place, fold in enumerate(folds):
            slow = sum(not _is_quick(each) for each in folds[place:])
            left = len(self._folds) - len(folds) + place
            span = (left / len(self._folds), (left + 1) / len(self._folds))
            share_s = self._run.left_s / max(slow, 1) - after_training_s
            until_s = math.inf if _is_quick(fold) else stopwatch.elapsed_s() + share_s
            trained_s = 0.0

            def progress(step: str, fraction: float) -> None:
                nonlocal trained_s
                trained_s = stopwatch.elapsed_s()
                if step == "Training":
                    self._run.progress("Validating", fraction)

            run = replace(self._run, until_s=until_s, span=span, progress=progress)
            yield fold, run_fold(fold.cohort, *self._arguments(fold), run, self._shelf)
            after_training_s = 1.5 * (stopwatch.elapsed_s() - trained_s)

    def _on_cluster(
        self, folds: list[_Fold], workers: Cluster
    ) -> Iterator[tuple[_Fold, FoldResult]]:
        shared = {c: [workers.share(s) for s in c.samples] for c in {each.cohort for each in folds}}
        slow = sum(not _is_quick(each) for each in folds)
        each_s = 0.7 * self._run.left_s / max(math.ceil(slow / max(workers.workers, 1)), 1)
        calls = (
            (
                each.cohort.card,
                shared[each.cohort],
                workers.share(self._arguments(each)),
                math.inf if _is_quick(each) else each_s,
            )
            for each in folds
        )
        done = len(self._folds) - len(folds)

        def on_wait() -> None:
            self._run.progress("Validating", done / len(self._folds))

        for place, result in workers.results(_run_remotely, calls, on_wait):
            yield folds[place], result
            done += 1

    def _arguments(self, fold: _Fold) -> tuple[Recipe, set[int], bool, int]:
        return fold.recipe, members_of(fold.groups), self._own_normal, self._job.seed

    def _score(self, fold: _Fold, result: FoldResult) -> None:
        methods = {fold.recipe.name: result.plain}
        if self._own_normal and fold.recipe is self._job.recipe:
            methods[_referred(fold.recipe)] = result.plain | result.referred
            unreferred = result.plain.keys() - result.referred.keys()
            self._findings.refused |= {fold.cohort.samples[index].patient for index in unreferred}
        for method, results in methods.items():
            for group in fold.groups:
                pictures: list[tuple[str, bytes]] = []
                pixels, patches = [], []
                for sample in (s for s in fold.cohort.of(group).samples if s.index in results):
                    layout, truth = sample.scene.layout, self._examples[sample.index].labels
                    prediction = to_prediction(results[sample.index], layout, result.card, "")
                    side_px = _PATCH_PX
                    if isinstance(fold.recipe, HalicekRecipe):
                        side_px = fold.recipe.patch_cells * layout.cell_px
                    pixels.append(Points.of_pixels(prediction, truth))
                    patches.append(Points.of_patches(prediction, truth, result.card, side_px))
                    if method == self._findings.method:
                        strip = result_strip(
                            sample.scene, fold.cohort.card, pixels[-1], patches[-1]
                        )
                        pictures.append((f"Scan {len(pictures) + 1}", strip))
                rows = score_patient(pixels, result.card, "pixel", self._findings.edge_mm)
                self._findings.rows[method][group] = rows + score_patient(
                    patches, result.card, "patch"
                )
                if pictures:
                    self._findings.pictures[group] = pictures

    def _cohort_for(self, recipe: Recipe) -> Cohort:
        """Recipes with cells of one size share a cohort."""
        cell_px = card_for(self._examples, recipe, None).cell_px
        if cell_px not in self._cohorts:
            reading = partial(self._run.stopwatch.report, self._run.progress)
            self._cohorts[cell_px] = prepare(self._examples, recipe, self._shelf, None, reading)
        return self._cohorts[cell_px]

    def _fold(self, recipe: Recipe, groups: list[Group], out: Path) -> _Fold:
        cohort = self._cohort_for(recipe)
        key = job_key(cohort.of(members_of(groups)), recipe, self._job.seed)
        name = f"fold-{key}{'-normal' * self._own_normal}.safetensors"
        return _Fold(recipe, cohort, groups, out / _UNFINISHED / name)

    def _require_references(self, cohort: Cohort) -> None:
        recipe = self._job.recipe
        if not (classifier_for(cohort.card, recipe).takes_normal and cohort.card.finds_tumor):
            raise ModelError(
                "Own-normal mode needs the default recipe, and labels of tumor and normal tissue. "
                f"To validate {recipe.name} as it is, give no normal references."
            )
        served = {each.patient for each in cohort.samples if each.is_reference}
        if lacking := {each.patient for each in cohort.samples if each.classes} - served:
            raise ModelError(
                f"The patient {patients_of(self._examples)[min(lacking)]} has no normal reference. "
                "Own-normal mode needs, for each patient, a scan labelled all normal or a CSV's "
                "`normal` column."
            )


def _run_remotely(
    card: ModelCard,
    samples: list[Sample],
    arguments: tuple[Recipe, set[int], bool, int],
    seconds: float,
) -> FoldResult:
    return run_fold(Cohort(card, tuple(samples), ""), *arguments, Run(seconds))


def _is_quick(fold: _Fold) -> bool:
    """A linear recipe takes as long as it takes, which is not long."""
    return isinstance(fold.recipe, LinearRecipe)


def _referred(recipe: Recipe) -> str:
    return f"{recipe.name} with own normal"
