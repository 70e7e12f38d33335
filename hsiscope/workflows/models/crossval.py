"""Cross-validating a recipe beside its baselines, into a table and a report."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from hsiscope.core.errors import InputError, ModelError
from hsiscope.core.progress import Progress, silent
from hsiscope.formats.files import output_folder, require_new, writing
from hsiscope.learning.classifiers.families import can_take_normal
from hsiscope.learning.cohort import Cohort, prepare
from hsiscope.learning.evaluation import Points, score_patient
from hsiscope.learning.examples import Example, card_for, patients_of
from hsiscope.learning.findings import Findings
from hsiscope.learning.folds import FoldResult, read_fold, write_fold
from hsiscope.learning.inference import to_prediction
from hsiscope.learning.recipes import RECIPES, HalicekRecipe, Recipe
from hsiscope.learning.report import curves_png, report_html, table_csv
from hsiscope.learning.run import Run, Stopwatch
from hsiscope.learning.shelf import Shelf
from hsiscope.learning.splits import Group, split
from hsiscope.learning.thumbnails import result_strip
from hsiscope.spectra.colorimetry import covers_visible
from hsiscope.study.folder import require_outside_studies
from hsiscope.study.pseudonyms import patient_aliases
from hsiscope.workflows.models.cluster import Cluster, connect, require_private
from hsiscope.workflows.models.datasets import load_examples
from hsiscope.workflows.models.fold_runs import Fold, run_here, run_on_cluster
from hsiscope.workflows.models.training import Job, labelling_caveats

FILE_NAMES = ("patients.csv", "roc.png", "report.html")

_UNFINISHED = ".unfinished"
_PATCH_PX = 25
_REPORT_S = 1.5
# The recipe under test is given the time of this many baselines, so that it can train.
_SHARES_UNDER_TEST = 3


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
    patients = patients_of(examples)
    if len(patients) < 2:
        raise ModelError("Cross-validation splits by patient, so it needs at least two.")
    is_given = any(each.is_reference for each in examples)
    run = Run(job.seconds - _REPORT_S, progress, checkpoint=out / _UNFINISHED, stopwatch=stopwatch)
    with output_folder(out), connect(cluster) if cluster else nullcontext() as workers:
        validation = _Validation(job, examples, own_normal or is_given, out, run)
        findings = validation.run(baselines, workers)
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
        self, job: Job, examples: Sequence[Example], own_normal: bool, out: Path, run: Run
    ) -> None:
        self._job, self._examples, self._own_normal, self._run = job, examples, own_normal, run
        self._shelf, self._unfinished = Shelf(out), out / _UNFINISHED
        self._cohorts: dict[int, Cohort] = {}
        self._cohort = self._cohort_for(job.recipe)
        if own_normal:
            self._require_references()

    def run(self, baselines: Sequence[Recipe], workers: Cluster | None) -> Findings:
        job, card, others = self._job, self._cohort.card, self._compared_with(baselines)
        splits = wanted = split(self._cohort, job.recipe.folds, job.seed)
        if len(splits) < 2:
            raise ModelError("Each class must be labelled in at least two patients to validate.")
        if job.minutes:
            splits = self._affordable(wanted, others, max(workers.workers, 1) if workers else 1)
        methods = [each.name for each in [job.recipe, *others]]
        findings = Findings(
            card.simulated,
            card.finds_tumor,
            len(splits),
            job.recipe.sensitivity,
            job.recipe.edge_mm if card.pixel_size_um else 0,
            {method: {} for method in [_referred(job.recipe)] * self._own_normal + methods},
        )
        # The quick baselines go first, so the time that is left is known.
        folds = [self._fold(each, groups) for each in [*others, job.recipe] for groups in splits]
        for fold, result in self._results(folds, workers):
            self._score(findings, fold, result)

        findings.notes += labelling_caveats(card)
        if findings.refused:
            findings.notes.append(
                f"The normal reference of {len(findings.refused)} of the patients was refused, for "
                "some or all of their scans. Those are scored without it."
            )
        if job.minutes:
            findings.notes.append(f"It had {job.minutes:g} min, which may cut training short.")
        if len(splits) < len(wanted):
            findings.notes.append(f"There was time for {len(splits)} folds, not {len(wanted)}.")
        return findings

    def _compared_with(self, baselines: Sequence[Recipe]) -> list[Recipe]:
        wavelengths_nm = self._cohort.card.wavelengths_nm
        has_colour = wavelengths_nm and covers_visible(wavelengths_nm)
        recipes = [RECIPES["lda"], *([RECIPES["lda-rgb"]] if has_colour else []), *baselines]
        return list({r.name: r for r in recipes if r.name != self._job.recipe.name}.values())

    def _affordable(
        self, splits: list[list[Group]], others: list[Recipe], at_once: int
    ) -> list[list[Group]]:
        """Fewer and larger folds, if these cannot all be run. Every patient is still scored.

        However short its training, a fold takes about as long as a linear one, so one is timed.
        """
        for each in others:
            self._cohort_for(each)
        trial = self._fold(RECIPES["lda"], splits[0])
        lefts_s: list[float] = []

        def note_time(_: str, fraction: float) -> None:
            lefts_s.append(self._run.left_s)
            self._run.progress("Planning", fraction)

        for _, result in run_here([trial], replace(self._run, progress=note_time), self._shelf):
            write_fold(result, trial.path_in(self._unfinished))
        # From its first report, which comes after torch has loaded the rest of itself.
        fold_s = max(lefts_s[0] - self._run.left_s, 1e-3) / at_once
        count = max(int(self._run.left_s / (fold_s * (len(others) + _SHARES_UNDER_TEST))), 2)
        return split(self._cohort, count, self._job.seed) if count < len(splits) else splits

    def _results(
        self, folds: list[Fold], workers: Cluster | None
    ) -> Iterator[tuple[Fold, FoldResult]]:
        waiting = []
        for fold in folds:
            if kept := read_fold(fold.path_in(self._unfinished)):
                yield fold, kept
            else:
                waiting.append(fold)
        for fold, result in (
            run_on_cluster(waiting, self._run, workers)
            if workers
            else run_here(waiting, self._run, self._shelf)
        ):
            write_fold(result, fold.path_in(self._unfinished))
            yield fold, result

    def _score(self, findings: Findings, fold: Fold, result: FoldResult) -> None:
        methods = {fold.recipe.name: result.plain}
        if self._own_normal and fold.recipe is self._job.recipe:
            referred = methods[_referred(fold.recipe)] = result.plain | result.referred
            unreferred = [index for index, each in referred.items() if not each.own_normal]
            findings.refused |= {fold.cohort.samples[index].patient for index in unreferred}
        for (method, results), group in product(methods.items(), fold.groups):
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
                if method == findings.method:
                    strip = result_strip(sample.scene, fold.cohort.card, pixels[-1], patches[-1])
                    pictures.append((f"Scan {len(pictures) + 1}", strip))
            findings.rows[method][group] = [
                *score_patient(pixels, result.card, "pixel", findings.edge_mm),
                *score_patient(patches, result.card, "patch"),
            ]
            if pictures:
                findings.pictures[group] = pictures

    def _cohort_for(self, recipe: Recipe) -> Cohort:
        """Recipes with cells of one size share a cohort."""
        cell_px = card_for(self._examples, recipe, None).cell_px
        if cell_px not in self._cohorts:
            self._cohorts[cell_px] = prepare(
                self._examples, recipe, self._shelf, None, self._run.report
            )
        return self._cohorts[cell_px]

    def _fold(self, recipe: Recipe, groups: list[Group]) -> Fold:
        return Fold(recipe, self._cohort_for(recipe), groups, self._own_normal, self._job.seed)

    def _require_references(self) -> None:
        recipe, cohort = self._job.recipe, self._cohort
        if not can_take_normal(cohort.card, recipe):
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


def _referred(recipe: Recipe) -> str:
    return f"{recipe.name} with own normal"
