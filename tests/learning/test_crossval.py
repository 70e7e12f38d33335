import csv
import math
import re
import shutil
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile
from scipy import stats
from sklearn.metrics import roc_auc_score

from hsiscope.core.errors import Cancelled, InputError, ModelError
from hsiscope.core.labels import STANDARD_CLASSES, LabelImage
from hsiscope.learning.cohort import prepare
from hsiscope.learning.evaluation import Points, score_patient
from hsiscope.learning.folds import run_fold
from hsiscope.learning.recipes import RECIPES, recipe_named
from hsiscope.learning.run import Stopwatch
from hsiscope.learning.shelf import Shelf
from hsiscope.learning.thumbnails import right_and_wrong
from hsiscope.workflows.files.opening import OpenOptions
from hsiscope.workflows.models import crossval, fold_runs
from hsiscope.workflows.models.datasets import Dataset
from hsiscope.workflows.models.training import Job
from tests.learning.toy import CUBE_OPTIONS, run, toy_cohort, toy_examples, write_cohort

BRIEF = ["--set", "steps=4", "--set", "members=1", "--set", "folds=2", *CUBE_OPTIONS]
LINEAR = ["--recipe", "lda", "--set", "folds=2", *CUBE_OPTIONS]
OPTIONS = OpenOptions(wavelengths="450:900:25", pixel_size_um=100, is_reflectance=True)


def rewritten(toy_csv, folder, change):
    shutil.copytree(toy_csv.parent, folder / "data")
    path = folder / "data" / toy_csv.name
    path.write_text("\n".join(change(path.read_text().splitlines())))
    return path


def with_normals(lines, owner=lambda patient: patient):
    return [f"{lines[0]},normal"] + [
        f"{line},{owner(line.split(',')[0])}-normal.npy"
        for line in lines[1:]
        if "-normal" not in line
    ]


def test_it_writes_a_table_and_a_report_that_name_nobody(toy_csv, tmp_path):
    result = run("crossval", toy_csv, "--out", tmp_path, *BRIEF)
    assert [each["patient"] for each in result["patients"]] == [f"MARKER{n}" for n in range(6)]
    aucs = [each["auc"] for each in result["patients"]]
    assert result["mean_auc"] == pytest.approx(np.mean(aucs))
    assert result["worst_auc"] == min(aucs) > 0.95
    assert (
        result["methods"]["lda"]["mean_auc"] > 0.95 > 0.7 > result["methods"]["lda-rgb"]["mean_auc"]
    )

    assert sorted(each.name for each in tmp_path.iterdir()) == sorted(crossval.FILE_NAMES)
    assert not any(b"marker" in each.read_bytes().lower() for each in tmp_path.iterdir())
    rows = list(csv.DictReader((tmp_path / "patients.csv").read_text().splitlines()))
    assert {row["boundary_mm"] for row in rows} == {"0", "1", "2"}
    colour = [
        float(r["auc"])
        for r in rows
        if (r["method"], r["level"], r["boundary_mm"]) == ("lda-rgb", "pixel", "0")
    ]
    interval = stats.t.interval(0.95, 5, np.mean(colour), stats.sem(colour))
    assert result["methods"]["lda-rgb"]["auc_interval"] == pytest.approx(interval, abs=1e-4)
    page = (tmp_path / "report.html").read_text()
    assert "Optimistic" in page
    assert set(re.findall(r'(?:src|href)="(\w+):', page)) == {"data"}
    assert page.count("image/jpeg") == 18
    with pytest.raises(InputError, match="already exists"):
        run("crossval", toy_csv, "--out", tmp_path, *BRIEF)


def test_ids_that_are_asked_for_stay_text(toy_csv, tmp_path):
    def rename(lines):
        return [re.sub("^MARKER0,", "=1+<b>2,", line) for line in lines]

    run(
        "crossval", rewritten(toy_csv, tmp_path, rename), "--out", tmp_path, "--identified", *LINEAR
    )
    assert "\n'=1+<b>2,lda," in (tmp_path / "patients.csv").read_text()
    assert "=1+&lt;b&gt;2" in (tmp_path / "report.html").read_text()


def test_shuffled_labels_score_at_chance(tmp_path):
    def shuffle(patient, codes):
        codes[codes > 1] = np.random.default_rng(codes.sum()).integers(2, 4, np.sum(codes > 1))
        return codes

    result = run("crossval", write_cohort(tmp_path, 6, shuffle), "--out", tmp_path / "out", *BRIEF)
    for method in result["methods"].values():
        assert method["mean_auc"] == pytest.approx(0.5, abs=0.04)


def test_nothing_about_a_held_out_patient_reaches_the_model():
    recipe, examples = RECIPES["lda"], toy_examples(5)
    honest = run_fold(prepare(examples, recipe, Shelf()), recipe, {0}, False, 0)
    for each in examples[:3]:
        each.labels.codes[each.labels.codes > 1] ^= 1
        each.cube.stored[3] *= 2
    assert run_fold(prepare(examples, recipe, Shelf()), recipe, {0}, False, 0).card == honest.card


def test_the_same_cube_under_two_patients_is_noticed(toy_csv, tmp_path):
    path = rewritten(toy_csv, tmp_path, lambda lines: [*lines, "other,copy.npy,MARKER0-margin.tif"])
    np.save(path.with_name("copy.npy"), np.rot90(np.load(path.with_name("MARKER0-margin.npy"))))
    for command in ("crossval", "train"):
        with pytest.raises(ModelError, match="are the same cube"):
            run(command, path, "--out", tmp_path / "new" / "out", *LINEAR)
        assert not (tmp_path / "new").exists()


def test_one_patient_however_spelt_cannot_be_split(toy_csv, tmp_path):
    path = rewritten(toy_csv, tmp_path, lambda lines: [*lines[:3], "marker0 " + lines[3][7:]])
    with pytest.raises(ModelError, match="at least two"):
        run("crossval", path, "--out", tmp_path / "out", *LINEAR)


def test_a_normal_column_turns_on_own_normal_mode(toy_csv, tmp_path):
    result = run("crossval", rewritten(toy_csv, tmp_path, with_normals), "--out", tmp_path, *BRIEF)
    assert next(iter(result["methods"])) == "default with own normal"
    assert result["mean_auc"] > 0.95
    assert not result["notes"]


def test_a_reference_is_never_scored(toy_csv, tmp_path):
    result = run("crossval", toy_csv, "--out", tmp_path, "--own-normal", *BRIEF)
    assert {each["pure_specificity"] for each in result["methods"].values()} == {None}
    assert result["pure_sensitivity"] > 0.8


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda lines: with_normals(lines, lambda _: "MARKER0"), [], "the same cube"),
        (lambda lines: [*with_normals(lines[:-3]), lines[-1]], [], "no normal reference for"),
        (lambda lines: lines[:-2], ["--own-normal"], "MARKER5 has no normal reference"),
    ],
)
def test_a_foreign_or_missing_reference_is_refused(toy_csv, tmp_path, change, options, message):
    with pytest.raises((InputError, ModelError), match=message):
        run("crossval", rewritten(toy_csv, tmp_path, change), "--out", tmp_path, *options, *BRIEF)


def test_finished_folds_survive_an_interruption(toy_csv, tmp_path, monkeypatch):
    job = Job(Dataset(toy_csv, OPTIONS), RECIPES["lda"].model_copy(update={"folds": 2}))
    runs = []

    def stop_at_the_fourth(*arguments):
        runs.append(arguments)
        if len(runs) == 4:
            raise Cancelled
        return run_fold(*arguments)

    monkeypatch.setattr(fold_runs, "run_fold", stop_at_the_fourth)
    with pytest.raises(Cancelled):
        crossval.cross_validate(job, tmp_path)
    findings = crossval.cross_validate(job, tmp_path).findings
    assert len(runs) == 5
    assert [len(groups) for groups in findings.rows.values()] == [6, 6]


@pytest.mark.parametrize(("minutes", "folds"), [(4, 5), (1.2, 2)])
def test_a_short_time_limit_is_kept_with_fewer_folds(
    toy_csv, tmp_path, monkeypatch, minutes, folds
):
    """On this stopwatch a fold takes 10 s, and nothing else takes any time."""
    runs, stopwatch = [], Stopwatch()
    stopwatch.elapsed_s = lambda: 10 * len(runs)

    def timed(*arguments):
        runs.append(run_fold(*arguments))
        return runs[-1]

    monkeypatch.setattr(fold_runs, "run_fold", timed)
    job = Job(Dataset(toy_csv, OPTIONS), RECIPES["lda"].model_copy(update={"members": 1}), minutes)
    findings = crossval.cross_validate(job, tmp_path, stopwatch=stopwatch).findings
    assert stopwatch.elapsed_s() < 60 * minutes
    assert findings.folds == folds
    assert [len(groups) for groups in findings.rows.values()] == [6, 6]
    assert (f"There was time for {folds} folds, not 5." in findings.notes) == (folds < 5)


def test_a_clusters_time_limit_allows_for_the_baselines(toy_csv, tmp_path, monkeypatch):
    """Here a fold takes 10 s on one worker, and a network's then takes all that it is given."""
    stopwatch, spent_s = Stopwatch(), []
    stopwatch.elapsed_s = lambda: sum(spent_s)

    def results(function, calls, on_wait):
        for place, (card, samples, (_, *rest), seconds) in enumerate(calls):
            spent_s.append(10 if math.isinf(seconds) else seconds)
            yield place, function(card, samples, (RECIPES["lda"], *rest), math.inf)

    one_worker = SimpleNamespace(workers=1, share=lambda value: value, results=results)
    monkeypatch.setattr(crossval, "connect", lambda _: nullcontext(one_worker))
    job = Job(Dataset(toy_csv, OPTIONS), recipe_named("default", folds=2), minutes=1)
    crossval.cross_validate(job, tmp_path, cluster="localhost:1", stopwatch=stopwatch)
    assert len(spent_s) > 3
    assert 30 < sum(spent_s) < 60


def test_rows_follow_from_a_known_border():
    """Tumor fills columns 0-29 of 80, at 0.1 mm. The prediction stops 0.5 mm short."""
    columns = np.tile(np.arange(80), (10, 1))
    tumor = (1 / (1 + np.exp(columns - 24.5))).astype(np.float32)
    called, true = (
        LabelImage(np.where(columns < edge, 3, 2).astype(np.uint8), STANDARD_CLASSES)
        for edge in (25, 30)
    )
    points = Points(np.array([0 * tumor, 1 - tumor, tumor]), called, true, 100.0)
    near, apart, _ = score_patient([points], toy_cohort(RECIPES["lda"], 1).card, "pixel")
    assert near.auc == pytest.approx(roc_auc_score(columns.ravel() < 30, tumor.ravel()))
    assert (near.sensitivity, near.specificity, near.hd95_mm) == pytest.approx((25 / 30, 1, 0.5))
    assert near.optimistic_sensitivity == apart.sensitivity == 1
    verdicts = right_and_wrong(points)
    assert (verdicts[0, 0] == verdicts[0, 79]).all()
    assert (verdicts[0, 27] != verdicts[0, 0]).any()


def test_patches_are_scored_on_pure_specimens_alone(toy_csv, tmp_path):
    patches = ["--set", "patch_cells=8", "--set", "steps=2", "--set", "filters=2"]
    run(
        "crossval",
        toy_csv,
        "--out",
        tmp_path,
        "--recipe",
        "halicek-3d-reduced",
        *patches,
        *LINEAR[2:],
    )
    rows = csv.DictReader((tmp_path / "patients.csv").read_text().splitlines())
    rates = [float(r["accuracy"]) for r in rows if (r["level"], r["method"][0]) == ("patch", "h")]
    # Each pure piece holds 3 x 3 whole patches.
    assert tifffile.imread(toy_csv.with_name("MARKER0-tumor.tif"))[8:32, 8:32].min() == 3
    assert len(rates) == 6
    assert all(18 * rate == pytest.approx(round(18 * rate), abs=1e-3) for rate in rates)


def test_a_piece_whose_tumor_was_missed_is_not_hidden_by_one_where_it_was_found():
    def piece(called):
        truth = LabelImage(np.full((4, 4), 3, np.uint8), STANDARD_CLASSES)
        predicted = LabelImage(np.full((4, 4), called, np.uint8), STANDARD_CLASSES)
        return Points(np.full((3, 4, 4), 1 / 3, np.float32), predicted, truth, None)

    card = toy_cohort(RECIPES["lda"], 1).card
    assert score_patient([piece(3), piece(2)], card, "pixel")[0].missed
    assert not score_patient([piece(3), piece(3)], card, "pixel")[0].missed
